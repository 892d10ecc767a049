//! Gets a crew ready: its model and its strategy, while the gate takes its baseline.

use anyhow::{Result, ensure};
use ues_agents::routing::{ModelPolicy, Record, TOOL_USE};
use ues_agents::{Model, Role};
use ues_core::{Problem, Reason, Verdict};

use super::{Crew, choose_strategy};
use crate::{Briefing, Gate, Purpose, Strategy};

/// Returns why the task cannot be begun, if it cannot.
pub async fn prepare(briefing: &mut Briefing, crew: &mut Crew, gate: &mut Gate) -> Result<Option<Reason>> {
    if gate.missing.is_some() {
        return Ok(gate.missing.clone());
    }
    gate.settle_gaps().await?;
    crew.browser = gate.browser_tools()?;
    let needs_baseline = !briefing.is_question()
        || crew.browser.is_some()
        || matches!(briefing.purpose, Purpose::Debug | Purpose::Verify);
    let baseline = async { if needs_baseline { gate.take_baseline().await } else { Ok(None) } };
    // A bad model is reported without waiting for the baseline.
    let fit = async {
        let model = crew.take_model(briefing).await?;
        let message = format!("{} cannot see the attached image", model.name());
        let hint = "choose a model with vision, or describe the image in the task";
        ensure!(briefing.material.images.is_empty() || model.sees_images(), Problem::new("no-vision", message, hint));
        if model.window() < model.declared_window {
            let (name, real, declared) = (model.name(), model.window(), model.declared_window);
            crew.reporter.warn(&format!(
                "Pi gives {name} {declared} tokens, but its server holds {real}, so the run keeps to that"
            ));
        }
        Ok(model)
    };
    let (model, unready) = tokio::try_join!(fit, baseline)?;
    let (checks, targets) = (gate.judge.checks(), gate.judge.targets().iter().take(50).map(|target| &target.label));
    let found = serde_json::json!({"model": model.name(), "strategy": crew.strategy, "checks": checks, "targets": Vec::from_iter(targets)});
    crew.reporter.record("baseline", found);
    if unready.is_none() && !briefing.is_question() && !gate.judge.has_tests() {
        crew.reporter
            .warn("no tests were found, so only a change that adds one can pass. `ues init` shows what was looked for");
    }
    if unready.is_none() {
        briefing.consult_providers(crew).await?;
        briefing.recall(crew);
        crew.equip(gate)?;
    }
    Ok(unready)
}

impl Crew {
    /// Settles the executor's model for this attempt, and with a new one, the strategy.
    pub async fn take_model(&mut self, briefing: &Briefing) -> Result<Model> {
        let model = self.model_of(Role::Executor).await?;
        if self.wanted == Strategy::Auto && self.model.as_ref().is_none_or(|last| last.name() != model.name()) {
            let learnt = briefing.learnt.prefers_direct().map(|it| if it { Strategy::Direct } else { Strategy::Agent });
            self.strategy = learnt.unwrap_or_else(|| choose_strategy(&model, &self.router.policy).0);
            self.used_tools = None;
        }
        Ok(self.model.insert(model).clone())
    }

    /// Gives the tools what has been set up or installed for the checks.
    pub fn equip(&mut self, gate: &Gate) -> Result<()> {
        if self.strategy == Strategy::Direct { Ok(()) } else { self.workbench.equip(&gate.judge.runner) }
    }

    /// Adds this run to its executor's record. One that cannot be saved costs only a better guess later.
    pub fn record_performance(&self, verdict: Verdict) {
        let Some(model) = &self.model else { return };
        let outcome = Record {
            samples: 1,
            passed: u64::from(verdict == Verdict::Pass),
            retries: self.reporter.attempt.get().saturating_sub(1).into(),
            tokens: self.reporter.usage.get().total_tokens,
            latency_ms: self.reporter.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        };
        let tool_use =
            self.used_tools.map(|used| (TOOL_USE, Record { samples: 1, passed: used.into(), ..Record::default() }));
        let decided = matches!(verdict, Verdict::Pass | Verdict::Fail).then_some((self.router.class, outcome));
        if decided.is_some() {
            let seconds = self.reporter.started.elapsed().as_secs_f64();
            self.learn(|known| known.book(&ues_core::text::word(self.strategy), verdict == Verdict::Pass, seconds));
        }
        let _ = ModelPolicy::update(&self.services.environment.user, |policy| {
            decided.into_iter().chain(tool_use).for_each(|(class, it)| policy.observe(&model.name(), class, it))
        });
    }
}
