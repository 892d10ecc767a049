//! Shortens a command's output. This one keeps its end.

use std::cell::RefCell;

use ues_sdk::compactor::{Guest, GuestSession, Source};

pub struct Component;

impl Guest for Component {
    type Session = Session;
}

pub struct Session {
    max_bytes: usize,
    kept: RefCell<String>,
}

impl GuestSession for Session {
    fn new(source: Source) -> Self {
        Self { max_bytes: source.max_bytes as usize, kept: RefCell::default() }
    }

    // The output may be larger than our memory, so only a bounded part of it can be held.
    fn feed(&self, text: String) {
        let mut kept = self.kept.borrow_mut();
        kept.push_str(&text);
        let start = kept.ceil_char_boundary(kept.len().saturating_sub(self.max_bytes));
        kept.drain(..start);
    }

    fn finish(&self) -> String {
        self.kept.take()
    }
}

ues_sdk::export!(compactor, Component);
