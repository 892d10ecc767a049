//! The built-in proposer: each small edit that undoes a common slip in a Python, JavaScript or TypeScript function.

mod omissions;
mod slips;
mod syntax;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use ues_sdk::proposer::{self, Candidate, Guest, Replacement, Request, Suspect};

use self::omissions::Values;
use self::slips::{Scope, Slip, is_pointless};
use self::syntax::{Node, Syntax, words};

/// A longer string is a message, and no slip in one makes code wrong.
const MAX_STRING_BYTES: usize = 14;
const MAX_CANDIDATES: usize = 20_000;

/// Nodes, in order and apart, each with its new text.
#[derive(Clone)]
struct Edit<'a>(Slip, Vec<(Node<'a>, String)>);

impl Edit<'_> {
    /// The part of `text` at `bytes`, with what of this edit lies there.
    fn within(&self, text: &str, bytes: Range<usize>) -> String {
        let (mut edited, mut at) = (String::new(), bytes.start);
        for (node, new) in self.1.iter().filter(|it| bytes.start <= it.0.bytes().start && it.0.bytes().end <= bytes.end)
        {
            edited.extend([&text[at..node.bytes().start], new]);
            at = node.bytes().end;
        }
        edited + &text[at..bytes.end]
    }

    /// Nobody would write an edit that leaves a variable unread.
    fn abandons(&self, reads: &[Node]) -> bool {
        let is_lost = |read: &&Node| self.1.iter().any(|(node, _)| node.bytes().contains(&read.bytes().start));
        let written = self.1.iter().flat_map(|(_, new)| words(new));
        let kept = reads.iter().filter(|read| !is_lost(read)).map(|read| read.text());
        !reads.iter().filter(is_lost).all(|lost| written.clone().chain(kept.clone()).any(|it| it == lost.text()))
    }

    /// Nor one that sets a value against itself, or has an operator do nothing.
    fn is_idle(&self, node: Node, text: &str) -> bool {
        let around = std::iter::successors(node.parent(), |it| it.parent()).take(4).filter(|it| it.is_operation());
        let mut sides =
            around.map(|it| Vec::from_iter(it.named_children().iter().map(|it| self.within(text, it.bytes()))));
        let does_nothing = |parent: Node| {
            let [left, right] = parent.named_children()[..] else { return false };
            let [operator, right] =
                [left.bytes().end..right.bytes().start, right.bytes()].map(|it| self.within(text, it));
            is_pointless(operator.trim(), &right)
        };
        sides.any(|sides| matches!(&sides[..], [left, right] if left == right))
            || node.parent().is_some_and(does_nothing)
    }
}

/// A slip that was made in every place at once: one word or literal for another, or two of them for each other.
fn throughout<'a>(singles: &[Edit<'a>]) -> Vec<Edit<'a>> {
    let mut alike: BTreeMap<(&str, &str), Edit> = BTreeMap::new();
    for Edit(slip, parts) in singles.iter().filter(|it| matches!(it.0, Slip::Opposite | Slip::Literal | Slip::Name)) {
        alike.entry((parts[0].0.text(), &parts[0].1)).or_insert(Edit(*slip, Vec::new())).1.extend_from_slice(parts);
    }
    let mut found = Vec::new();
    for ((old, new), Edit(slip, parts)) in &alike {
        let back = alike.get(&(*new, *old)).filter(|back| old < new && parts.len() + back.1.len() <= 4);
        let mut swapped = back.map(|back| [&parts[..], &back.1].concat()).unwrap_or_default();
        swapped.sort_by_key(|(node, _)| node.bytes().start);
        // A wrong name or number is seldom wrong in every place.
        let is_repeated = *slip == Slip::Opposite || old.starts_with(['"', '\'']);
        for all in is_repeated.then_some(parts).into_iter().chain([&swapped]).filter(|all| all.len() > 1) {
            let are_apart = all.windows(2).all(|pair| pair[0].0.bytes().end <= pair[1].0.bytes().start);
            found.extend(are_apart.then(|| Edit(*slip, all.clone())));
        }
    }
    found
}

fn candidates(place: usize, suspect: &Suspect, values: &Values) -> Vec<Candidate> {
    let syntax = &Syntax::new(suspect);
    let Some((root, body)) = syntax.nodes().next().and_then(|root| Some((root, root.field("body")?))) else {
        return Vec::new();
    };
    let bound = syntax.nodes().filter(|node| node.kind() == "identifier" && node.is_bound());
    let locals: BTreeSet<&str> = bound.map(Node::text).filter(|it| *it != suspect.name).collect();
    let reads = Vec::from_iter(syntax.nodes().filter(|node| locals.contains(node.text()) && node.is_read()));
    let strings = syntax.nodes().filter(|node| node.is_plain_string()).map(Node::text);
    let strings = strings.filter(|text| text.len() <= MAX_STRING_BYTES).collect();
    let members = syntax.nodes().filter_map(Node::member).collect();
    let scope = Scope { is_python: suspect.language == "python", text: root.text(), locals, members, strings, values };

    let mut singles = Vec::new();
    for node in syntax.nodes().filter(|node| node.bytes().start >= body.bytes().start) {
        let found = BTreeSet::from_iter(node.parent().into_iter().flat_map(|parent| scope.replacements(node, parent)));
        singles.extend(found.into_iter().map(|(slip, text)| Edit(slip, vec![(node, text)])));
    }
    let mut edits = Vec::from_iter(singles.iter().filter(|it| !it.is_idle(it.1[0].0, root.text())).cloned());
    edits.extend(throughout(&singles));
    edits.sort_by_key(|edit| edit.0);
    let mut seen = BTreeSet::new();
    edits.retain(|edit| {
        let mut hasher = DefaultHasher::new();
        hasher.write(edit.within(root.text(), body.bytes()).as_bytes());
        !edit.abandons(&reads) && seen.insert(hasher.finish())
    });
    let replace = |(node, text): (Node, String)| {
        proposer::Edit::Replace(Replacement { suspect: place as u32, node: node.index as u32, text })
    };
    let candidate = |Edit(slip, parts)| {
        let (label, odds) = slip.rating();
        Candidate { edits: parts.into_iter().map(replace).collect(), label: label.into(), odds }
    };
    edits.into_iter().map(candidate).collect()
}

pub struct Slips;

impl Guest for Slips {
    fn propose(request: Request) -> Vec<Candidate> {
        let is_known = |(_, it): &(usize, &Suspect)| matches!(&*it.language, "python" | "javascript" | "typescript");
        let (known, values) = (request.suspects.iter().enumerate().filter(is_known), Values::of(&request));
        known.flat_map(|(place, suspect)| candidates(place, suspect, &values)).take(MAX_CANDIDATES).collect()
    }
}

ues_sdk::export!(proposer, Slips);
