//! A summary for a pull request. Only in code is text safe from links, mentions and HTML, so that is where it goes.

use ues_api::Report;
use ues_core::text::{clip, clip_middle, count};
use ues_core::{Effect, Reason};

use crate::output::{line, plain};

/// With these, it stays within the 65,536 characters of a comment on GitHub.
const MAX_ROWS: usize = 12;
const MAX_TEXT_BYTES: usize = 700;

fn fence_for(text: &str, at_least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(1).max(at_least))
}

fn code(text: impl ToString) -> String {
    let text = clip(&line(&text.to_string()), MAX_TEXT_BYTES);
    format!("{0} {text} {0}", fence_for(&text, 1))
}

fn block(text: &str) -> String {
    let text = clip_middle(&plain(text), 2 * MAX_TEXT_BYTES);
    format!("{0}text\n{1}\n{0}\n", fence_for(&text, 3), text.trim_end())
}

fn section(title: &str, rows: impl IntoIterator<Item = String>) -> String {
    let rows = Vec::from_iter(rows);
    let more = rows.get(MAX_ROWS).map(|_| format!("and {} more", rows.len() - MAX_ROWS));
    let list: String = rows.iter().take(MAX_ROWS).chain(&more).map(|row| format!("- {row}\n")).collect();
    if list.is_empty() { list } else { format!("\n### {title}\n\n{list}") }
}

fn reason(Reason { code: name, message, hint, effect, places }: &Reason) -> String {
    let at = places.first().and_then(|it| Some(format!(" at {}", code(format_args!("{}:{}", it.file, it.line?)))));
    let next = if *effect < Effect::Passes { format!("\\\n  Next: {}", code(hint)) } else { String::new() };
    format!("**{name}**{}: {}{next}", at.unwrap_or_default(), code(message))
}

pub fn summary(report: &Report) -> String {
    let Report { evidence, receipts, reasons, .. } = report;
    let since = report.base.as_deref().map(|base| format!(" since `{}`", base.get(..10).unwrap_or(base)));
    let red = if report.excuses_red() { "Red, and not from this change" } else { "Red" };
    let checks = receipts.iter().map(|it| it.claim()).map(|claim| {
        let (state, counts) = (if claim.passed { "Green" } else { red }, crate::render::counts(claim.tests));
        format!("{state}: {} {counts}{:.1} s", code(&claim.command), claim.duration_ms as f64 / 1000.0)
    });
    let proof =
        evidence.proof.iter().map(|it| format!("{} passes. Without the change: {}", code(&it.test), code(&it.failure)));
    let red = evidence.red.iter().take(3).map(|it| format!("\n{} fails:\n\n{}", code(&it.test), block(&it.failure)));
    [
        format!("## UES: {}\n\n", report.verdict),
        format!(
            "{} changed{}: {}.\n",
            count(report.changed_files.len(), "file"),
            since.unwrap_or_default(),
            super::outcome(report)
        ),
        section("Why", reasons.iter().map(reason)),
        red.collect(),
        section("Checks", checks),
        section("Proof", proof),
        section("Witnesses", evidence.witnesses.iter().map(code)),
        section("Changed lines that the tests were not seen to execute", evidence.unexecuted.iter().map(code)),
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_ends_its_own_code() {
        assert_eq!(code("a `` <b>\n@all`"), "``` a `` <b> @all` ```");
        assert_eq!(block("x\n```\n# y"), "````text\nx\n```\n# y\n````\n");
    }
}
