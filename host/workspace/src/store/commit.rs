//! The tree of a commit, as it would lie on disk here. Only what differs from the working tree is read.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;
use ues_core::{Area, Entry, Kind, RepoPath, Tree};

use super::{Store, locked};
use crate::git;

const SUBMODULE: &[u8] = b"160000";

/// One line of `git ls-tree`.
struct Listed<'a> {
    mode: &'a [u8],
    id: ObjectId,
    name: &'a [u8],
}

fn parse(record: &[u8]) -> Option<Listed<'_>> {
    let (about, name) = record.split_once_str("\t")?;
    let mut fields = about.fields();
    Some(Listed { mode: fields.next()?, id: ObjectId::from_hex(fields.last()?).ok()?, name })
}

impl Store {
    pub fn at_commit(&self, commit: &str) -> Result<Tree> {
        let (now, mut entries) = (self.snapshot()?, BTreeMap::new());
        self.list(&RepoPath::default(), commit, &now, &mut entries)?;
        // What is ignored is in no commit, and a repository that merely lies here is in none of this one's.
        let repositories = self.survey().repositories;
        let strangers: Vec<_> =
            repositories.iter().filter(|it| !it.is_root() && !git::tracks(self.workspace().root(), it)).collect();
        let is_stranger = |path: &RepoPath| strangers.iter().any(|top| path.is_in(top));
        for (path, entry) in now.entries().filter(|(path, entry)| !entry.is_source() || is_stranger(path)) {
            entries.entry(path.clone()).or_insert(*entry);
        }
        Ok(entries.into())
    }

    fn list(&self, top: &RepoPath, commit: &str, now: &Tree, entries: &mut BTreeMap<RepoPath, Entry>) -> Result<()> {
        let dir = &self.workspace().path(top);
        let listing = git::checked(git::command(dir).args(["ls-tree", "-r", "-z", "--full-tree", commit]))?;
        // Git knows which files differ from the commit only by a filter, a line ending or a sparse checkout.
        let flags = "diff --name-only -z --no-renames --no-relative --no-ext-diff --ignore-submodules=all".split(' ');
        let differing = git::checked(git::command(dir).args(flags).args([commit, "--"]))?;
        let differing: HashSet<&[u8]> = git::records(&differing).collect();
        let hidden = git::checked(git::command(dir).args(["ls-files", "-v", "-z"]))?;
        let hidden: HashSet<&[u8]> =
            git::records(&hidden).filter(|it| !it.starts_with(b"H ")).filter_map(|it| it.get(2..)).collect();

        let mut wanted = Vec::new();
        for Listed { mode, id, name } in git::records(&listing).filter_map(parse) {
            let path = top.join_bytes(name);
            let current = now.get(path.as_str());
            if mode == SUBMODULE {
                if path.join(".git").under(self.workspace().root()).exists() {
                    self.list(&path, &id.to_string(), now, entries)?;
                }
                continue;
            }
            // Git does not look at a file that it was told to assume unchanged.
            let is_unseen = hidden.contains(name) && !locked(&self.0.scanner).had_blob(&path, &id);
            match current {
                None if hidden.contains(name) => {}
                Some(entry) if !differing.contains(name) && (!is_unseen || entry.kind == Kind::Unreadable) => {
                    entries.insert(path, *entry);
                }
                _ => wanted.push(name),
            }
        }
        let scratch = tempfile::tempdir_in(self.0.objects.0.with_file_name("."))?;
        check_out(dir, commit, wanted.iter().copied(), scratch.path())?;
        for name in wanted {
            let entry = self.take(&scratch.path().join("files"), &RepoPath::from_bytes(name), Area::Source)?;
            entries.extend(entry.map(|entry| (top.join_bytes(name), entry)));
        }
        Ok(())
    }
}

/// Has Git write these files of a commit into `scratch/files`, through the project's own filters.
fn check_out<'a>(dir: &Path, commit: &str, names: impl Iterator<Item = &'a [u8]>, scratch: &Path) -> Result<()> {
    let names: Vec<u8> = names.flat_map(|name| name.iter().copied().chain([0])).collect();
    if names.is_empty() {
        return Ok(());
    }
    std::fs::write(scratch.join("names"), names)?;
    let git = || {
        let mut git = git::command(dir);
        git.env("GIT_INDEX_FILE", scratch.join("index"));
        git.args(["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "index.sparse=false"]);
        git
    };
    git::checked(git().args(["read-tree", "--no-recurse-submodules", commit]))?;
    let mut prefix = std::ffi::OsString::from("--prefix=");
    prefix.extend([scratch.as_os_str(), "/files/".as_ref()]);
    let names = std::fs::File::open(scratch.join("names"))?;
    git::checked(git().args(["checkout-index", "-z", "--stdin"]).arg(prefix).stdin(names)).map(drop)
}
