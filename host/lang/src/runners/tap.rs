//! The Test Anything Protocol, as tape, node-tap, AVA, Bats and others print it.

use ues_core::{RepoPath, Status, TestId};

use super::Report;

fn point(line: &str) -> Option<(bool, &str)> {
    let line = line.trim_start();
    let (ok, rest) =
        line.strip_prefix("ok ").map(|rest| (true, rest)).or_else(|| Some((false, line.strip_prefix("not ok ")?)))?;
    rest.starts_with(|c: char| c.is_ascii_digit())
        .then(|| (ok, rest.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start_matches([' ', '-'])))
}

/// `None` when the output is not TAP.
pub fn read(output: &str, file: Option<&RepoPath>) -> Option<Report> {
    let lines: Vec<&str> = output.lines().collect();
    let plan = |line: &&str| line.strip_prefix("1..")?.split(' ').next()?.parse::<usize>().ok();
    let has_points = lines.iter().any(|line| plan(line).is_some()) && lines.iter().any(|line| point(line).is_some());
    if !lines.iter().any(|line| line.starts_with("TAP version")) && !has_points && file.is_none() {
        return None;
    }
    let mut report = Report::default();
    // In tape a comment names the test and each point is one assertion, whose text may change when it fails.
    let (is_tape, mut group) = (output.contains("\n# tests ") && !output.contains("# Subtest"), None);
    for (index, line) in lines.iter().enumerate() {
        if let Some(comment) = line.strip_prefix("# ").filter(|_| is_tape) {
            group = Some(comment);
        }
        let Some((ok, text)) = point(line) else { continue };
        let (text, directive) =
            text.strip_prefix("# ").map(|it| ("", it)).or(text.split_once(" # ")).unwrap_or((text, ""));
        let is_skipped = ["SKIP", "TODO"].iter().any(|word| directive.to_uppercase().starts_with(word));
        let status = if is_skipped {
            Status::Skipped
        } else if ok {
            Status::Passed
        } else {
            Status::Failed
        };
        let details = lines[index + 1..]
            .iter()
            .take_while(|line| !ok && line.starts_with([' ', '#']) && point(line).is_none())
            .take(40);
        let message = [text].into_iter().chain(details.copied()).collect::<Vec<_>>().join("\n");
        let name = group.or(Some(text).filter(|text| !text.is_empty())).unwrap_or("untitled");
        let (id, message) = (TestId { file: file.cloned(), name: name.to_owned() }, if ok { "" } else { &message });
        if group.is_some() { report.results.add(id, status, message) } else { report.add(id, status, message) }
    }
    let planned = lines.iter().filter_map(plan).fold(0, usize::saturating_add);
    let reported = lines.iter().filter(|line| !line.starts_with(' ') && point(line).is_some()).count();
    report.complete =
        lines.iter().any(|line| plan(line).is_some()) && planned == reported && !output.contains("Bail out!");
    Some(report)
}
