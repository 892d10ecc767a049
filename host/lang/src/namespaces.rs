//! Java and C#, in which a file sees whole namespaces.

use std::collections::BTreeSet;

use tree_sitter::Node;
use ues_core::RepoPath;

use crate::language::{Kinds, Support};
use crate::modules::declared;
use crate::outline::Role;
use crate::paths::in_test_folder;
use crate::{DefinitionKind, Import, Language, Modules, Source, words};

pub(crate) struct Namespaced;

impl Support for Namespaced {
    fn kinds(&self) -> &'static Kinds {
        &Kinds {
            strings: &["character_literal", "verbatim_string_literal"],
            numbers: &[
                "decimal_integer_literal",
                "hex_integer_literal",
                "decimal_floating_point_literal",
                "real_literal",
            ],
            calls: &["method_invocation", "invocation_expression"],
            containers: &["argument", "array_initializer", "initializer_expression"],
            results: &["arrow_expression_clause"],
            ..Kinds::USUAL
        }
    }

    fn asserts(&self, callee: &str) -> bool {
        callee == "fail" || callee.starts_with("verify(") || callee.contains("Assert.") || callee.contains(".Should")
    }

    fn is_test_file(&self, path: &str, stem: &str) -> bool {
        ["Test", "Tests", "TestCase"].iter().any(|end| stem.ends_with(end))
            || in_test_folder(path) && stem.starts_with("Test")
    }

    fn role(&self, source: &Source, node: Node, _: &[Node]) -> Option<(String, Role)> {
        match node.kind() {
            "method_declaration" | "constructor_declaration" => {
                let head = &source.text[node.start_byte()..node.child_by_field_name("name")?.start_byte()];
                let is_test =
                    ["@Test", "@ParameterizedTest", "[Fact", "[Theory", "[Test"].iter().any(|mark| head.contains(mark));
                source.named(node, DefinitionKind::test_if(is_test))
            }
            "class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "record_declaration"
            | "struct_declaration" => source.named(node, DefinitionKind::Class),
            "property_declaration" => source.named(node, DefinitionKind::Value),
            _ => None,
        }
    }

    /// Each import's members are the types that the file may take from it, and only one that is written as an import
    /// has a local. The first stands for the file's own namespace.
    fn imports(&self, source: &Source) -> Vec<Import> {
        let types: BTreeSet<&str> =
            words::identifiers(&source.text).filter(|word| word.starts_with(char::is_uppercase)).collect();
        let types: Vec<String> = types.into_iter().map(String::from).collect();
        let mut imports = vec![Import { module: String::new(), members: types.clone(), locals: Vec::new(), line: 0 }];
        source.visit(|node, ancestors| {
            let is_import = matches!(node.kind(), "import_declaration" | "using_directive");
            if !is_import
                && !matches!(
                    node.kind(),
                    "package_declaration" | "namespace_declaration" | "file_scoped_namespace_declaration"
                )
            {
                return ancestors.is_empty() || node.kind() == "declaration_list" && ancestors.len() < 3;
            }
            let written = source.field(node, "name").filter(|_| !is_import).unwrap_or(source.of(node));
            let name =
                written.trim_end_matches(';').split_whitespace().last().unwrap_or_default().trim_end_matches(".*");
            let class = name
                .match_indices('.')
                .find(|(at, _)| source.language == Language::Java && name[at + 1..].starts_with(char::is_uppercase));
            let (module, members) = match class {
                Some((at, _)) => (&name[..at], name[at + 1..].split('.').take(1).map(String::from).collect()),
                None => (name, types.clone()),
            };
            let import = Import {
                module: module.into(),
                members,
                locals: Vec::from_iter(is_import.then(|| name.into())),
                line: node.start_position().row,
            };
            if is_import {
                imports.push(import)
            } else {
                imports[0] = import
            }
            !is_import
        });
        imports
    }

    fn steers_imports(&self, path: &RepoPath) -> bool {
        matches!(path.extension(), "java" | "cs")
    }

    fn survey(&self, modules: &mut Modules, path: &RepoPath, text: &dyn Fn() -> String) {
        if self.steers_imports(path) {
            let text = text();
            let name = declared(&text, if path.extension() == "cs" { "namespace " } else { "package " });
            modules.namespaces.entry(name.unwrap_or_default().into()).or_default().push(path.clone());
        }
    }

    fn resolve(&self, modules: &Modules, _: &RepoPath, import: &Import) -> Vec<RepoPath> {
        let files = modules.namespaces.get(&import.module).into_iter().flatten();
        files.filter(|file| import.members.iter().any(|used| used == file.stem())).cloned().collect()
    }

    fn package_of(&self, modules: &Modules, import: &Import) -> Option<String> {
        Some(import.start(".", 2))
            .filter(|_| !import.locals.is_empty() && !modules.namespaces.contains_key(&import.module))
    }
}
