//! The small edits that might also have mended a function: another operator, name or number, or a step more or less.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use super::Function;
use crate::source::named_children;
use crate::words::identifiers;
use crate::{Language, Source};

/// Any word of a group may have been written for another.
const CONFUSED: &[&str] = &[
    "< <= > >= == !=",
    "< <= > >= === !==",
    "+ - * / // %",
    "= += -= *=",
    "and or",
    "&& ||",
    "& | ^",
    "True False",
    "true false",
    "break continue",
    "min max sum len",
    "any all",
    "some every",
    "int float round abs",
    "floor ceil round trunc",
    "list set sorted reversed",
    "lower upper swapcase",
    "islower isupper isalpha isdigit",
    "toLowerCase toUpperCase",
    "startswith endswith",
    "startsWith endsWith includes",
    "strip lstrip rstrip",
    "append extend",
    "push unshift",
    "pop shift",
    "find rfind",
    "indexOf lastIndexOf",
];

/// A step that is often forgotten, around the value `_`: in JavaScript, and in Python.
const STEPS: [&[&str]; 2] = [
    &["_.toLowerCase()", "_.trim()", "Math.abs(_)", "[...new Set(_)]", "_.slice(1)", "_.slice(0, -1)"],
    &["_.lower()", "_.strip()", "abs(_)", "set(_)", "sorted(_)", "_[1:]", "_[:-1]"],
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheapEdit {
    pub bytes: Range<usize>,
    pub text: String,
    /// Counted from zero.
    pub line: usize,
}

impl CheapEdit {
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

fn replacements(source: &Source, node: Node, parent: Node, locals: &BTreeSet<&str>) -> Vec<String> {
    let (text, is_python) = (source.of(node), source.language == Language::Python);
    let is_field = |name: &str| parent.child_by_field_name(name) == Some(node);
    let parts: Vec<&str> = named_children(node).into_iter().map(|it| source.of(it)).collect();
    let mut found: Vec<String> = Vec::new();
    if node.child_count() == 0 && !locals.contains(text) {
        let groups = CONFUSED.iter().filter(|group| group.split(' ').any(|word| word == text));
        // In JavaScript, that operator starts a comment.
        found.extend(groups.flat_map(|group| group.split(' ')).filter(|it| is_python || *it != "//").map(String::from));
    }
    match (node.kind(), &parts[..]) {
        ("identifier", _) if locals.contains(text) && !is_bound(node, parent) && !is_field("attribute") => {
            found.extend(locals.iter().copied().map(String::from));
        }
        ("integer" | "number" | "float", _) => {
            let near = text.parse::<f64>().into_iter().flat_map(|it| [it + 1.0, it - 1.0, 0.0, 1.0, -1.0, 2.0]);
            found.extend(near.map(|it| it.to_string()));
        }
        ("binary_operator" | "boolean_operator" | "binary_expression" | "comparison_operator", [left, right]) => {
            let operator = text.strip_prefix(left).and_then(|it| it.strip_suffix(right)).unwrap_or_default();
            found.extend([left.to_string(), right.to_string(), format!("{right}{operator}{left}")]);
        }
        ("not_operator" | "unary_operator" | "unary_expression", [operand]) => found.push(operand.to_string()),
        ("conditional_expression" | "ternary_expression", _) => found.extend(parts.iter().map(|it| it.to_string())),
        ("argument_list" | "arguments", [first, second]) => {
            found.extend([format!("({second}, {first})"), format!("({first})")]);
        }
        ("call" | "call_expression", _) => {
            let object = node.child_by_field_name("function").and_then(|it| it.child_by_field_name("object"));
            let argument = node.child_by_field_name("arguments").and_then(|it| it.named_child(0));
            found.extend(object.into_iter().chain(argument).map(|it| source.of(it).to_owned()));
        }
        _ => {}
    }
    // A comparison is turned round by its operator.
    if is_field("condition") && parent.kind() != "for_statement" && !text.contains(['<', '>', '=']) {
        found.push(if is_python { format!("not ({text})") } else { format!("(!({text}))") });
    }
    let is_bound_or_index = is_field("subscript")
        || is_field("index")
        || parent.kind() == "slice"
        || parent
            .parent()
            .and_then(|call| source.field(call, "function"))
            .is_some_and(|it| it == "range" || it.ends_with("slice"));
    if node.is_named() && node.kind() != "slice" && is_bound_or_index {
        found.extend([format!("{text} + 1"), format!("{text} - 1")]);
    }
    let is_whole = matches!(parent.kind(), "return_statement" | "argument_list" | "arguments" | "comparison_operator")
        || is_field("right") && !parent.kind().contains("operator") && parent.kind() != "binary_expression";
    let is_value =
        locals.contains(text) || matches!(node.kind(), "call" | "call_expression" | "list_comprehension" | "subscript");
    if is_whole && is_value {
        found.extend(STEPS[usize::from(is_python)].iter().map(|step| step.replace('_', text)));
    }
    if let ("comparison_operator", [left, right]) = (node.kind(), &parts[..]) {
        let operator = text.strip_prefix(left).and_then(|it| it.strip_suffix(right)).unwrap_or_default();
        found.extend(
            STEPS[1].iter().map(|step| [&step.replace('_', left), operator, &step.replace('_', right)].concat()),
        );
    }
    for [one, other] in [[" and ", " or "], [" or ", " and "], [" && ", " || "], [" || ", " && "]] {
        found.extend((is_field("condition") && text.matches(one).count() > 1).then(|| text.replace(one, other)));
    }
    let is_statement = node.kind().ends_with("_statement") && matches!(parent.kind(), "block" | "statement_block");
    if is_statement && !matches!(node.kind(), "for_statement" | "while_statement" | "for_in_statement") {
        found.push(if is_python { "pass" } else { ";" }.into());
    }
    found.retain(|it| it != text);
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
        around.filter(|it| it.kind().ends_with("_operator") || it.kind() == "binary_expression").any(|it| {
            let sides =
                Vec::from_iter(named_children(it).iter().map(|side| edit.within(&source.text, side.byte_range())));
            matches!(&sides[..], [left, right] if left == right)
        })
    };
    let mut edits = Vec::new();
    for (node, parent) in nodes.iter().filter(|(node, _)| node.start_byte() >= function.body.start) {
        let edit = |text| CheapEdit { bytes: node.byte_range(), text, line: node.start_position().row };
        let all = BTreeSet::from_iter(replacements(source, *node, *parent, &locals)).into_iter().map(edit);
        edits.extend(all.filter(|edit| !abandons(edit) && !mirrors(*node, edit)));
    }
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
        assert!(!python.iter().any(|it| it.ends_with("< a")), "it would leave `b` unread");
        let script = edited("a.js", "const f = (a, i) => !a[i] && i;");
        for body in ["a[i] && i", "!a[i - 1] && i", "!a[i] || i", "!a[i]"] {
            assert!(script.iter().any(|it| it == body), "{body}: {script:?}");
        }
    }
}
