//! Takes trees, and holds the content behind them. What Git has already is never copied.

mod commit;
mod committing;
mod mark;
mod merge;
mod objects;
mod patch;
mod secrets;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use gix::ObjectId;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use ues_core::{Area, Digest, Entry, Kind, Problem, RepoPath, Tree};

pub use self::merge::{Clash, Overlap};
pub(crate) use self::objects::Objects;
use crate::scan::{Ignored, Scanner};
use crate::{Contents, Workspace, disk, files, git};

/// Cheap to clone. The content of its trees can be read for as long as a clone lives.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    workspace: Workspace,
    objects: Objects,
    /// Held in common by each process that has this store open. The last one to leave tidies up.
    in_use: File,
    /// Apart from `state`, since its scan waits for the threads that read content.
    scanner: Mutex<Scanner>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The user's files, as last seen.
    latest: Tree,
    survey: Survey,
    /// The ignored paths that trees hold too.
    followed: BTreeSet<RepoPath>,
    /// Each file that the user has touched, in the order in which that was seen.
    saves: Vec<RepoPath>,
    blobs: FxHashMap<Digest, (Arc<RepoPath>, ObjectId)>,
    /// The copies that the next command will need again.
    worth_keeping: Option<FxHashSet<Digest>>,
    /// The content of files of secrets, which is never written to the cache.
    unwritten: FxHashMap<Digest, Arc<[u8]>>,
    secrets: Option<secrets::Found>,
}

/// What the last look at the working tree found besides its files.
#[derive(Clone, Default)]
pub(crate) struct Survey {
    pub ignored: Vec<RepoPath>,
    pub repositories: Vec<RepoPath>,
    pub foreign: Option<RepoPath>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Names the folder that could not be written, since the cause is nearly always a full disk.
pub(crate) fn cannot_write(folder: &Path, error: impl std::fmt::Display) -> Problem {
    let hint = "free some space there, or set UES_CACHE_DIR to a folder on another disk; your files are untouched";
    Problem::new("no-room", format!("{} cannot be written: {error}", folder.display()), hint)
}

impl Store {
    pub fn open(workspace: &Workspace) -> Result<Self> {
        let folder = workspace.user().cache.join("trees").join(workspace.id());
        files::create_private_dir(&folder).map_err(|error| cannot_write(&folder, error))?;
        let in_use = files::open_state(&folder.join("lock"))?;
        in_use.lock_shared()?;
        Ok(Self(Arc::new(Shared {
            objects: Objects(folder.join("objects")),
            scanner: Mutex::new(Scanner::new(workspace)),
            state: Mutex::default(),
            workspace: workspace.clone(),
            in_use,
        })))
    }

    pub fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    pub fn contents(&self) -> Contents {
        Contents::Stored(self.clone())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.0.state)
    }

    /// The user's files as they are now.
    pub fn snapshot(&self) -> Result<Tree> {
        let scan = locked(&self.0.scanner).scan()?;
        let repositories: Vec<_> = scan.repositories.iter().cloned().map(Arc::new).collect();
        let (mut state, mut lacking) = (self.state(), Vec::new());
        let more = scan.blobs.len().saturating_sub(state.blobs.len());
        state.blobs.reserve(more);
        for ((path, entry), blob) in scan.tree.entries().zip(&scan.blobs) {
            match blob.filter(|_| entry.kind == Kind::File) {
                Some(blob) => {
                    drop(state.blobs.insert(entry.digest, (Arc::clone(&repositories[blob.repository]), blob.id)))
                }
                None if entry.kind != Kind::Unreadable => lacking.push((path, entry)),
                None => {}
            }
        }
        state.worth_keeping =
            Some(lacking.iter().filter(|(path, _)| !path.is_secret()).map(|it| it.1.digest).collect());
        let followed: Vec<RepoPath> =
            state.followed.iter().filter(|it| !scan.tree.has_file(it.as_str())).cloned().collect();
        drop(state);

        // A file that has been saved since it was hashed is taken as it is now.
        let root = self.workspace().root();
        let lacking = lacking.into_par_iter().filter(|(_, entry)| !self.0.objects.has(entry.digest));
        let taken = (lacking.map(|(path, _)| (path.clone(), Area::Source)))
            .chain(followed.into_par_iter().map(|path| (path, Area::Ignored)))
            .map(|(path, area)| self.take(root, &path, area).map(|entry| (path, entry)));
        let tree = scan.tree.with(taken.collect::<Result<Vec<_>>>()?);

        let mut state = self.state();
        let changes = state.latest.diff(&tree);
        let is_first = std::mem::replace(&mut state.survey.repositories, scan.repositories).is_empty();
        (state.survey.ignored, state.survey.foreign) = (scan.ignored, scan.foreign);
        if !changes.is_empty() {
            state.latest = tree;
        }
        if !is_first {
            state.saves.extend(scan.touched.into_iter().chain(changes.into_iter().map(|change| change.path)));
        }
        Ok(state.latest.clone())
    }

    /// The user's files as they were last seen.
    pub fn latest(&self) -> Result<Tree> {
        let seen = Some(self.state()).filter(|state| state.worth_keeping.is_some()).map(|state| state.latest.clone());
        seen.map_or_else(|| self.snapshot(), Ok)
    }

    /// From now on, trees also hold those ignored files, there already or yet to be made, whose names `text` gives.
    pub fn follow_named(&self, text: &str) -> Result<Tree> {
        let (tree, workspace) = (self.snapshot()?, self.workspace());
        let words =
            text.split(|c: char| c.is_whitespace() || "`'\"(),;:".contains(c)).map(|it| it.trim_end_matches('.'));
        let names: BTreeSet<&str> = words.filter(|word| word.contains('.')).take(200).collect();
        let spelt = names
            .iter()
            .filter_map(|name| RepoPath::within(workspace.root(), &workspace.path(workspace.focus()).join(name)));
        let by_name = self.ignored().files.into_iter().map(|it| it.0).filter(|path| names.contains(path.name()));
        let mut rules = crate::view::Rules::of(workspace, workspace.root())?;
        let is_installed =
            |path: &RepoPath| path.and_above().any(|it| crate::scan::byproducts::is_tool_folder(it.name()));
        let named: Vec<RepoPath> = (spelt.chain(by_name))
            .filter(|path| !tree.has_file(path.as_str()) && !path.is_state() && !is_installed(path))
            .filter(|path| rules.ignores(path, false))
            .collect();
        if named.is_empty() {
            return Ok(tree);
        }
        self.follow(named);
        self.snapshot()
    }

    /// Whether a new file at `path` would be in the working tree's tree.
    pub fn would_list(&self, path: &RepoPath) -> Result<bool> {
        Ok(!crate::view::Rules::of(self.workspace(), self.workspace().root())?.leaves_out(path, false, &self.latest()?))
    }

    pub(crate) fn follow(&self, paths: impl IntoIterator<Item = RepoPath>) {
        self.state().followed.extend(paths);
    }

    pub(crate) fn followed(&self) -> BTreeSet<RepoPath> {
        self.state().followed.clone()
    }

    pub(crate) fn survey(&self) -> Survey {
        self.state().survey.clone()
    }

    pub(crate) fn ignored(&self) -> Ignored {
        Ignored::below(self.workspace().root(), &self.survey().ignored)
    }

    /// Changes when the ignored files that checks may read do.
    pub fn environment(&self) -> Digest {
        self.ignored().digest(self.workspace().root())
    }

    /// The files that the user was seen to touch after the first `seen` such saves. Moves `seen` past them.
    pub(crate) fn saves_after(&self, seen: &mut usize) -> Vec<RepoPath> {
        let state = self.state();
        state.saves[std::mem::replace(seen, state.saves.len())..].to_vec()
    }

    /// What is at `path` below `root`, with its content kept.
    pub(crate) fn take(&self, root: &Path, path: &RepoPath, area: Area) -> Result<Option<Entry>> {
        let taken = disk::observe(root, path, area, |content| self.keep(path, content));
        Ok(taken.map_err(|error| cannot_write(&self.0.objects.0, error))?)
    }

    pub(crate) fn put_file(&self, path: &RepoPath, content: impl Read) -> Result<Digest> {
        Ok(self.keep(path, content).map_err(|error| cannot_write(&self.0.objects.0, error))?)
    }

    /// `tree` with these bytes at `path`. A file that is there keeps its mode, and its secrets where `bytes` has masks.
    pub fn write(&self, tree: &Tree, path: &RepoPath, bytes: &[u8]) -> Result<Tree> {
        let unmasked = self.unmasked(self.latest()?.get(path.as_str()), path, bytes);
        let bytes = unmasked.as_deref().unwrap_or(bytes);
        let new = Entry { kind: Kind::File, area: Area::Source, mode: 0o644, digest: self.put_file(path, bytes)? };
        let old = tree.get(path.as_str()).filter(|old| old.kind == Kind::File);
        Ok(tree.with([(path.clone(), Some(old.map_or(new, |old| Entry { digest: new.digest, ..*old })))]))
    }

    /// Gives `consume` each place that may have the content, until it reports the right digest.
    fn find<T>(
        &self,
        path: &RepoPath,
        entry: &Entry,
        mut consume: impl FnMut(File) -> io::Result<(Digest, T)>,
    ) -> Result<T> {
        let places: [&dyn Fn() -> Option<File>; 4] = [
            &|| self.unwritten(entry.digest),
            &|| File::open(self.0.objects.path(entry.digest)).ok(),
            &|| Some(self.workspace().path(path)).filter(|file| file.is_file()).and_then(|file| File::open(file).ok()),
            &|| self.fetch(entry.digest).and_then(|fetched| File::open(self.0.objects.path(fetched)).ok()),
        ];
        for file in places.iter().filter_map(|open| open()) {
            match consume(file)? {
                (digest, content) if digest == entry.digest => return Ok(content),
                _ => {}
            }
        }
        let message = format!("an earlier version of {path} is neither in Git nor in UES's cache any more");
        Err(Problem::new("content-lost", message, "run again").into())
    }

    fn fetch(&self, digest: Digest) -> Option<Digest> {
        let (repository, id) = self.state().blobs.get(&digest).cloned()?;
        let mut cat = git::command(&self.workspace().path(&repository));
        cat.args(["cat-file", "blob", &id.to_string()]).stderr(std::process::Stdio::null());
        let mut child = cat.stdout(std::process::Stdio::piped()).spawn().ok()?;
        let fetched = child.stdout.take().and_then(|content| self.0.objects.put(content).ok());
        child.wait().ok().and(fetched)
    }

    pub fn read(&self, path: &RepoPath, entry: &Entry) -> Result<Vec<u8>> {
        self.find(path, entry, |file| {
            let mut bytes = Vec::new();
            Ok((Digest::of_copy(file, &mut bytes)?, bytes))
        })
    }

    pub(crate) fn file(&self, path: &RepoPath, entry: &Entry) -> Result<File> {
        self.find(path, entry, |mut file| Ok((Digest::of_copy(&file, io::sink())?, file.rewind().map(|()| file)?)))
    }

    pub(crate) fn size(&self, path: &RepoPath, entry: &Entry) -> Result<u64> {
        Ok(self.file(path, entry)?.metadata()?.len())
    }

    /// Makes the content all that `to` holds.
    pub(crate) fn copy(&self, path: &RepoPath, entry: &Entry, mut to: &File) -> Result<()> {
        self.find(path, entry, |file| {
            to.set_len(0).and_then(|()| to.rewind())?;
            Ok((Digest::of_copy(file, to)?, ()))
        })
    }

    /// Makes a new file or link at `target`, with the current time, which is what build tools go by.
    pub(crate) fn create(&self, path: &RepoPath, entry: &Entry, target: &Path) -> Result<()> {
        std::fs::create_dir_all(target.parent().context("it has no folder")?)?;
        match entry.kind {
            Kind::Unreadable => Ok(()),
            Kind::Link => {
                let leads_to = bstr::ByteVec::into_path_buf_lossy(self.read(path, entry)?);
                Ok(crate::sys::symlink(leads_to, target)?)
            }
            Kind::File => {
                let file = File::create_new(target)?;
                crate::sys::set_file_mode(&file, entry.mode)?;
                self.copy(path, entry, &file)
            }
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(needed) = &locked(&self.state).worth_keeping
            && self.in_use.unlock().is_ok()
            && self.in_use.try_lock().is_ok()
        {
            self.objects.retain(|digest| needed.contains(&digest));
        }
    }
}
