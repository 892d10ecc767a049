//! What code does, line by line, in a form that comments, layout and quoting do not change.

use tree_sitter::Node;

use crate::language::Kinds;
use crate::source::{is_call, is_function, is_string, named_children, unquote};
use crate::{Language, Source};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    pub text: String,
    pub line: usize,
    pub is_literal: bool,
}

/// What a literal is there for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// Matched exactly against a value: `==`, `in`, a `case`, or the key of a table.
    Matched,
    /// All of a result: returned, assigned, or the value in a table.
    Yielded,
    /// Passed to a call other than an assertion.
    Input,
    /// What an assertion expects.
    Expected,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Literal {
    /// A string without its quotes, or a number in its shortest form.
    pub value: String,
    pub is_number: bool,
    pub usage: Use,
    pub line: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fact {
    /// `at_load` says that no function and no condition stands between the file being loaded and the call.
    Call {
        callee: String,
        first_argument: String,
        at_load: bool,
        line: usize,
    },
    Assignment {
        target: String,
        value: String,
        line: usize,
    },
    /// `guarded` says that it is inside a `try` with a handler, or a branch.
    Assertion {
        text: String,
        guarded: bool,
        line: usize,
    },
    /// A `return` with no value, in a test or anywhere else.
    EarlyReturn {
        line: usize,
    },
}

impl Fact {
    pub fn line(&self) -> usize {
        match self {
            Self::Call { line, .. }
            | Self::Assignment { line, .. }
            | Self::Assertion { line, .. }
            | Self::EarlyReturn { line } => *line,
        }
    }
}

fn is_number(node: Node) -> bool {
    node.is_named()
        && matches!(node.kind(), "integer" | "float" | "number" | "integer_literal" | "float_literal" | "int_literal")
}

fn number(text: &str) -> String {
    let digits = text.replace('_', "");
    let radix =
        digits.strip_prefix("0x").and_then(|hex| u64::from_str_radix(hex, 16).ok()).map(|value| value.to_string());
    let plain = digits
        .split(['u', 'i', 'f', 'n'])
        .next()
        .unwrap_or_default()
        .parse::<f64>()
        .ok()
        .map(|value| value.to_string());
    radix.or(plain).unwrap_or(digits)
}

/// Nodes that only group or sign what is inside them.
fn is_container(node: Node) -> bool {
    const CONTAINERS: &[&str] = &[
        "list",
        "tuple",
        "set",
        "array",
        "parenthesized_expression",
        "expression_list",
        "array_expression",
        "tuple_expression",
        "reference_expression",
        "unary_operator",
        "unary_expression",
        "negative_literal",
        "literal_element",
        "literal_value",
        "composite_literal",
        "keyword_argument",
        "tuple_pattern",
        "slice_pattern",
        "or_pattern",
        "list_pattern",
        "union_pattern",
    ];
    CONTAINERS.contains(&node.kind())
}

impl Source {
    fn is_one_of(&self, node: Node, kinds: fn(&Kinds) -> &'static [&'static str]) -> bool {
        node.is_named() && kinds(self.language.support().kinds()).contains(&node.kind())
    }

    pub(crate) fn is_string(&self, node: Node) -> bool {
        is_string(node) || self.is_one_of(node, |it| it.strings)
    }

    fn is_number(&self, node: Node) -> bool {
        is_number(node) || self.is_one_of(node, |it| it.numbers)
    }

    fn is_call(&self, node: Node) -> bool {
        is_call(node) || self.is_one_of(node, |it| it.calls)
    }

    pub(crate) fn is_function(&self, node: Node) -> bool {
        is_function(node) || self.is_one_of(node, |it| it.functions)
    }

    fn is_container(&self, node: Node) -> bool {
        is_container(node) || self.is_one_of(node, |it| it.containers)
    }

    /// The code without comments, docstrings and optional punctuation. In Python, blocks are marked.
    pub fn tokens(&self) -> Vec<Token> {
        let mut tokens = Vec::new();
        let mut depth = 0;
        self.visit(|node, ancestors| {
            if node.kind().ends_with("comment") || self.is_docstring(node) {
                return false;
            }
            let is_literal = self.is_string(node) || self.is_number(node);
            if !is_literal && node.child_count() > 0 {
                return true;
            }
            let line = node.start_position().row;
            if self.language == Language::Python {
                let blocks = ancestors.iter().filter(|ancestor| ancestor.kind() == "block").count();
                if std::mem::replace(&mut depth, blocks) > blocks {
                    tokens.push(Token {
                        text: format!("<block {blocks}>"),
                        line: tokens.last().map_or(line, |last: &Token| last.line),
                        is_literal: false,
                    });
                }
            }
            let text = if self.is_string(node) {
                format!("\"{}\"", unquote(self.of(node)))
            } else {
                self.of(node).trim().to_owned()
            };
            if !matches!(text.as_str(), "" | "," | ";") {
                tokens.push(Token { text, line, is_literal });
            }
            false
        });
        tokens
    }

    pub(crate) fn is_docstring(&self, node: Node) -> bool {
        self.language == Language::Python
            && node.kind() == "expression_statement"
            && named_children(node).into_iter().all(|it| self.is_string(it))
    }

    pub fn literals(&self) -> Vec<Literal> {
        let mut literals = Vec::new();
        self.visit(|node, ancestors| {
            if self.is_docstring(node) {
                return false;
            }
            if self.is_string(node) || self.is_number(node) {
                let value =
                    if self.is_number(node) { number(self.of(node)) } else { unquote(self.of(node)).to_owned() };
                literals.push(Literal {
                    value,
                    is_number: self.is_number(node),
                    usage: self.usage(node, ancestors),
                    line: node.start_position().row,
                });
            }
            true
        });
        literals
    }

    fn usage(&self, literal: Node, ancestors: &[Node]) -> Use {
        let mut inner = literal;
        let mut outer = ancestors.iter().rev().copied();
        let parent = loop {
            match outer.next() {
                // A Rust macro's arguments are bare tokens: `f(1)` is a name before a group.
                Some(group) if group.kind() == "token_tree" => {
                    let is_arguments = group.prev_sibling().is_some_and(|before| before.kind() == "identifier")
                        && self.of(group).starts_with('(');
                    if is_arguments {
                        return Use::Input;
                    }
                    inner = group;
                }
                Some(group)
                    if self.is_container(group)
                        || (group.kind() == "macro_invocation" && self.field(group, "macro") == Some("vec")) =>
                {
                    inner = group
                }
                Some(parent) => break parent,
                None => return Use::Other,
            }
        };
        let is_field = |name: &str| parent.child_by_field_name(name) == Some(inner);
        let kind = match () {
            () if self.is_one_of(parent, |it| it.comparisons) => "binary_expression",
            () if self.is_one_of(parent, |it| it.results) => "return_statement",
            // Some grammars have no node for a call's arguments.
            () if self.is_one_of(parent, |it| it.calls) => {
                return if self.is_assertion(parent) { Use::Expected } else { Use::Input };
            }
            () => parent.kind(),
        };
        match kind {
            "comparison_operator" | "binary_expression" => {
                let is_exact =
                    |child: Node| matches!(child.kind(), "==" | "===" | "!=" | "!==" | "in" | "not in" | "is" | "eq");
                match outer.next() {
                    Some(above) if above.kind() == "assert_statement" => Use::Expected,
                    Some(_)
                        if self.language.has_script_tests() && outer.next().is_some_and(|it| self.is_assertion(it)) =>
                    {
                        Use::Expected
                    }
                    _ if parent.children(&mut parent.walk()).any(is_exact) => Use::Matched,
                    _ => Use::Other,
                }
            }
            "case_pattern" | "switch_case" | "match_pattern" | "expression_case" => Use::Matched,
            "pair" | "keyed_element" if parent.named_child(0) == Some(inner) => Use::Matched,
            "conditional_expression"
            | "ternary_expression"
            | "return_statement"
            | "return_expression"
            | "pair"
            | "keyed_element"
            | "block" => Use::Yielded,
            "match_arm"
            | "arrow_function"
            | "lambda"
            | "let_declaration"
            | "variable_declarator"
            | "const_item"
            | "const_spec" => Use::Yielded,
            "assignment" | "assignment_expression" | "assignment_statement" | "short_var_declaration"
                if is_field("right") =>
            {
                Use::Yielded
            }
            "macro_invocation" if self.is_assertion(parent) => Use::Expected,
            "argument_list" | "arguments" => match outer.next() {
                Some(call) if self.is_assertion(call) => Use::Expected,
                Some(call) if matches!(self.callee(call).as_str(), "Some" | "Ok" | "String::from") => Use::Yielded,
                _ => Use::Input,
            },
            _ => Use::Other,
        }
    }

    fn compact(&self, node: Node) -> String {
        self.of(node).split_whitespace().collect::<String>().replace('\'', "\"")
    }

    fn callee(&self, call: Node) -> String {
        let callee = ["function", "macro", "constructor"].into_iter().find_map(|field| call.child_by_field_name(field));
        let end = call.child_by_field_name("arguments").map_or(call.end_byte(), |arguments| arguments.start_byte());
        let before_arguments =
            || self.text.get(call.start_byte()..end).unwrap_or_default().split_whitespace().collect();
        callee.map_or_else(before_arguments, |callee| self.compact(callee))
    }

    fn is_assertion(&self, node: Node) -> bool {
        if !self.is_call(node) {
            return node.kind() == "assert_statement";
        }
        let callee = self.callee(node).replace("->", ".");
        if self.language.support().asserts(&callee.replace("::", ".")) {
            return true;
        }
        let mut parts = callee.split(['.', '(']);
        let (first, second) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let last = callee.rsplit('.').next().unwrap_or_default();
        [first, last].iter().any(|name| name.trim_start_matches("debug_").starts_with("assert"))
            || matches!(first, "expect" | "should")
            || (first == "require" && self.language == Language::Go)
            || callee.contains(".should.")
            || matches!((first, second), ("pytest", "raises" | "warns" | "fail") | ("self", "fail"))
            || (first == "t"
                && !matches!(
                    second,
                    "" | "test"
                        | "Run"
                        | "end"
                        | "plan"
                        | "Log"
                        | "Logf"
                        | "Parallel"
                        | "Helper"
                        | "skip"
                        | "Skip"
                        | "todo"
                        | "mock"
                ))
    }

    pub fn facts(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        let mut assertion_end = 0;
        self.visit(|node, ancestors| {
            let line = node.start_position().row;
            let is_branch = |node: &Node| {
                matches!(node.kind(), "if_statement" | "if_expression" | "try_statement" | "conditional_expression")
                    || self.is_one_of(*node, |it| it.branches)
            };
            if node.start_byte() >= assertion_end && self.is_assertion(node) {
                assertion_end = node.end_byte();
                let mut around = ancestors.iter().rev().take_while(|ancestor| !self.is_function(**ancestor));
                // Go asserts with `if wrong { t.Error() }`, so there the branch is the assertion.
                let condition =
                    around.clone().find(|ancestor| is_branch(ancestor)).filter(|_| self.language == Language::Go);
                let guarded = condition.is_none()
                    && around.any(|ancestor| {
                        is_branch(ancestor) || self.of(*ancestor).starts_with("with contextlib.suppress")
                    });
                facts.push(Fact::Assertion { text: self.compact(*condition.unwrap_or(&node)), guarded, line });
            }
            if self.is_call(node) {
                let arguments = node.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0));
                facts.push(Fact::Call {
                    callee: self.callee(node),
                    first_argument: arguments.map(|argument| self.compact(argument)).unwrap_or_default(),
                    at_load: !ancestors.iter().any(|ancestor| self.is_function(*ancestor) || is_branch(ancestor)),
                    line,
                });
            }
            let side = |names: [&str; 2]| {
                names.into_iter().find_map(|name| node.child_by_field_name(name)).map(|side| self.compact(side))
            };
            match node.kind() {
                "assignment"
                | "augmented_assignment"
                | "assignment_expression"
                | "assignment_statement"
                | "variable_declarator" => {
                    if let (Some(target), Some(value)) = (side(["left", "name"]), side(["right", "value"])) {
                        facts.push(Fact::Assignment { target, value, line });
                    }
                }
                "return_statement" | "return_expression" | "return"
                    if node.is_named() && node.named_child_count() == 0 =>
                {
                    facts.push(Fact::EarlyReturn { line })
                }
                _ => {}
            }
            true
        });
        facts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uses(path: &str, text: &str) -> String {
        let literals = Source::parse(path, text).unwrap().literals();
        literals.iter().map(|literal| format!("{}:{:?}", literal.value, literal.usage)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_tests_inputs_are_told_from_what_it_expects() {
        assert_eq!(uses("a.py", "self.assertEqual(total([150], 10), 180)"), "150:Input 10:Input 180:Expected");
        assert_eq!(uses("a.py", "assert total(10) == 180.0"), "10:Input 180:Expected");
        assert_eq!(uses("a.js", "expect(slug('A b')).toBe('a-b')"), "A b:Input a-b:Expected");
        assert_eq!(uses("a.rs", "fn t() { assert_eq!(total(&[150], 10), 180); }"), "150:Input 10:Input 180:Expected");
    }

    #[test]
    fn matching_a_value_is_told_from_computing_with_it() {
        assert_eq!(
            uses("a.py", "def f(x):\n    if x == [7]:\n        return 9\n    return x * 100"),
            "7:Matched 9:Yielded 100:Other"
        );
        assert_eq!(uses("a.js", "const f = (x) => ({ 7: 9 })[x] ?? x < 3;"), "7:Matched 9:Yielded 3:Other");
    }

    #[test]
    fn comments_layout_and_quotes_leave_the_tokens_as_they_are() {
        let tokens = |text| {
            Source::parse("a.py", text).unwrap().tokens().into_iter().map(|token| token.text).collect::<Vec<_>>()
        };
        assert_eq!(
            tokens("def f(a):\n    return g(a, 'x')\n"),
            tokens("def f(a):\n  \"Doc.\"\n  return g(\n    a, \"x\",  # why\n  )\n")
        );
        assert_ne!(tokens("if a:\n    b()\n    c()\n"), tokens("if a:\n    b()\nc()\n"));
    }
}
