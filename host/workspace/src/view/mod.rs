//! A private place that shows one tree to commands, beside the project's ignored files, and keeps every write to
//! itself. What changes in a view is ours, and what changes outside it is the user's.

mod choice;
mod copy;
mod mirror;
#[cfg(target_os = "linux")]
pub mod overlay;
mod paths;
mod private_git;
mod rules;
pub(crate) mod slot;
mod veil;
mod written;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ues_core::{Area, Entry, Kind, RepoPath, Tree};

pub use self::choice::{BackendKind, Choice, Views};
pub use self::paths::Paths;
pub(crate) use self::rules::Rules;
use self::veil::Veil;
use crate::enclosure::Enclosure;
use crate::process::Job;
use crate::sys::{self, Stat};
use crate::{Store, disk, files, scan};

/// No larger file is searched for the view's own path.
const MAX_RELOCATED_BYTES: u64 = 1 << 20;

/// What may differ, in one folder of a view, from how the view began.
#[derive(Default)]
struct Listing {
    /// Written, removed or replaced whole.
    written: Vec<RepoPath>,
    /// The folders that may have more of that in them.
    folders: Vec<RepoPath>,
}

/// A way to keep writes private. It starts as the user's working tree.
trait Backend: Sync {
    /// The project's root, as commands see it.
    fn root(&self) -> &Path;

    /// Where the host finds what commands see at `seen`. The path must lead through no link.
    fn reach(&self, seen: &Path) -> PathBuf;

    /// Makes a job for the project's real folder run here.
    fn admit(&self, job: Job) -> Job;

    fn listing(&self, folder: &RepoPath) -> Listing;

    /// Whether the user's later saves can show here at all.
    fn is_live(&self) -> bool;

    /// Whether a save of this file by the user would show here.
    fn shows_saves_of(&self, path: &RepoPath) -> bool;

    /// Where the host finds the repository's settings, as commands see them.
    fn git_settings(&self) -> PathBuf;

    /// Called after the user has saved something.
    fn refresh(&mut self) -> Result<()>;
}

pub struct View {
    store: Store,
    backend: Box<dyn Backend>,
    paths: Paths,
    shown: Tree,
    /// The paths at which some tree has differed from the user's.
    placed: BTreeSet<RepoPath>,
    /// What commands have made that is in no tree, and stays all the same.
    kept: BTreeSet<RepoPath>,
    /// The user's saves that show here, and are yet to be covered.
    saved: BTreeSet<RepoPath>,
    saves_seen: usize,
    known: HashMap<RepoPath, (Stat, Entry)>,
    /// In a view for a model's tools, the files of secrets that have a stand-in.
    veil: Option<Veil>,
}

impl View {
    /// `start` is the user's tree from before the backend was made, when `saves_seen` saves had been seen.
    fn new(store: &Store, backend: Box<dyn Backend>, start: Tree, saves_seen: usize) -> Result<Self> {
        let mut view = Self {
            store: store.clone(),
            paths: Paths {
                real_root: store.workspace().root().to_owned(),
                root: backend.root().to_owned(),
                files: backend.reach(backend.root()),
            },
            backend,
            shown: start,
            placed: BTreeSet::new(),
            kept: BTreeSet::new(),
            saved: BTreeSet::new(),
            saves_seen,
            known: HashMap::new(),
            veil: None,
        };
        view.clean_git_settings()?;
        if !view.backend.is_live() {
            store.snapshot()?;
            view.saved.extend(store.saves_after(&mut view.saves_seen));
        }
        Ok(view)
    }

    /// The project's root, as commands see it.
    pub fn root(&self) -> &Path {
        self.backend.root()
    }

    /// The same folder, as the host reaches it.
    pub fn files(&self) -> &Path {
        &self.paths.files
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn paths(&self) -> &Paths {
        &self.paths
    }

    /// Makes a job for the project's real folder run here. Show a tree first.
    pub fn admit(&self, job: Job) -> Job {
        self.backend.admit(self.hide_originals(job))
    }

    /// Whether a save of the user's has shown in here since the last `show`, so that a command saw no one tree.
    pub fn was_disturbed(&mut self) -> Result<bool> {
        if self.backend.is_live() {
            self.store.snapshot()?;
            let saves = self.store.saves_after(&mut self.saves_seen);
            self.saved.extend(saves.into_iter().filter(|path| self.backend.shows_saves_of(path)));
        }
        Ok(!self.saved.is_empty())
    }

    /// Makes the sources in here those of `tree`. Ignored files stay as commands have left them.
    pub fn show(&mut self, tree: &Tree) -> Result<()> {
        if self.was_disturbed()? {
            self.backend.refresh()?;
        }
        let (saved, mut paths) = (std::mem::take(&mut self.saved), self.written_sources()?);
        paths.extend(self.shown.diff(tree).into_iter().map(|change| change.path).chain(saved.iter().cloned()));
        self.draw_veil()?;
        paths.retain(|path| !self.is_veiled(path));
        // What is in a file's way goes first.
        let (present, absent): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| tree.get(path.as_str()).is_some());
        for path in absent.into_iter().chain(present) {
            let wanted = tree.get(path.as_str());
            if saved.contains(&path) || !Entry::same(self.observe(&path, Area::Source)?.as_ref(), wanted) {
                let put = self.put(&path, wanted).or_else(|_| self.unlock(&path).put(&path, wanted));
                put.map_err(|error| self.failure(error.context(format!("cannot write {path}"))))?;
                self.kept.remove(&path);
                self.placed.insert(path);
            }
        }
        self.shown = tree.clone();
        Ok(())
    }

    /// The tree that commands have made of the one shown.
    pub fn capture(&mut self) -> Result<Tree> {
        let (followed, mut entries) = (self.store.followed(), Vec::new());
        for path in self.written_sources()? {
            if self.is_veiled(&path) || self.is_copy_of_stand_in(&path) {
                continue;
            }
            let before = self.shown.get(path.as_str()).copied();
            let area = before.map_or(if followed.contains(&path) { Area::Ignored } else { Area::Source }, |it| it.area);
            let mut after = self.observe(&path, area)?;
            if after.is_some_and(|it| it.kind == Kind::Unreadable) {
                after = self.unlock(&path).observe(&path, area)?;
            }
            let is_unreadable = before.iter().chain(&after).any(|it| it.kind == Kind::Unreadable);
            if !is_unreadable && !Entry::same(before.as_ref(), after.as_ref()) {
                self.placed.insert(path.clone());
                entries.push((path, after));
            }
        }
        self.shown = self.shown.with(entries);
        Ok(self.shown.clone())
    }

    /// Keeps what commands have written, and covers what the user has saved. Returns the tree that is then here.
    pub fn settle(&mut self) -> Result<Tree> {
        let tree = self.capture()?;
        self.show(&tree).map(|()| tree)
    }

    /// Lets the files that commands have added to `tree` stay, as ignored files do, whichever tree is shown.
    pub fn keep_additions(&mut self, tree: &Tree) -> Result<()> {
        let captured = self.capture()?;
        let added: Vec<_> =
            tree.diff(&captured).into_iter().filter(|it| it.before.is_none()).map(|it| it.path).collect();
        self.shown = captured.with(added.iter().map(|path| (path.clone(), None)));
        self.kept.extend(added);
        Ok(())
    }

    /// What is at `path`, with its content in the store.
    fn observe(&mut self, path: &RepoPath, area: Area) -> Result<Option<Entry>> {
        let read_at = scan::now();
        let Some(stat) = disk::metadata(&self.paths.files, path).map(|meta| Stat::of(&meta)) else { return Ok(None) };
        if let Some((_, entry)) = self.known.get(path).filter(|(known, _)| *known == stat) {
            return Ok(Some(Entry { area, ..*entry }));
        }
        let Some(mut entry) = self.store.take(&self.paths.files, path, area)? else { return Ok(None) };
        if self.root() != self.store.workspace().root()
            && stat.size <= MAX_RELOCATED_BYTES
            && entry.kind != Kind::Unreadable
        {
            let bytes = self.store.read(path, &entry)?;
            if !bytes.contains(&0) {
                entry.digest = self.store.put_file(path, &self.paths.in_real_terms(&bytes)[..])?;
            }
        }
        if stat.is_settled_at(read_at) && entry.kind != Kind::Unreadable {
            self.known.insert(path.clone(), (stat, entry));
        }
        Ok(Some(entry))
    }

    fn put(&self, path: &RepoPath, entry: Option<&Entry>) -> Result<()> {
        let Some(entry) = entry else {
            disk::remove(&self.paths.files, path)?;
            disk::remove_emptied(&self.paths.files, path);
            return Ok(());
        };
        files::remove_all(&disk::obstacle(&self.paths.files, path).unwrap_or(path.clone()).under(&self.paths.files))?;
        self.store.create(path, entry, &path.under(&self.paths.files))
    }

    /// Gives back the permissions that a command has taken from a file and its folders.
    fn unlock(&mut self, path: &RepoPath) -> &mut Self {
        for part in Vec::from_iter(path.and_above()).iter().rev().map(|part| part.under(&self.paths.files)) {
            let Some(meta) = part.symlink_metadata().ok().filter(|meta| !meta.is_symlink()) else { break };
            let _ = sys::set_mode(&part, sys::mode(&meta) | if meta.is_dir() { 0o700 } else { 0o600 });
        }
        self
    }

    fn failure(&self, error: anyhow::Error) -> anyhow::Error {
        match ues_core::Problem::code_of(&error) {
            Some(_) => error,
            None => crate::store::cannot_write(&self.store.workspace().user().cache, format!("{error:#}")).into(),
        }
    }

    /// Takes over what commands in `other` have made outside any tree, such as installed packages.
    pub fn adopt(&mut self, other: &View) -> Result<()> {
        for path in other.written_elsewhere(|_| true)?.iter().chain(&other.kept).filter(|path| !path.is_state()) {
            if self.shown.get(path.as_str()).is_some() || self.shown.has_folder(path) || self.is_veiled(path) {
                continue;
            }
            if disk::obstacle(&self.paths.files, path).is_none() && disk::obstacle(&other.paths.files, path).is_none() {
                let target = path.under(&self.paths.files);
                files::remove_all(&target).with_context(|| format!("cannot replace {path}"))?;
                files::copy(&path.under(&other.paths.files), &target).map_err(|error| self.failure(error))?;
                self.kept.insert(path.clone());
            }
        }
        Ok(())
    }
}

/// Starts a project's commands in a view.
#[derive(Clone, Copy)]
pub struct Launcher<'a> {
    pub view: &'a View,
    /// Makes a shell line into a job that runs there, confined as the project's checks are.
    pub job: &'a dyn Fn(&str) -> Job,
    pub enclosure: &'a Enclosure,
}
