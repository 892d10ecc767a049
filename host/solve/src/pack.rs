//! How much context a role gets, and the pack that fills it.

use anyhow::Result;
use serde::Serialize;
use ues_context::{Corpus, Failure, History, Pack, PackOrder, Query, cached_pack, locate, pack};
use ues_core::RepoPath;
use ues_plugins::{Decision, Profile, Risk};

use crate::memory::{self, Wanted};
use crate::switches;

/// A rough figure for code, on the safe side.
pub const BYTES_PER_TOKEN: usize = 3;
pub const MEMORIES: usize = 3;
const WIDEST_RETRY: usize = 48_000;

/// Bytes of code and output for one prompt. `window` is the model's in tokens, or zero where it is not known.
pub fn budget(decision: &Decision, role: &str, attempt: u32, window: usize) -> usize {
    let full = decision.context_budget as usize;
    let percent = match (decision.profile, role) {
        _ if decision.risk == Risk::High => 100,
        (_, "architect" | "codebase-mapper" | "debugger" | "researcher") | (Profile::Deep, "executor") => 100,
        (Profile::Fast, _) => 75,
        _ => 55,
    };
    let adapted = match attempt {
        _ if !switches::adaptive_context() => full,
        0 | 1 => full * percent / 100,
        2 => (full * 135 / 100).min(WIDEST_RETRY).max(full),
        _ => (full * 175 / 100).clamp(20_000, WIDEST_RETRY).max(full),
    };
    // The rest of the window is for the role's prompt, its tools and its work.
    if window == 0 { adapted } else { adapted.min(window * BYTES_PER_TOKEN / 3) }
}

/// How much of one command's output a model gets: about a sixteenth of its window.
pub fn output_budget(window: usize) -> usize {
    (if window == 0 { usize::MAX } else { window * BYTES_PER_TOKEN / 16 }).max(2000).min(switches::tool_output_bytes())
}

/// Also returns whether it was cached.
pub fn code_pack(corpus: &Corpus, query: &Query, failures: &[Failure], budget: usize) -> (Pack, bool) {
    let order = PackOrder { budget, numbered: false, test_hints: switches::affected_test_hints() };
    let key = format!("{order:?} {} {failures:?}", query.identity());
    cached_pack(corpus, &key, switches::cached_packs(), || {
        pack(corpus, query, &locate(corpus, query, failures, &[]), failures, order)
    })
}

/// The output of `ues context-pack`.
#[derive(Serialize)]
pub struct ContextPack {
    pub budget: usize,
    pub bytes: usize,
    pub cached: bool,
    files: Vec<RepoPath>,
    pub text: String,
}

pub fn context_pack(corpus: &Corpus, task: &str, declared: &[RepoPath], budget: usize) -> Result<ContextPack> {
    let query = Query::new(corpus, task, &History::load(corpus.workspace(), corpus.tree()), declared)?;
    let wanted = Wanted { text: task, files: &query.files(), task_class: None, limit: MEMORIES };
    let recalled = memory::recall(corpus.workspace(), corpus.tree(), &wanted).ok().filter(|_| switches::memory());
    let notes = memory::notes(&recalled.unwrap_or_default(), budget / 10);
    let (Pack { instructions, code, files }, cached) = code_pack(corpus, &query, &[], budget - notes.len());
    let text = instructions + &notes + &code;
    Ok(ContextPack { budget, bytes: text.len(), cached, files, text })
}
