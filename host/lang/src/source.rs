use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use crate::Language;

/// A larger file is generated or minified, and is not parsed.
///
/// Limit: Code | A source file | {bytes} | Not indexed, and a change to it is at best PARTIAL
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Limit: Code | Parsing one file | {seconds} | Taken as plain text
const PARSE_TIME: Duration = Duration::from_secs(5);
/// Deeper nodes are not visited, since finding a node's parent costs its depth.
const MAX_DEPTH: usize = 200;

/// A parsed file.
pub struct Source {
    pub language: Language,
    pub text: String,
    tree: Tree,
}

impl Source {
    /// `None` for an unknown language, an oversized file, or one that stalls the parser.
    pub fn parse(path: &str, text: &str) -> Option<Self> {
        let language = Language::of(path).filter(|_| text.len() <= MAX_SOURCE_BYTES)?;
        let mut parser = Parser::new();
        parser.set_language(&language.grammar()).ok()?;
        let deadline = Instant::now() + PARSE_TIME;
        let mut in_time =
            |_: &_| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let options = ParseOptions::new().progress_callback(&mut in_time);
        let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        Some(Self { language, text: text.to_owned(), tree })
    }

    /// How many places do not parse. Newer syntax than the grammar's counts too, so compare, and do not demand zero.
    pub fn errors(&self) -> usize {
        self.error_lines().len()
    }

    /// The line of each, counted from zero.
    pub fn error_lines(&self) -> Vec<usize> {
        let mut lines = Vec::new();
        self.visit(|node, _| {
            let is_wrong = node.is_error() || node.is_missing() || self.is_misindented(node);
            lines.extend(is_wrong.then(|| node.start_position().row));
            true
        });
        lines
    }

    /// The Python grammar accepts a block with nothing in it, and statements that do not line up.
    fn is_misindented(&self, node: Node) -> bool {
        if self.language != Language::Python || !matches!(node.kind(), "block" | "module") {
            return false;
        }
        let mut statements = named_children(node);
        statements.retain(|it| !it.is_extra());
        let is_apart = |pair: &[Node]| pair[0].end_position().row < pair[1].start_position().row;
        let is_astray =
            |pair: &[Node]| is_apart(pair) && pair[1].start_position().column != statements[0].start_position().column;
        (statements.is_empty() && node.kind() == "block") || statements.windows(2).any(is_astray)
    }

    /// Whether definitions or imports can stand inside a node. Most of a Python file is expressions, where none can.
    pub(crate) fn can_hold_statements(&self, node: Node) -> bool {
        let kind = node.kind();
        self.language != Language::Python
            || matches!(kind, "module" | "block" | "ERROR")
            || ["_definition", "_clause", "_statement"].iter().any(|ending| kind.ends_with(ending))
    }

    pub(crate) fn of(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub(crate) fn node_at(&self, bytes: Range<usize>) -> Option<Node<'_>> {
        self.tree
            .root_node()
            .named_descendant_for_byte_range(bytes.start, bytes.end)
            .filter(|it| it.byte_range() == bytes)
    }

    pub(crate) fn field(&self, node: Node, name: &str) -> Option<&str> {
        node.child_by_field_name(name).map(|child| self.of(child))
    }

    /// Visits the nodes in order, each with its ancestors. `enter` says whether to go into a node.
    pub(crate) fn visit<'t>(&'t self, mut enter: impl FnMut(Node<'t>, &[Node<'t>]) -> bool) {
        let mut cursor = self.tree.walk();
        let mut ancestors = Vec::new();
        loop {
            let node = cursor.node();
            if enter(node, &ancestors) && ancestors.len() < MAX_DEPTH && cursor.goto_first_child() {
                ancestors.push(node);
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
                ancestors.pop();
            }
        }
    }
}

/// The lines that a node is on, counted from zero.
pub(crate) fn lines(node: Node) -> Range<usize> {
    let end = node.end_position();
    node.start_position().row..end.row + usize::from(end.column > 0)
}

pub(crate) fn named_children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

pub(crate) fn is_string(node: Node) -> bool {
    node.is_named()
        && matches!(
            node.kind(),
            "string"
                | "template_string"
                | "string_literal"
                | "raw_string_literal"
                | "interpreted_string_literal"
                | "char_literal"
        )
}

pub(crate) fn is_call(node: Node) -> bool {
    matches!(node.kind(), "call" | "call_expression" | "macro_invocation" | "new_expression")
}

pub(crate) fn is_function(node: Node) -> bool {
    node.is_named()
        && matches!(
            node.kind(),
            "function_definition"
                | "lambda"
                | "function_declaration"
                | "generator_function_declaration"
                | "function_expression"
                | "generator_function"
                | "arrow_function"
                | "method_definition"
                | "function_item"
                | "method_declaration"
                | "func_literal"
                | "constructor_declaration"
        )
}

/// A string literal without its prefix and quotes.
pub(crate) fn unquote(literal: &str) -> &str {
    let bare = literal.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim_matches('#');
    let quotes = ["\"\"\"", "'''", "\"", "'", "`"];
    quotes.iter().find_map(|quote| bare.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(bare)
}
