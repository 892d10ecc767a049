//! Results as people read them.

use std::fmt::Write;

use console::style;
use ues_controller::Report;
use ues_controller::doctor::Diagnosis;
use ues_controller::inspect::{Inspection, ReviewScope, Stack, VerificationPlan, WorkingTree};
use ues_controller::offline::Capability;
use ues_controller::policy::Summary;
pub use ues_core::text::count;
use ues_core::text::{listed, word};
use ues_core::{Code, Effect, Verdict};
use ues_verify::Check;

use crate::output::plain;

const MAX_DIFF_LINES: usize = 400;

pub fn mark(ok: bool) -> String {
    if ok { style("✓").green() } else { style("✗").red() }.to_string()
}

/// A variant's name in lower-case words.
pub fn name(variant: impl serde::Serialize) -> String {
    word(variant).replace('-', " ")
}

pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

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
    let cited = report
        .citations
        .iter()
        .map(|cited| format!("  {}:{}  {}\n", cited.path, cited.line, cited.text.as_deref().unwrap_or_default()));
    let answer = report.answer.as_ref().map(|answer| plain(&format!("{answer}\n{}", cited.collect::<String>())));
    let checks = report.receipts.iter().map(|receipt| {
        let (claim, tests) = (receipt.claim(), receipt.claim().tests);
        let counts = [(tests.passed, "passed"), (tests.failed, "failed"), (tests.skipped, "skipped")];
        let counts: String = counts
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, what)| format!("{number} {what}, "))
            .collect();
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
    let mut text: String = [diff(&report.diff), answer.unwrap_or_default(), checks.collect()]
        .iter()
        .filter(|part| !part.is_empty())
        .map(|part| format!("{part}\n"))
        .collect();

    let verdict = style(report.verdict).bold();
    let (verdict, tree) = match report.verdict {
        Verdict::Pass if report.answer.is_some() => (verdict.green(), "an answer; nothing was changed".into()),
        Verdict::Pass => (verdict.green(), format!("{} changed", count(report.changed_files.len(), "file"))),
        Verdict::Partial if report.changed_files.is_empty() => (verdict.yellow(), "nothing was changed".into()),
        Verdict::Partial => (verdict.yellow(), "the change is kept, but is not proven".into()),
        Verdict::Fail if report.reasons.iter().any(|reason| reason.is(Code::OutsideDiff)) => {
            (verdict.red(), "the change is undone, but not what is outside the diff".into())
        }
        Verdict::Fail => (verdict.red(), "the tree is as it was".into()),
        Verdict::Blocked => (verdict.magenta(), "the tree is as it was".to_owned()),
    };
    let _ = writeln!(text, "{verdict}: {tree}");
    for reason in &report.reasons {
        let _ = writeln!(
            text,
            "  {} {}",
            plain(&reason.message).replace('\n', "\n    "),
            style(format!("[{}]", reason.code)).dim()
        );
        if reason.effect < Effect::Passes {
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
    let spent = format!(
        "{model}{} · {} · {}{cost} · {:.1} s",
        report.profile,
        count(report.attempts, "attempt"),
        count(report.usage.total_tokens, "token"),
        report.duration_ms as f64 / 1000.0
    );
    let spent = spent + &report.work.as_ref().map(|slug| format!(" · {slug}")).unwrap_or_default();
    text + &style(spent).dim().to_string()
}

pub fn policy(policy: &Summary) -> String {
    let browser = if policy.browser { ", needs a browser" } else { "" };
    let mut text = format!(
        "{}: {} risk, {}{browser}\n",
        style(policy.execution_profile.to_uppercase()).bold(),
        policy.risk,
        policy.intent
    );
    let _ = writeln!(
        text,
        "{}, {} bytes of context, {} s per check",
        count(policy.max_attempts, "attempt"),
        policy.context_budget,
        policy.check_timeout_seconds
    );
    text + &plain(
        &policy
            .signals
            .iter()
            .map(|signal| format!("  {:+} {}: {}\n", signal.weight, signal.name, signal.evidence))
            .collect::<String>(),
    )
}

pub fn stack(stack: &Stack) -> String {
    if stack.stacks.is_empty() {
        return "No known manifest was found.\n".into();
    }
    let manager = stack.package_manager.map(|manager| format!(", with {manager}")).unwrap_or_default();
    plain(&format!(
        "{}{manager} (from {})\n",
        Vec::from_iter(stack.stacks.iter().copied()).join(", "),
        listed(&stack.evidence)
    ))
}

pub fn checks(checks: &[Check]) -> String {
    if checks.is_empty() {
        return "No checks were found. Name them in .ues.toml, or pass --check to `ues run`.\n".into();
    }
    checks
        .iter()
        .map(|check| {
            format!("{:<10}{}  {}\n", name(check.kind), plain(&check.label()), style(plain(&check.source)).dim())
        })
        .collect()
}

pub fn inspection(found: &Inspection) -> String {
    let top: Vec<String> = found
        .top_level
        .iter()
        .map(|entry| format!("{}{}", entry.name, if entry.r#type == "file" { "" } else { "/" }))
        .collect();
    let packages: String =
        found.workspaces.iter().map(|package| format!("package   {} ({})\n", package.dir, package.stack)).collect();
    format!(
        "{}\n{}\n{}{}{}",
        style(found.root.display()).bold(),
        plain(&top.join("  ")),
        stack(&found.stack),
        plain(&packages),
        checks(&found.verification)
    )
}

pub fn working_tree(tree: &WorkingTree) -> String {
    let head = tree.head.as_deref().map_or("no commit yet", |head| head.get(..10).unwrap_or(head));
    let changes: String =
        tree.changes.iter().map(|change| format!("  {:<3}{}\n", change.status, change.path)).collect();
    plain(&format!(
        "{} at {head}{}\n{changes}",
        tree.branch.as_deref().unwrap_or("detached"),
        if tree.clean { ", clean" } else { "" }
    ))
}

pub fn review_scope(scope: &ReviewScope) -> String {
    let files = scope.files.iter().map(|file| {
        format!(
            "  {:<3}{:<7}{}  {}\n",
            file.change.status,
            name(file.risk.level),
            file.change.path,
            file.risk.reasons.join(", ")
        )
    });
    plain(&format!(
        "{} since {}, {} risk\n{}",
        count(scope.files.len(), "file"),
        scope.base,
        name(scope.overall_risk),
        files.collect::<String>()
    ))
}

pub fn verification_plan(plan: &VerificationPlan) -> String {
    let steps = plan
        .recommended
        .iter()
        .map(|step| format!("{:<10}{} (in {}): {}\n", name(step.kind), step.command, step.dir, step.reason));
    review_scope(&plan.scope)
        + &plain(&steps.chain(plan.acceptance_prompts.iter().map(|prompt| format!("? {prompt}\n"))).collect::<String>())
}

pub fn capability(capability: &Capability) -> String {
    capability
        .engines
        .iter()
        .map(|probe| {
            format!(
                "{} {:<12}{}\n",
                mark(probe.available),
                name(probe.engine),
                plain(probe.reason.as_deref().unwrap_or_default())
            )
        })
        .collect()
}

pub fn diagnosis(diagnosis: &Diagnosis) -> String {
    let hint = |hint: &String| format!("  {} {hint}\n", style("next:").cyan());
    diagnosis
        .checks
        .iter()
        .map(|check| {
            format!(
                "{} {:<12}{}\n{}",
                mark(check.ok),
                check.name,
                plain(&check.detail),
                check.hint.as_ref().map(hint).unwrap_or_default()
            )
        })
        .collect()
}
