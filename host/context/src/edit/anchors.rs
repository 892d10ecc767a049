//! Lines named by number and hash, so that an edit never has to retype old text and never lands on changed text.

use std::ops::Range;

use serde::Serialize;
use ues_core::Digest;
use ues_core::text::clip;

use super::indent::{fitted, margin};

const HASH_DIGITS: usize = 4;
/// Limit: Models | Edits in one call of `ues_code_edit` | {} | A tool error
const MAX_EDITS: usize = 50;
const MAX_LINE_BYTES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// With nothing to put there, this deletes.
    Replace,
    Before,
    After,
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub anchor: String,
    /// The last line of a range.
    pub end_anchor: Option<String>,
    pub placement: Placement,
    pub text: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    pub start_line: usize,
    pub end_line: usize,
    pub total_lines: usize,
    /// Whether the file has lines outside these.
    pub truncated: bool,
    pub text: String,
}

/// A line, counted from zero, as `L12:9f3a|text`.
pub fn anchored(at: usize, line: &str) -> String {
    format!("L{}:{}|{}\n", at + 1, &Digest::of(line).short()[..HASH_DIGITS], clip(line, MAX_LINE_BYTES))
}

/// As many of `lines`, counted from zero, as fit in `max_bytes`, each as `show` puts it.
pub fn view(text: &str, lines: Range<usize>, max_bytes: usize, show: fn(usize, &str) -> String) -> View {
    let (total_lines, mut shown, mut end_line) = (text.lines().count(), String::new(), 0);
    let start = lines.start.min(total_lines.saturating_sub(1));
    for (at, line) in text.lines().enumerate().skip(start).take(lines.len()) {
        let line = show(at, line);
        if !shown.is_empty() && shown.len() + line.len() > max_bytes {
            break;
        }
        (shown, end_line) = (shown + &line, at + 1);
    }
    View { start_line: start + 1, end_line, total_lines, truncated: start > 0 || end_line < total_lines, text: shown }
}

/// The number and the hash of `L12:9f3a`, which may still have its line behind it.
fn parse(anchor: &str) -> Option<(usize, &str)> {
    let (number, hash) = anchor.split('|').next()?.trim().trim_start_matches(['L', 'l']).split_once(':')?;
    let is_hash = hash.len() >= HASH_DIGITS && hash.chars().all(|c| c.is_ascii_hexdigit());
    Some((number.parse::<usize>().ok()?.checked_sub(1)?, hash)).filter(|_| is_hash)
}

fn locate(anchor: &str, lines: &[&str]) -> Result<usize, String> {
    let (at, hash) = parse(anchor).ok_or_else(|| {
        format!("`{}` is no anchor. Read the file with ues_code, and copy one such as L12:9f3a.", clip(anchor, 60))
    })?;
    let fits = |line: &&str| Digest::of(line).to_string().starts_with(&hash.to_ascii_lowercase());
    if lines.get(at).is_some_and(fits) {
        return Ok(at);
    }
    let moved =
        lines.iter().enumerate().filter(|(_, line)| fits(line)).map(|(now, _)| now).min_by_key(|now| now.abs_diff(at));
    let middle = moved.unwrap_or(at).min(lines.len().saturating_sub(1));
    let near: String =
        lines.iter().enumerate().skip(middle.saturating_sub(1)).take(3).map(|(at, line)| anchored(at, line)).collect();
    Err(format!("UES_STALE_ANCHOR: line {} has changed since it was read. The file now has:\n{near}", at + 1))
}

/// The edited text and the lines of it that are new, or why no edit was made.
pub fn apply(text: &str, edits: &[Edit]) -> Result<(String, Vec<Range<usize>>), String> {
    if !(1..=MAX_EDITS).contains(&edits.len()) {
        return Err(format!("Give from 1 to {MAX_EDITS} edits."));
    }
    let lines: Vec<&str> = text.split_terminator('\n').collect();
    let mut placed = Vec::new();
    for edit in edits {
        let first = locate(&edit.anchor, &lines)?;
        let last = edit
            .end_anchor
            .as_deref()
            .filter(|it| !it.is_empty())
            .map_or(Ok(first), |anchor| locate(anchor, &lines))?;
        if last < first {
            return Err("endAnchor comes before anchor.".into());
        }
        let range = match edit.placement {
            Placement::Replace => first..last + 1,
            Placement::Before => first..first,
            Placement::After => last + 1..last + 1,
        };
        // A small model copies the anchors along with the code.
        let bare = |line: &'_ str| {
            line.split_once('|')
                .filter(|_| line.starts_with('L') && parse(line).is_some())
                .map_or(line, |(_, code)| code)
                .to_owned()
                + "\n"
        };
        let code: String = edit.text.lines().map(bare).collect();
        // What goes in after a line could belong at any depth, so it is taken as it is written.
        let place = if edit.placement == Placement::After { "" } else { margin(lines[first]) };
        placed.push((range, fitted(&code, place, text)));
    }
    placed.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut edited, mut new, mut done) = (Vec::new(), Vec::new(), 0);
    for (range, code) in &placed {
        let kept =
            lines.get(done..range.start).ok_or_else(|| format!("Two edits overlap at line {}.", range.start + 1))?;
        edited.extend(kept);
        new.push(edited.len()..edited.len() + code.lines().count());
        edited.extend(code.lines());
        done = range.end;
    }
    edited.extend(&lines[done..]);
    Ok((edited.join("\n") + if text.ends_with('\n') && !edited.is_empty() { "\n" } else { "" }, new))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str, at: usize, placement: Placement, new: &str) -> Edit {
        Edit { anchor: anchored(at, text.lines().nth(at).unwrap()), end_anchor: None, placement, text: new.into() }
    }

    #[test]
    fn a_batch_inserts_replaces_and_deletes_by_the_old_numbers() {
        let text = "a\nb\nc\nd";
        let edits = [
            edit(text, 3, Placement::After, "e"),
            edit(text, 1, Placement::Replace, ""),
            edit(text, 0, Placement::Before, "L1:0000|x\ny"),
        ];
        assert_eq!(apply(text, &edits).unwrap(), ("x\ny\na\nc\nd\ne".into(), vec![0..2, 3..3, 5..6]));
        assert!(apply(text, &[edits[1].clone(), edits[1].clone()]).unwrap_err().contains("overlap"));
    }

    #[test]
    fn a_stale_anchor_shows_where_its_line_went() {
        let refusal = apply("new\nnew\nnew\na\nb\n", &[edit("a\nb\n", 1, Placement::Replace, "c")]).unwrap_err();
        assert!(refusal.starts_with("UES_STALE_ANCHOR") && refusal.ends_with(&anchored(4, "b")), "{refusal}");
    }

    #[test]
    fn new_lines_take_the_files_indentation() {
        let replaced = |text: &str, new: &str| apply(text, &[edit(text, 1, Placement::Replace, new)]).unwrap().0;
        assert_eq!(replaced("f {\n\tx()\n}\n", "    if a {\n        y()\n    }"), "f {\n\tif a {\n\t\ty()\n\t}\n}\n");
        for new in ["if a:\n    y()\nz()", "if a:\n        y()\n    z()"] {
            assert_eq!(replaced("def f():\n    x()\n", new), "def f():\n    if a:\n        y()\n    z()\n");
        }
    }
}
