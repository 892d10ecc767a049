#![cfg(test)]

mod apply;
mod guard;
mod properties;
mod trees;

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use ues_core::FileChange;
use ues_workspace::{RealPath, Store, UserDirs, Workspace};

struct Repo {
    home: TempDir,
    root: PathBuf,
}

impl Repo {
    fn new(setup: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().real().unwrap().join("kho hàng");
        std::fs::create_dir(&root).unwrap();
        let repo = Self { home, root };
        repo.sh(&format!("git init -qb main\n{setup}"));
        repo
    }

    fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("bash");
        shell.args(["-ec", script]).current_dir(&self.root).env("HOME", self.home.path());
        for role in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{role}_NAME"), "t").env(format!("GIT_{role}_EMAIL"), "t@example.com");
        }
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn store(&self) -> Store {
        Store::open(&self.workspace()).unwrap()
    }

    /// What `script` does to the working tree, which is then put back as it was.
    fn change(&self, store: &Store, script: &str) -> Vec<FileChange> {
        let base = store.snapshot().unwrap();
        self.sh(&format!("mv \"$PWD\" ../real; cp -a ../real '{0}'; cd '{0}'; {script}", self.root.display()));
        let changes = base.diff(&store.snapshot().unwrap());
        self.sh("rm -rf \"$PWD\"; mv \"$HOME/real\" \"$PWD\"");
        changes
    }

    fn workspace(&self) -> Workspace {
        Workspace::open(&self.root, &UserDirs::under(self.home.path())).unwrap()
    }
}
