//! Reading a project's code: its index, and what a model would be shown of it.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::Serialize;
use ues_agents::Role;
use ues_context::index::{self, OddFile, Oddity};
use ues_context::{Corpus, History, Ranking, rank};
use ues_core::{Problem, RepoPath};
use ues_plugins::Profile;
use ues_solve::components::Components;
use ues_solve::{pack, policy};
use ues_workspace::{Contents, Workspace};

use crate::inspect::Inspector;

/// Is told how many files have been read, and of how many.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

pub fn unindexed(workspace: &Workspace) -> Result<Corpus> {
    Ok(Corpus::new(workspace, workspace.tree()?, Contents::on_disk(workspace)))
}

pub fn query(text: &str) -> Result<&str> {
    if text.trim().is_empty() {
        bail!(Problem::new("usage", "the query is empty", "give a word, a name or a bug report"));
    }
    Ok(text)
}

pub fn search(corpus: &Corpus, text: &str, limit: usize) -> Result<Ranking> {
    rank(corpus, query(text)?, &History::load(corpus.workspace(), corpus.tree()), &[], limit)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IndexStatus {
    pub exists: bool,
    pub fresh: bool,
    cache_file: PathBuf,
    generated_at: Option<Timestamp>,
    #[serde(flatten)]
    pub held: index::Summary,
}

/// Builds nothing.
pub fn index_status(workspace: &Workspace) -> Result<IndexStatus> {
    let stored = index::status(&unindexed(workspace)?);
    Ok(IndexStatus {
        exists: stored.is_some(),
        fresh: stored.as_ref().is_some_and(|(.., fresh)| *fresh),
        cache_file: index::folder(workspace),
        generated_at: stored.as_ref().and_then(|(_, at, _)| Timestamp::try_from(*at).ok()),
        held: stored.map(|(summary, ..)| summary).unwrap_or_default(),
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Indexing {
    /// Reads the files that have changed.
    Build,
    Rebuild,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IndexWork {
    pub files: usize,
    reused: usize,
    pub reparsed: usize,
    removed: usize,
    skipped_large: usize,
    cache_file: PathBuf,
    pub duration_ms: u128,
}

#[derive(Serialize)]
pub struct Indexed {
    action: Indexing,
    pub stats: IndexWork,
    pub skipped: Vec<OddFile>,
    pub irregular: Vec<OddFile>,
    #[serde(skip)]
    pub symbols: u64,
    #[serde(skip)]
    pub warning: Option<String>,
}

pub fn index(workspace: &Workspace, action: Indexing, progress: Progress) -> Result<Indexed> {
    let started = Instant::now();
    let corpus = unindexed(workspace)?.with_index(action == Indexing::Rebuild, progress)?;
    let (index::Summary { files, symbols, skipped, irregular }, work) = (corpus.index().summary(), corpus.index().work);
    let stats = IndexWork {
        files,
        reused: work.reused,
        reparsed: work.reparsed,
        removed: work.removed,
        skipped_large: skipped.iter().filter(|it| it.reason == Oddity::Huge).count(),
        cache_file: index::folder(workspace),
        duration_ms: started.elapsed().as_millis(),
    };
    Ok(Indexed { action, stats, skipped, irregular, symbols, warning: corpus.index().warning.clone() })
}

/// Who a pack is for.
pub struct PackFor<'a> {
    pub task: &'a str,
    pub role: Role,
    pub attempt: u32,
    pub profile: Option<Profile>,
    /// The model's, in tokens.
    pub window: Option<u32>,
    /// In bytes, instead of the one that follows from the rest.
    pub budget: Option<u32>,
    /// Those that the task is known to be about, from the repository's root.
    pub files: &'a [String],
}

pub async fn context_pack(corpus: &Corpus, components: &Components, asked: PackFor<'_>) -> Result<pack::ContextPack> {
    let PackFor { task, role, attempt, profile, window, budget, files } = asked;
    let decision = policy::classify(components, task, &Inspector::new(corpus.workspace())?.facts()).await?;
    let usual =
        pack::budget(&policy::with_profile(decision, profile), role.name(), attempt, window.unwrap_or(0) as usize);
    let declared: Vec<RepoPath> =
        files.iter().map(|path| RepoPath::new(path.replace('\\', "/").trim_start_matches("./"))).collect();
    if let Some(path) = declared.iter().find(|path| corpus.tree().get(path.as_str()).is_none()) {
        let hint = "give its path from the repository's root";
        bail!(Problem::new("no-such-file", format!("{path} is no file of the project"), hint));
    }
    pack::context_pack(corpus, task, &declared, budget.map_or(usual, |bytes| bytes as usize))
}
