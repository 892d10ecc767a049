//! Results as people read them.

mod account;
pub mod history;
mod report;

use std::fmt::Write;

use console::style;
use ues_api::doctor::Diagnosis;
use ues_api::init::{Initialised, Tried};
use ues_api::inspect::{Inspection, ReviewScope, Stack, VerificationPlan, WorkingTree};
use ues_api::offline::Capability;
use ues_api::policy::Summary;
pub use ues_core::text::count;
use ues_core::text::{listed, word};
use ues_lang::Check;

pub use self::report::{report, verification};
use crate::output::plain;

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
        Vec::from_iter(stack.stacks.iter().cloned()).join(", "),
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
            format!(
                "{:<10}{}  {}\n",
                name(check.kind),
                plain(&check.label()),
                style(format!("(from {})", plain(&check.source))).dim()
            )
        })
        .collect()
}

/// Each that is not zero, with a comma after it.
pub fn counts(tests: ues_core::Counts) -> String {
    let counts = [(tests.passed, "passed"), (tests.failed, "failed"), (tests.skipped, "skipped")];
    counts.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}, ")).collect()
}

pub fn initialised(found: &Initialised) -> String {
    let line = |Tried { check, passed, tests, exit_status_only, duration_ms, failure }: &Tried| {
        let seen = if *exit_status_only { "exit status only, ".into() } else { counts(*tests) };
        let why =
            failure.as_deref().or((!passed).then_some("it found no test")).map(|why| format!("  {}\n", plain(why)));
        let (label, seconds, source) =
            (plain(&check.label()), *duration_ms as f64 / 1000.0, style(plain(&check.source)).dim());
        format!(
            "{} {:<10}{label}  {seen}{seconds:.1} s  {source}\n{}",
            mark(*passed),
            name(check.kind),
            why.unwrap_or_default()
        )
    };
    let tests = (!found.tests.is_empty()).then(|| plain(&format!("Also tests: {}\n", listed(&found.tests))));
    let (checks, did) =
        (String::from_iter(found.checks.iter().map(line)), if found.written { "Wrote" } else { "Did not change" });
    format!("{checks}{}\n{did} {}\n", tests.unwrap_or_default(), plain(&found.file.to_string_lossy()))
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

pub fn offer(offer: &ues_api::abilities::Offer) -> String {
    let guessed = Some(ues_core::text::listed(&offer.guessed_windows)).filter(|it| !it.is_empty());
    let guessed = guessed
        .map(|it| format!("\nThe window of {it} is known only once it is loaded; `ues doctor --model` checks it."));
    let (server, file) = (offer.server.name(), offer.file.display());
    plain(&format!("For this {server} server, add to {file}:\n\n{:#}\n{}", offer.entry, guessed.unwrap_or_default()))
}

pub fn allowed(allowed: &ues_api::allow::Allowed) -> String {
    let grants = allowed.allow.iter().map(|grant| format!("  {grant}\n"));
    let gaps = allowed.accepted.iter().map(|gap| format!("  weak-confinement: a command can {}\n", gap.lets()));
    let lines = Some(grants.chain(gaps).collect::<String>()).filter(|lines| !lines.is_empty());
    let lines = lines.unwrap_or_else(|| "  nothing beyond its view\n".into());
    plain(&format!(
        "Allowed in {}:\n{lines}Grants are kept in {}.",
        allowed.project.display(),
        allowed.config.display()
    ))
}

pub fn collected(collected: &ues_api::gc::Collected) -> String {
    let part = |name: &str, it: &ues_api::gc::Part| {
        let [freed, left, limit] = [it.freed_bytes, it.bytes, it.limit_bytes].map(indicatif::HumanBytes);
        format!("{name}: freed {freed}, and {left} is left of a limit of {limit}\n")
    };
    let project = collected.project.iter().map(|it| part("This project", it)).collect::<String>();
    let kept =
        collected.kept.iter().map(|it| format!("Kept until you remove it: {} in {}\n", it.what, it.folder.display()));
    plain(&format!("{project}{}{}", part("The cache", &collected.cache), kept.collect::<String>()))
}
