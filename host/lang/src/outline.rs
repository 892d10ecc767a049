//! The definitions in a file, and the names that each one uses.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use crate::Source;
use crate::source::{is_function, lines};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DefinitionKind {
    Function,
    Class,
    /// A constant or variable at the top of a file.
    Value,
    Test,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    /// The classes, `impl` blocks or test groups around it, outermost first.
    pub owners: Vec<String>,
    pub kind: DefinitionKind,
    /// Counted from zero, with its decorators.
    pub lines: Range<usize>,
    /// Whether it lies inside a function.
    pub nested: bool,
    pub uses: BTreeSet<String>,
}

impl Definition {
    pub fn qualified_name(&self) -> String {
        self.owners.iter().chain([&self.name]).map(String::as_str).collect::<Vec<_>>().join(".")
    }
}

pub(crate) enum Role {
    Defines(DefinitionKind),
    Groups,
}

impl DefinitionKind {
    pub(crate) fn test_if(is_test: bool) -> Self {
        if is_test { Self::Test } else { Self::Function }
    }
}

/// Whether a node with these ancestors is outside every function, and every class that can assign.
pub(crate) fn is_at_top(ancestors: &[Node]) -> bool {
    !ancestors.iter().any(|ancestor| is_function(*ancestor) || ancestor.kind() == "class_definition")
}

impl Source {
    /// Whether most of its functions, by their lines, are tests.
    pub fn is_mostly_tests(&self) -> bool {
        let definitions = self.definitions();
        let lines_of = |kind| {
            definitions.iter().filter(|it| it.kind == kind && !it.nested).map(|it| it.lines.len()).sum::<usize>()
        };
        lines_of(DefinitionKind::Test) > lines_of(DefinitionKind::Function)
    }

    pub fn definitions(&self) -> Vec<Definition> {
        self.defined(true)
    }

    /// The definitions without their `uses`, which take most of the time.
    pub fn outline(&self) -> Vec<Definition> {
        self.defined(false)
    }

    fn defined(&self, with_uses: bool) -> Vec<Definition> {
        let mut found: Vec<Definition> = Vec::new();
        let names = self.language.support().kinds().names;
        // What encloses the current node: where it ends, the owner name that it gives, and its definition.
        let mut open: Vec<(usize, Option<String>, Option<usize>)> = Vec::new();
        self.visit(|node, ancestors| {
            open.retain(|(end, ..)| node.start_byte() < *end);
            if (node.kind().ends_with("identifier") || names.contains(&node.kind())) && node.child_count() == 0 {
                for index in open.iter().filter_map(|(_, _, index)| *index).filter(|_| with_uses) {
                    found[index].uses.extend(self.of(node).split("::").map(String::from));
                }
            } else if let Some((name, role)) = self.language.support().role(self, node, ancestors) {
                let Role::Defines(kind) = role else {
                    open.push((node.end_byte(), Some(name), None));
                    return true;
                };
                let mut owners: Vec<String> = open.iter().filter_map(|(_, owner, _)| owner.clone()).collect();
                owners.extend(node.child_by_field_name("receiver").and_then(|receiver| self.last_type(receiver)));
                let name = match name.rsplit_once("::") {
                    Some((owner, own)) => {
                        owners.extend(owner.split("::").map(String::from));
                        own.to_owned()
                    }
                    None => name,
                };
                let is_body =
                    |index: usize| matches!(found[index].kind, DefinitionKind::Function | DefinitionKind::Test);
                let nested = open.iter().filter_map(|(_, _, index)| *index).any(is_body);
                let decorated = ancestors.last().filter(|parent| parent.kind() == "decorated_definition");
                let start = crate::rust::attributes(node).last().or(decorated).unwrap_or(&node).start_position().row;
                let decorators = decorated.map_or("", |parent| &self.text[parent.start_byte()..node.start_byte()]);
                let uses = decorators.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
                open.push((node.end_byte(), (kind == DefinitionKind::Class).then(|| name.clone()), Some(found.len())));
                found.push(Definition {
                    name,
                    owners,
                    kind,
                    lines: start..lines(node).end,
                    nested,
                    uses: uses.map(String::from).collect(),
                });
            }
            with_uses || self.can_hold_statements(node)
        });
        found
    }

    /// A definition that goes by its node's `name`.
    pub(crate) fn named(&self, node: Node, kind: DefinitionKind) -> Option<(String, Role)> {
        Some((self.field(node, "name")?.to_owned(), Role::Defines(kind)))
    }

    pub(crate) fn last_type(&self, node: Node) -> Option<String> {
        let text = self.of(node).split(['<', '[']).next()?;
        text.rsplit(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty()).map(String::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(path: &str, text: &str) -> Vec<String> {
        let definitions = Source::parse(path, text).unwrap().definitions();
        definitions
            .iter()
            .map(|found| format!("{:?} {} {:?}", found.kind, found.qualified_name(), found.lines))
            .collect()
    }

    #[test]
    fn python_definitions_include_their_decorators() {
        let text = "RATE = 2\n\nclass Cart:\n    @property\n    def total(self):\n        return RATE\n\ndef test_a():\n    pass\n";
        assert_eq!(
            outline("a.py", text),
            ["Value RATE 0..1", "Class Cart 2..6", "Function Cart.total 3..6", "Test test_a 7..9"]
        );
    }

    #[test]
    fn javascript_functions_are_found_in_every_form() {
        let text = "exports.a = (x) => x;\nconst b = function () {};\nmodule.exports = function c() {};\n\
                    describe('sum', () => {\n  it.skip('adds', () => {});\n});\n";
        assert_eq!(
            outline("a.js", text),
            ["Function a 0..1", "Function b 1..2", "Function c 2..3", "Test sum.adds 4..5"]
        );
    }

    #[test]
    fn java_c_sharp_c_and_cpp_have_their_types_and_functions() {
        let java = "class Cart {\n  int total() { return 1; }\n  @Test void adds() {}\n}\n";
        assert_eq!(outline("Cart.java", java), ["Class Cart 0..4", "Function Cart.total 1..2", "Test Cart.adds 2..3"]);
        let sharp = "namespace Shop;\nrecord Cart {\n  int Size { get; }\n  int Total() => 1;\n}\n";
        assert_eq!(outline("Cart.cs", sharp), ["Class Cart 1..5", "Value Cart.Size 2..3", "Function Cart.Total 3..4"]);
        let c = "#define MAX 3\ntypedef struct { int n; } cart;\nstatic char *name(cart *c) { return 0; }\n";
        assert_eq!(outline("a.c", c), ["Value MAX 0..1", "Class cart 1..2", "Function name 2..3"]);
        assert_eq!(
            outline("a.cpp", "class Cart {};\nint &Cart::total() { return n; }\n"),
            ["Class Cart 0..1", "Function Cart.total 1..2"]
        );
    }

    #[test]
    fn rust_keeps_its_tests_inside_the_source() {
        let text = "impl Tag {\n    fn new() {}\n}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn works() {}\n}\n";
        assert_eq!(outline("a.rs", text), ["Function Tag.new 1..2", "Test tests.works 5..7"]);
        assert_eq!(Source::parse("a.rs", text).unwrap().inline_tests(), vec![3..8]);
    }
}
