//! The slips that programmers make, as what each node of a function might have been meant to be.

use std::collections::BTreeSet;

use crate::omissions::Values;
use crate::syntax::Node;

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
    /// A value too few among alternatives, or a mark too few or too many in a pattern.
    Omission,
    /// A comparison that minds letter case, or a test that takes an empty value for a missing one.
    Distinction,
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

impl Slip {
    /// Its label, and how far such an edit is believed where it passes the tests.
    pub fn rating(self) -> (&'static str, f32) {
        match self {
            Self::Opposite => ("opposite", 0.9),
            Self::Omission => ("omission", 0.8),
            Self::Distinction => ("distinction", 0.75),
            Self::Excess => ("excess", 0.7),
            Self::Name => ("name", 0.7),
            Self::Order => ("order", 0.6),
            Self::Word => ("word", 0.5),
            Self::Literal => ("literal", 0.5),
            Self::Step => ("step", 0.4),
            Self::Statement => ("statement", 0.2),
        }
    }
}

/// Whether `operator` with this `right` side is code that nobody writes.
pub fn is_pointless(operator: &str, right: &str) -> bool {
    let right = if operator == "%" { right } else { right.strip_suffix(".0").unwrap_or(right) };
    POINTLESS.split(" | ").any(|it| it.split_once(' ') == Some((operator, right)))
}

/// What is known of the function around a node.
pub struct Scope<'a> {
    pub is_python: bool,
    pub text: &'a str,
    pub locals: BTreeSet<&'a str>,
    /// Each object and property, as in `self.size`.
    pub members: BTreeSet<(&'a str, &'a str)>,
    pub strings: BTreeSet<&'a str>,
    pub values: &'a Values,
}

impl<'a> Scope<'a> {
    fn words(&self, node: Node<'a>, parent: Node<'a>) -> Vec<String> {
        let text = node.text();
        let is_word = node.children().next().is_none() && !self.locals.contains(text) && parent.kind() != "string";
        let groups = CONFUSED.iter().filter(|group| is_word && group.split(' ').any(|word| word == text));
        // In JavaScript, that operator starts a comment.
        let words = groups.flat_map(|group| group.split(' ')).filter(|it| self.is_python || !it.starts_with("//"));
        // A text that is looked for is not put in order.
        let is_sought = parent.compared_with_string().is_some_and(|(_, it, _)| it.starts_with(['=', '!']));
        words.filter(|it| !(is_sought && it.starts_with(['<', '>']))).map(String::from).collect()
    }

    /// Those that are more than one word.
    fn opposites(&self, node: Node<'a>) -> Vec<String> {
        let (text, mut found) = (node.text(), Vec::new());
        if let Some([left, between, right]) = node.sides().filter(|_| self.is_python) {
            let pairs = [["in", "not in"], ["not in", "in"], ["is", "is not"], ["is not", "is"]];
            found.extend(
                pairs.iter().filter(|it| it[0] == between.trim()).map(|it| format!("{left} {} {right}", it[1])),
            );
        }
        for [one, other] in [[" and ", " or "], [" or ", " and "], [" && ", " || "], [" || ", " && "]] {
            found.extend((node.is_operation() && text.matches(one).count() > 1).then(|| text.replace(one, other)));
        }
        found
    }

    fn distinctions(&self, node: Node<'a>, parent: Node<'a>) -> Vec<String> {
        let (text, mut found) = (node.text(), Vec::new());
        if let Some((value, operator, string)) = node.compared_with_string().filter(|it| it.1.contains('=')) {
            let calls = if self.is_python { ["upper", "lower"] } else { ["toUpperCase", "toLowerCase"] };
            let cases = [string.to_uppercase(), string.to_lowercase()];
            let fitting = (0..2).filter(|at| cases[*at] == string && cases[1 - at] != string);
            found.extend(fitting.map(|at| format!("{value}.{}() {operator} {string}", calls[at])));
        }
        let is_variable = |node: &Node| matches!(node.kind(), "identifier" | "attribute");
        let is_tested = node.is("condition") || parent.kind() == "boolean_operator";
        match (node.kind(), node.sides().map(|[left, between, right]| (left, between.trim(), right))) {
            ("||", _) => found.push("??".into()),
            _ if !self.is_python || !is_tested => {}
            (_, Some((value, "is", "None"))) => found.push(format!("not {value}")),
            (_, Some((value, "is not", "None"))) => found.push(value.into()),
            ("not_operator", _) => {
                found.extend(node.field("argument").filter(is_variable).map(|it| format!("{} is None", it.text())));
            }
            _ => found.extend(is_variable(&node).then(|| format!("{text} is not None"))),
        }
        found
    }

    fn excesses(&self, node: Node<'a>) -> Vec<String> {
        let parts = node.named_children();
        let mut found: Vec<String> = Vec::new();
        if let Some([left, between, right]) = node.sides() {
            found.extend([left.into(), right.into()]);
            // `a ** 2 * b` may have been `a ** b`.
            found.extend(parts[0].sides().map(|[first, operator, _]| format!("{first}{operator}{right}")));
            found.extend(parts[1].sides().map(|[.., last]| format!("{left}{between}{last}")));
        }
        match (node.kind(), &parts[..]) {
            ("not_operator" | "unary_operator" | "unary_expression", [operand]) => found.push(operand.text().into()),
            ("conditional_expression" | "ternary_expression", _) => {
                found.extend(parts.iter().map(|it| it.text().to_owned()));
            }
            ("argument_list" | "arguments", [first, _]) => found.push(format!("({})", first.text())),
            ("call" | "call_expression", _) => {
                let object = node.field("function").and_then(|it| it.field("object"));
                let argument = node.field("arguments").and_then(|it| it.named_children().first().copied());
                let inputs = object.into_iter().chain(argument).filter(|it| !it.kind().ends_with("string"));
                found.extend(inputs.map(|it| it.text().to_owned()));
            }
            ("subscript", [value, index]) if index.kind() == "slice" => found.push(value.text().into()),
            _ => {}
        }
        found
    }

    fn names(&self, node: Node<'a>, parent: Node<'a>) -> Vec<String> {
        if let Some((object, _)) = node.member() {
            let own = self.members.iter().filter(|it| it.0 == object && matches!(object, "self" | "this"));
            return own.map(|(_, property)| format!("{object}.{property}")).collect();
        }
        let is_property = node.is("attribute");
        let is_updated = parent.kind().starts_with("augmented");
        let is_read = node.kind() == "identifier" && (is_updated || !node.is_bound()) && !is_property;
        let others = self.locals.iter().filter(|_| is_read && self.locals.contains(node.text()));
        others.map(|it| it.to_string()).collect()
    }

    fn orders(&self, node: Node<'a>) -> Vec<String> {
        let mut parts = node.named_children();
        let lists = ["argument_list", "arguments", "list", "tuple", "array", "expression_list", "pattern_list"];
        match node.kind() {
            "conditional_expression" if parts.len() == 3 => drop(parts.remove(1)),
            "ternary_expression" if parts.len() == 3 => drop(parts.remove(0)),
            kind if parts.len() <= 3 && (node.is_operation() || lists.contains(&kind)) => {}
            _ => return Vec::new(),
        }
        let swapped = |pair: &[Node<'a>]| {
            let [a, b] = [pair[0].bytes(), pair[1].bytes()];
            let pieces = [node.bytes().start..a.start, b.clone(), a.end..b.start, a, b.end..node.bytes().end];
            pieces.map(|bytes| &self.text[bytes]).concat()
        };
        parts.windows(2).map(swapped).collect()
    }

    fn literals(&self, node: Node<'a>) -> Vec<String> {
        let text = node.text();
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

    fn steps(&self, node: Node<'a>, parent: Node<'a>) -> Vec<String> {
        let text = node.text();
        let mut found = Vec::new();
        // A comparison is turned round by its operator.
        if node.is("condition") && parent.kind() != "for_statement" && !text.contains(['<', '>', '=']) {
            found.push(if self.is_python { format!("not ({text})") } else { format!("(!({text}))") });
        }
        let callee = parent.parent().and_then(|call| call.field("function")).map(Node::text);
        let is_bound_or_index = node.is("subscript")
            || node.is("index")
            || parent.kind() == "slice"
            || callee.is_some_and(|it| it == "range" || it.ends_with("slice"));
        if node.is_named() && !matches!(node.kind(), "slice" | "integer" | "number") && is_bound_or_index {
            found.extend([format!("{text} + 1"), format!("{text} - 1")]);
        }
        let is_assigned =
            node.is("right") && !parent.is_operation() || node.is("value") && parent.kind().contains("declarator");
        let is_whole = is_assigned
            || matches!(parent.kind(), "return_statement" | "argument_list" | "arguments" | "comparison_operator")
            || matches!(parent.kind(), "interpolation" | "template_substitution");
        let steps = STEPS[usize::from(self.is_python)].iter();
        let is_value = self.locals.contains(text)
            || matches!(node.kind(), "call" | "call_expression" | "list_comprehension" | "subscript");
        let is_difference = node.sides().is_some_and(|sides| sides[1].trim() == "-");
        let fitting = steps.clone().filter(|step| is_whole && (is_value || is_difference && step.contains("abs(")));
        found.extend(fitting.map(|step| step.replace('_', text)));
        if let Some([left, between, right]) = node.sides().filter(|_| node.kind() == "comparison_operator") {
            found.extend(steps.map(|step| [&step.replace('_', left), between, &step.replace('_', right)].concat()));
        }
        found
    }

    fn statements(&self, node: Node<'a>, parent: Node<'a>) -> Vec<String> {
        let is_statement = node.kind().ends_with("_statement") && matches!(parent.kind(), "block" | "statement_block");
        let is_loop = matches!(node.kind(), "for_statement" | "while_statement" | "for_in_statement");
        let is_text = node.kind() == "expression_statement" && node.children().all(|it| it.kind() == "string");
        let is_idle = self.is_python && is_text || node.kind() == "pass_statement";
        let empty = if self.is_python { "pass" } else { ";" };
        Vec::from_iter((is_statement && !is_loop && !is_idle).then(|| empty.to_owned()))
    }

    /// What `node` might have been.
    pub fn replacements(&self, node: Node<'a>, parent: Node<'a>) -> Vec<(Slip, String)> {
        let own = node.text();
        let is_near = |word: &String| {
            NEAR.split(" | ").any(|it| [Some((own, &**word)), Some((word, own))].contains(&it.split_once(' ')))
        };
        let (near, far): (Vec<_>, _) = self.words(node, parent).into_iter().partition(is_near);
        let all = [
            (Slip::Opposite, [near, self.opposites(node)].concat()),
            (Slip::Word, far),
            (Slip::Omission, self.values.replacements(node, parent, self.is_python)),
            (Slip::Distinction, self.distinctions(node, parent)),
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
