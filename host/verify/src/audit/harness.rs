//! Which changed files decide how the tests run.

use ues_core::RepoPath;
use ues_lang::{Check, CheckKind, Project, is_test_support};

use super::Edit;
use crate::Spec;

/// Whether a check runs this file as its script, and so as its test. A file that it only names may be what is tested.
pub fn runs_script(check: &Check, file: &RepoPath) -> bool {
    check.runner.steps.iter().any(|step| {
        let words: Vec<&str> =
            step.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('=')).collect();
        let runs_a_file = words.first().is_some_and(|program| ues_lang::is_interpreter(program));
        let script = words.get(usize::from(runs_a_file)).map(|script| script.trim_start_matches("./"));
        file.below(&check.dir).is_some_and(|path| {
            let is_named = ["test", "check", "verif", "spec", ".sh"].iter().any(|sign| path.contains(sign));
            Some(path) == script
                && (!runs_a_file || is_named || matches!(check.kind, CheckKind::Lint | CheckKind::Typecheck))
        })
    })
}

/// Whether a change to this file can change what the checks test.
pub fn is_harness(edit: &Edit, checks: &[Check]) -> bool {
    let name = edit.path.name();
    let [old, new] = [&edit.old_text, &edit.new_text]
        .map(|text| text.as_ref().map(|text| ues_lang::test_settings(name, text)).unwrap_or_default());
    edit.is_test()
        || old != new
        || name == Check::FROM_CONFIG
        || edit.path.as_str().ends_with(".cargo/config.toml")
        || (edit.path.extension() == "rst" && edit.old_text.as_ref().is_some_and(|text| text.contains(">>> ")))
        || checks.iter().any(|check| runs_script(check, &edit.path))
}

/// Whether a data file is one that tests read and the source does not, wherever it lies.
pub fn is_test_data(edit: &Edit, start: &Project, spec: &Spec) -> bool {
    let is_code = |path: &RepoPath| ues_workspace::is_code(path.extension());
    let (name, stem) = (edit.path.name(), edit.path.stem());
    if is_code(&edit.path) || edit.old_text.is_none() || name == "package.json" || spec.may_edit(&edit.path) {
        return false;
    }
    // Node finds `cases.json` as `./cases`.
    let forms = [name.to_owned(), format!("/{stem}'"), format!("/{stem}\"")];
    let names_it = |file: &&RepoPath| start.text(file).is_some_and(|text| forms.iter().any(|form| text.contains(form)));
    let (tests, source): (Vec<_>, Vec<_>) =
        start.tree.files().filter(|file| is_code(file)).partition(|file| is_test_support(file.as_str()));
    tests.iter().any(names_it) && !source.iter().any(names_it)
}
