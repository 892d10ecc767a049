//! What `go test -v` prints. `GOFLAGS` asks for that, where `-json` would change `go vet` and `go list` too.

use std::collections::BTreeMap;

use ues_core::{RepoPath, Status, TestId};

use crate::runners::{Place, Report, Set, Tool};
use crate::{Language, Scope};

pub const TOOL: Tool = Tool {
    calls: &["go test"],
    runs: |it| it == Language::Go,
    selects: true,
    stops: &["-failfast"],
    variables,
    read,
    ..Tool::PLAIN
};

fn top(name: &str) -> &str {
    name.split(['/', '[']).next().unwrap_or(name)
}

fn variables(place: &Place) -> Vec<Set> {
    let functions = |file: &RepoPath| {
        let text = place.text(file);
        Vec::from_iter(text.lines().filter_map(|line| Some(line.strip_prefix("func ")?.split('(').next()?.to_owned())))
    };
    let chosen: Vec<String> = match place.scope {
        Scope::All => Vec::new(),
        Scope::Files(files) => files.iter().filter(|file| file.extension() == "go").flat_map(functions).collect(),
        Scope::Tests(tests) => tests.iter().map(|test| top(&test.name).into()).collect(),
    };
    let skipped: Vec<String> = place.skipped.iter().map(|test| top(&test.name).into()).collect();
    let option = |(option, mut names): (&str, Vec<String>)| {
        names.retain(|name| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'));
        if names.is_empty() || names.len() > 1000 {
            String::new()
        } else {
            format!(" {option}=^({})$", names.join("|"))
        }
    };
    vec![Set::Adding("GOFLAGS", format!("-v -count=1{}", [("-run", chosen), ("-skip", skipped)].map(option).concat()))]
}

/// The package that a line sums up, and whether it passed.
fn summary(line: &str) -> Option<(&str, bool)> {
    let (word, rest) = line.split_once("    ")?;
    matches!(word.trim_end(), "ok" | "FAIL" | "?")
        .then(|| (rest.split_whitespace().next().unwrap_or_default(), word != "FAIL"))
}

/// Each test's status, if it has ended, with what it printed.
fn tests<'a>(lines: &[&'a str]) -> BTreeMap<&'a str, (Option<Status>, String)> {
    let (mut tests, mut current) = (BTreeMap::<&str, (Option<Status>, String)>::new(), "");
    for line in lines {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["===", "RUN" | "CONT" | "NAME", name] => (current, _) = (name, tests.entry(name).or_default()),
            ["===", ..] => {}
            ["---", outcome @ ("PASS:" | "SKIP:" | "FAIL:"), name, ..] => {
                let status =
                    [("PASS:", Status::Passed), ("SKIP:", Status::Skipped)].into_iter().find(|it| it.0 == outcome);
                let known = &mut tests.entry(name).or_default().0;
                (*known, current) = ((*known).max(Some(status.map_or(Status::Failed, |it| it.1))), name);
            }
            _ => tests.get_mut(current).into_iter().for_each(|(_, printed)| printed.extend([line, "\n"])),
        }
    }
    tests
}

fn read(output: &str, place: &Place) -> Option<Report> {
    // Under the project's own `-json`, the same text is in each event.
    let text =
        |line: &str| match serde_json::from_str::<serde_json::Value>(line).ok().filter(|it| it["Action"].is_string()) {
            Some(event) => event["Output"].as_str().unwrap_or_default().replace('\t', "    "),
            None => format!("{line}\n"),
        };
    let module = place.check.dir.and_above().find(|dir| place.tree.has_file(dir.join("go.mod").as_str()))?;
    let (output, manifest): (String, _) = (output.lines().map(text).collect(), place.text(&module.join("go.mod")));
    let (lines, name) =
        (Vec::from_iter(output.lines()), crate::modules::declared(&manifest, "module ").unwrap_or_default());
    let mut report = Report::finished();
    for section in lines.split_inclusive(|line| summary(line).is_some()) {
        let (summed_up, tests) = (section.last().and_then(|line| summary(line)), tests(section));
        let (package, passed) = summed_up.unwrap_or((name, tests.is_empty()));
        let folder = module.join(package.strip_prefix(name).unwrap_or(package).trim_start_matches('/'));
        let files =
            place.tree.below(&folder).filter(|file| file.as_str().ends_with("_test.go") && file.parent() == folder);
        let files: Vec<(&RepoPath, String)> = files.map(|file| (file, place.text(file))).collect();
        let panicked = |(status, printed): &(Option<Status>, String)| {
            *status == Some(Status::Failed) && printed.lines().any(|it| it.starts_with("panic: "))
        };
        // Those that ran beside the one that panicked are only unknown.
        let is_explained = tests.values().any(panicked);
        for (test, outcome @ (status, printed)) in tests.iter().filter(|(_, it)| it.0.is_some() || !is_explained) {
            let function = format!("func {}(", top(test));
            let id = TestId {
                file: files.iter().find(|it| it.1.contains(&function)).map(|it| it.0.clone()),
                name: (*test).into(),
            };
            let ended_all = status.is_none() || panicked(outcome);
            let status = status.unwrap_or(Status::Failed);
            report.stopped_in.extend(ended_all.then(|| id.clone()));
            report.results.add(id, status, if status.is_red() { printed } else { "" });
        }
        if !passed && tests.values().all(|(status, _)| status.is_some_and(|it| !it.is_red())) {
            // No test explains the package's failure, so it did not build, or it exited early.
            let errors = lines.iter().filter(|line| line.contains(".go:") && !line.starts_with(' ')).chain(section);
            let said = errors.copied().collect::<Vec<_>>().join("\n");
            for (file, _) in &files {
                report.results.add(TestId { file: Some((*file).clone()), name: String::new() }, Status::Broken, &said);
            }
            (report.broken, report.complete) = (true, report.complete && !files.is_empty());
        }
    }
    report.complete &= report.stopped_in.is_empty();
    lines.iter().any(|line| summary(line).is_some() || line.starts_with("=== RUN")).then_some(report)
}
