//! A verdict, with its change and its evidence.

use std::fmt::Write;

use console::style;
use ues_api::Report;
use ues_core::{Code, Effect, Verdict};
use ues_ledger::Receipt;

use super::{count, mark, name};
use crate::output::plain;

/// Limit: Code | Lines of diff that a run prints | {} | Cut
const MAX_DIFF_LINES: usize = 400;

pub(super) fn diff(diff: &str, max_lines: usize) -> String {
    let diff = plain(diff);
    let lines: Vec<&str> =
        diff.lines().filter(|line| !line.starts_with("index ") && !line.starts_with("diff --git ")).collect();
    let mut text = String::new();
    for line in lines.iter().take(max_lines) {
        let _ = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => writeln!(text, "{}", style(line).bold()),
            [b'+', ..] => writeln!(text, "{}", style(line).green()),
            [b'-', ..] => writeln!(text, "{}", style(line).red()),
            [b'@', ..] => writeln!(text, "{}", style(line).cyan()),
            _ => writeln!(text, "{line}"),
        };
    }
    if lines.len() > max_lines {
        let _ = writeln!(text, "[{} more; `git diff` shows them]", count(lines.len() - max_lines, "line"));
    }
    text
}

/// With `is_excused`, a red one is no fault of the change.
pub(super) fn checks(receipts: &[Receipt], is_excused: bool) -> String {
    let row = |receipt: &Receipt| {
        let (claim, counts) = (receipt.claim(), super::counts(receipt.claim().tests));
        let place = if claim.cwd.is_root() { String::new() } else { format!(" (in {})", claim.cwd) };
        let (mark, output) = match (claim.passed, is_excused) {
            (true, _) => (mark(true), String::new()),
            (false, true) => {
                (style("•").yellow().to_string(), format!("  {}\n", style("what fails is not from this change").dim()))
            }
            (false, false) => {
                (mark(false), format!("  {}\n", style(format!("output: ues store get {}", claim.output)).dim()))
            }
        };
        let (command, seconds) = (plain(&format!("{}{place}", claim.command)), claim.duration_ms as f64 / 1000.0);
        format!("{mark} {command}  {counts}{seconds:.1} s\n{output}")
    };
    receipts.iter().map(row).collect()
}

pub(super) fn verdict(word: &str) -> String {
    let styled = style(word).bold();
    let styled = match word {
        "PASS" => styled.green(),
        "PARTIAL" => styled.yellow(),
        "FAIL" => styled.red(),
        _ => styled.magenta(),
    };
    styled.to_string()
}

/// In Pi, advice names the slash commands.
pub(super) fn for_here(advice: &str) -> String {
    let names = [("log", "status"), ("show", "show"), ("undo", "undo"), ("apply", "apply"), ("commit", "commit")];
    let names = names.into_iter().filter(|_| std::env::var_os("UES_IN_PI").is_some());
    names
        .fold(advice.into(), |text, (command, name)| text.replace(&format!("`ues {command}"), &format!("`/ues-{name}")))
}

pub(super) fn reason(code: &str, message: &str, next: Option<&str>) -> String {
    let next =
        next.map(|hint| format!("    {} {}\n", style("next:").cyan(), plain(&for_here(hint)))).unwrap_or_default();
    format!("  {} {}\n{next}", plain(message).replace('\n', "\n    "), style(format!("[{code}]")).dim())
}

pub fn report(report: &Report) -> String {
    let outcome = match report.verdict {
        Verdict::Pass if report.answer.is_some() => "an answer; nothing was changed".into(),
        Verdict::Pass => format!("{} changed", count(report.changed_files.len(), "file")),
        Verdict::Partial if report.changed_files.is_empty() => "nothing was changed".into(),
        Verdict::Partial => "the change is kept, but is not proven".into(),
        Verdict::Fail if report.answer.is_some() => "the answer above is rejected".into(),
        Verdict::Fail | Verdict::Blocked => "your files are as they were".into(),
    };
    with_outcome(report, &diff(&report.diff, MAX_DIFF_LINES), &outcome)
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
    let may_edit = report.spec.as_ref().map_or(&[][..], |it| &it.may_edit);
    let account = super::account::account(may_edit, &report.evidence, &report.statements);
    let mut text: String =
        [change.to_owned(), answer.unwrap_or_default(), checks(&report.receipts, report.excuses_red()), account]
            .iter()
            .filter(|part| !part.is_empty())
            .map(|part| format!("{part}\n"))
            .collect();

    let _ = writeln!(text, "{}: {outcome}", verdict(&report.verdict.to_string()));
    for it in &report.reasons {
        let asks_for_action =
            [Code::InstallNeeded, Code::PartlyDone, Code::LateSteering].iter().any(|code| it.is(*code));
        text += &reason(it.code, &it.message, (it.effect < Effect::Passes || asks_for_action).then_some(&it.hint));
    }
    for it in &report.screenshots {
        let how = format!("{} at {} px: ues store get {} --raw > page.png", plain(&it.page), it.width, it.image);
        let _ = writeln!(text, "  {}", style(how).dim());
    }
    if report.patch.is_some() {
        text += &for_here("  the best attempt is saved: `ues show` has it, and `ues apply` writes it\n");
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
