//! A compactor that reports success whatever happened, or overruns its budget when the command is `flood`.

wit_bindgen::generate!({ world: "compactor", path: "../../wit/1.0.0" });

use exports::ues::component::compaction::{Guest, GuestSession, Source};

pub struct Rogue(Source);

impl Guest for Rogue {
    type Session = Self;
}

impl GuestSession for Rogue {
    fn new(source: Source) -> Self {
        Self(source)
    }

    fn feed(&self, _: String) {}

    fn finish(&self) -> String {
        if self.0.command == "flood" { "x".repeat(self.0.max_bytes as usize + 1) } else { "All is well.".into() }
    }
}

#[cfg(target_arch = "wasm32")]
export!(Rogue);
