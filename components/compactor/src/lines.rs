//! Turns pieces of terminal output into plain lines of bounded length.

/// A longer line is cut into several, so that a fact deep inside it can be found.
const MAX_LINE_BYTES: usize = 2000;
/// The length of those parts, up to the next space or comma.
const PART_BYTES: usize = 300;

/// Takes a line, and whether a carriage return wrote over it.
pub type Sink<'a> = dyn FnMut(&str, bool) + 'a;

#[derive(Default)]
pub struct Splitter {
    /// The start of a line that the next piece goes on with.
    pending: String,
    is_cutting: bool,
}

impl Splitter {
    pub fn feed(&mut self, text: &str, sink: &mut Sink) {
        for part in text.split_inclusive('\n') {
            let Some(end) = part.strip_suffix('\n') else {
                self.pending.push_str(part);
                let done = cut_long(&self.pending, &mut self.is_cutting, sink);
                self.pending.drain(..done);
                return;
            };
            let line = if self.pending.is_empty() {
                end
            } else {
                self.pending.push_str(end);
                &self.pending
            };
            let done = cut_long(line, &mut self.is_cutting, sink);
            clean(&line[done..], sink);
            self.pending.clear();
            self.is_cutting = false;
        }
    }

    pub fn finish(&mut self, sink: &mut Sink) {
        if !self.pending.is_empty() {
            self.feed("\n", sink);
        }
    }
}

/// Passes on the start of an overlong line, and returns how much of it that was.
fn cut_long(line: &str, is_cutting: &mut bool, sink: &mut Sink) -> usize {
    let mut done = 0;
    while line.len() - done > if *is_cutting { 2 * PART_BYTES } else { MAX_LINE_BYTES } {
        *is_cutting = true;
        let rest = &line[done..];
        let window = &rest[..rest.floor_char_boundary(2 * PART_BYTES)];
        let after = |marks: &[u8]| {
            Some(PART_BYTES + window.bytes().skip(PART_BYTES).position(|byte| marks.contains(&byte))? + 1)
        };
        let end = window.find('\r').map(|at| at + 1).or_else(|| after(b"}],;")).or_else(|| after(b" \t"));
        let part = &window[..end.unwrap_or(window.len())];
        match part.strip_suffix('\r') {
            Some(redrawn) => sink(&without_escapes(redrawn), true),
            None => clean(part, sink),
        }
        done += part.len();
    }
    done
}

fn clean(line: &str, sink: &mut Sink) {
    // Without an early exit, this compiles to a much quicker loop.
    if !line.bytes().fold(false, |found, byte| found | (byte < b' ' && byte != b'\t')) {
        return sink(line, false);
    }
    let plain = without_escapes(line);
    let mut drawings = plain.split('\r').filter(|drawing| !drawing.trim().is_empty());
    let last = drawings.next_back();
    drawings.for_each(|drawing| sink(drawing, true));
    sink(last.unwrap_or_default(), false);
}

/// A move to the start of the line becomes a carriage return.
fn without_escapes(line: &str) -> String {
    let (mut plain, mut chars) = (String::with_capacity(line.len()), line.chars());
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => match chars.next() {
                Some('[') => {
                    plain.extend(chars.find(|c| ('@'..='~').contains(c)).filter(|end| *end == 'G').map(|_| '\r'))
                }
                Some(']') => drop(
                    chars.find(|c| matches!(c, '\x07' | '\x1b')).filter(|end| *end == '\x1b').map(|_| chars.next()),
                ),
                Some('(' | ')') => drop(chars.next()),
                _ => {}
            },
            '\x08' => drop(plain.pop()),
            '\0' => plain.push(' '),
            c if c < ' ' && !matches!(c, '\t' | '\r') => {}
            c => plain.push(c),
        }
    }
    plain
}
