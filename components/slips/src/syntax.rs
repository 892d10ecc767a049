//! A suspect's list of nodes, as a tree to walk.

use std::ops::Range;

use ues_sdk::proposer::Suspect;

pub fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub struct Syntax<'a> {
    suspect: &'a Suspect,
    children: Vec<Vec<usize>>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    syntax: &'a Syntax<'a>,
    pub index: usize,
}

impl<'a> Syntax<'a> {
    pub fn new(suspect: &'a Suspect) -> Self {
        let mut children = vec![Vec::new(); suspect.nodes.len()];
        for (index, node) in suspect.nodes.iter().enumerate() {
            node.parent.inspect(|parent| children[*parent as usize].push(index));
        }
        Self { suspect, children }
    }

    pub fn nodes(&'a self) -> impl Iterator<Item = Node<'a>> {
        (0..self.children.len()).map(|index| Node { syntax: self, index })
    }
}

impl<'a> Node<'a> {
    fn own(self) -> &'a ues_sdk::proposer::Node {
        &self.syntax.suspect.nodes[self.index]
    }

    pub fn kind(self) -> &'a str {
        &self.own().kind
    }

    pub fn text(self) -> &'a str {
        &self.own().text
    }

    pub fn is_named(self) -> bool {
        self.own().is_named
    }

    /// Whether it is that to its parent.
    pub fn is(self, field: &str) -> bool {
        self.own().field == field
    }

    /// In the function's text.
    pub fn bytes(self) -> Range<usize> {
        let start = self.own().offset as usize;
        start..start + self.text().len()
    }

    pub fn parent(self) -> Option<Self> {
        Some(Self { index: self.own().parent? as usize, ..self })
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.syntax.children[self.index].iter().map(move |index| Self { index: *index, ..self })
    }

    pub fn named_children(self) -> Vec<Self> {
        self.children().filter(|child| child.is_named()).collect()
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.is(name))
    }

    pub fn is_operation(self) -> bool {
        matches!(self.kind(), "binary_operator" | "boolean_operator" | "binary_expression" | "comparison_operator")
    }

    /// Whether it is a string with no prefix, and nothing filled in.
    pub fn is_plain_string(self) -> bool {
        self.kind() == "string" && self.text().starts_with(['"', '\'']) && !self.text().contains("\"\"\"")
    }

    /// The two sides of an operation, and what is between them.
    pub fn sides(self) -> Option<[&'a str; 3]> {
        let [left, right] = self.named_children()[..] else { return None };
        let start = self.bytes().start;
        let between = self.text().get(left.bytes().end - start..right.bytes().start - start)?;
        self.is_operation().then_some([left.text(), between, right.text()])
    }

    /// Its left side, its operator and its right side, if only the right side is a string.
    pub fn compared_with_string(self) -> Option<(&'a str, &'a str, &'a str)> {
        let ([left, between, right], parts) = (self.sides()?, self.named_children());
        (parts[1].is_plain_string() && !parts[0].is_plain_string()).then(|| (left, between.trim(), right))
    }

    /// Its object and its property, if it has both.
    pub fn member(self) -> Option<(&'a str, &'a str)> {
        Some((self.field("object")?.text(), self.field("attribute").or(self.field("property"))?.text()))
    }

    /// Whether a name stands for its variable's value here, and not for a property or a keyword that is spelled alike.
    pub fn is_read(self) -> bool {
        let is_keyword = self.is("name") && self.parent().is_some_and(|it| it.kind() == "keyword_argument");
        let is_variable = matches!(self.kind(), "identifier" | "shorthand_property_identifier");
        is_variable && !self.is_bound() && !self.is("attribute") && !is_keyword
    }

    /// Whether a name is given a value here: as a parameter, by an assignment or by a loop.
    pub fn is_bound(self) -> bool {
        let is = |fields: &[&str]| fields.iter().any(|field| self.is(field));
        match self.parent().map_or("", Self::kind) {
            "keyword_argument" => false,
            "function_definition" | "class_definition" => self.is("name"),
            kind if kind.ends_with("parameters") || kind.ends_with("pattern") || kind == "pattern_list" => true,
            kind if kind.contains("parameter") => !is(&["value", "type", "default_value"]),
            kind if ["assign", "declarat", "for", "range", "arrow"].iter().any(|sign| kind.contains(sign)) => {
                is(&["left", "name", "pattern", "parameter"])
            }
            _ => false,
        }
    }
}
