//! What Git ignores in a working tree, in as much detail as is cheap.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ues_core::{Digest, RepoPath};

use super::{byproducts, walk};
use crate::disk;
use crate::sys::Stat;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_FOLDER_ENTRIES: usize = 500;

#[derive(Default)]
pub struct Ignored {
    pub files: Vec<(RepoPath, Stat)>,
    /// Large files, and the folders that are large or are a tool's own.
    pub large: BTreeSet<RepoPath>,
}

impl Ignored {
    pub fn below(root: &Path, tops: &[RepoPath]) -> Self {
        let mut all = Self::default();
        for top in tops {
            match Self::within(root, top) {
                Some(mut inside) => {
                    all.files.append(&mut inside.files);
                    all.large.append(&mut inside.large);
                }
                None => drop(all.large.insert(top.clone())),
            }
        }
        all.files.sort_by(|a, b| a.0.cmp(&b.0));
        all
    }

    fn within(root: &Path, top: &RepoPath) -> Option<Self> {
        let mut pending = vec![(top.clone(), disk::metadata(root, top).map(|meta| Stat::of(&meta)))];
        let (mut found, mut seen) = (Self::default(), 0);
        while let Some((path, stat)) = pending.pop() {
            match stat {
                Some(_) if byproducts::is_tool_file(path.name()) => {}
                Some(stat) if stat.size <= MAX_FILE_BYTES => found.files.push((path, stat)),
                None if !byproducts::is_tool_folder(path.name()) => {
                    let inside = walk::children(root, &path);
                    if inside.iter().any(|it| byproducts::is_marker(it.path.name()) || it.path.name() == ".git") {
                        found.large.insert(path);
                        continue;
                    }
                    seen = Some(seen + inside.len()).filter(|seen| *seen <= MAX_FOLDER_ENTRIES)?;
                    pending.extend(inside.into_iter().map(|it| (it.path, it.kind.map(|_| it.stat))));
                }
                _ => drop(found.large.insert(path)),
            }
        }
        Some(found)
    }

    /// Changes when what checks may read here does: `.env`, ignored code, and the top of each installed environment.
    pub fn digest(&self, root: &Path) -> Digest {
        let is_setting = |path: &RepoPath| path.name().starts_with(".env") || byproducts::is_code(path.extension());
        let settings: Vec<_> = self.files.iter().filter(|(path, _)| is_setting(path)).collect();
        let installed = self.large.iter().map(|path| path.under(root)).flat_map(|top| {
            let libraries = crate::files::entries(&top.join("lib")).into_iter().map(|it| it.join("site-packages"));
            libraries.chain([".package-lock.json", ".modules.yaml", ".bin", "Lib/site-packages"].map(|it| top.join(it)))
        });
        let times: Vec<_> = installed.filter_map(|path| fs::metadata(path).ok()?.modified().ok()).collect();
        Digest::of(format!("{settings:?} {times:?}"))
    }
}
