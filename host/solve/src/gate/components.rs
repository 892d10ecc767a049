//! Has each `gate` component look at a change. What they find can only lower its verdict.

use anyhow::Result;
use ues_core::text::count;
use ues_core::{Change, Code, Effect, GateFinding, Place, Reason, RepoPath};
use ues_plugins::gate::{self, Evidence, Finding, Intent, Spec};
use ues_plugins::{Kind, Shown};
use ues_verify::{Findings, Wants};
use ues_workspace::process::Cancelled;

use super::Gate;

/// Of one gate. The report has the rest.
const MAX_REASONS: usize = 10;

fn reason(finding: &GateFinding) -> Reason {
    let code = match finding.effect {
        Effect::Fails => Code::GateFailed,
        Effect::Withholds => Code::GateWithheld,
        _ => Code::GateNote,
    };
    let place = |file: &String| Place { file: RepoPath::new(file), line: finding.line.map(|line| line as usize) };
    code.because(finding.to_string()).at_each(finding.file.iter().map(place))
}

impl Gate {
    /// What a gate is told besides the change, with secrets masked.
    fn account(&self, findings: &Findings) -> (Spec, Evidence) {
        let (secrets, shown) = (self.commands().store().secrets(), self.judge.spec());
        let masked = |text: &String| secrets.mask(text);
        let intent = match shown.intent {
            Wants::Sweep => Intent::Sweep,
            Wants::Fix => Intent::Fix,
            Wants::Change => Intent::Change,
            Wants::Preserve => Intent::Preserve,
            Wants::Tests => Intent::Tests,
        };
        let checks = findings.receipts.iter().map(|it| it.claim()).map(|claim| gate::Check {
            command: masked(&claim.command),
            is_green: claim.passed,
            tests_passed: claim.tests.passed.try_into().unwrap_or(u32::MAX),
            tests_failed: claim.tests.failed.try_into().unwrap_or(u32::MAX),
        });
        let reasons = findings
            .evidence
            .reasons
            .iter()
            .map(|it| gate::Reason { code: it.code.into(), message: masked(&it.message) });
        let evidence = Evidence {
            checks: checks.collect(),
            proof: findings.account.proof.iter().map(|it| masked(&it.test)).collect(),
            unexecuted: findings.account.unexecuted.clone(),
            reasons: reasons.collect(),
        };
        (
            Spec { task: secrets.mask(self.judge.task()), intent, targets: shown.targets.iter().map(masked).collect() },
            evidence,
        )
    }

    pub(super) async fn ask_gates(&self, change: &Change, findings: &mut Findings) -> Result<()> {
        let (components, store) = (&self.components, self.commands().store());
        let gates = components.added(Kind::Gate);
        if gates.is_empty()
            || change.is_empty()
            || findings.evidence.reasons.iter().any(|it| it.effect == Effect::Blocks)
        {
            return Ok(());
        }
        let ((spec, evidence), shown) = (self.account(findings), Shown::Stored(store.clone(), change.clone()));
        let is_test = |path: &_| {
            self.judge.checks().iter().any(|it| it.tests.has(path)) || ues_lang::is_test_support(path.as_str())
        };
        let files = gate::files(store, change, is_test);
        for component in gates {
            let judged = match gate::judge(&components.sandbox, &component, &shown, (&spec, &files, &evidence)).await {
                Err(error) if component.is_required && !error.is::<Cancelled>() => {
                    findings
                        .evidence
                        .reasons
                        .push(Code::GateBroken.because(format!("{component} could not judge: {error:#}")));
                    continue;
                }
                judged => components.answer(&component, "the change was judged without it", judged)?,
            };
            // What one task of a plan has not touched, a later one may yet see to.
            let is_due = |it: &Finding| self.is_whole || files.iter().any(|file| Some(&file.path) == it.path.as_ref());
            let own = |Finding { effect, message, path, line }| {
                let effect = [Effect::Notes, Effect::Withholds, Effect::Fails][effect as usize];
                GateFinding { gate: component.name.clone(), effect, message, file: path, line }
            };
            let mut found = Vec::from_iter(judged.into_iter().flatten().filter(is_due).map(own));
            found.sort_by_key(|finding| finding.effect);
            findings.evidence.reasons.extend(found.iter().take(MAX_REASONS).map(reason));
            let more = found.get(MAX_REASONS).map(|_| count(found.len() - MAX_REASONS, "more finding"));
            findings
                .evidence
                .reasons
                .extend(more.map(|more| Code::GateNote.because(format!("{}: {more}", component.name))));
            findings.account.findings.append(&mut found);
        }
        Ok(())
    }
}
