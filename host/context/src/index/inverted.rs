//! Which files hold which terms. The only file that knows tantivy.

use std::path::Path;

use anyhow::{Context, Result};
use tantivy::columnar::Column;
use tantivy::postings::Postings;
use tantivy::schema::{self, FAST, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::{DocAddress, DocSet, IndexWriter, ReloadPolicy, Searcher, TERMINATED, TantivyDocument, Term};

use super::analysis::{Analysis, Symbol};

const WRITER_BYTES: usize = 60 << 20;

/// In the schema's order.
#[derive(Debug, Clone, Copy)]
pub enum Field {
    Text,
    Path,
    Names,
    Defines,
}

const ID: schema::Field = schema::Field::from_field_id(4);
const SYMBOLS: schema::Field = schema::Field::from_field_id(5);

impl From<Field> for schema::Field {
    fn from(field: Field) -> Self {
        Self::from_field_id(field as u32)
    }
}

fn schema() -> Schema {
    // The terms come ready made, and the ranking keeps its own lengths.
    let terms = TextFieldIndexing::default().set_tokenizer("whitespace").set_fieldnorms(false);
    let terms = TextOptions::default().set_indexing_options(terms.set_index_option(IndexRecordOption::WithFreqs));
    let mut schema = Schema::builder();
    for name in ["text", "path", "names", "defines"] {
        schema.add_text_field(name, terms.clone());
    }
    schema.add_u64_field("id", INDEXED | FAST);
    schema.add_bytes_field("symbols", STORED);
    schema.build()
}

pub struct Inverted(tantivy::Index);

impl Inverted {
    /// In memory without a folder.
    pub fn create(folder: Option<&Path>) -> Result<Self> {
        Ok(Self(match folder {
            Some(folder) => tantivy::Index::create_in_dir(folder, schema())?,
            None => tantivy::Index::create_in_ram(schema()),
        }))
    }

    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self(tantivy::Index::open_in_dir(folder)?))
    }

    pub fn writer(&self, files: usize) -> Result<Writer> {
        let threads = (files / 1000).clamp(1, rayon::current_num_threads().div_ceil(2).min(3));
        Ok(Writer(self.0.writer_with_num_threads(threads, threads * WRITER_BYTES)?))
    }

    /// `ids` are those of the catalog's records, in its order.
    pub fn reader(&self, ids: impl ExactSizeIterator<Item = u32>) -> Result<Reader> {
        let reader: tantivy::IndexReader = self.0.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        let (searcher, mut addresses) = (reader.searcher(), vec![None; ids.len()]);
        let by_id: rustc_hash::FxHashMap<u64, usize> = ids.enumerate().map(|(place, id)| (id.into(), place)).collect();
        let mut places = Vec::new();
        for (ordinal, segment) in (0..).zip(searcher.segment_readers()) {
            let (column, mut of_segment): (Column<u64>, _) =
                (segment.fast_fields().u64("id")?, vec![None; segment.max_doc() as usize]);
            for doc in segment.doc_ids_alive() {
                let place = *column
                    .first(doc)
                    .and_then(|id| by_id.get(&id))
                    .context("it holds a file that its catalog lacks")?;
                (of_segment[doc as usize], addresses[place]) = (Some(place), Some(DocAddress::new(ordinal, doc)));
            }
            places.push(of_segment);
        }
        Ok(Reader { searcher, places, addresses })
    }
}

pub struct Writer(IndexWriter);

impl Writer {
    pub fn remove(&self, id: u32) {
        self.0.delete_term(Term::from_field_u64(ID, id.into()));
    }

    pub fn add(&self, id: u32, analysis: &Analysis) -> Result<()> {
        let mut document = TantivyDocument::new();
        let Analysis { text, path, names, defines, symbols, .. } = analysis;
        for (field, terms) in
            [(Field::Text, text), (Field::Path, path), (Field::Names, names), (Field::Defines, defines)]
        {
            document.add_text(field.into(), terms);
        }
        document.add_u64(ID, id.into());
        document.add_bytes(SYMBOLS, &postcard::to_stdvec(symbols)?);
        self.0.add_document(document)?;
        Ok(())
    }

    pub fn commit(mut self) -> Result<()> {
        self.0.commit()?;
        Ok(self.0.wait_merging_threads()?)
    }
}

/// Names each file by its place in the catalog.
pub struct Reader {
    searcher: Searcher,
    /// By segment and document.
    places: Vec<Vec<Option<usize>>>,
    addresses: Vec<Option<DocAddress>>,
}

impl Reader {
    /// The files that hold a term, each with how often.
    pub fn postings(&self, field: Field, term: &str) -> Result<Vec<(usize, u32)>> {
        let (term, mut found) = (Term::from_field_text(field.into(), term), Vec::new());
        for (segment, places) in self.searcher.segment_readers().iter().zip(&self.places) {
            let index = segment.inverted_index(field.into())?;
            let Some(mut postings) = index.read_postings(&term, IndexRecordOption::WithFreqs)? else { continue };
            while postings.doc() != TERMINATED {
                found.extend(
                    places.get(postings.doc() as usize).copied().flatten().map(|place| (place, postings.term_freq())),
                );
                postings.advance();
            }
        }
        Ok(found)
    }

    pub fn symbols(&self, place: usize) -> Result<Vec<Symbol>> {
        let Some(address) = self.addresses[place] else { return Ok(Vec::new()) };
        let document: TantivyDocument = self.searcher.doc(address)?;
        Ok(postcard::from_bytes(document.get_first(SYMBOLS).and_then(|value| value.as_bytes()).unwrap_or(&[0]))?)
    }
}
