//! The built-in compactor. It cleans the output into lines, holds those that may matter, and keeps the best that fit.

mod diff;
mod lines;
mod marks;
mod rarity;
mod select;
mod sieve;
mod weigh;

wit_bindgen::generate!({ world: "compactor", path: "../../wit/1.0.0" });

use std::cell::RefCell;

pub use exports::ues::component::compaction::Source;
use exports::ues::component::compaction::{Guest, GuestSession};

pub struct Compactor {
    source: Source,
    splitter: lines::Splitter,
    sieve: sieve::Sieve,
}

impl Compactor {
    pub fn new(source: Source) -> Self {
        Self { source, splitter: lines::Splitter::default(), sieve: sieve::Sieve::default() }
    }

    pub fn feed(&mut self, text: &str) {
        self.splitter.feed(text, &mut |line, is_redrawn| self.sieve.take(line, is_redrawn));
    }

    pub fn finish(&mut self) -> String {
        self.splitter.finish(&mut |line, is_redrawn| self.sieve.take(line, is_redrawn));
        let lines = std::mem::take(&mut self.sieve).into_lines();
        let rarity = rarity::of(&lines);
        let weighed =
            if diff::is_diff(&lines) { diff::weigh(&lines) } else { weigh::weigh(&lines, &rarity, &self.source) };
        select::select(&lines, weighed, self.source.max_bytes as usize)
    }
}

pub struct Session(RefCell<Compactor>);

impl Guest for Session {
    type Session = Self;
}

impl GuestSession for Session {
    fn new(source: Source) -> Self {
        Self(RefCell::new(Compactor::new(source)))
    }

    fn feed(&self, text: String) {
        self.0.borrow_mut().feed(&text);
    }

    fn finish(&self) -> String {
        self.0.borrow_mut().finish()
    }
}

#[cfg(target_arch = "wasm32")]
export!(Session);
