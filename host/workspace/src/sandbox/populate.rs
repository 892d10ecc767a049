//! Fills a new sandbox: its sources, its submodules, and the ignored files that the project lists.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use globset::{Glob, GlobSetBuilder};
use rayon::prelude::*;
use ues_core::{Digest, Kind, Problem, RepoPath, Tree};

use super::{Order, Sandbox, Start, packages};
use crate::files::{self, copy};
use crate::git;
use crate::scan::{Ignored, Scan, Scanner, byproducts};

/// UES's own settings go along even where Git ignores them.
const ALWAYS_CARRIED: [&str; 2] = ["**/.ues.toml", ".ues-capabilities.json"];

/// Gives `dir` the index of its HEAD, and the files too unless they are to be copied.
fn check_out(dir: &Path, start: &Start) -> Result<()> {
    let with_files: &[&str] = if *start == Start::WorkingTree { &[] } else { &["-u", "--reset"] };
    git::checked(git::command(dir).args(["read-tree", "--no-recurse-submodules"]).args(with_files).arg("HEAD"))
        .map(drop)
}

/// Makes each submodule of `to` a repository that borrows the objects of its counterpart in `from`. Returns the paths of
/// those that are empty there.
fn submodules(from: &Path, to: &Path, start: &Start) -> Result<Vec<RepoPath>> {
    let mut empty = Vec::new();
    for (path, recorded) in git::submodules(to)? {
        let (source, target) = (path.under(from), path.under(to));
        let wanted = if *start == Start::WorkingTree { "HEAD" } else { &recorded };
        let Some(commit) = source.join(".git").exists().then(|| git::commit(&source, wanted)).flatten() else {
            fs::create_dir_all(target)?;
            empty.push(path);
            continue;
        };
        let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--"];
        git::checked(git::command(to).args(clone).args([&source, &target]))?;
        git::checked(git::command(&target).args(["update-ref", "--no-deref", "HEAD", &commit]))?;
        check_out(&target, start)?;
        empty.extend(submodules(&source, &target, start)?.iter().map(|inner| path.join(inner.as_str())));
    }
    Ok(empty)
}

impl Sandbox {
    pub(super) fn populate(&mut self, order: &Order) -> Result<()> {
        let (root, dir) = (&self.origin.root().to_owned(), &self.dir.clone());
        let mut add = git::command(root);
        add.args(["worktree", "add", "--quiet", "--no-checkout"]);
        add.args(self.meta.branch.iter().flat_map(|branch| ["--no-track", "-B", branch]));
        git::checked(add.arg(dir).arg(&self.meta.integration_base))?;
        check_out(dir, &order.start)?;
        self.meta.left_behind = submodules(root, dir, &order.start)?;

        let Scan { tree, ignored, .. } = Scanner::new(&self.origin).scan()?;
        let Ignored { files, large } = Ignored::below(root, &ignored);
        if order.start == Start::WorkingTree {
            // Bytes are copied as they lie, so no filter or line-ending rule makes the two trees differ.
            let sources: Vec<_> = tree.sources().filter(|(_, entry)| entry.kind != Kind::Unreadable).collect();
            sources.into_par_iter().try_for_each(|(path, _)| copy(&path.under(root), &path.under(dir)))?;
        }
        let installed = packages::share(root, dir, &tree, &large)?;
        let files = || files.iter().map(|(path, _)| path);
        let left = self.carry(&tree, files().chain(large.difference(&installed)), order.carry)?;
        self.meta.left_behind.extend(left);
        self.meta.variables = packages::variables(root, dir, &tree, order.checks);
        let carried = files().filter(|path| !installed.iter().any(|folder| path.is_in(folder)));
        let digest = |path: &RepoPath| Some((path.clone(), Digest::of(fs::read(path.under(dir)).ok()?)));
        self.meta.carried = carried.filter_map(digest).collect();

        self.save_base(&self.scan()?)?;
        self.meta.is_whole = true;
        self.save_meta()
    }

    /// Copies the ignored files that `patterns` match, and names the others.
    fn carry<'a>(
        &self,
        tree: &Tree,
        ignored: impl Iterator<Item = &'a RepoPath>,
        patterns: &[String],
    ) -> Result<Vec<RepoPath>> {
        let (mut wanted, root) = (GlobSetBuilder::new(), self.origin.root());
        let mut ignored: BTreeSet<RepoPath> = ignored.cloned().collect();
        for pattern in patterns.iter().map(String::as_str).chain(ALWAYS_CARRIED) {
            let plain = RepoPath::within(root, Path::new(&pattern.replace('\\', "/")))
                .filter(|it| !it.is_root() && !it.is_state());
            let Some((glob, plain)) = plain.and_then(|plain| Some((Glob::new(plain.as_str()).ok()?, plain))) else {
                let message = format!("`carry` lists {pattern:?}, which is no path or glob inside the repository");
                return Err(Problem::new("bad-config", message, "correct it in .ues.toml").into());
            };
            wanted.add(glob);
            // A file in a folder that is too large to list can still be named.
            ignored.extend(plain.under(root).exists().then_some(plain).filter(|it| !tree.has_file(it.as_str())));
        }
        let wanted = wanted.build()?;
        let mut left = Vec::new();
        for path in &ignored {
            let target = path.under(&self.dir);
            if wanted.is_match(path.as_str()) && files::resolve_links(&target).starts_with(&self.dir) {
                copy(&path.under(root), &target)?;
            } else if !(target.exists() || path.and_above().skip(1).any(|it| ignored.contains(&it))) {
                let is_cache =
                    byproducts::is_tool_folder(path.name()) || path.under(root).join("CACHEDIR.TAG").exists();
                left.extend((!is_cache).then(|| path.clone()));
            }
        }
        Ok(left)
    }
}
