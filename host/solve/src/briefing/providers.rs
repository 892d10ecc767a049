//! What a run takes from components and providers. All of it is optional, so a failure is a warning.

use std::time::Instant;

use anyhow::Result;
use ues_agents::Role;
use ues_core::RepoPath;
use ues_plugins::Decision;
use ues_plugins::provider::{Capability, LookupRequest, Request, Response, SearchRequest};

use crate::request::Attachment;
use crate::services::Services;
use crate::skills::Occasion;
use crate::{Briefing, Crew};

const MAX_HITS: u32 = 12;

impl Briefing {
    /// Asks for the places that the task is about, and for notes on it. Hits guide the model, and never the verdict.
    pub async fn consult_providers(&mut self, crew: &Crew) -> Result<()> {
        let (Services { fabric, components, .. }, query) = (&*crew.services, &self.subject);
        let (search, started) =
            (|| Ok(Some(Request::Search(SearchRequest { query: query.clone(), limit: MAX_HITS }))), Instant::now());
        match fabric.serve(&components.sandbox, Capability::CodeSearch, search).await? {
            Some((provider, Response::Search(hits))) => {
                let place = |path: &str, line: Option<u32>| {
                    (RepoPath::new(path.trim_start_matches("./")), line.map(|line| line.saturating_sub(1) as usize))
                };
                self.code.query.suggested = hits.iter().map(|hit| place(&hit.path, hit.line)).collect();
                crew.reporter.record("search", serde_json::json!({"provider": provider.id(), "hits": hits.len()}));
            }
            _ => fabric.credit_native(Capability::CodeSearch, started),
        }
        let max_bytes = u32::try_from(crew.budget(Role::Executor) / 8)?;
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
    pub async fn guidance(&self, crew: &Crew, role: Role) -> Result<String> {
        let retries = u8::try_from(crew.reporter.attempt.get().clamp(1, 3) - 1)?;
        let most = self.decision.max_skills;
        let decision = Decision {
            max_skills: if most == 0 { 0 } else { (most + retries).min(most.max(5)) },
            ..self.decision.clone()
        };
        let files = self.code.query.files().iter().map(ToString::to_string).collect();
        let occasion = Occasion {
            task: &self.task,
            role: role.name(),
            decision: &decision,
            stacks: &self.stacks,
            files,
            budget: crew.budget(role),
        };
        crew.services.guidance(&crew.reporter, occasion).await
    }
}
