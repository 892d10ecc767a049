//! Turns changes into files: in the working tree, or as a patch.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use ues_core::{Change, Entry, Kind};

use super::objects::Objects;
use crate::git::{self, NULL_DEVICE};

/// Makes each path what its change ends with. `changes` are in path order.
pub fn apply(objects: &Objects, root: &Path, changes: &[Change]) -> Result<()> {
    let is_folder = |entry: Option<Entry>| entry.map(|entry| entry.kind == Kind::Folder);
    // Removals come first, deepest first, so that nothing is written through a link that took a folder's place.
    for change in changes.iter().rev().filter(|change| is_folder(change.before) != is_folder(change.after)) {
        let path = change.path.under(root);
        match change.before.map(|entry| entry.kind) {
            None | Some(Kind::Unreadable) => {}
            // A folder that still holds something is no longer ours alone, and stays.
            Some(Kind::Folder) => {
                let _ = fs::remove_dir_all(path.join("__pycache__"));
                let _ = fs::remove_dir(&path);
            }
            Some(_) => match fs::remove_file(&path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(error).with_context(|| format!("cannot remove {}", change.path));
                }
                _ => {}
            },
        }
    }
    for change in changes {
        if let Some(entry) = &change.after {
            objects.place(entry, &change.path.under(root)).with_context(|| format!("cannot write {}", change.path))?;
            crate::files::crash_point();
        }
    }
    Ok(())
}

/// A patch that `git apply` takes. With `binary`, it also holds binary files, and is proven to apply.
pub fn patch(objects: &Objects, changes: &[Change], binary: bool) -> Result<Vec<u8>> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let scratch = tempfile::tempdir()?;
    let (before, after) = (scratch.path().join("a"), scratch.path().join("b"));
    fs::create_dir(&before)?;
    fs::create_dir(&after)?;
    for change in changes {
        for (side, entry) in [(&before, change.before), (&after, change.after)] {
            if let Some(entry) = entry.filter(|entry| entry.kind != Kind::Folder) {
                objects.place(&entry, &change.path.under(side))?;
            }
        }
    }
    let isolated = |dir: &Path| {
        let mut git = git::command(dir);
        git.env("GIT_CONFIG_GLOBAL", NULL_DEVICE).env("GIT_CONFIG_NOSYSTEM", "1").env_remove("GIT_DIFF_OPTS");
        git.env("GIT_CEILING_DIRECTORIES", scratch.path().parent().unwrap_or(dir));
        git.arg("-c").arg(format!("core.attributesFile={NULL_DEVICE}"));
        git
    };
    let options = ["diff", "--no-index", "--no-prefix", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-color"];
    let output = git::run(isolated(scratch.path()).args(options).args(binary.then_some("--binary")).args(["a", "b"]))?;
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        "`git diff` failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    if binary && !output.stdout.is_empty() {
        fs::write(scratch.path().join("patch"), &output.stdout)?;
        let check = git::run(isolated(&before).args(["apply", "--check", "../patch"]))?;
        ensure!(check.status.success(), "the patch would not apply: {}", String::from_utf8_lossy(&check.stderr));
    }
    Ok(output.stdout)
}
