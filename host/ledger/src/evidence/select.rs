//! A part of stored bytes: a range, the lines that match, or a subtree of JSON.

use std::cell::Cell;
use std::fmt::Write;
use std::io::{Read, Seek, SeekFrom};
use std::ops::{ControlFlow, RangeInclusive};

use anyhow::{Result, bail};
use regex::{Regex, RegexBuilder};
use serde::Serialize;
use serde_json::Value;
use ues_core::Problem;
use ues_core::decode::Pieces;
use ues_core::text::{clip, listed};

use super::Blob;

/// Limit: Input | Stored JSON that is read by a path | {bytes} | Refused
const MAX_JSON_BYTES: u64 = 64 << 20;
/// A longer line is searched in parts.
const MAX_LINE_BYTES: usize = 1 << 20;
const MAX_MATCH_BYTES: usize = 400;

#[derive(Debug, Clone)]
pub enum Selection {
    /// From this byte on.
    Bytes(u64),
    /// Counted from one.
    Lines(RangeInclusive<usize>),
    /// The lines that hold this text or match it as a regular expression, in any letter case.
    Matching(String),
    /// `/a/b/0` or `a.b[0]`.
    Json(String),
}

impl Selection {
    /// Reads `12`, `12-40` or `12-`.
    pub fn lines(text: &str) -> Result<Self, Problem> {
        let (first, last) = text.split_once(['-', ':', ',']).unwrap_or((text, text));
        let last = if last.trim().is_empty() { Ok(usize::MAX) } else { last.trim().parse() };
        match (first.trim().parse::<usize>(), last) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self::Lines(first..=last)),
            _ => Err(Problem::new("usage", format!("`{}` is not a range of lines", clip(text, 40)), "write 120-160")),
        }
    }
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    pub content: String,
    pub start: u64,
    pub returned_bytes: usize,
    /// Whether more of the selection follows.
    pub truncated: bool,
    /// Where it goes on: a byte for a range of bytes, and a line for lines and matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<u64>,
}

impl Blob {
    /// At most `max_bytes` of the selection. Lines come with their numbers.
    pub fn select(self, selection: &Selection, max_bytes: usize) -> Result<Excerpt> {
        match selection {
            Selection::Bytes(start) => self.range(*start, max_bytes),
            Selection::Lines(wanted) => {
                let last = Cell::new(0);
                let excerpt = self.lines(*wanted.end(), max_bytes, |number, line| {
                    last.set(number);
                    wanted.contains(&number).then(|| line.to_owned())
                })?;
                if last.get() < *wanted.start() {
                    bail!(Problem::new(
                        "bad-range",
                        format!("it ends at line {}", last.get()),
                        "ask for earlier lines"
                    ));
                }
                Ok(excerpt)
            }
            Selection::Matching(pattern) => {
                let pattern = forgiving(pattern)?;
                self.lines(usize::MAX, max_bytes, |_, line| Some(around(line, pattern.find(line)?.start())))
            }
            Selection::Json(path) => self.subtree(path, max_bytes),
        }
    }

    fn range(mut self, start: u64, max_bytes: usize) -> Result<Excerpt> {
        let even = if self.form.is_utf16() { !1 } else { !0 };
        let (start, mut bytes) = (start.min(self.metadata.bytes) & even, Vec::new());
        self.file.seek(SeekFrom::Start(start))?;
        self.file.take(max_bytes as u64 & even).read_to_end(&mut bytes)?;
        // The next range then starts on a whole character.
        let cut_off = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        if !self.form.is_utf16() && cut_off < bytes.len() && start + (bytes.len() as u64) < self.metadata.bytes {
            bytes.truncate(bytes.len() - cut_off);
        }
        let next = Some(start + bytes.len() as u64).filter(|next| *next < self.metadata.bytes);
        Ok(Excerpt {
            content: self.form.decode(&bytes),
            start,
            returned_bytes: bytes.len(),
            truncated: next.is_some(),
            next,
        })
    }

    fn lines(self, last: usize, max_bytes: usize, pick: impl Fn(usize, &str) -> Option<String>) -> Result<Excerpt> {
        let (mut content, mut next) = (String::new(), None);
        each_line(self.file, |number, line| {
            if let Some(shown) = pick(number, line).map(|shown| format!("{number}: {shown}")) {
                if content.len() + shown.len() >= max_bytes {
                    let is_first = content.is_empty();
                    content += &if is_first { clip(&shown, max_bytes) } else { String::new() };
                    next = Some((number + usize::from(is_first)) as u64);
                    return ControlFlow::Break(());
                }
                let _ = writeln!(content, "{shown}");
            }
            if number > last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(Excerpt { returned_bytes: content.len(), content, start: 0, truncated: next.is_some(), next })
    }

    fn subtree(self, path: &str, max_bytes: usize) -> Result<Excerpt> {
        let refuse = |message: String| Problem::new("bad-selector", message, "select lines or a pattern instead");
        if self.metadata.bytes > MAX_JSON_BYTES {
            bail!(refuse(format!("JSON is read only up to {} MiB", MAX_JSON_BYTES >> 20)));
        }
        let text = Pieces::new(self.file).collect::<Result<String, _>>()?;
        let whole: Value = serde_json::from_str(&text).map_err(|error| refuse(format!("it is not JSON: {error}")))?;
        let steps: Vec<String> = match path.strip_prefix('/') {
            Some(pointer) => pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect(),
            None => {
                path.split(['.', '[', ']', '"']).filter(|step| !matches!(*step, "" | "$")).map(String::from).collect()
            }
        };
        let part = steps.iter().try_fold(&whole, |value, step| {
            value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?)).ok_or_else(|| {
                let hint = match value {
                    Value::Object(fields) => format!("its keys: {}", listed(fields.keys().map(|key| clip(key, 60)))),
                    Value::Array(items) => format!("there are {} items, counted from 0", items.len()),
                    _ => "the value before it has no parts".into(),
                };
                Problem::new("bad-selector", format!("the JSON has no `{}` there", clip(step, 60)), hint)
            })
        })?;
        let text = part.as_str().map_or_else(|| part.to_string(), String::from);
        let content = clip(&text, max_bytes);
        Ok(Excerpt { returned_bytes: content.len(), truncated: text.len() > max_bytes, content, ..Excerpt::default() })
    }
}

/// People and models paste text such as `total(3)` as often as they write a pattern.
fn forgiving(pattern: &str) -> Result<Regex, Problem> {
    let build = |pattern: &str| RegexBuilder::new(pattern).case_insensitive(true).size_limit(1 << 20).build();
    let literal = regex::escape(pattern);
    let either = build(pattern).and_then(|_| build(&format!("{literal}|(?:{pattern})")));
    either
        .or_else(|_| build(&literal))
        .map_err(|_| Problem::new("bad-selector", "the pattern is too long", "shorten it"))
}

fn around(line: &str, at: usize) -> String {
    match line.floor_char_boundary(at.saturating_sub(MAX_MATCH_BYTES / 4)) {
        from if from > 0 && line.len() > MAX_MATCH_BYTES => format!("…{}", clip(&line[from..], MAX_MATCH_BYTES)),
        _ => clip(line, MAX_MATCH_BYTES),
    }
}

/// Visits each line without its colours. A very long one is visited in parts, under the one number.
fn each_line(from: impl Read, mut visit: impl FnMut(usize, &str) -> ControlFlow<()>) -> Result<()> {
    let mut visit = |number, line: &str| match line.trim_end_matches(['\r', '\n']) {
        line if line.contains('\x1b') => visit(number, &strip_ansi_escapes::strip_str(line.replace('\t', "    "))),
        line => visit(number, line),
    };
    let (mut number, mut line) = (1, String::new());
    for piece in Pieces::new(from) {
        for part in piece?.split_inclusive('\n') {
            line.push_str(part);
            if part.ends_with('\n') || line.len() > MAX_LINE_BYTES {
                if visit(number, &line).is_break() {
                    return Ok(());
                }
                let ends = part.ends_with('\n');
                // The parts overlap, so that a match is not lost between two.
                line.drain(..if ends { line.len() } else { line.floor_char_boundary(line.len() - 200) });
                number += usize::from(ends);
            }
        }
    }
    let _ = (!line.is_empty()).then(|| visit(number, &line));
    Ok(())
}
