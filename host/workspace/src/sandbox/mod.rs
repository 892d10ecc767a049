//! Git worktrees of our own, beside the repository, in which a change is made apart from the user's tree.

mod integrate;
mod packages;
mod populate;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use packages::return_packages;
use serde::{Deserialize, Serialize};
use ues_core::{Digest, Entry, FileChange, Kind, Problem, RepoPath, Tree};

use crate::scan::{Ignored, Scanner, byproducts};
use crate::store::Objects;
use crate::stored::{self, load};
use crate::{Bundle, Store, Workspace, disk, files, git};

const FOLDER_ENDING: &str = ".ues-sandboxes";
const META_ENDING: &str = ".ues-meta.json";
pub const FOREIGN_HINT: &str =
    "copy your work out of it, run `git worktree remove` on it, and delete the .ues-meta.json beside it";

/// What a sandbox starts from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Start {
    /// The working tree as it is, uncommitted work included.
    WorkingTree,
    Commit(String),
}

pub struct Order<'a> {
    pub slug: &'a str,
    pub task: &'a str,
    pub start: Start,
    /// Paths and globs of the ignored files to copy.
    pub carry: &'a [String],
    /// The checks that will run in it, whose programs may be those of a Python environment elsewhere.
    pub checks: &'a [String],
}

/// What the file beside a sandbox says of it. Only a folder that has one is ours.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    pub root: PathBuf,
    pub slug: String,
    #[serde(rename = "taskID")]
    pub task: String,
    pub branch: Option<String>,
    pub integration_base: String,
    pub inherited_dirty_root: bool,
    /// Ignored files and empty submodules that it does not have.
    pub left_behind: Vec<RepoPath>,
    /// The ignored files that it was given, as they were.
    carried: BTreeMap<RepoPath, Digest>,
    /// What its commands need in order to use its code, and not the repository's.
    pub variables: BTreeMap<String, String>,
    /// False while it is being made or removed, when it holds nobody's work.
    is_whole: bool,
}

pub struct Sandbox {
    origin: Workspace,
    pub dir: PathBuf,
    pub meta: Meta,
}

fn meta_file(dir: &Path) -> PathBuf {
    dir.with_added_extension(&META_ENDING[1..])
}

/// What is known of the working tree at `root`, if it is a sandbox.
pub(crate) fn meta_of(root: &Path) -> Option<Meta> {
    root.parent()?.to_str()?.ends_with(FOLDER_ENDING).then(|| load(&meta_file(root)).ok())?
}

/// Beside the repository, or where that cannot be written, beside the user's cache.
fn homes(origin: &Workspace) -> [PathBuf; 2] {
    let name = origin.root().file_name().unwrap_or_default().to_string_lossy();
    let fallback = origin.user().cache.with_file_name(format!("ues-{}{FOLDER_ENDING}", origin.id()));
    [origin.root().with_file_name(format!(".{name}{FOLDER_ENDING}")), files::resolve_links(&fallback)]
}

fn home(origin: &Workspace) -> Result<PathBuf> {
    // The folder above may be part of another repository.
    let is_usable = |home: &PathBuf| {
        !home.is_symlink()
            && !home.starts_with(origin.root())
            && files::write_atomic(&home.join(".gitignore"), b"*\n").is_ok()
    };
    homes(origin).into_iter().find(is_usable).context("no folder for worktrees can be made beside the repository")
}

impl Sandbox {
    pub fn create(origin: &Workspace, order: &Order) -> Result<Self> {
        ensure!(
            origin.state_root() == origin.root(),
            Problem::new("usage", "this is a sandbox already", "make it from the repository itself")
        );
        let name = format!("{}-{}", order.slug, order.task);
        let (dir, branch) = (home(origin)?.join(&name), format!("ues/{name}"));
        if dir.symlink_metadata().is_ok() || meta_file(&dir).exists() {
            let hint = match meta_of(&dir) {
                Some(_) => format!("use another name, or first run `ues sandbox remove {name}`"),
                None => FOREIGN_HINT.into(),
            };
            bail!(Problem::new("sandbox-exists", format!("{} exists already", dir.display()), hint));
        }
        // The branch of an earlier sandbox is used again, unless that would lose a commit.
        let tip = git::commit(origin.root(), &format!("refs/heads/{branch}"));
        if tip.is_some_and(|tip| git::merge_base(origin, &tip) != Some(tip)) {
            let hint = format!("use another name, or merge it, or drop it with `git branch -D ues/{name}`");
            bail!(Problem::new("sandbox-exists", format!("the branch ues/{name} has commits of its own"), hint));
        }
        Bundle::discard(&integrate::last_integration(origin, &name)?);
        let commit = match &order.start {
            Start::Commit(revision) => git::commit(origin.root(), revision).ok_or_else(|| {
                Problem::new("usage", format!("`{revision}` is no commit"), "give a branch, a tag or a commit")
            })?,
            Start::WorkingTree => git::head_or_empty(origin.root())?,
        };
        let meta = Meta {
            root: origin.root().to_owned(),
            slug: order.slug.into(),
            task: order.task.into(),
            branch: Some(branch),
            integration_base: commit,
            inherited_dirty_root: order.start == Start::WorkingTree && !git::status(origin)?.is_empty(),
            left_behind: Vec::new(),
            carried: BTreeMap::new(),
            variables: BTreeMap::new(),
            is_whole: false,
        };
        let mut sandbox = Self { origin: origin.clone(), dir, meta };
        sandbox.save_meta()?;
        match sandbox.populate(order) {
            Ok(()) => Ok(sandbox),
            Err(error) => {
                let _ = sandbox.remove(true);
                Err(error)
            }
        }
    }

    /// Each folder that has a meta file.
    fn folders(origin: &Workspace) -> impl Iterator<Item = PathBuf> + use<> {
        let files = homes(origin).into_iter().filter(|home| !home.is_symlink()).flat_map(|home| files::entries(&home));
        files.filter_map(|file| Some(PathBuf::from(file.to_str()?.strip_suffix(META_ENDING)?)))
    }

    pub fn all(origin: &Workspace) -> Vec<Self> {
        let open = |dir: PathBuf| {
            let meta = meta_of(&dir).filter(|meta| meta.root == origin.root() && !dir.is_symlink())?;
            Some(Self { origin: origin.clone(), dir, meta })
        };
        Self::folders(origin).filter_map(open).collect()
    }

    /// Those that the Node.js UES or a newer one made, which are left alone.
    pub fn foreign(origin: &Workspace) -> Vec<PathBuf> {
        Self::folders(origin).filter(|dir| dir.is_dir() && meta_of(dir).is_none()).collect()
    }

    /// By its path, or by its name alone.
    pub fn find(origin: &Workspace, path: &Path) -> Result<Self> {
        let real = files::resolve_links(&std::path::absolute(path)?);
        let is_it = |it: &Self| (it.dir == real && !path.is_symlink()) || it.dir.file_name() == Some(path.as_os_str());
        Self::all(origin).into_iter().find(is_it).ok_or_else(|| {
            let message = format!("{} is not a sandbox that UES made for this repository", path.display());
            Problem::new("no-such-sandbox", message, "see `ues sandbox list`").into()
        })
    }

    /// The sandbox as a working tree, at the folder that the user pointed at in the repository.
    pub fn workspace(&self) -> Result<Workspace> {
        let focus = self.origin.focus().under(&self.dir);
        Workspace::open(if focus.is_dir() { &focus } else { &self.dir }, self.origin.user())
    }

    pub fn head(&self) -> Option<String> {
        git::commit(&self.dir, "HEAD")
    }

    fn name(&self) -> String {
        self.dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn save_meta(&self) -> Result<()> {
        stored::save(&meta_file(&self.dir), &self.meta)
    }

    /// Where its starting files are kept, out of its commands' reach.
    fn keep(&self) -> PathBuf {
        self.origin.private_dir().join("sandboxes").join(self.name())
    }

    fn base(&self) -> Result<Tree> {
        load::<BTreeMap<_, _>>(&self.keep().join("base.json")).map(Tree::from).map_err(|_| {
            let message = format!("the record of what {} started from is lost", self.dir.display());
            Problem::new("damaged-state", message, "copy your work out of it, then use `git worktree remove`").into()
        })
    }

    fn save_base(&self, base: &Tree) -> Result<()> {
        stored::save(&self.keep().join("base.json"), &BTreeMap::from_iter(base.entries()))
    }

    fn objects(&self) -> Objects {
        Objects(self.keep().join("objects"))
    }

    /// Its sources as they are, with their content kept for as long as it lives.
    fn scan(&self) -> Result<Tree> {
        let (tree, objects) = (self.workspace()?.tree()?, self.objects());
        let lacking = tree.entries().filter(|(_, entry)| entry.kind != Kind::Unreadable && !objects.has(entry.digest));
        let keep = |(path, entry): (&RepoPath, &Entry)| {
            Ok((path.clone(), disk::observe(&self.dir, path, entry.area, |content| objects.put(content))?))
        };
        Ok(tree.with(lacking.map(keep).collect::<Result<Vec<_>>>()?))
    }

    /// What was changed in it and is not integrated, committed or not.
    pub fn changes(&self) -> Result<Vec<FileChange>> {
        if !self.meta.is_whole || !self.dir.is_dir() {
            return Ok(Vec::new());
        }
        // A file that Git has been told to ignore is no longer a source, and is still there.
        let is_real = |it: &FileChange| {
            it.after.is_some() || !it.path.under(&self.dir).symlink_metadata().is_ok_and(|meta| !meta.is_dir())
        };
        Ok(self.base()?.diff(&self.scan()?).into_iter().filter(is_real).collect())
    }

    /// Gives `store` both sides of `changes`.
    fn lend(&self, changes: &[FileChange], store: &Store) -> Result<()> {
        crate::bundle::contents(changes).try_for_each(|(path, entry)| {
            store.put_file(path, fs::File::open(self.objects().path(entry.digest))?).map(drop)
        })
    }

    /// Saves its changes as a patch that is proven to apply, and only then removes it. Returns that patch.
    pub fn remove(self, delete_branch: bool) -> Result<Option<PathBuf>> {
        let changes = self.changes()?;
        if changes.is_empty() {
            return self.destroy(delete_branch).map(|()| None);
        }
        let (store, name) = (Store::open(&self.origin)?, format!("{}-{}.patch", self.name(), crate::scan::now()));
        let file = self.origin.state_dir("work", "_sandboxes")?.join(name);
        let patch = self.lend(&changes, &store).and_then(|()| store.patch(&changes));
        let saved =
            patch.context("the change cannot be saved as a patch").and_then(|it| files::write_atomic(&file, &it));
        saved.with_context(|| format!("{} is kept", self.dir.display()))?;
        self.destroy(delete_branch).map(|()| Some(file))
    }

    /// Removes it as it is. Its changes are the caller's to save first.
    fn destroy(mut self, delete_branch: bool) -> Result<()> {
        let own = self.workspace().ok().filter(|own| own.root() == self.dir);
        self.meta.is_whole = false;
        self.save_meta()?;
        // This removes a link, and never follows it. Git would, on Windows, so it finds the folder gone.
        if self.dir.exists() {
            fs::remove_dir_all(&self.dir).with_context(|| format!("cannot remove {}", self.dir.display()))?;
        }
        let root = self.origin.root();
        git::run(git::command(root).args(["worktree", "remove", "--force", "--force"]).arg(&self.dir))?;
        if let Some(branch) = self.meta.branch.as_ref().filter(|branch| delete_branch && branch.starts_with("ues/")) {
            git::run(git::command(root).args(["branch", "-D", branch]))?;
        }
        own.inspect(Workspace::forget);
        let _ = fs::remove_dir_all(self.keep());
        fs::remove_file(meta_file(&self.dir))?;
        if let Some(home) = self.dir.parent().filter(|home| files::entries(home) == [home.join(".gitignore")]) {
            let _ = fs::remove_file(home.join(".gitignore")).and_then(|()| fs::remove_dir(home));
        }
        Ok(())
    }

    /// Names the work in it that neither a patch nor a branch would keep.
    pub fn other_work(&self) -> Vec<String> {
        let is_edited = |(path, then): &(&RepoPath, &Digest)| {
            fs::read(path.under(&self.dir)).is_ok_and(|now| Digest::of(now) != **then)
        };
        let edited =
            self.meta.carried.iter().filter(is_edited).map(|(path, _)| format!("an edit of the ignored {path}"));
        let loose = self.meta.branch.as_ref().and_then(|_| git::loose_commit(&self.dir));
        let tops =
            self.workspace().and_then(|own| Scanner::new(&own).scan()).map(|scan| scan.ignored).unwrap_or_default();
        let is_new = |path: &RepoPath| {
            !self.meta.carried.contains_key(path)
                && !path.under(&self.dir).is_symlink()
                && !path.and_above().any(|it| byproducts::is_tool_folder(it.name()))
        };
        let ignored = Ignored::below(&self.dir, &tops).files.into_iter().map(|(path, _)| path);
        let made = ignored.filter(is_new).map(|path| format!("the ignored {path}"));
        edited.chain(made).chain(loose.map(|commit| format!("the commit {commit}, which is on no branch"))).collect()
    }

    /// Whether it has commits of its own.
    pub fn has_commits(&self) -> bool {
        let tip = self.meta.branch.as_ref().and_then(|it| git::commit(self.origin.root(), &format!("refs/heads/{it}")));
        tip.is_some_and(|tip| tip != self.meta.integration_base)
    }
}
