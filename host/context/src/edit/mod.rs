//! Edits that a weak model can make safely. All of it works on text with LF line endings, and does no I/O.

mod anchors;
mod formats;
mod indent;
mod omission;
mod replace;

pub use anchors::{Edit, Placement, View, anchored, apply, view};
pub use formats::edited;
pub use omission::{omission, restored};
pub use replace::replace;
use ues_lang::Source;

/// Says where `after` does not parse, if it parses less well than `before` did.
pub fn syntax_fault(path: &str, before: &str, after: &str) -> Option<String> {
    if let Some(fault) = ues_lang::data_fault(path, before, after) {
        return Some(fault);
    }
    let (old, new) = (Source::parse(path, before)?.error_lines(), Source::parse(path, after)?.error_lines());
    if new.len() <= old.len() {
        return None;
    }
    let changed = before.lines().zip(after.lines()).take_while(|(old, new)| old == new).count();
    let line = new.iter().min_by_key(|line| line.abs_diff(changed))?;
    let code = after.lines().nth(*line).unwrap_or_default();
    Some(format!("a syntax error at line {}: {}", line + 1, ues_core::text::clip(code.trim(), 160)))
}
