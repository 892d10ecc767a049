//! Probes for JavaScript and TypeScript.

use std::path::Path;

use serde_json::json;
use tree_sitter::Node;
use ues_core::RepoPath;

use super::JavaScript;
use crate::language::Support;
use crate::probes::{CheapEdit, Function, Outcome, Probing, Spelling, Statement};
use crate::source::{is_function, lines, named_children};
use crate::{Language, Project, Source};

const SPELLING: Spelling = Spelling { null: "null", truths: ["false", "true"], raises: "throws", has_floats: false };

/// As it is passed on: `a` for `a = 1`, and `...rest` as it stands. `None` for a pattern that takes a value apart.
fn parameter(source: &Source, node: Node) -> Option<String> {
    match ["pattern", "left"].into_iter().find_map(|field| node.child_by_field_name(field)) {
        Some(inner) => parameter(source, inner),
        None => matches!(node.kind(), "identifier" | "rest_pattern").then(|| source.of(node).into()),
    }
}

fn function(source: &Source, node: Node, ancestors: &[Node]) -> Option<Function> {
    let (parent, above) = ancestors.split_last()?;
    let (name, _) = JavaScript.role(source, node, ancestors).or_else(|| JavaScript.role(source, *parent, above))?;
    let (body, mut statements, mut is_tied) = (node.child_by_field_name("body")?, Vec::new(), false);
    let mut pending = vec![body];
    while let Some(inner) = pending.pop() {
        is_tied |= matches!(inner.kind(), "this" | "super");
        let children = named_children(inner);
        let steps =
            children.iter().filter(|it| it.kind().ends_with("_statement") || it.kind().ends_with("l_declaration"));
        for step in steps
            .filter(|it| matches!(inner.kind(), "statement_block" | "switch_case") && it.kind() != "empty_statement")
        {
            let first_inner = named_children(*step).into_iter().find(|it| it.kind() == "statement_block");
            let end = first_inner.map_or(lines(*step).end, |it| lines(it).start + 1);
            statements.push(Statement { lines: lines(*step).start..end, start: step.start_byte() });
        }
        pending.extend(children);
    }
    let listed = node.child_by_field_name("parameters").map(named_children);
    let listed = listed.unwrap_or(Vec::from_iter(node.child_by_field_name("parameter")));
    let parameters: Option<Vec<_>> =
        listed.into_iter().filter(|it| !it.is_extra()).map(|it| parameter(source, it)).collect();
    let class = ancestors.iter().rfind(|it| it.kind().contains("class") && it.kind() != "class_body");
    let obstacle = match () {
        () if is_tied || node.kind() == "method_definition" => Some("it is a method"),
        () if node.kind().contains("generator") || source.of(node).starts_with("async") => {
            Some("it is a generator or asynchronous")
        }
        () if name == "default" || crate::words::identifiers(&name).next() != Some(&name) => Some("it has no name"),
        () => parameters.is_none().then_some("it takes its parameters apart"),
    };
    Some(Function {
        name,
        owner: class.and_then(|class| source.field(*class, "name")).map(String::from),
        lines: lines(node),
        bytes: node.byte_range(),
        body: body.byte_range(),
        statements,
        obstacle,
        parameters: parameters.unwrap_or_default(),
    })
}

impl Probing for JavaScript {
    fn spelling(&self) -> &'static Spelling {
        &SPELLING
    }

    fn shim(&self) -> (&'static str, &'static str) {
        ("ues-probe.cjs", include_str!("../../shims/ues-probe.cjs"))
    }

    fn interpreter(&self, _: &Project, _: &RepoPath) -> String {
        "node".into()
    }

    fn functions(&self, source: &Source) -> Vec<Function> {
        let mut found = Vec::new();
        source.visit(|node, ancestors| {
            found.extend(is_function(node).then(|| function(source, node, ancestors)).flatten());
            !is_function(node)
        });
        found
    }

    /// The source itself reports, since each runner loads and compiles files in a way of its own.
    fn recording(&self, source: &Source, functions: &[&Function], shim: &Path, log: &Path) -> String {
        let mut insertions: Vec<(usize, String)> = Vec::new();
        for function in functions {
            let is_block = source.text[function.body.clone()].starts_with('{');
            let (name, arguments) = (json!(function.qualified_name()), function.parameters.join(", "));
            let [open, close] = if is_block { ["{ return ", "; }"] } else { ["", ""] };
            if function.obstacle.is_none() {
                insertions.push((function.body.start, format!("{open}ues$().around({name}, [{arguments}], () => ")));
                insertions.push((function.body.end, format!("){close}")));
            }
            let mark = |it: &Statement| (it.start, format!("ues$().ran({});", it.lines.start));
            insertions.extend(function.statements.iter().map(mark));
        }
        insertions.sort_by_key(|(at, _)| *at);
        let mut text = source.text.clone();
        insertions.iter().rev().for_each(|(at, inserted)| text.insert_str(*at, inserted));
        let [shim, log] = [shim, log].map(|it| json!(it.to_string_lossy()));
        let is_typed = source.language != Language::JavaScript && !text.starts_with("#!");
        format!(
            "{}{text}\n;function ues$() {{ return (ues$.recorder ??= \
             process.getBuiltinModule('module').createRequire({shim})({shim}).recorder({log})); }}\nues$();\n",
            if is_typed { "// @ts-nocheck\n" } else { "" }
        )
    }

    fn definition(&self, function: &Function, _: &Source, text: &str) -> String {
        format!("const {} = {text};\n", function.name)
    }

    fn worker(&self) -> (&'static str, &'static str) {
        ("ues-screen.cjs", include_str!("../../shims/ues-screen.cjs"))
    }

    /// An arrow function, which has the parameters and the `this` of the function that evaluates it.
    fn variant(&self, function: &Function, source: &Source, edit: &CheapEdit) -> String {
        let is_async = source.text[function.bytes.start..function.body.start].split([' ', '(']).any(|it| it == "async");
        format!(
            "({}() => {})()",
            if is_async { "async " } else { "" },
            edit.within(&source.text, function.body.clone())
        )
    }

    fn switchable(&self, source: &Source, functions: &[(&Function, usize)]) -> Option<String> {
        let (mut text, mut functions) = (source.text.clone(), functions.to_vec());
        functions.sort_by_key(|(function, _)| std::cmp::Reverse(function.body.start));
        for (function, number) in functions {
            let (start, asked) = (function.body.start, format!("globalThis.ues$variant?.({number})"));
            match text[start..].starts_with('{') {
                true => text.insert_str(start + 1, &format!("if ({asked}) return eval({asked});")),
                false => text.insert_str(start, &format!("{asked} ? eval({asked}) : ")),
            }
        }
        Some(text)
    }

    fn assertion(&self, call: &str, outcome: &Outcome) -> Option<String> {
        match outcome {
            Outcome::Returns(value, _) if value.is_plain() => {
                Some(format!("  assert.deepStrictEqual({call}, {});\n}});\n", value.written(&SPELLING)))
            }
            Outcome::Raises(error) | Outcome::Crashes(error) => {
                Some(format!("  assert.throws(() => {call}, {{ name: {} }});\n}});\n", json!(error)))
            }
            _ => None,
        }
    }
}
