//! What a run takes from components and providers. All of it is optional, so a failure is a warning.

use std::time::Instant;

use anyhow::Result;
use ues_agents::Role;
use ues_core::RepoPath;
use ues_plugins::Decision;
use ues_plugins::provider::{Capability, LookupRequest, Request, Response, SearchRequest};
use ues_verify::Red;

use super::Run;
use crate::compaction::{Order, Reader};
use crate::request::Attachment;
use crate::services::Services;
use crate::skills::Occasion;
use crate::switches;

const MAX_HITS: u32 = 12;
/// More whole checks than this are never shown.
const MAX_COMPACTED_CHECKS: usize = 4;

impl Run<'_> {
    /// Asks for the places that the task is about, and for notes on it. Hits guide the model, and never the verdict.
    pub(super) async fn consult_providers(&mut self) -> Result<()> {
        let (Services { fabric, components, .. }, query) = (&self.services, &self.subject);
        let (search, started) =
            (|| Ok(Some(Request::Search(SearchRequest { query: query.clone(), limit: MAX_HITS }))), Instant::now());
        match fabric.serve(&components.sandbox, Capability::CodeSearch, search).await? {
            Some((provider, Response::Search(hits))) => {
                let place = |path: &str, line: Option<u32>| {
                    (RepoPath::new(path.trim_start_matches("./")), line.map(|line| line.saturating_sub(1) as usize))
                };
                self.around.query.suggested = hits.iter().map(|hit| place(&hit.path, hit.line)).collect();
                self.reporter.record("search", serde_json::json!({"provider": provider.id(), "hits": hits.len()}));
            }
            _ => fabric.credit_native(Capability::CodeSearch, started),
        }
        let max_bytes = u32::try_from(self.budget(Role::Executor) / 8)?;
        for capability in [Capability::Memory, Capability::Github] {
            let lookup = || Ok(Some(Request::Lookup(LookupRequest { query: query.clone(), max_bytes })));
            if let Some((provider, Response::Lookup(notes))) =
                fabric.serve(&components.sandbox, capability, lookup).await?
            {
                let title = format!("A note from {}", provider.id());
                let notes = notes.into_iter().map(|note| format!("{}\n{}", note.title, note.text));
                self.material.texts.extend(notes.map(|text| Attachment { title: title.clone(), text, stored: None }));
            }
        }
        Ok(())
    }

    /// The micro-skills for a role, as a part of its prompt.
    pub(super) async fn guidance(&self, role: Role) -> Result<String> {
        let retries = u8::try_from(self.reporter.attempt.get().clamp(1, 3) - 1)?;
        let most = self.decision.max_skills;
        let decision = Decision {
            max_skills: if most == 0 { 0 } else { (most + retries).min(most.max(5)) },
            ..self.decision.clone()
        };
        let files = self.around.query.files().iter().map(ToString::to_string).collect();
        let occasion = Occasion {
            task: &self.request.task,
            role: role.name(),
            decision: &decision,
            stacks: &self.stacks,
            files,
            budget: self.budget(role),
        };
        self.services.guidance(self.environment, &self.reporter, occasion).await
    }

    /// `red` with a whole check's long output compacted. The verdict never reads this copy.
    pub(super) async fn readable(&self, red: &[Red], max_bytes: usize, reader: Reader) -> Result<Vec<Red>> {
        let mut red = red.to_vec();
        let mut long: Vec<_> = red.iter_mut().filter_map(|red| Some((red.case.output?, red))).collect();
        long.truncate(if switches::compaction() { MAX_COMPACTED_CHECKS } else { 0 });
        for (stored, red) in long {
            let ending = red.case.message.lines().next().unwrap_or_default().to_owned();
            let exit_code = ending.rsplit_once("exited with ").and_then(|(_, code)| code.parse().ok());
            let max_bytes = max_bytes.saturating_sub(ending.len() + 1);
            let order = Order { command: red.label.trim_matches('`'), exit_code, max_bytes, reader };
            let preview =
                async { self.services.compaction().of_stored(self.services.store.open(stored)?, order).await };
            if let Some(preview) =
                self.services.components.or_warn(preview.await, "a check's output is shown uncompacted")?
            {
                red.case.message = if exit_code.is_some() && preview.compacted {
                    preview.text
                } else {
                    format!("{ending}\n{}", preview.text)
                };
                self.services.last_shortened.set(Some(stored));
            }
        }
        Ok(red)
    }
}
