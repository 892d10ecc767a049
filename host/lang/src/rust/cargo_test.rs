//! The output of `cargo test`. Its machine format is not stable yet, so this reads the text.

use std::collections::HashMap;

use ues_core::{Status, TestId};

use crate::runners::{Report, Set, Tool};

/// No variable keeps Cargo going after a failed target, or undoes the `-q` that hides each test's name.
const MEND: &str = r#"case "${1-} ${2-}" in test\ * | +*\ test | -*\ test) for word; do
  shift
  case ${past-}$word in
    --) past=1 ;;
    -q | --quiet | --no-fail-fast) continue ;;
    test) [ -n "${seen-}" ] || { seen=1; set -- "$@" test; word=--no-fail-fast; } ;;
  esac
  set -- "$@" "$word"
done ;; esac"#;

pub const TOOL: Tool = Tool {
    calls: &["cargo test"],
    runs: |language| language == crate::Language::Rust,
    variables: |_| vec![Set::To("CARGO_TERM_QUIET", "false".into())],
    wrappers: &[("cargo", MEND)],
    read: |output, _| read(output),
    ..Tool::PLAIN
};

fn read(output: &str) -> Option<Report> {
    let mut report = Report::default();
    let (mut started, mut ended) = (0, 0);
    // Each test binary prints its results first, and then the output of those that failed.
    let is_header = |line: &str| {
        ["Running ", "Doc-tests "].iter().any(|word| line.starts_with(' ') && line.trim_start().starts_with(word))
    };
    let lines: Vec<&str> = output.lines().collect();
    for section in lines.chunk_by(|_, next| !is_header(next)).filter(|section| is_header(section[0])) {
        let binary = section[0]
            .trim_end_matches(')')
            .rsplit(['/', '\\', ' '])
            .next()
            .unwrap_or_default()
            .split('-')
            .next()
            .unwrap_or_default();
        started += 1;
        ended += usize::from(
            section.iter().any(|line| line.starts_with("test result: "))
                || !section.iter().any(|line| line.starts_with("running ")),
        );
        let mut results: Vec<(&str, &str)> = (section.iter().take_while(|line| **line != "failures:"))
            .filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "))
            .map(|(name, outcome)| (name.trim_end_matches(" - should panic"), outcome))
            .collect();
        // A doctest is named by its line, which any edit above it moves, so it is numbered within its item instead.
        let line_of =
            |name: &str| name.split_once(" (line ").and_then(|(_, rest)| rest.split(')').next()?.parse::<usize>().ok());
        results.sort_by_key(|(name, _)| line_of(name));
        let mut seen: HashMap<&str, usize> = HashMap::new();
        for (name, outcome) in results {
            let status = match outcome.split([',', ' ']).next() {
                Some("ok") => Status::Passed,
                Some("ignored") => Status::Skipped,
                _ => Status::Failed,
            };
            let header = format!("---- {name} stdout ----");
            let printed = section.iter().skip_while(|line| !status.is_red() || **line != header).skip(1);
            let message: Vec<&str> =
                printed.take_while(|line| !line.starts_with("---- ") && **line != "failures:").copied().collect();
            let name = match name.split_once(" (line ") {
                Some((item, _)) => format!(
                    "{} (doctest {})",
                    item.trim_end_matches([' ', '-']),
                    seen.entry(item).and_modify(|count| *count += 1).or_insert(1)
                ),
                None => format!("{binary}::{name}"),
            };
            report.add(TestId { file: None, name }, status, &message.join("\n"));
        }
    }
    report.broken = output.contains("error: could not compile");
    let stopped_early = output.contains("error: test failed, to rerun") && !output.contains(" failed:\n");
    report.complete = started == ended && !report.broken && !stopped_early;
    (output.contains("\ntest result: ") || output.contains("\nrunning ") && started > 0 || report.broken)
        .then_some(report)
}
