//! The slips that programmers make, as what each node of a function might have been meant to be.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::is_bound;
use crate::source::named_children;
use crate::{Language, Source};

/// Any word of a group may have been written for another.
const CONFUSED: &[&str] = &[
    "< <= > >= == !=",
    "< <= > >= === !==",
    "+ - * / // %",
    "= += -= *= /= //= %=",
    "* **",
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
    "trim trimStart trimEnd",
    "split rsplit",
    "keys values",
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

/// Those of one group that are each other's opposite or nearest neighbour, and so the likeliest to be mixed up.
const NEAR: &str = "< > | <= >= | < <= | > >= | == != | === !== | + - | * / | / // | += -= | = += | and or | && || \
    | True False | true false | break continue | min max | any all | some every | floor ceil | lower upper \
    | islower isupper | toLowerCase toUpperCase | startswith endswith | startsWith endsWith";

/// An operator and a right side that do nothing, or nothing that anyone would want.
const POINTLESS: &str = "* 1 | / 1 | // 1 | % 1 | ** 1 | + 0 | - 0 | * 0 | / 0 | // 0 | % 0 | ** 0 | % -1 | ** -1 \
    | + -1 | - -1 | += 0 | -= 0 | += -1 | -= -1 | *= 1 | /= 1 | //= 1 | %= 1";

/// What was got wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slip {
    /// An operator or a word of the language, for its opposite or its neighbour.
    Opposite,
    /// A part of an expression too many.
    Excess,
    Name,
    /// Two things in each other's place.
    Order,
    /// An operator or a word, for any other of its kind.
    Word,
    Literal,
    /// A step or a negation too few.
    Step,
    /// A whole statement too many.
    Statement,
}

/// Whether `operator` with this `right` side is code that nobody writes.
pub(super) fn is_pointless(operator: &str, right: &str) -> bool {
    let right = if operator == "%" { right } else { right.strip_suffix(".0").unwrap_or(right) };
    POINTLESS.split(" | ").any(|it| it.split_once(' ') == Some((operator, right)))
}

/// What is known of the function around a node.
pub(super) struct Scope<'a> {
    pub source: &'a Source,
    pub locals: BTreeSet<&'a str>,
    /// Each object and property, as in `self.size`.
    pub members: BTreeSet<(&'a str, &'a str)>,
    pub strings: BTreeSet<&'a str>,
}

pub(super) fn is_operation(node: Node) -> bool {
    matches!(node.kind(), "binary_operator" | "boolean_operator" | "binary_expression" | "comparison_operator")
}

/// The object and the property of a node that has both.
pub(super) fn member<'a>(source: &'a Source, node: Node) -> Option<(&'a str, &'a str)> {
    let property = source.field(node, "attribute").or(source.field(node, "property"))?;
    Some((source.field(node, "object")?, property))
}

impl Scope<'_> {
    fn is_python(&self) -> bool {
        self.source.language == Language::Python
    }

    /// Its two sides, and what is between them.
    fn sides(&self, node: Node) -> Option<[&str; 3]> {
        let [left, right] = named_children(node)[..] else { return None };
        let between = self.source.text.get(left.end_byte()..right.start_byte())?;
        is_operation(node).then_some([self.source.of(left), between, self.source.of(right)])
    }

    fn words(&self, node: Node, parent: Node) -> Vec<String> {
        let text = self.source.of(node);
        let is_word = node.child_count() == 0 && !self.locals.contains(text) && parent.kind() != "string";
        let groups = CONFUSED.iter().filter(|group| is_word && group.split(' ').any(|word| word == text));
        // In JavaScript, that operator starts a comment.
        let words = groups.flat_map(|group| group.split(' ')).filter(|it| self.is_python() || !it.starts_with("//"));
        words.map(String::from).collect()
    }

    /// Those that are more than one word.
    fn opposites(&self, node: Node) -> Vec<String> {
        let (text, mut found) = (self.source.of(node), Vec::new());
        if let Some([left, between, right]) = self.sides(node).filter(|_| self.is_python()) {
            let pairs = [["in", "not in"], ["not in", "in"], ["is", "is not"], ["is not", "is"]];
            found.extend(
                pairs.iter().filter(|it| it[0] == between.trim()).map(|it| format!("{left} {} {right}", it[1])),
            );
        }
        for [one, other] in [[" and ", " or "], [" or ", " and "], [" && ", " || "], [" || ", " && "]] {
            found.extend((is_operation(node) && text.matches(one).count() > 1).then(|| text.replace(one, other)));
        }
        found
    }

    fn excesses(&self, node: Node) -> Vec<String> {
        let (source, parts) = (self.source, named_children(node));
        let mut found: Vec<String> = Vec::new();
        if let Some([left, between, right]) = self.sides(node) {
            found.extend([left.into(), right.into()]);
            // `a ** 2 * b` may have been `a ** b`.
            found.extend(self.sides(parts[0]).map(|[first, operator, _]| format!("{first}{operator}{right}")));
            found.extend(self.sides(parts[1]).map(|[.., last]| format!("{left}{between}{last}")));
        }
        match (node.kind(), &parts[..]) {
            ("not_operator" | "unary_operator" | "unary_expression", [operand]) => {
                found.push(source.of(*operand).into())
            }
            ("conditional_expression" | "ternary_expression", _) => {
                found.extend(parts.iter().map(|it| source.of(*it).to_owned()));
            }
            ("argument_list" | "arguments", [first, _]) => found.push(format!("({})", source.of(*first))),
            ("call" | "call_expression", _) => {
                let object = node.child_by_field_name("function").and_then(|it| it.child_by_field_name("object"));
                let argument = node.child_by_field_name("arguments").and_then(|it| it.named_child(0));
                found.extend(object.into_iter().chain(argument).map(|it| source.of(it).to_owned()));
            }
            ("subscript", [value, index]) if index.kind() == "slice" => found.push(source.of(*value).into()),
            _ => {}
        }
        found
    }

    fn names(&self, node: Node, parent: Node) -> Vec<String> {
        if let Some((object, _)) = member(self.source, node) {
            let own = self.members.iter().filter(|it| it.0 == object && matches!(object, "self" | "this"));
            return own.map(|(_, property)| format!("{object}.{property}")).collect();
        }
        let is_property = parent.child_by_field_name("attribute") == Some(node);
        let is_updated = parent.kind().starts_with("augmented");
        let is_read = node.kind() == "identifier" && (is_updated || !is_bound(node, parent)) && !is_property;
        let others = self.locals.iter().filter(|_| is_read && self.locals.contains(self.source.of(node)));
        others.map(|it| it.to_string()).collect()
    }

    fn orders(&self, node: Node) -> Vec<String> {
        let (source, mut parts) = (self.source, named_children(node));
        let lists = ["argument_list", "arguments", "list", "tuple", "array", "expression_list", "pattern_list"];
        match node.kind() {
            "conditional_expression" if parts.len() == 3 => drop(parts.remove(1)),
            "ternary_expression" if parts.len() == 3 => drop(parts.remove(0)),
            kind if parts.len() <= 3 && (is_operation(node) || lists.contains(&kind)) => {}
            _ => return Vec::new(),
        }
        let swapped = |pair: &[Node]| {
            let [a, b] = [pair[0].byte_range(), pair[1].byte_range()];
            let pieces = [node.start_byte()..a.start, b.clone(), a.end..b.start, a, b.end..node.end_byte()];
            pieces.map(|bytes| &source.text[bytes]).concat()
        };
        parts.windows(2).map(swapped).collect()
    }

    fn literals(&self, node: Node) -> Vec<String> {
        let text = self.source.of(node);
        match node.kind() {
            "integer" | "number" | "float" => {
                let near = text.parse::<f64>().into_iter().flat_map(|it| [it + 1.0, it - 1.0, 0.0, 1.0, -1.0, 2.0]);
                near.map(|it| it.to_string()).collect()
            }
            "string" if self.strings.contains(text) => {
                let quote = &text[..1];
                let blanks = ["", " "].map(|it| format!("{quote}{it}{quote}"));
                blanks.into_iter().chain(self.strings.iter().take(6).map(|it| it.to_string())).collect()
            }
            _ => Vec::new(),
        }
    }

    fn steps(&self, node: Node, parent: Node) -> Vec<String> {
        let (text, is_field) = (self.source.of(node), |name: &str| parent.child_by_field_name(name) == Some(node));
        let mut found = Vec::new();
        // A comparison is turned round by its operator.
        if is_field("condition") && parent.kind() != "for_statement" && !text.contains(['<', '>', '=']) {
            found.push(if self.is_python() { format!("not ({text})") } else { format!("(!({text}))") });
        }
        let callee = parent.parent().and_then(|call| self.source.field(call, "function"));
        let is_bound_or_index = is_field("subscript")
            || is_field("index")
            || parent.kind() == "slice"
            || callee.is_some_and(|it| it == "range" || it.ends_with("slice"));
        if node.is_named() && !matches!(node.kind(), "slice" | "integer" | "number") && is_bound_or_index {
            found.extend([format!("{text} + 1"), format!("{text} - 1")]);
        }
        let is_assigned =
            is_field("right") && !is_operation(parent) || is_field("value") && parent.kind().contains("declarator");
        let is_whole = is_assigned
            || matches!(parent.kind(), "return_statement" | "argument_list" | "arguments" | "comparison_operator");
        let steps = STEPS[usize::from(self.is_python())].iter();
        let is_value = self.locals.contains(text)
            || matches!(node.kind(), "call" | "call_expression" | "list_comprehension" | "subscript");
        let is_difference = self.sides(node).is_some_and(|sides| sides[1].trim() == "-");
        let fitting = steps.clone().filter(|step| is_whole && (is_value || is_difference && step.contains("abs(")));
        found.extend(fitting.map(|step| step.replace('_', text)));
        if let Some([left, between, right]) = self.sides(node).filter(|_| node.kind() == "comparison_operator") {
            found.extend(steps.map(|step| [&step.replace('_', left), between, &step.replace('_', right)].concat()));
        }
        found
    }

    fn statements(&self, node: Node, parent: Node) -> Vec<String> {
        let is_statement = node.kind().ends_with("_statement") && matches!(parent.kind(), "block" | "statement_block");
        let is_loop = matches!(node.kind(), "for_statement" | "while_statement" | "for_in_statement");
        let is_idle = self.source.is_docstring(node) || node.kind() == "pass_statement";
        let empty = if self.is_python() { "pass" } else { ";" };
        Vec::from_iter((is_statement && !is_loop && !is_idle).then(|| empty.to_owned()))
    }

    /// What `node` might have been.
    pub fn replacements(&self, node: Node, parent: Node) -> Vec<(Slip, String)> {
        let own = self.source.of(node);
        let is_near = |word: &String| {
            NEAR.split(" | ").any(|it| [Some((own, &**word)), Some((word, own))].contains(&it.split_once(' ')))
        };
        let (near, far): (Vec<_>, _) = self.words(node, parent).into_iter().partition(is_near);
        let all = [
            (Slip::Opposite, [near, self.opposites(node)].concat()),
            (Slip::Word, far),
            (Slip::Excess, self.excesses(node)),
            (Slip::Name, self.names(node, parent)),
            (Slip::Order, self.orders(node)),
            (Slip::Literal, self.literals(node)),
            (Slip::Step, self.steps(node, parent)),
            (Slip::Statement, self.statements(node, parent)),
        ];
        let each = all.into_iter().flat_map(|(slip, texts)| texts.into_iter().map(move |text| (slip, text)));
        each.filter(|(_, text)| text != own).collect()
    }
}
