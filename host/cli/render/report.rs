//! A verdict, with its change and its evidence.

use std::fmt::Write;

use console::style;
use ues_api::Report;
use ues_core::{Code, Effect, Verdict};

use super::{count, mark, name};
use crate::output::plain;

const MAX_DIFF_LINES: usize = 400;

fn diff(diff: &str) -> String {
    let diff = plain(diff);
    let lines: Vec<&str> =
        diff.lines().filter(|line| !line.starts_with("index ") && !line.starts_with("diff --git ")).collect();
    let mut text = String::new();
    for line in lines.iter().take(MAX_DIFF_LINES) {
        let _ = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => writeln!(text, "{}", style(line).bold()),
            [b'+', ..] => writeln!(text, "{}", style(line).green()),
            [b'-', ..] => writeln!(text, "{}", style(line).red()),
            [b'@', ..] => writeln!(text, "{}", style(line).cyan()),
            _ => writeln!(text, "{line}"),
        };
    }
    if lines.len() > MAX_DIFF_LINES {
        let _ = writeln!(text, "[{} more; `git diff` shows them]", count(lines.len() - MAX_DIFF_LINES, "line"));
    }
    text
}

pub fn report(report: &Report) -> String {
    let outcome = match report.verdict {
        Verdict::Pass if report.answer.is_some() => "an answer; nothing was changed".into(),
        Verdict::Pass => format!("{} changed", count(report.changed_files.len(), "file")),
        Verdict::Partial if report.changed_files.is_empty() => "nothing was changed".into(),
        Verdict::Partial => "the change is kept, but is not proven".into(),
        Verdict::Fail | Verdict::Blocked => "the tree is as it was".into(),
    };
    with_outcome(report, &diff(&report.diff), &outcome)
}

/// The author knows the change, so its files are only named.
pub fn verification(report: &Report) -> String {
    let since =
        report.base.as_deref().map(|base| format!(" since {}", base.get(..10).unwrap_or(base))).unwrap_or_default();
    let files = plain(&format!("Changed{since}: {}\n", ues_core::text::listed(&report.changed_files)));
    with_outcome(report, if report.changed_files.is_empty() { "" } else { &files }, crate::formats::outcome(report))
}

fn with_outcome(report: &Report, change: &str, outcome: &str) -> String {
    let cited = report
        .citations
        .iter()
        .map(|cited| format!("  {}:{}  {}\n", cited.path, cited.line, cited.text.as_deref().unwrap_or_default()));
    let answer = report.answer.as_ref().map(|answer| plain(&format!("{answer}\n{}", cited.collect::<String>())));
    let checks = report.receipts.iter().map(|receipt| {
        let (claim, counts) = (receipt.claim(), super::counts(receipt.claim().tests));
        let place = if claim.cwd.is_root() { String::new() } else { format!(" (in {})", claim.cwd) };
        let output = if claim.passed {
            String::new()
        } else {
            format!("  {}\n", style(format!("output: ues store get {}", claim.output)).dim())
        };
        format!(
            "{} {}  {counts}{:.1} s\n{output}",
            mark(claim.passed),
            plain(&format!("{}{place}", claim.command)),
            claim.duration_ms as f64 / 1000.0
        )
    });
    let mut text: String =
        [change.to_owned(), answer.unwrap_or_default(), checks.collect(), super::account::account(report)]
            .iter()
            .filter(|part| !part.is_empty())
            .map(|part| format!("{part}\n"))
            .collect();

    let verdict = style(report.verdict).bold();
    let verdict = match report.verdict {
        Verdict::Pass => verdict.green(),
        Verdict::Partial => verdict.yellow(),
        Verdict::Fail => verdict.red(),
        Verdict::Blocked => verdict.magenta(),
    };
    let _ = writeln!(text, "{verdict}: {outcome}");
    for reason in &report.reasons {
        let _ = writeln!(
            text,
            "  {} {}",
            plain(&reason.message).replace('\n', "\n    "),
            style(format!("[{}]", reason.code)).dim()
        );
        if reason.effect < Effect::Passes || reason.is(Code::InstallNeeded) {
            let _ = writeln!(text, "    {} {}", style("next:").cyan(), plain(&reason.hint));
        }
    }
    for it in &report.screenshots {
        let how = format!("{} at {} px: ues store get {} --raw > page.png", plain(&it.page), it.width, it.image);
        let _ = writeln!(text, "  {}", style(how).dim());
    }
    if let Some(patch) = &report.patch {
        let _ = writeln!(text, "  the best attempt is saved in {}", patch.display());
    }
    let cost = if report.usage.cost > 0.0 { format!(" (${:.4})", report.usage.cost) } else { String::new() };
    let model = report
        .model
        .as_ref()
        .map(|model| format!("{} · {} · ", plain(model), name(report.strategy)))
        .unwrap_or_default();
    let is_built_in = |name: &str| crate::assets::ASSETS.built_ins.iter().any(|it| it.name == name);
    let own = report.components.iter().filter(|it| !is_built_in(&it.name)).map(|it| format!("{} · ", plain(&it.name)));
    let model = model + &own.collect::<String>();
    let (attempts, tokens) = (count(report.attempts, "attempt"), count(report.usage.total_tokens, "token"));
    let effort = match (report.attempts, &report.model) {
        (0, None) => String::new(),
        (0, _) => format!("{tokens}{cost} · "),
        _ => format!("{} · {attempts} · {tokens}{cost} · ", report.profile),
    };
    let spent = format!("{model}{effort}{:.1} s", report.duration_ms as f64 / 1000.0);
    let spent = spent + &report.work.as_ref().map(|slug| format!(" · {slug}")).unwrap_or_default();
    text + &style(spent).dim().to_string()
}
