//! Gives a copy of a working tree a repository of its own, which borrows the real one's objects.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::{RealPath, files, git};

/// What the worktrees of one repository have in common, besides objects.
const SHARED: [&str; 7] = ["config", "hooks", "info", "packed-refs", "refs", "reftable", "shallow"];
/// What is large, or would lead back to the real repository.
const LEFT_OUT: [&str; 8] = ["commondir", "gitdir", "lfs", "locked", "logs", "modules", "objects", "worktrees"];

pub fn create(real: &Path, copy: &Path) -> Result<()> {
    let repository = crate::repo::open_repository(real)?;
    let (own, common, private) = (repository.git_dir().real()?, repository.common_dir().real()?, copy.join(".git"));
    files::remove_all(&private)?;
    for name in SHARED {
        files::copy(&files::resolve_links(&common.join(name)), &private.join(name))?;
    }
    for entry in files::entries(&own) {
        let name = entry.file_name().unwrap_or_default();
        let is_left_out =
            LEFT_OUT.iter().chain(&SHARED).any(|it| name == *it) || entry.extension() == Some("lock".as_ref());
        // Git makes and removes files here all the time.
        if !is_left_out
            && let Err(error) = files::copy(&entry, &private.join(name))
            && entry.exists()
        {
            return Err(error);
        }
    }
    fs::create_dir_all(private.join("objects/info")).and_then(|()| fs::create_dir_all(private.join("refs")))?;
    fs::write(private.join("objects/info/alternates"), common.join("objects").as_os_str().as_encoded_bytes())?;

    let settings = repository.config_snapshot();
    if settings.string("core.worktree").is_some() || settings.boolean("core.bare") == Some(true) || own != common {
        for (file, key) in [("config", "core.worktree"), ("config", "core.bare"), ("config.worktree", "core.worktree")]
        {
            git::run(git::command(copy).args(["config", "--file"]).arg(private.join(file)).args(["--unset-all", key]))?;
        }
    }
    // In a reftable, each worktree has its HEAD in a table of its own.
    if own != common && private.join("reftable").exists() {
        git::copy_head(real, copy)?;
    }
    Ok(())
}
