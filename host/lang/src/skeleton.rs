//! A syntax tree as a list, without what cannot change how the code runs: comments, layout, brackets and annotations.

use tree_sitter::Node;

use crate::source::{is_function, named_children, unquote};
use crate::{Language, Source};

/// The kinds of node whose extent matters. Each is listed with the number of its parts.
const GROUPS: [&str; 8] = ["expression", "operator", "statement", "block", "call", "argument", "tuple", "list"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BoneKind {
    /// A keyword, an operator, a literal or the start of a group.
    Fixed,
    Name,
    /// A name where it is given a value.
    Binding,
    /// A field or a method.
    Member,
    /// The name of a named argument.
    Keyword,
}

#[derive(Debug, Clone)]
pub struct Bone {
    pub text: String,
    pub kind: BoneKind,
    pub line: usize,
}

/// Whether a name is given a value here: as a parameter, by an assignment or by a loop.
fn is_bound(node: Node, parent: Node) -> bool {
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

impl Source {
    fn is_annotation(&self, node: Node, ancestors: &[Node]) -> bool {
        let is_type = |node: Node| matches!(node.kind(), "type" | "type_annotation");
        let is_in_signature = ancestors.last().is_some_and(|it| it.kind().contains("parameter") || is_function(*it));
        (self.language == Language::Python || self.language.is_node())
            && (node.kind() == "type_annotation"
                || is_in_signature
                    && (is_type(node)
                        || !node.is_named()
                            && node.next_sibling().is_some_and(is_type)
                            && matches!(node.kind(), ":" | "->")))
    }

    pub fn skeleton(&self) -> Vec<Bone> {
        let mut bones: Vec<Bone> = Vec::new();
        let is_remark = |node: &Node| node.kind().ends_with("comment") || self.is_docstring(*node);
        self.visit(|node, ancestors| {
            let (kind, Some(parent)) = (node.kind(), ancestors.last()) else { return true };
            if is_remark(&node) || kind == "visibility_modifier" || self.is_annotation(node, ancestors) {
                return false;
            }
            let is_member =
                kind.contains("property") || kind.starts_with("field") || bones.last().is_some_and(|it| it.text == ".");
            let mut add = |text: String, kind| bones.push(Bone { text, kind, line: node.start_position().row });
            if self.is_string(node) {
                let prefix = self.of(node).split(['"', '\'']).next().filter(|it| it.len() < 3).unwrap_or("`");
                add(format!("{prefix}\"{}\"", unquote(self.of(node))), BoneKind::Fixed);
                return false;
            }
            if node.child_count() > 0 {
                let is_wrapper = matches!(kind, "parenthesized_expression" | "export_statement" | "declaration_list")
                    || parent.kind().contains("class")
                    || kind.contains("parameter");
                if !is_wrapper && GROUPS.iter().any(|group| kind.contains(group)) {
                    let parts = named_children(node).iter().filter(|it| !is_remark(it)).count();
                    add(format!("{kind}/{parts}"), BoneKind::Fixed);
                }
                return true;
            }
            let is_name = kind.ends_with("identifier") || self.language.support().kinds().names.contains(&kind);
            let role = match () {
                () if parent.kind() == "parenthesized_expression" && !node.is_named() => return false,
                () if matches!(self.of(node), "" | "," | ";" | "export") => return false,
                () if !is_name => BoneKind::Fixed,
                () if is_member => BoneKind::Member,
                () if parent.kind() == "keyword_argument" && parent.named_child(0) == Some(node) => BoneKind::Keyword,
                () if is_bound(node, *parent) => BoneKind::Binding,
                () => BoneKind::Name,
            };
            add(self.of(node).into(), role);
            false
        });
        bones
    }
}
