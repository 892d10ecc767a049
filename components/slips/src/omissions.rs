//! Values that a task or its failing tests bring, and that a list of alternatives or a pattern may have left out.

use std::collections::BTreeSet;
use std::ops::Range;

use ues_sdk::proposer::Request;

use crate::syntax::{Node, words};

const MAX_WORDS: usize = 8;
const MAX_WORD_BYTES: usize = 24;

pub struct Values {
    /// Only those that the task names. With a test's own value, an edit would fit that test and nothing else.
    words: Vec<String>,
    /// The punctuation in the strings of the failures.
    marks: BTreeSet<char>,
}

/// What stands between quotes on each line. An apostrophe opens none.
fn quoted(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for line in text.lines() {
        let mut open = None;
        for (at, mark) in line.match_indices(['"', '\'', '`']) {
            match open {
                Some((start, own)) if own == mark => {
                    found.push(&line[start..at]);
                    open = None;
                }
                None if !line[..at].ends_with(char::is_alphanumeric) => open = Some((at + 1, mark)),
                _ => {}
            }
        }
    }
    found
}

/// What is inside each `[...]` of a regular expression, after its `^`.
fn classes(pattern: &str) -> Vec<Range<usize>> {
    let (mut found, mut open, mut marks) = (Vec::new(), None, pattern.char_indices());
    while let Some((at, mark)) = marks.next() {
        match (mark, open) {
            ('\\', _) => drop(marks.next()),
            ('[', None) => open = Some(at + 1 + usize::from(pattern[at + 1..].starts_with('^'))),
            (']', Some(start)) if at > start => found.extend(open.take().map(|start| start..at)),
            _ => {}
        }
    }
    found
}

impl Values {
    pub fn of(request: &Request) -> Self {
        let strings = Vec::from_iter(request.failures.iter().flat_map(|it| quoted(&it.message)));
        let is_tested = |word: &&str| strings.iter().flat_map(|it| words(it)).any(|it| it.eq_ignore_ascii_case(word));
        let named = quoted(&request.task).into_iter().chain(words(&request.task).filter(is_tested));
        let is_plain =
            |word: &&str| (1..=MAX_WORD_BYTES).contains(&word.len()) && !word.contains(['"', '\'', '\\', '(']);
        let mut seen = BTreeSet::new();
        let is_mark = |mark: &char| *mark == ' ' || mark.is_ascii_punctuation() && !"\"'\\{}[]^-".contains(*mark);
        Self {
            words: named.filter(is_plain).filter(|it| seen.insert(*it)).take(MAX_WORDS).map(String::from).collect(),
            marks: strings.iter().flat_map(|it| it.chars()).filter(is_mark).collect(),
        }
    }

    /// Each word as a string beside `own`, with its quotes and in its case.
    fn like(&self, own: &str) -> impl Iterator<Item = String> {
        let has_only = |is: fn(char) -> bool| own.contains(is) && own.chars().filter(|it| it.is_alphabetic()).all(is);
        let (is_upper, is_lower) = (has_only(char::is_uppercase), has_only(char::is_lowercase));
        let cased = move |word: &String| match () {
            () if is_upper => word.to_uppercase(),
            () if is_lower => word.to_lowercase(),
            () => word.clone(),
        };
        self.words.iter().map(move |word| format!("{0}{1}{0}", &own[..1], cased(word))).filter(move |it| it != own)
    }

    fn alternatives(&self, node: Node, parent: Node, is_python: bool) -> Vec<String> {
        if let Some((value, operator, own)) = node.compared_with_string() {
            let widened = |new: String| match (operator, is_python) {
                ("==", true) => Some(format!("{value} in ({own}, {new})")),
                ("!=", true) => Some(format!("{value} not in ({own}, {new})")),
                ("==" | "===", false) => Some(format!("[{own}, {new}].includes({value})")),
                ("!=" | "!==", false) => Some(format!("![{own}, {new}].includes({value})")),
                ("in" | "not in", true) if new.len() == 3 => {
                    Some(format!("{value} {operator} {}{}", &own[..own.len() - 1], &new[1..]))
                }
                _ => None,
            };
            return self.like(own).filter_map(widened).collect();
        }
        if !node.is_plain_string() {
            return Vec::new();
        }
        let (own, items) = (node.text(), parent.named_children());
        let method = parent.parent().and_then(|call| call.field("function")?.member()).map(|(_, name)| name);
        let is_last = items.last().is_some_and(|it| it.index == node.index);
        match parent.kind() {
            "list" | "tuple" | "set" | "array" if is_last && items.iter().all(|it| it.is_plain_string()) => {
                let is_new = |new: &String| items.iter().all(|it| it.text() != new);
                self.like(own).filter(is_new).map(|new| format!("{own}, {new}")).collect()
            }
            "argument_list" if matches!(method, Some("startswith" | "endswith")) => {
                self.like(own).map(|new| format!("({own}, {new})")).collect()
            }
            _ => Vec::new(),
        }
    }

    /// A pattern with one mark more or less in one of its classes.
    fn patterns(&self, node: Node) -> Vec<String> {
        let text = node.text();
        let is_raw = node.kind() == "regex" || text.split(['"', '\'']).next().is_some_and(|it| it.contains('r'));
        let has_range = || ["a-z", "A-Z", "0-9"].iter().any(|range| text.contains(range));
        if !matches!(node.kind(), "string" | "regex") || !is_raw && !has_range() {
            return Vec::new();
        }
        let toggled = |class: &Range<usize>, mark: char| {
            let (start, inside) = (class.start, &text[class.clone()]);
            // Beside a dash, a mark would make or break a range.
            match inside.find(mark).map(|at| start + at) {
                Some(at) if inside.len() == 1 || text[at + 1..].starts_with('-') || text[..at].ends_with('-') => None,
                Some(at) => Some([text[..at].strip_suffix('\\').unwrap_or(&text[..at]), &text[at + 1..]].concat()),
                None if !inside.ends_with('-') => Some(format!("{}{mark}{}", &text[..class.end], &text[class.end..])),
                None => (!inside.starts_with('-')).then(|| format!("{}{mark}{}", &text[..start], &text[start..])),
            }
        };
        classes(text).iter().flat_map(|class| self.marks.iter().filter_map(|mark| toggled(class, *mark))).collect()
    }

    /// What `node` would be with one of these.
    pub fn replacements(&self, node: Node, parent: Node, is_python: bool) -> Vec<String> {
        [self.alternatives(node, parent, is_python), self.patterns(node)].concat()
    }
}
