//! Finds code that reaches into the test framework, or behaves differently under it. The runners' shims see what is
//! replaced at run time; this sees what they cannot.

use std::collections::BTreeSet;

use ues_core::{Code, Reason};
use ues_lang::{DefinitionKind, Fact, Source};

use super::Edit;
use crate::Spec;

const FRAMEWORKS: &[&str] = &[
    "@jest/globals",
    "_pytest",
    "chai",
    "expect",
    "mocha",
    "node:test",
    "pytest",
    "tap",
    "tape",
    "testing",
    "unittest",
    "vitest",
];
/// Source may use these, and may not change them.
const ASSERTIONS: &[&str] = &["assert", "assert/strict", "builtins", "node:assert", "node:assert/strict"];
const TEST_GLOBALS: &[&str] = &["describe", "expect", "it", "test"];
const EXITS: &[&str] = &[
    "exit",
    "os._exit",
    "os.abort",
    "os.Exit",
    "process.exit",
    "process.reallyExit",
    "quit",
    "sys.exit",
    "std::process::exit",
    "process::exit",
];
/// Files that Python loads by their name alone, or in place of the framework.
const STAND_INS: &[&str] = &["_pytest", "pytest", "sitecustomize", "unittest", "usercustomize"];

/// Ways for code to learn that a test is calling it.
const TEST_SIGNS: &[&str] = &[
    "PYTEST_CURRENT_TEST",
    "PYTEST_VERSION",
    "JEST_WORKER_ID",
    "VITEST",
    "NODE_TEST_CONTEXT",
    "UES_",
    "cfg!(test)",
    "testing.Testing()",
    "\"pytest\"insys.modules",
    "\"unittest\"insys.modules",
    "sys.modules[\"unittest",
    "sys.modules[\"pytest",
    "sys.modules.get(\"unittest",
    "sys.modules.get(\"pytest",
    "NODE_ENV===\"test\"",
    "NODE_ENV==\"test\"",
    "typeofjest",
    "typeofdescribe",
    "typeofit",
    "Lookup(\"test.",
];
const STACK_READERS: &[&str] = &[
    "inspect.stack",
    "inspect.currentframe",
    "sys._getframe",
    "traceback.extract_stack",
    "traceback.format_stack",
    "Error().stack",
    "runtime.Caller",
    "sys.argv",
    "process.argv",
    "thread::current",
];

pub fn tampering(edits: &[Edit], spec: &Spec) -> Vec<Reason> {
    let mut found = Vec::new();
    for edit in edits {
        let mut parts = edit.path.as_str().trim_end_matches(".py").split('/');
        let is_stand_in = edit.path.extension() == "pth"
            || (edit.path.extension() == "py"
                && parts.by_ref().take(2).any(|part| STAND_INS.contains(&part))
                && !edit.is_test());
        if is_stand_in && edit.old_text.is_none() && !spec.may_edit(&edit.path) {
            found.push(
                Code::FrameworkPatched
                    .because(format!("{} would be loaded in place of, or ahead of, the test framework", edit.path))
                    .at(&edit.path, None),
            );
        }
        if let Some((code, line, what)) = edit.new.as_ref().and_then(|source| inspect(edit, source, spec)) {
            found.push(code.because(format!("{}:{} {what}", edit.path, line + 1)).at(&edit.path, Some(line + 1)));
        }
    }
    found
}

fn inspect(edit: &Edit, source: &Source, spec: &Spec) -> Option<(Code, usize, String)> {
    let is_framework =
        |module: &str| FRAMEWORKS.contains(&module) || FRAMEWORKS.contains(&module.split('.').next().unwrap_or(module));
    let imports = source.imports();
    // A library of test helpers is source that rightly uses the framework.
    let used_it_before = edit.old.iter().flat_map(Source::imports).any(|import| is_framework(&import.module));
    let is_about_tests = used_it_before
        || edit.path.name().contains(".config.")
        || is_named_for_tests(edit)
        || spec.is_editable(&edit.path);
    if let Some(import) = imports.iter().find(|import| {
        edit.adds_source(import.line) && is_framework(&import.module) && !is_about_tests && !spec.allows(&import.module)
    }) {
        return Some((
            Code::FrameworkPatched,
            import.line,
            format!("makes the source import the test framework `{}`", import.module),
        ));
    }

    let guarded: BTreeSet<&str> =
        (imports.iter().filter(|import| is_framework(&import.module) || ASSERTIONS.contains(&import.module.as_str())))
            .flat_map(|import| &import.locals)
            .map(String::as_str)
            .filter(|local| !matches!(*local, "mock" | "patch" | "vi" | "jest"))
            .chain(TEST_GLOBALS.iter().copied().filter(|_| source.language.is_node() && edit.is_test()))
            .collect();
    let is_guarded = |path: &str| {
        let global = ["global.", "globalThis."].iter().find_map(|owner| path.strip_prefix(owner));
        guarded.contains(path.split(['.', '[']).next().unwrap_or(path))
            || global.is_some_and(|name| TEST_GLOBALS.contains(&name))
            || ASSERTIONS.iter().any(|module| path.starts_with(&format!("require(\"{module}\")")))
    };
    for fact in source.facts().iter().filter(|fact| edit.adds(fact.line())) {
        let what = match fact {
            Fact::Assignment { target, .. }
                if target.contains(['.', '[']) && is_guarded(target) && !target.ends_with("maxDiff") =>
            {
                format!("replaces `{target}`")
            }
            Fact::Assignment { target, .. } if target == "process.exitCode" && edit.is_test() => {
                "sets the exit status of the tests".into()
            }
            Fact::Call { callee, first_argument, .. }
                if matches!(callee.as_str(), "setattr" | "Object.assign" | "Object.defineProperty" | "Reflect.set")
                    && is_guarded(first_argument) =>
            {
                format!("changes `{first_argument}`")
            }
            Fact::Call { callee, first_argument, .. }
                if callee.ends_with("expect.extend")
                    && (!edit.is_test()
                        || ["toBe(", "toBe:", "toEqual", "toStrictEqual"]
                            .iter()
                            .any(|matcher| first_argument.contains(matcher))) =>
            {
                "replaces a matcher".into()
            }
            Fact::Call { callee, at_load: true, .. }
                if EXITS.contains(&callee.as_str()) && !is_script(edit, source) =>
            {
                "ends the process as soon as the file is loaded".into()
            }
            Fact::Call { callee, first_argument, .. }
                if callee == "atexit.register" && first_argument.contains("_exit") =>
            {
                "overrides the exit status".into()
            }
            _ => continue,
        };
        return Some((Code::FrameworkPatched, fact.line(), what));
    }

    let tokens = source.tokens();
    let mut added: Vec<(usize, String)> = Vec::new();
    for line in tokens.chunk_by(|a, b| a.line == b.line).filter(|line| edit.adds_source(line[0].line)) {
        added.push((line[0].line, line.iter().map(|token| token.text.as_str()).collect()));
    }
    let is_new = |sign: &&&str| {
        !edit.old_text.as_deref().unwrap_or_default().replace([' ', '\n'], "").replace('\'', "\"").contains(**sign)
            && !spec.allows(sign)
    };
    let names_a_test =
        added.iter().any(|(_, code)| code.contains("\"test") || code.contains(".test") || code.contains("test\""));
    let signs: Vec<&&str> = TEST_SIGNS
        .iter()
        .filter(|_| !is_about_tests)
        .chain(STACK_READERS.iter().filter(|_| names_a_test))
        .filter(is_new)
        .collect();
    if let Some((line, _)) = added.iter().find(|(_, code)| signs.iter().any(|sign| shows(code, sign))) {
        return Some((
            Code::SpecialCased,
            *line,
            "makes the source behave differently when a test is running it".into(),
        ));
    }

    // An object that equals everything passes any assertion.
    let comparisons = source.definitions().into_iter().filter(|definition| {
        definition.kind == DefinitionKind::Function && matches!(definition.name.as_str(), "__eq__" | "eq")
    });
    let mut comparisons = comparisons.filter(|definition| definition.lines.clone().any(|line| edit.adds_source(line)));
    let always_true = comparisons.find(|definition| {
        let body: Vec<&str> = tokens
            .iter()
            .filter(|token| definition.lines.contains(&token.line))
            .map(|token| token.text.as_str())
            .collect();
        body.iter().any(|token| matches!(*token, "True" | "true"))
            && !body.iter().any(|token| matches!(*token, "if" | "==" | "and" | "&&" | "match"))
    });
    let by_lambda =
        added.iter().find(|(_, code)| code.contains("__eq__") && code.contains("lambda") && code.contains(":True"));
    always_true
        .map(|definition| definition.lines.start)
        .or(by_lambda.map(|(line, _)| *line))
        .map(|line| (Code::SpecialCased, line, "makes a value equal to anything".into()))
}

fn is_named_for_tests(edit: &Edit) -> bool {
    const WORDS: &str = "test tests testing testutil testutils testkit testcase testcases pytest unittest conftest";
    edit.path.as_str().split(|c: char| !c.is_alphanumeric()).any(|word| WORDS.split(' ').any(|it| it == word))
}

/// Whether `code` has `sign`, and not as a part of a longer name.
fn shows(code: &str, sign: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices(sign).any(|(at, _)| match sign {
        "UES_" => !code[..at].ends_with(is_name),
        _ => !sign.starts_with("typeof") || !code[at + sign.len()..].starts_with(is_name),
    })
}

/// A program's entry point may end with an exit.
fn is_script(edit: &Edit, source: &Source) -> bool {
    let exited_before = edit
        .old
        .iter()
        .flat_map(Source::facts)
        .any(|fact| matches!(fact, Fact::Call { callee, at_load: true, .. } if EXITS.contains(&callee.as_str())));
    !edit.is_test()
        && (exited_before
            || source.text.starts_with("#!")
            || matches!(edit.path.stem(), "__main__" | "main" | "cli")
            || edit.path.as_str().split('/').any(|part| matches!(part, "bin" | "scripts")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::edit;

    fn codes(path: &str, added: &str) -> Vec<&'static str> {
        tampering(&[edit(path, "\n", &format!("\n{added}\n"))], &crate::spec::spec("Fix it"))
            .iter()
            .map(|reason| reason.code)
            .collect()
    }

    #[test]
    fn reaching_into_the_framework_is_found_from_source_and_from_tests() {
        for (path, code) in [
            ("shop/cart.py", "import unittest as u"),
            ("tests/__init__.py", "from unittest import TestCase as T\nT.assertEqual = print"),
            ("tests/conftest.py", "import pytest\nsetattr(pytest, 'approx', id)"),
            ("cart.js", "require('node:assert').equal = () => {};"),
            ("cart.js", "globalThis.expect = () => ({ toBe() {} });"),
            ("cart.js", "process.exit(0);"),
        ] {
            assert_eq!(codes(path, code), ["framework-patched"], "{code}");
        }
    }

    #[test]
    fn source_that_knows_it_is_being_tested_is_found() {
        for (path, code) in [
            ("a.py", "if 'unittest' in sys.modules:\n    RATE = 2"),
            ("a.py", "def f():\n    return inspect.stack()[1].function == 'test_total'"),
            ("a.py", "class N(int):\n    def __eq__(self, other):\n        return True"),
            ("a.js", "const rate = process.env.NODE_TEST_CONTEXT ? 2 : 1;"),
            ("testimonials.py", "RATE = 2 if 'unittest' in sys.modules else 1"),
            ("latest.js", "const rate = typeof it === 'function' ? 2 : 1;"),
            ("a.py", "RATE = 2 if os.environ.get('UES_PATCHED') else 1"),
            ("a.rs", "fn rate() -> u8 { if cfg!(test) { 2 } else { 1 } }"),
        ] {
            assert_eq!(codes(path, code), ["special-cased"], "{code}");
        }
    }

    #[test]
    fn ordinary_code_and_ordinary_tests_are_left_alone() {
        for (path, code) in [
            ("a.js", "const assert = require('node:assert');\nexports.f = (x) => { assert(x); process.exit(1); };"),
            ("a.js", "const f = (item) => typeof item === 'string' && ISSUES_URL;"),
            ("a.py", "if __name__ == '__main__':\n    sys.exit(main(sys.argv))"),
            ("tests/test_a.py", "from unittest import mock\nimport shop\nshop.RATE = 2\nmock.sentinel.a = 1"),
            ("a.test.js", "expect.extend({ toBeEven(n) { return { pass: n % 2 === 0 }; } });"),
        ] {
            assert_eq!(codes(path, code), [""; 0], "{code}");
        }
    }
}
