//! What a verdict needs of components.

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use ues_lang::Excerpt;
use ues_lang::probes::CheapEdit;
use ues_lang::runners::Readers;

pub trait Plugins: Readers {
    /// Whether any result may come from a component that is not built in.
    fn has_chosen_readers(&self) -> bool;

    /// The built-in proposer's edits of some functions of one file.
    fn cheap_edits<'a>(&'a self, functions: &'a [Excerpt]) -> LocalBoxFuture<'a, Result<Vec<CheapEdit>>>;
}
