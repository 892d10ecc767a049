//! The definitions in a file, and the names that each one uses.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use crate::source::{is_function, is_string, lines, named_children, unquote};
use crate::{Language, Source};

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

enum Role {
    Defines(DefinitionKind),
    Groups,
}

impl Source {
    pub fn definitions(&self) -> Vec<Definition> {
        self.defined(true)
    }

    /// The definitions without their `uses`, which take most of the time.
    pub fn outline(&self) -> Vec<Definition> {
        self.defined(false)
    }

    fn defined(&self, with_uses: bool) -> Vec<Definition> {
        let mut found: Vec<Definition> = Vec::new();
        // What encloses the current node: where it ends, the owner name that it gives, and its definition.
        let mut open: Vec<(usize, Option<String>, Option<usize>)> = Vec::new();
        self.visit(|node, ancestors| {
            open.retain(|(end, ..)| node.start_byte() < *end);
            if node.kind().ends_with("identifier") && node.child_count() == 0 {
                for index in open.iter().filter_map(|(_, _, index)| *index).filter(|_| with_uses) {
                    found[index].uses.insert(self.of(node).to_owned());
                }
            } else if let Some((name, role)) = self.role(node, ancestors) {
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
                let start = attributes(node).last().or(decorated).unwrap_or(&node).start_position().row;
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

    /// The lines of test code inside a source file, as Rust keeps it.
    pub fn inline_tests(&self) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        if self.language == Language::Rust {
            self.visit(|node, _| {
                let marks = if node.kind().ends_with("_item") && node.kind() != "attribute_item" {
                    attributes(node)
                } else {
                    Vec::new()
                };
                let is_test = marks.iter().any(|mark| {
                    self.marks_test(*mark)
                        || ["#[cfg(test)", "#[cfg(all(test"]
                            .iter()
                            .any(|it| self.of(*mark).replace(' ', "").starts_with(it))
                });
                if let Some(first) = marks.last().filter(|_| is_test) {
                    ranges.push(first.start_position().row..lines(node).end);
                }
                !is_test
            });
        }
        ranges
    }

    fn marks_test(&self, attribute: Node) -> bool {
        let path = self.of(attribute).trim_start_matches("#[").split(['(', ']']).next().unwrap_or_default();
        path.ends_with("test") || path == "test_case"
    }

    fn last_type(&self, node: Node) -> Option<String> {
        let text = self.of(node).split(['<', '[']).next()?;
        text.rsplit(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty()).map(String::from)
    }

    fn role(&self, node: Node, ancestors: &[Node]) -> Option<(String, Role)> {
        use DefinitionKind::{Class, Function, Test, Value};
        let named = |kind| Some((self.field(node, "name")?.to_owned(), Role::Defines(kind)));
        let at_top =
            || !ancestors.iter().any(|ancestor| is_function(*ancestor) || ancestor.kind() == "class_definition");
        let test_if = |is_test: bool| if is_test { Test } else { Function };
        match node.kind() {
            _ if !self.language.has_facts() => self.role_in_c_family(node),
            "interface_declaration" | "type_alias_declaration" | "enum_declaration" | "type_item" => named(Class),
            "function_definition" => named(test_if(self.field(node, "name")?.starts_with("test"))),
            "function_item" => named(test_if(attributes(node).iter().any(|mark| self.marks_test(*mark)))),
            "function_declaration" if self.language == Language::Go => {
                named(test_if(self.field(node, "name")?.starts_with("Test")))
            }
            "function_declaration"
            | "generator_function_declaration"
            | "method_definition"
            | "method_declaration"
            | "macro_definition" => named(Function),
            "class_definition"
            | "class_declaration"
            | "abstract_class_declaration"
            | "struct_item"
            | "enum_item"
            | "trait_item"
            | "type_spec" => named(Class),
            "const_item" | "static_item" | "const_spec" | "var_spec" if at_top() => named(Value),
            "impl_item" => Some((self.last_type(node.child_by_field_name("type")?)?, Role::Groups)),
            "mod_item" => Some((self.field(node, "name")?.to_owned(), Role::Groups)),
            "assignment" if at_top() => Some((self.field(node, "left")?.to_owned(), Role::Defines(Value))),
            // `const f = () => ...`, `exports.f = function () ...`, `{ f: () => ... }`, `export default () => ...`
            "variable_declarator"
            | "assignment_expression"
            | "pair"
            | "field_definition"
            | "public_field_definition"
            | "export_statement"
                if self.language.is_node() =>
            {
                let value = node.child_by_field_name("value").or_else(|| node.child_by_field_name("right"))?;
                let target = ["name", "left", "key", "property"]
                    .into_iter()
                    .find_map(|field| self.field(node, field))
                    .unwrap_or("default");
                let name =
                    if target == "module.exports" { self.field(value, "name").unwrap_or("default") } else { target };
                let kind = match value.kind() {
                    _ if is_function(value) => Function,
                    "class" => Class,
                    _ if node.kind() == "variable_declarator"
                        && at_top()
                        && !self.of(value).starts_with("require(") =>
                    {
                        Value
                    }
                    _ => return None,
                };
                Some((unquote_key(name.rsplit('.').next()?), Role::Defines(kind)))
            }
            "call_expression" if self.language.is_node() => self.test_call(node),
            _ => None,
        }
    }

    /// In Java, C#, C and C++.
    fn role_in_c_family(&self, node: Node) -> Option<(String, Role)> {
        use DefinitionKind::{Class, Function, Test, Value};
        let declared = || {
            let chain = std::iter::successors(node.child_by_field_name("declarator"), |it| {
                it.child_by_field_name("declarator")
                    .or_else(|| it.named_child(0).filter(|_| it.kind().ends_with("_declarator")))
            });
            chain.last().map(|name| self.of(name))
        };
        let (name, kind) = match node.kind() {
            "method_declaration" | "constructor_declaration" => {
                let head = &self.text[node.start_byte()..node.child_by_field_name("name")?.start_byte()];
                let is_test =
                    ["@Test", "@ParameterizedTest", "[Fact", "[Theory", "[Test"].iter().any(|mark| head.contains(mark));
                (self.field(node, "name")?, if is_test { Test } else { Function })
            }
            "function_definition" => (declared()?, Function),
            "preproc_function_def" => (self.field(node, "name")?, Function),
            "class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "record_declaration"
            | "struct_declaration" => (self.field(node, "name")?, Class),
            "struct_specifier" | "class_specifier" | "enum_specifier" | "union_specifier"
                if node.child_by_field_name("body").is_some() =>
            {
                (self.field(node, "name")?, Class)
            }
            "type_definition" => (declared()?, Class),
            "preproc_def" if node.child_by_field_name("value").is_some() => (self.field(node, "name")?, Value),
            "property_declaration" => (self.field(node, "name")?, Value),
            _ => return None,
        };
        Some((name.to_owned(), Role::Defines(kind)))
    }

    /// `test("title", ...)`, `describe("title", ...)` and their variants.
    fn test_call(&self, call: Node) -> Option<(String, Role)> {
        let arguments = named_children(call.child_by_field_name("arguments")?);
        let title = arguments.first().filter(|title| is_string(**title) && arguments.len() > 1)?;
        let callee: Vec<&str> = self.field(call, "function")?.split(['(', '`']).next()?.split('.').collect();
        let has = |names: &[&str]| callee.iter().take(2).any(|part| names.contains(part));
        let role = match () {
            () if has(&["describe", "xdescribe", "suite", "context"]) => Role::Groups,
            () if has(&["it", "xit", "test", "xtest", "specify", "tape"]) => Role::Defines(DefinitionKind::Test),
            () => return None,
        };
        Some((unquote(self.of(*title)).replace("\\'", "'").replace("\\\"", "\""), role))
    }
}

fn unquote_key(key: &str) -> String {
    key.trim_matches(['\'', '"']).to_owned()
}

/// The Rust attributes before an item, nearest first.
fn attributes(node: Node<'_>) -> Vec<Node<'_>> {
    if !node.kind().ends_with("_item") {
        return Vec::new();
    }
    std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling)
        .filter(|node| !node.kind().ends_with("comment"))
        .take_while(|node| node.kind() == "attribute_item")
        .collect()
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
