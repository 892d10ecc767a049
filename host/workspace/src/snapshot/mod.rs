//! Follows a working tree through a run, and can take back exactly what the run did.
//!
//! Two trees are kept: the one on disk, and the *base*, which is what the disk would hold without us. Our own edits
//! move only the first. Anyone else's move both, so a rollback, which writes the base, keeps them.

mod beyond;
mod bundle;
mod journal;
mod leftovers;
mod merge;
mod objects;
mod recover;
mod saved;
mod write;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
pub use bundle::Bundle;
pub(crate) use journal::{load, store};
pub use merge::{Merged, Overlap};
pub(crate) use objects::Objects;
pub use recover::Recovery;
use ues_core::{Area, Change, Entry, Fingerprint, Kind, Problem, RepoPath, Tree, lines};

use self::journal::{Journal, Progress};
use self::leftovers::CheckOutput;
use self::saved::{save_files, save_patch};
use crate::scan::{self, Scanner};
use crate::{Contents, Workspace};

/// Marks the reflog entries of our own commands, through `GIT_REFLOG_ACTION`.
pub(crate) const REFLOG_ACTION: &str = "ues-run";

/// Who is at work in the tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    User,
    Check,
    /// A tool call of a child.
    Agent,
    /// A command that the host runs for the change, such as an approved install.
    Host,
}

/// What a run leaves besides its own change.
#[derive(Debug, Default)]
pub struct Leftovers {
    /// Files that someone else changed while it ran.
    pub kept: Vec<RepoPath>,
    /// Hooks and settings that its checks put into Git.
    pub undone: Vec<RepoPath>,
}

pub struct Snapshot {
    workspace: Workspace,
    scanner: Scanner,
    objects: Objects,
    journal: Journal,
    start: Tree,
    base: Tree,
    now: Tree,
    /// The tree to come back to after a replay.
    held: Option<Tree>,
    author: Author,
    since: u64,
    reflog_length: u64,
    /// When children's commands ran.
    agent_times: Vec<Range<u64>>,
    check_output: CheckOutput,
    foreign: BTreeSet<RepoPath>,
    /// Written by us since a check last ran.
    stale: BTreeSet<RepoPath>,
    _lock: File,
}

impl Snapshot {
    /// Locks the working tree against other runs, recovers an interrupted one, and saves the tree as it is.
    pub fn take(workspace: &Workspace) -> Result<(Self, Option<Recovery>)> {
        let lock = lock(workspace)?;
        let recovery = Recovery::run(workspace)?;
        let mut objects = Objects::open(workspace.private_dir().join("objects"))?;
        let mut scanner = Scanner::new(workspace);
        let mut start = scanner.everything()?;
        objects.hold(workspace.root(), &mut start)?;
        let snapshot = Self {
            journal: Journal::begin(&workspace.private_dir(), &start)?,
            workspace: workspace.clone(),
            scanner,
            objects,
            base: start.clone(),
            now: start.clone(),
            start,
            held: None,
            author: Author::User,
            since: 0,
            reflog_length: 0,
            agent_times: Vec::new(),
            check_output: CheckOutput::default(),
            foreign: BTreeSet::new(),
            stale: BTreeSet::new(),
            _lock: lock,
        };
        Ok((snapshot, recovery))
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The tree as last seen.
    pub fn tree(&self) -> &Tree {
        &self.now
    }

    /// The starting tree, with whatever others have changed since.
    pub fn base(&self) -> &Tree {
        &self.base
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint_of(&self.now)
    }

    /// The fingerprint of `tree` without the by-products that are known by now.
    pub fn fingerprint_of(&self, tree: &Tree) -> Fingerprint {
        tree.fingerprint_of(|path| !self.check_output.covers(path))
    }

    /// Our change: the diff.
    pub fn changes(&self) -> Vec<Change> {
        let ours = self.base.diff(&self.now).into_iter();
        ours.filter(|change| change.is_source() && !self.check_output.covers(&change.path)).collect()
    }

    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        self.objects.read(entry.digest)
    }

    /// Reads any tree of this run.
    pub fn contents(&self) -> Contents {
        Contents::Saved(self.workspace.private_dir().join("objects"))
    }

    /// Books what has changed to whoever was at work, and hands the tree to `next`. Returns those changes.
    pub fn hand_to(&mut self, next: Author) -> Result<Vec<Change>> {
        let mut seen = self.scan()?;
        self.objects.hold(self.workspace.root(), &mut seen)?;
        // A folder that has outgrown the snapshot is not gone.
        for tree in [&mut self.base, &mut self.now].into_iter().chain(&mut self.held) {
            tree.0
                .retain(|path, _| seen.0.contains_key(path) || !self.scanner.opaque.iter().any(|top| path.is_in(top)));
        }
        let changes = self.now.diff(&seen);
        match self.author {
            Author::Check => self.check_output.during_check(self.workspace.root(), &changes),
            Author::Agent => self.agent_times.push(self.since..scan::now()),
            Author::User => changes.iter().for_each(|change| self.check_output.claim_for_user(&change.path)),
            Author::Host => {}
        }
        let user_moved_head = self.author == Author::Agent && self.user_moved_head();
        for change in &changes {
            let ours = match self.author {
                Author::Agent => !(change.is_git() && user_moved_head),
                Author::Host => change.is_source(),
                Author::Check => self.plants_code(change),
                Author::User => false,
            };
            if ours && !self.check_output.covers(&change.path) {
                self.stale.insert(change.path.clone());
            } else {
                self.adopt(change)?;
            }
        }
        self.now = seen;
        self.author = next;
        // File times come from a clock that runs up to one tick behind.
        self.since = scan::now().saturating_sub(10_000_000);
        self.reflog_length = fs::metadata(self.reflog()).map_or(0, |meta| meta.len());
        self.record(matches!(next, Author::Agent | Author::Host))?;
        if next == Author::Check {
            self.freshen();
        }
        Ok(changes)
    }

    /// A command may have damaged the repository itself, which then has to be mended before it can be read.
    fn scan(&mut self) -> Result<Tree> {
        let scanned = self.scanner.everything();
        if scanned.is_ok() || !matches!(self.author, Author::Agent | Author::Check) {
            return scanned;
        }
        for (path, entry) in self.now.0.iter().filter(|(_, entry)| entry.area == Area::Git) {
            self.objects.place(entry, &self.workspace.path(path))?;
        }
        self.scanner.everything()
    }

    /// Carries someone else's change into the trees that we may yet write.
    fn adopt(&mut self, change: &Change) -> Result<()> {
        if change.is_source() {
            self.foreign.insert(change.path.clone());
        }
        for tree in [&mut self.base].into_iter().chain(&mut self.held) {
            let entry = match (change.before, change.after, tree.get(change.path.as_str())) {
                (Some(ancestor), Some(theirs), Some(ours))
                    if ancestor.digest != ours.digest
                        && !change.is_git()
                        && [ancestor, theirs, *ours].iter().all(|entry| entry.kind == Kind::File) =>
                {
                    let read = |entry: &Entry| self.objects.read(entry.digest);
                    let (old, new, other) = (read(&ancestor)?, read(&theirs)?, read(ours)?);
                    let merged = if new.contains(&0) { new } else { lines::merge(&old, &new, &other) };
                    let mode = if ancestor.mode == theirs.mode { ours.mode } else { theirs.mode };
                    Some(Entry { digest: self.objects.put(&merged)?, mode, ..theirs })
                }
                _ => change.after,
            };
            tree.set(&change.path, entry);
        }
        Ok(())
    }

    fn reflog(&self) -> PathBuf {
        self.workspace.git_dir().join("logs/HEAD")
    }

    /// Whether HEAD was moved from another terminal while a child's command ran.
    fn user_moved_head(&self) -> bool {
        let log = fs::read(self.reflog()).unwrap_or_default();
        let added = usize::try_from(self.reflog_length).ok().and_then(|seen| log.get(seen..)).unwrap_or_default();
        String::from_utf8_lossy(added).lines().any(|line| !line.contains(REFLOG_ACTION))
    }

    /// Build tools trust file times, and `mv` or `cp -p` can leave new content with an old one.
    fn freshen(&mut self) {
        for path in std::mem::take(&mut self.stale) {
            if self.now.get(path.as_str()).is_some_and(|entry| entry.is_source() && entry.kind == Kind::File) {
                let _ = crate::sys::touch(&self.workspace.path(&path));
            }
        }
    }

    fn record(&self, writing: bool) -> Result<()> {
        self.journal.record(&Progress {
            base: self.start.diff(&self.base),
            now: self.start.diff(&self.now),
            held: self.held.as_ref().map(|held| self.base.diff(held)).unwrap_or_default(),
            opaque: self.scanner.opaque.clone(),
            writing,
        })
    }

    /// Writes `changes`, which start from the tree as last seen.
    fn apply(&mut self, changes: &[Change]) -> Result<()> {
        self.record(true)?;
        let applied = write::apply(&self.objects, self.workspace.root(), changes);
        if applied.is_err() {
            // Some of it was written, and that part is ours.
            self.author = Author::Host;
            return applied;
        }
        self.now = self.now.with(changes);
        self.record(false)
    }

    /// Replaces the content of an existing file as part of our change. Says no if the user saved it since it was read.
    pub fn write(&mut self, path: &RepoPath, read: &Entry, bytes: &[u8]) -> Result<bool> {
        self.hand_to(Author::User)?;
        if !Entry::same(self.now.get(path.as_str()), Some(read)) {
            return Ok(false);
        }
        let after = Some(Entry { digest: self.objects.put(bytes)?, ..*read });
        self.apply(&[Change { path: path.clone(), before: Some(*read), after }])?;
        Ok(true)
    }

    /// Takes back the part of our work that `chosen` picks. Source that it removes is the caller's to save first.
    pub fn revert(&mut self, chosen: impl Fn(&Change) -> bool) -> Result<Vec<Change>> {
        self.hand_to(Author::User)?;
        let undo: Vec<Change> = self.now.diff(&self.base).into_iter().filter(chosen).collect();
        save_files(&self.workspace, &self.objects, undo.iter().filter(|change| !change.is_source()))?;
        self.apply(&undo)?;
        Ok(undo)
    }

    /// Saves our change as the patch `name`.
    pub fn save(&self, name: &str) -> Result<Option<PathBuf>> {
        save_patch(&self.workspace, &self.objects, name, &self.changes()).or_else(|_| {
            // Not everything makes a patch, so the files themselves are the fallback.
            save_files(&self.workspace, &self.objects, self.now.diff(&self.base).iter())
        })
    }

    /// Saves our change as the patch `name`, then takes back everything that we did.
    pub fn roll_back(&mut self, name: &str) -> Result<Option<PathBuf>> {
        self.end_replay()?;
        let patch = self.save(name)?;
        self.revert(|_| true)?;
        Ok(patch)
    }

    /// Puts the starting version of the files that `chosen` picks in place, until `end_replay`.
    pub fn begin_replay(&mut self, chosen: impl Fn(&RepoPath) -> bool) -> Result<()> {
        self.end_replay()?;
        let undo: Vec<Change> = self.now.diff(&self.base).into_iter().filter(|change| chosen(&change.path)).collect();
        self.held = Some(self.now.clone());
        self.apply(&undo)
    }

    pub fn end_replay(&mut self) -> Result<()> {
        self.hand_to(Author::User)?;
        if let Some(redo) = self.held.as_ref().map(|held| self.now.diff(held)) {
            self.apply(&redo)?;
            self.held = None;
        }
        Ok(())
    }

    /// Like `end_replay`, after a role that was only to read. Saves what it undoes, and names the source among that.
    pub fn end_watch(&mut self) -> Result<Vec<RepoPath>> {
        self.hand_to(Author::User)?;
        let undo = self.held.as_ref().map(|held| self.now.diff(held)).unwrap_or_default();
        save_files(&self.workspace, &self.objects, undo.iter())?;
        self.end_replay()?;
        Ok(undo.into_iter().filter(Change::is_source).map(|change| change.path).collect())
    }

    /// Our change as a unified diff, for people and models to read.
    pub fn diff(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&write::patch(&self.objects, &self.changes(), false)?).into_owned())
    }

    /// Ends the run with the tree as it is, less what its checks left lying about.
    pub fn finish(mut self) -> Result<Leftovers> {
        self.end_replay()?;
        let undone = self.revert(Change::is_git)?.into_iter().map(|change| change.path).collect();
        let litter: Vec<Change> = (self.check_output.certain())
            .map(|path| Change { path: path.clone(), before: self.now.get(path.as_str()).copied(), after: None })
            .collect();
        save_files(&self.workspace, &self.objects, litter.iter())?;
        self.apply(&litter)?;
        Journal::clear(&self.workspace.private_dir());
        self.objects.keep_only(&self.now);
        self.scanner.save();
        let differs = |path: &RepoPath| !Entry::same(self.start.get(path.as_str()), self.now.get(path.as_str()));
        Ok(Leftovers { undone, kept: self.foreign.iter().filter(|path| differs(path)).cloned().collect() })
    }
}

fn lock(workspace: &Workspace) -> Result<File> {
    let path = workspace.git_dir().join("ues-run.lock");
    let file = crate::files::open_state(&path)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(fs::TryLockError::WouldBlock) => bail!(Problem::new(
            "busy",
            format!("another UES run is working in {}", workspace.root().display()),
            "wait for it to end, or give this task its own checkout with `git worktree add`",
        )),
        Err(fs::TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
    }
}
