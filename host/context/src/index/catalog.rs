//! What the index knows of each file, apart from its words.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use ues_core::{Digest, RepoPath};
use ues_lang::Import;
use ues_workspace::files;

/// The number changes with anything that changes what is indexed.
const MAGIC: &[u8] = concat!("ues-index-2 ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

/// Why a file is not indexed like the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Oddity {
    Binary,
    Huge,
    Minified,
    Link,
    Secret,
    Unreadable,
    /// Its words are indexed, and its symbols are not.
    StallsParser,
    /// It is indexed after decoding.
    NotUtf8,
}

impl Oddity {
    pub fn is_skipped(self) -> bool {
        !matches!(self, Self::StallsParser | Self::NotUtf8)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub path: RepoPath,
    /// The start of its content's digest.
    pub content: u64,
    /// Of its document in the inverted index.
    pub id: u32,
    pub oddity: Option<Oddity>,
    /// How many terms it has.
    pub length: u32,
    pub definitions: u32,
    /// Its conditions and loops.
    pub branches: u32,
    /// How much of it is code, as opposed to comments.
    pub code_percent: u8,
    pub has_inline_tests: bool,
    /// The files that it imports, by their places in the catalog.
    pub imports: Vec<u32>,
}

impl Record {
    pub fn is_indexed(&self) -> bool {
        !self.oddity.is_some_and(Oddity::is_skipped)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Catalog {
    /// In path order.
    pub records: Vec<Record>,
    /// The size and time of each file of the inverted index, which tell when one was touched or damaged.
    pub seal: Digest,
    pub next_id: u32,
    /// Each record's imports as they are written. Most queries never decode them.
    #[serde(skip)]
    written: Vec<u8>,
}

impl Catalog {
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path)?;
        let rest = bytes.strip_prefix(MAGIC).context("it was made by another version")?;
        let (checksum, body) = rest.split_first_chunk().context("it is cut short")?;
        ensure!(crc32fast::hash(body) == u32::from_le_bytes(*checksum), "it is damaged");
        let (catalog, written) = postcard::take_from_bytes(body)?;
        Ok(Self { written: written.into(), ..catalog })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let mut body = postcard::to_stdvec(self)?;
        body.extend(&self.written);
        files::write_atomic(path, &[MAGIC, &crc32fast::hash(&body).to_le_bytes(), &body].concat())
    }

    pub fn written_imports(&self) -> Vec<Vec<Import>> {
        postcard::from_bytes(&self.written).unwrap_or_default()
    }

    pub fn set_written_imports(&mut self, imports: &[Vec<Import>]) -> Result<()> {
        self.written = postcard::to_stdvec(imports)?;
        Ok(())
    }

    pub fn find(&self, path: &str) -> Option<usize> {
        self.records.binary_search_by(|record| record.path.as_str().cmp(path)).ok()
    }
}
