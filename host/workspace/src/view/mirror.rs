//! Keeps one folder a copy of another, times included, and copies only what has changed on either side.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ues_core::{Kind, RepoPath};

use crate::process::Supervisor;
use crate::scan::walk::{self, Found};
use crate::sys::{self, Stat};
use crate::{files, scan};

/// How a file and its copy stood when that was made. A folder has neither.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Pair {
    source: Option<Stat>,
    pub copy: Option<Stat>,
}

/// What is in each folder of a copy.
pub type Record = FxHashMap<RepoPath, FxHashMap<RepoPath, Pair>>;

pub struct Mirror<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
    pub earlier: &'a Record,
    pub skips: &'a (dyn Fn(&RepoPath) -> bool + Sync),
    /// Picks the files in which the path of `from` is to become that of `to`.
    pub relocates: &'a (dyn Fn(&RepoPath) -> bool + Sync),
    pub supervisor: &'a Supervisor,
}

impl Mirror<'_> {
    pub fn run(&self) -> Result<Record> {
        Ok(self.folder(&RepoPath::default(), scan::now())?.into_iter().collect())
    }

    fn folder(&self, folder: &RepoPath, began: u64) -> Result<Vec<(RepoPath, FxHashMap<RepoPath, Pair>)>> {
        self.supervisor.check_cancelled()?;
        let target = folder.under(self.to);
        fs::create_dir_all(&target).and_then(|()| sys::set_mode(&target, 0o755))?;
        let mut present: FxHashMap<_, _> =
            walk::children(self.to, folder).into_iter().map(|it| (it.path.clone(), it)).collect();
        let (earlier, mut pairs, mut inner, mut stale) =
            (self.earlier.get(folder), FxHashMap::default(), Vec::new(), Vec::new());
        for source in walk::children(self.from, folder).into_iter().filter(|it| !(self.skips)(&it.path)) {
            let copy = present.get(&source.path).map(|copy| copy.kind.map(|_| copy.stat));
            let pair = earlier.and_then(|pairs| pairs.get(&source.path));
            if source.kind.is_none() {
                if copy == Some(None) {
                    present.remove(&source.path);
                }
                pairs.insert(source.path.clone(), Pair::default());
                inner.push(source.path);
            } else if let Some(pair) = pair.filter(|it| it.source == Some(source.stat) && Some(it.copy) == copy) {
                present.remove(&source.path);
                pairs.insert(source.path, *pair);
            } else {
                stale.push(source);
            }
        }
        present.keys().try_for_each(|path| files::remove_all(&path.under(self.to)))?;
        let copy = |source: Found| {
            let copy = self.copy(&source).with_context(|| format!("cannot copy {}", source.path))?;
            let pair = |copy| Pair { source: Some(source.stat).filter(|it| it.is_settled_at(began)), copy: Some(copy) };
            Ok(copy.map(pair).map(|pair| (source.path, pair)))
        };
        pairs.extend(stale.into_par_iter().map(copy).collect::<Result<Vec<_>>>()?.into_iter().flatten());
        let below = inner.par_iter().map(|inner| self.folder(inner, began)).collect::<Result<Vec<_>>>()?;
        // Cargo goes by the times of folders too.
        let _ = keep_time(&folder.under(self.from), &target);
        Ok(below.into_iter().flatten().chain([(folder.clone(), pairs)]).collect())
    }

    /// `None` for a file that has vanished, or that we may not read.
    fn copy(&self, source: &Found) -> io::Result<Option<Stat>> {
        let (from, to) = (source.path.under(self.from), source.path.under(self.to));
        files::remove_all(&to)?;
        let copied = if source.kind == Some(Kind::Link) {
            let moved = |target: PathBuf| target.strip_prefix(self.from).map_or(target.clone(), |it| self.to.join(it));
            fs::read_link(&from).and_then(|target| sys::symlink(moved(target), &to))
        } else {
            let relocated = (source.stat.size <= super::MAX_RELOCATED_BYTES && (self.relocates)(&source.path))
                .then(|| fs::read(&from).ok().filter(|bytes| !bytes.contains(&0)))
                .flatten();
            let written = match relocated {
                Some(text) => fs::write(&to, files::relocated(&text, self.from, self.to)),
                // This shares the blocks where the file system can.
                None => fs::copy(&from, &to).map(drop),
            };
            written.and_then(|()| keep_time(&from, &to)).and_then(|()| sys::set_mode(&to, source.mode))
        };
        match copied.and_then(|()| to.symlink_metadata()) {
            Ok(meta) => Ok(Some(Stat::of(&meta))),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// A build is warm only if its output is still newer than its sources.
fn keep_time(from: &Path, to: &Path) -> io::Result<()> {
    sys::open_for_times(to).and_then(|file: File| file.set_modified(from.metadata()?.modified()?))
}
