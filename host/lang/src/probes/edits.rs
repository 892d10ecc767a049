//! The small edits that might also have mended a function: another operator, name or number, or a step more or less.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tree_sitter::Node;

use super::slips::{Scope, is_operation, is_pointless, member};
use super::{Function, Slip};
use crate::Source;
use crate::source::named_children;
use crate::words::identifiers;

/// A longer string is a message, and no slip in one makes code wrong.
const MAX_STRING_BYTES: usize = 14;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheapEdit {
    pub bytes: Range<usize>,
    pub text: String,
    /// Counted from zero.
    pub line: usize,
    pub slip: Slip,
}

impl CheapEdit {
    /// The one edit that turns `old` into `new`, if they differ.
    pub fn between(old: &str, new: &str) -> Option<Self> {
        let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| {
            pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum::<usize>()
        };
        let start = shared(&mut old.chars().zip(new.chars()));
        let end = shared(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
        let (text, line) = (new[start..new.len() - end].to_owned(), old[..start].matches('\n').count());
        (old != new).then_some(Self { bytes: start..old.len() - end, text, line, slip: Slip::Statement })
    }

    /// `edits`, which are in order and apart, as one.
    fn joined(text: &str, edits: &[Self]) -> Option<Self> {
        let (first, last) = (edits.first()?, edits.last()?);
        let gaps = edits.windows(2).map(|pair| [&text[pair[0].bytes.end..pair[1].bytes.start], &pair[1].text].concat());
        let text = [first.text.clone()].into_iter().chain(gaps).collect();
        Some(Self { bytes: first.bytes.start..last.bytes.end, text, ..*first })
    }

    /// The part of `text` at `bytes`, with this edit if it lies there.
    pub fn within(&self, text: &str, bytes: Range<usize>) -> String {
        match bytes.start <= self.bytes.start && self.bytes.end <= bytes.end {
            true => [&text[bytes.start..self.bytes.start], &self.text, &text[self.bytes.end..bytes.end]].concat(),
            false => text[bytes].to_owned(),
        }
    }
}

/// Whether a name is given a value here: as a parameter, by an assignment or by a loop.
pub(crate) fn is_bound(node: Node, parent: Node) -> bool {
    let is_field = |name: &&str| parent.child_by_field_name(name) == Some(node);
    match parent.kind() {
        "keyword_argument" => false,
        "function_definition" => is_field(&"name"),
        kind if kind.ends_with("parameters") || kind.ends_with("pattern") || kind == "pattern_list" => true,
        kind if kind.contains("parameter") => !["value", "type", "default_value"].iter().any(is_field),
        kind if ["assign", "declarat", "for", "range", "arrow"].iter().any(|sign| kind.contains(sign)) => {
            ["left", "name", "pattern", "declarator", "parameter"].iter().any(is_field)
        }
        _ => false,
    }
}

/// A slip that was made in every place at once: one word or literal for another, or two of them for each other.
fn throughout(text: &str, singles: &[CheapEdit]) -> Vec<CheapEdit> {
    let mut alike: BTreeMap<(&str, &str), Vec<CheapEdit>> = BTreeMap::new();
    for edit in singles.iter().filter(|it| matches!(it.slip, Slip::Opposite | Slip::Literal | Slip::Name)) {
        alike.entry((&text[edit.bytes.clone()], &edit.text)).or_default().push(edit.clone());
    }
    let mut found = Vec::new();
    for ((old, new), edits) in &alike {
        let back = alike.get(&(*new, *old)).filter(|back| old < new && edits.len() + back.len() <= 4);
        let mut swapped = back.map(|back| [&edits[..], back].concat()).unwrap_or_default();
        swapped.sort_by_key(|edit| edit.bytes.start);
        // A wrong name or number is seldom wrong in every place.
        let is_repeated = edits[0].slip == Slip::Opposite || old.starts_with(['"', '\'']);
        for all in is_repeated.then_some(edits).into_iter().chain([&swapped]).filter(|all| all.len() > 1) {
            let are_apart = all.windows(2).all(|pair| pair[0].bytes.end <= pair[1].bytes.start);
            found.extend(are_apart.then(|| CheapEdit::joined(text, all)).flatten());
        }
    }
    found
}

pub fn cheap_edits(source: &Source, function: &Function) -> Vec<CheapEdit> {
    let mut nodes = Vec::new();
    source.visit(|node, ancestors| {
        let is_inside = function.bytes.start <= node.start_byte() && node.end_byte() <= function.bytes.end;
        nodes.extend(ancestors.last().filter(|_| is_inside).map(|parent| (node, *parent)));
        node.start_byte() < function.bytes.end && function.bytes.start < node.end_byte()
    });
    let bound = nodes.iter().filter(|(node, parent)| node.kind() == "identifier" && is_bound(*node, *parent));
    let locals: BTreeSet<&str> = bound.map(|(node, _)| source.of(*node)).filter(|it| *it != function.name).collect();
    let reads: Vec<Node> =
        (nodes.iter().filter(|(node, parent)| locals.contains(source.of(*node)) && !is_bound(*node, *parent)))
            .map(|(node, _)| *node)
            .collect();
    // Nobody would write these: they leave a variable unread, or set a value against itself.
    let abandons = |edit: &CheapEdit| {
        let (lost, kept): (Vec<&Node>, Vec<&Node>) = reads.iter().partition(|it| edit.bytes.contains(&it.start_byte()));
        let is_read =
            |name: &str| kept.iter().any(|it| source.of(**it) == name) || identifiers(&edit.text).any(|it| it == name);
        !lost.iter().all(|it| is_read(source.of(**it)))
    };
    let mirrors = |node: Node, edit: &CheapEdit| {
        let around = std::iter::successors(node.parent(), Node::parent).take(4);
        around.filter(|it| is_operation(*it)).any(|it| {
            let sides =
                Vec::from_iter(named_children(it).iter().map(|side| edit.within(&source.text, side.byte_range())));
            matches!(&sides[..], [left, right] if left == right)
        })
    };
    let does_nothing = |parent: Node, edit: &CheapEdit| {
        let [left, right] = named_children(parent)[..] else { return false };
        let [operator, right] =
            [left.end_byte()..right.start_byte(), right.byte_range()].map(|it| edit.within(&source.text, it));
        is_pointless(operator.trim(), &right)
    };
    let strings = nodes.iter().filter(|(node, _)| node.kind() == "string").map(|(node, _)| source.of(*node));
    let is_plain =
        |text: &&str| text.len() <= MAX_STRING_BYTES && text.starts_with(['"', '\'']) && !text.contains("\"\"\"");
    let members = nodes.iter().filter_map(|(node, _)| member(source, *node)).collect();
    let scope = Scope { source, locals: locals.clone(), members, strings: strings.filter(is_plain).collect() };
    let (mut singles, mut edits) = (Vec::new(), Vec::new());
    for (node, parent) in nodes.iter().filter(|(node, _)| node.start_byte() >= function.body.start) {
        let edit = |(slip, text)| CheapEdit { bytes: node.byte_range(), text, line: node.start_position().row, slip };
        let all = Vec::from_iter(BTreeSet::from_iter(scope.replacements(*node, *parent)).into_iter().map(edit));
        edits.extend(all.iter().filter(|edit| !mirrors(*node, edit) && !does_nothing(*parent, edit)).cloned());
        singles.extend(all);
    }
    edits.extend(throughout(&source.text, &singles));
    edits.sort_by_key(|edit| edit.slip);
    let mut seen = BTreeSet::new();
    edits.retain(|edit| !abandons(edit) && seen.insert(edit.within(&source.text, function.body.clone())));
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(path: &str, text: &str) -> Vec<String> {
        let source = Source::parse(path, text).unwrap();
        let function = &source.language.probing().unwrap().functions(&source)[0];
        cheap_edits(&source, function).iter().map(|it| it.within(text, function.body.clone())).collect()
    }

    #[test]
    fn an_operator_a_name_a_number_or_a_step_is_changed_in_each_language() {
        let python = edited("a.py", "def f(a, b):\n    return max(a[1:]) < b\n");
        for body in [
            "max(a[1:]) <= b",
            "min(a[1:]) < b",
            "max(a[0:]) < b",
            "max(a[1:]) < abs(b)",
            "a[1:] < b",
            "b < max(a[1:])",
        ] {
            assert!(python.contains(&format!("return {body}")), "{body}: {python:?}");
        }
        assert!(!python.iter().any(|it| it.ends_with("(a[1:]) < a")), "it would leave `b` unread");
        assert!(
            !edited("a.py", "def f(a):\n    return a - 1\n")
                .iter()
                .any(|it| it.ends_with("* 1") || it.ends_with("- 0"))
        );
        let swapped = edited("a.py", "def f(a):\n    if a: return True\n    return False\n");
        assert!(swapped.contains(&"if a: return False\n    return True".into()));
        let script = edited("a.js", "const f = (a, i) => !a[i] && i;");
        for body in ["a[i] && i", "!a[i - 1] && i", "!a[i] || i", "!a[i]"] {
            assert!(script.iter().any(|it| it == body), "{body}: {script:?}");
        }
    }
}
