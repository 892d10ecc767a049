//! `.ues-work/<slug>/`: the state of long work, which any number of processes may change and any crash may interrupt.

mod events;
mod evidence;
mod state;

use std::fmt;
use std::fs::File;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
pub use events::Event;
pub use evidence::{AgentReceipt, CommandReceipt, Entry, Evidence, Gate, GateReceipt, Strength, Word};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
pub use state::{Approval, Checkpoint, Integration, Note, Owner, State, Status, TaskState, TaskStatus};
use ues_core::text::clip;
use ues_core::{Problem, RepoPath};
use ues_workspace::{Workspace, files};

use crate::stored;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Slug(String);

impl FromStr for Slug {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit());
        if text.len() > 80 || !text.split('-').all(is_word) {
            let hint = "use up to 80 lowercase letters and digits, joined by single dashes";
            return Err(Problem::new("usage", format!("`{}` cannot name a work item", clip(text, 60)), hint));
        }
        Ok(Self(text.into()))
    }
}

impl TryFrom<String> for Slug {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        text.parse()
    }
}

impl Slug {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Slug {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone)]
pub struct Work {
    pub workspace: Workspace,
    pub slug: Slug,
    pub dir: PathBuf,
}

/// A work item that this process alone may change. Nothing is written until `commit`.
pub struct Locked {
    work: Work,
    pub state: State,
    pub evidence: Evidence,
    loaded: [Vec<u8>; 2],
    events: Vec<Event>,
    _lock: File,
}

impl Work {
    fn at(workspace: &Workspace, slug: Slug) -> Self {
        Self { dir: workspace.state_root().join(".ues-work").join(slug.as_str()), workspace: workspace.clone(), slug }
    }

    fn exists(&self) -> bool {
        self.dir.join("STATE.json").exists()
    }

    pub fn create(workspace: &Workspace, slug: Slug, goal: &str) -> Result<Self> {
        let work = Self::at(workspace, slug);
        let lock = stored::lock(&work.place(".lock")?)?;
        if work.exists() {
            let hint = format!("see `ues work status {}`, or choose another name", work.slug);
            bail!(Problem::new("work-exists", format!("the work item {} exists already", work.slug), hint));
        }
        work.write("SPEC.md", format!("# {}\n\n{goal}\n", work.slug).as_bytes())?;
        let (state, evidence) = (State::new(work.slug.clone(), goal, workspace.focus().clone()), Evidence::default());
        let mut locked =
            Locked { work: work.clone(), state, evidence, loaded: Default::default(), events: Vec::new(), _lock: lock };
        locked.record("work.init", serde_json::json!({"goal": goal}));
        locked.commit().map(|_| work)
    }

    pub fn open(workspace: &Workspace, slug: Slug) -> Result<Self> {
        let work = Self::at(workspace, slug);
        let message = format!("there is no work item {} in {}", work.slug, workspace.state_root().display());
        ensure!(work.exists(), Problem::new("no-such-work", message, "`ues work status` lists them"));
        Ok(work)
    }

    pub fn all(workspace: &Workspace) -> Vec<Self> {
        let named = |dir: PathBuf| Some(Self::at(workspace, dir.file_name()?.to_str()?.parse().ok()?));
        let folders = files::entries(&workspace.state_root().join(".ues-work"));
        folders.into_iter().filter_map(named).filter(Self::exists).collect()
    }

    /// A path in its folder, whose own folder now exists and is reached through no link.
    pub fn place(&self, name: &str) -> Result<PathBuf> {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        Ok(self.workspace.state_dir("work", &format!("{}/{folder}", self.slug))?.join(file))
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        files::write_atomic(&self.place(name)?, bytes)
    }

    pub fn lock(&self) -> Result<Locked> {
        let lock = stored::lock(&self.place(".lock")?)?;
        let state: State = stored::read(&self.dir.join("STATE.json"), state::VERSION)?;
        let file = self.dir.join("EVIDENCE.json");
        let evidence = if file.exists() { stored::read(&file, evidence::VERSION)? } else { Evidence::default() };
        let cwd = RepoPath::within(self.workspace.root(), state.cwd.as_str().as_ref()).unwrap_or_default();
        let state = State { slug: self.slug.clone(), cwd, ..state };
        let loaded = [serde_json::to_vec_pretty(&evidence)?, serde_json::to_vec_pretty(&state)?];
        Ok(Locked { work: self.clone(), state, evidence, loaded, events: Vec::new(), _lock: lock })
    }
}

impl Locked {
    pub fn record(&mut self, kind: &str, data: impl Serialize) {
        self.events.push(Event::new(kind, &self.work.slug, data));
    }

    /// The state is written after the evidence that it rests on, and before the events that tell of it.
    pub fn commit(mut self) -> Result<State> {
        if serde_json::to_vec_pretty(&self.state)? != self.loaded[1] {
            (self.state.schema_version, self.state.updated_at) = (state::VERSION, Timestamp::now());
        }
        if serde_json::to_vec_pretty(&self.evidence)? != self.loaded[0] {
            self.evidence.schema_version = evidence::VERSION;
        }
        let now = [serde_json::to_vec_pretty(&self.evidence)?, serde_json::to_vec_pretty(&self.state)?];
        for ((name, bytes), loaded) in ["EVIDENCE.json", "STATE.json"].into_iter().zip(now).zip(&self.loaded) {
            if bytes != *loaded {
                stored::write(&self.work.place(name)?, &bytes)?;
            }
        }
        self.work.append(&self.events)?;
        Ok(self.state)
    }
}
