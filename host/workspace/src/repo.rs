use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ues_core::{Digest, Fingerprint, Problem, RepoPath, Tree};

use crate::sandbox::{self, Meta};
use crate::scan::Scanner;
use crate::{RealPath, UserDirs};

/// A Git working tree, and the folder in it that the user pointed at.
#[derive(Debug, Clone)]
pub struct Workspace {
    root: PathBuf,
    focus: RepoPath,
    git_dir: PathBuf,
    user: UserDirs,
    sandbox: Option<Meta>,
}

/// `dir`, if it is a folder.
pub fn folder(dir: &Path) -> Result<&Path> {
    let hint = "give the project's folder, and put a text of several words in quotes";
    anyhow::ensure!(dir.is_dir(), Problem::new("no-such-folder", format!("{} is not a folder", dir.display()), hint));
    Ok(dir)
}

impl Workspace {
    pub fn open(dir: &Path, user: &UserDirs) -> Result<Self> {
        let real = folder(dir)?.real()?;
        let Some(root) = root_of(&real) else {
            bail!(Problem::new(
                "not-a-repository",
                format!("{} is not inside a Git repository", real.display()),
                "run `git init` there first; no commit is needed",
            ));
        };
        let message = format!("the path of {} is not valid UTF-8", root.display());
        anyhow::ensure!(root.to_str().is_some(), Problem::new("bad-path", message, "rename that folder"));
        let repository = open_repository(&root)?;
        Ok(Self {
            focus: RepoPath::within(&root, &real).unwrap_or_default(),
            git_dir: repository.git_dir().real()?,
            sandbox: sandbox::meta_of(&root),
            root,
            user: user.clone(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where the `.ues-*` folders are. A sandbox shares those of its repository, so that its evidence outlasts it.
    pub fn state_root(&self) -> &Path {
        self.sandbox.as_ref().map_or(&self.root, |sandbox| &sandbox.root)
    }

    /// What a command needs in its environment to use this tree's code, where that is a sandbox's.
    pub fn variables(&self) -> impl DoubleEndedIterator<Item = (&String, &String)> {
        self.sandbox.iter().flat_map(|sandbox| &sandbox.variables)
    }

    /// Drops what the user's folders hold of a working tree that is gone.
    pub fn forget(&self) {
        for kind in crate::files::entries(&self.user.cache) {
            let _ = crate::files::remove_all(&kind.join(self.id()));
        }
        let _ = std::fs::remove_dir(self.private_dir());
    }

    /// The folder that the user named, which is the root or below it.
    pub fn focus(&self) -> &RepoPath {
        &self.focus
    }

    pub fn user(&self) -> &UserDirs {
        &self.user
    }

    pub fn path(&self, path: &RepoPath) -> PathBuf {
        path.under(&self.root)
    }

    pub(crate) fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Where the branches are, which a linked worktree shares with the others.
    pub(crate) fn common_git_dir(&self) -> Result<PathBuf> {
        Ok(open_repository(&self.root)?.common_dir().real()?)
    }

    /// Names this working tree among the user's others.
    pub fn id(&self) -> String {
        Digest::of(self.root.as_os_str().as_encoded_bytes()).short()
    }

    /// This working tree's folder in the user's state, out of reach of checks and children.
    pub fn private_dir(&self) -> PathBuf {
        self.user.state.join("workspaces").join(self.id())
    }

    /// Those of the user's UES folders that lie in this tree, as they do in a repository of dotfiles.
    pub(crate) fn own_folders(&self) -> Vec<RepoPath> {
        let own = [&self.user.cache, &self.user.state].map(|dir| crate::files::resolve_links(dir));
        own.iter().filter_map(|dir| RepoPath::within(&self.root, dir)).collect()
    }

    /// The tracked and unignored files as they are now. A [`crate::Store`] keeps their content too.
    pub fn tree(&self) -> Result<Tree> {
        Ok(Scanner::new(self).scan()?.tree)
    }

    pub fn fingerprint(&self) -> Result<Fingerprint> {
        Ok(self.tree()?.fingerprint())
    }

    /// Creates the state folder `.ues-<name>`, which ignores itself in Git, and `inner` within it.
    pub fn state_dir(&self, name: &str, inner: &str) -> Result<PathBuf> {
        crate::files::state_dir(self.state_root(), name, inner)
    }
}

/// The root of the Git working tree around `dir`.
pub fn root_of(dir: &Path) -> Option<PathBuf> {
    dir.real().ok()?.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}

pub(crate) fn open_repository(root: &Path) -> Result<gix::Repository> {
    // The index only says which paths are tracked, which is not worth hashing it for.
    let options = gix::open::Options::default().config_overrides(["index.skipHash=true"]);
    gix::open_opts(root, options).map_err(|error| {
        let message = format!("the Git repository at {} cannot be opened: {error}", root.display());
        Problem::new("broken-repository", message, "see what `git status` says there").into()
    })
}
