//! The three names of a file in a view: its real path, the one that commands see, and the one that the host opens.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::files;

#[derive(Debug, Clone)]
pub struct Paths {
    pub real_root: PathBuf,
    /// The project's root, as commands see it.
    pub root: PathBuf,
    /// The same folder, as the host reaches it.
    pub files: PathBuf,
}

impl Paths {
    /// For commands that run in the real folder.
    pub fn real(root: &Path) -> Self {
        Self { real_root: root.to_owned(), root: root.to_owned(), files: root.to_owned() }
    }

    /// What a command printed or wrote, with the project's real path wherever it has the view's.
    pub fn in_real_terms(&self, bytes: &[u8]) -> Vec<u8> {
        files::relocated(bytes, &self.root, &self.real_root)
    }

    /// Where `path` leads in here, with every link followed. Both are in terms of the real folder.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let real_root = &self.real_root;
        let (mut done, mut links_left) = (PathBuf::new(), 40);
        let mut rest: Vec<PathBuf> = path.components().rev().map(|part| part.as_os_str().into()).collect();
        while let Some(part) = rest.pop() {
            match part.components().next() {
                Some(Component::ParentDir) => drop(done.pop()),
                Some(Component::CurDir) => {}
                _ => done.push(part),
            }
            if links_left > 0
                && let Ok(target) = fs::read_link(self.reach(&done))
            {
                let target = target.strip_prefix(&self.root).map_or(target.clone(), |inside| real_root.join(inside));
                rest.extend(target.components().rev().map(|part| part.as_os_str().into()));
                (_, links_left) = (done.pop(), links_left - 1);
            }
        }
        done
    }

    /// Where the host finds a path that `resolve` has given.
    pub fn reach(&self, resolved: &Path) -> PathBuf {
        let inside = resolved.strip_prefix(&self.real_root);
        inside.map_or(resolved.to_owned(), |inside| self.files.join(inside))
    }
}
