//! Which new paths are no part of a tree, by the ignore files in some copy of the working tree.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use ues_core::{RepoPath, Tree};

use crate::Workspace;
use crate::scan::{byproducts, walk};

pub struct Rules {
    repository: gix::Repository,
    stack: gix::worktree::Stack,
    files: PathBuf,
}

impl Rules {
    /// The repository's own settings are read from the real one, whatever a command has made of its copy.
    pub fn of(workspace: &Workspace, files: &Path) -> Result<Self> {
        let mut repository = crate::repo::open_repository(workspace.root())?;
        repository.set_workdir(files.to_owned())?;
        let no_index = gix::index::State::new(repository.object_hash());
        let stack = repository.excludes(&no_index, None, walk::RULES).context("cannot read the ignore rules")?.detach();
        Ok(Self { repository, stack, files: files.to_owned() })
    }

    pub fn ignores(&mut self, path: &RepoPath, is_folder: bool) -> bool {
        let mode = is_folder.then_some(gix::index::entry::Mode::DIR);
        self.stack.at_entry(path.to_bytes().as_bstr(), mode, &self.repository.objects).is_ok_and(|it| it.is_excluded())
    }

    /// Whether a path that is not in `tree` would stay out of it, as it does when a working tree is scanned.
    pub fn leaves_out(&mut self, path: &RepoPath, is_folder: bool, tree: &Tree) -> bool {
        let is_a_tools = |folder: &RepoPath| {
            !tree.has_folder(folder)
                && (byproducts::is_tool_folder(folder.name())
                    || byproducts::MARKERS.iter().any(|marker| folder.join(marker).under(&self.files).exists()))
        };
        path.is_state()
            || !is_folder && byproducts::is_tool_file(path.name())
            || path.and_above().skip(usize::from(!is_folder)).filter(|it| !it.is_root()).any(|it| is_a_tools(&it))
            || self.ignores(path, is_folder)
    }
}
