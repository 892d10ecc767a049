//! The persistent index. It is brought up to the tree whenever it is opened, so it is never stale.
//!
//! It lives in the user's cache, since it decides which tests run and no repository or child may write it.

mod analysis;
mod catalog;
mod inverted;
mod update;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use analysis::Symbol;
use anyhow::{Result, ensure};
pub use catalog::Oddity;
pub(crate) use catalog::{Catalog, Record};
pub(crate) use inverted::Field;
use serde::Serialize;
use ues_core::{Digest, RepoPath};
use ues_workspace::{Workspace, files};
pub use update::{Progress, Work};

use self::inverted::{Inverted, Reader};
use crate::Corpus;

const CATALOG: &str = "catalog";
/// The index of a working tree that is gone would otherwise stay for ever.
const KEPT_FOR: Duration = Duration::from_secs(60 * 86_400);

#[derive(Default)]
pub struct Index {
    pub(crate) catalog: Catalog,
    reader: Option<Reader>,
    /// False for one that lives in memory.
    pub(crate) is_stored: bool,
    /// What opening it took.
    pub work: Work,
    /// Something that the user should hear of.
    pub warning: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct OddFile {
    pub path: RepoPath,
    pub reason: Oddity,
}

/// What a stored index holds.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub files: usize,
    pub symbols: u64,
    pub skipped: Vec<OddFile>,
    /// Indexed after decoding, or without their symbols.
    pub irregular: Vec<OddFile>,
}

impl Catalog {
    fn summary(&self) -> Summary {
        let odd = self.records.iter().filter_map(|it| Some(OddFile { path: it.path.clone(), reason: it.oddity? }));
        let (skipped, irregular): (Vec<_>, _) = odd.partition(|file| file.reason.is_skipped());
        let symbols = self.records.iter().map(|it| u64::from(it.definitions)).sum();
        Summary { files: self.records.len() - skipped.len(), symbols, skipped, irregular }
    }
}

/// Holds all that is cached of a working tree's code.
pub fn folder(workspace: &Workspace) -> PathBuf {
    workspace.user().cache.join("index").join(workspace.id())
}

fn seal(terms: &Path) -> Digest {
    let is_lock = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "lock");
    let stats = files::entries(terms).into_iter().filter(|path| !is_lock(path)).map(|path| {
        let meta = path.metadata().ok();
        format!("{:?} {:?}", path.file_name(), meta.map(|meta| (meta.len(), meta.modified().ok())))
    });
    Digest::of(stats.collect::<String>())
}

fn stored(folder: &Path) -> Result<Catalog> {
    let catalog = Catalog::load(&folder.join(CATALOG))?;
    ensure!(catalog.seal == seal(&folder.join("terms")), "it is damaged");
    Ok(catalog)
}

/// The stored index, when it was written, and whether it is that of `corpus`. Nothing is built.
pub fn status(corpus: &Corpus) -> Option<(Summary, SystemTime, bool)> {
    let folder = folder(corpus.workspace());
    let (catalog, written) = (stored(&folder).ok()?, folder.join(CATALOG).metadata().ok()?.modified().ok()?);
    Some((catalog.summary(), written, update::is_current(&catalog, corpus)))
}

impl Index {
    pub(crate) fn open(corpus: &Corpus, afresh: bool, progress: Progress) -> Result<Self> {
        Self::on_disk(corpus, afresh, progress).or_else(|error| {
            let warning = Some(format!("the index cannot be kept, so each search builds it anew: {error:#}"));
            Ok(Self {
                warning,
                ..Self::brought_up(Catalog::default(), &Inverted::create(None)?, corpus, progress, None)?
            })
        })
    }

    fn on_disk(corpus: &Corpus, afresh: bool, progress: Progress) -> Result<Self> {
        let (folder, workspace) = (folder(corpus.workspace()), corpus.workspace());
        ensure!(
            !workspace.user().is_in_project(&folder, workspace.root()),
            "{} is inside the project",
            folder.display()
        );
        files::create_private_dir(&folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        let (terms, mut warning) = (folder.join("terms"), None);
        if !afresh && folder.join(CATALOG).exists() {
            match stored(&folder)
                .and_then(|old| Self::brought_up(old, &Inverted::open(&terms)?, corpus, progress, Some(&folder)))
            {
                Ok(index) => return Ok(index),
                Err(error) => warning = Some(format!("the index was rebuilt, since {error:#}")),
            }
        }
        let is_abandoned = |other: &PathBuf| {
            other
                .join("lock")
                .metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR))
        };
        let abandoned = files::entries(folder.parent().unwrap_or(&folder)).into_iter().filter(is_abandoned);
        abandoned.chain([terms.clone(), folder.join("packs")]).for_each(|old| drop(fs::remove_dir_all(old)));
        fs::create_dir(&terms)?;
        Ok(Self {
            warning,
            ..Self::brought_up(Catalog::default(), &Inverted::create(Some(&terms))?, corpus, progress, Some(&folder))?
        })
    }

    fn brought_up(
        mut catalog: Catalog,
        inverted: &Inverted,
        corpus: &Corpus,
        progress: Progress,
        folder: Option<&Path>,
    ) -> Result<Self> {
        let mut work = Work { reused: catalog.records.len(), ..Work::default() };
        if catalog.records.is_empty() || !update::is_current(&catalog, corpus) {
            (catalog, work) = update::update(&catalog, inverted, corpus, progress)?;
            if let Some(folder) = folder {
                catalog.seal = seal(&folder.join("terms"));
                catalog.save(&folder.join(CATALOG))?;
            }
        }
        let reader = Some(inverted.reader(catalog.records.iter().map(|record| record.id))?);
        Ok(Self { catalog, reader, is_stored: folder.is_some(), work, warning: None })
    }

    pub fn summary(&self) -> Summary {
        self.catalog.summary()
    }

    pub(crate) fn records(&self) -> &[Record] {
        &self.catalog.records
    }

    pub(crate) fn postings(&self, field: Field, term: &str) -> Result<Vec<(usize, u32)>> {
        self.reader.as_ref().map_or(Ok(Vec::new()), |reader| reader.postings(field, term))
    }

    pub(crate) fn symbols(&self, place: usize) -> Result<Vec<Symbol>> {
        self.reader.as_ref().map_or(Ok(Vec::new()), |reader| reader.symbols(place))
    }
}
