//! C and C++.

pub(crate) mod cmake;

use tree_sitter::Node;
use ues_core::RepoPath;

use crate::language::{Dialect, Kinds, Support};
use crate::modules::relative;
use crate::outline::Role;
use crate::paths::in_test_folder;
use crate::{DefinitionKind, Import, Modules, Source};

pub(crate) const C: Dialect = Dialect { extensions: &["c"], tag: "c", grammar: || tree_sitter_c::LANGUAGE.into() };
/// Its grammar reads a C header too.
pub(crate) const CPP: Dialect = Dialect {
    extensions: &["h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"],
    tag: "cpp",
    grammar: || tree_sitter_cpp::LANGUAGE.into(),
};

pub(crate) struct CFamily;

impl Support for CFamily {
    fn servers(&self) -> &'static [&'static [&'static str]] {
        &[&["clangd"]]
    }

    fn kinds(&self) -> &'static Kinds {
        &Kinds { numbers: &["number_literal"], containers: &["initializer_list"], ..Kinds::USUAL }
    }

    fn asserts(&self, callee: &str) -> bool {
        let starts = ["EXPECT_", "REQUIRE", "CHECK", "BOOST_CHECK", "BOOST_REQUIRE", "TEST_CHECK"];
        callee.to_ascii_lowercase().contains("assert") || starts.iter().any(|start| callee.starts_with(start))
    }

    fn has_script_tests(&self) -> bool {
        true
    }

    fn is_test_file(&self, path: &str, stem: &str) -> bool {
        let is_named = matches!(stem, "test" | "tests")
            || stem.starts_with("test_")
            || ["_test", "_tests", "_unittest", "Test", "Tests"].iter().any(|end| stem.ends_with(end));
        (is_named || in_test_folder(path) && stem.to_ascii_lowercase().contains("test")) && !path.contains(".h")
    }

    fn role(&self, source: &Source, node: Node, _: &[Node]) -> Option<(String, Role)> {
        let declared = |kind| {
            let chain = std::iter::successors(node.child_by_field_name("declarator"), |it| {
                it.child_by_field_name("declarator")
                    .or_else(|| it.named_child(0).filter(|_| it.kind().ends_with("_declarator")))
            });
            chain.last().map(|name| (source.of(name).to_owned(), Role::Defines(kind)))
        };
        let has = |field| node.child_by_field_name(field).is_some();
        match node.kind() {
            "function_definition" => {
                // GoogleTest's `TEST(Suite, Name)` reads as a function with two parameters.
                let head = source.field(node, "declarator")?;
                let test =
                    head.strip_suffix(')').and_then(|head| head.split_once(',')).filter(|_| head.starts_with("TEST"));
                let test = test.map(|(start, name)| {
                    format!("{}::{}", start.rsplit('(').next().unwrap_or_default().trim(), name.trim())
                });
                test.map(|name| (name, Role::Defines(DefinitionKind::Test)))
                    .or_else(|| declared(DefinitionKind::Function))
            }
            "type_definition" => declared(DefinitionKind::Class),
            "preproc_function_def" => source.named(node, DefinitionKind::Function),
            "preproc_def" if has("value") => source.named(node, DefinitionKind::Value),
            "struct_specifier" | "class_specifier" | "enum_specifier" | "union_specifier" if has("body") => {
                source.named(node, DefinitionKind::Class)
            }
            _ => None,
        }
    }

    fn imports(&self, source: &Source) -> Vec<Import> {
        let mut imports = Vec::new();
        source.visit(|node, _| {
            let header = (node.kind() == "preproc_include").then(|| source.field(node, "path").unwrap_or_default());
            imports.extend(header.map(|it| Import::at(node, it.trim_matches(['"', '<', '>']), Vec::new(), Vec::new())));
            true
        });
        imports
    }

    fn survey(&self, modules: &mut Modules, path: &RepoPath, _: &dyn Fn() -> String) {
        if matches!(path.extension(), "h" | "hh" | "hpp" | "hxx" | "inc") {
            modules.by_name.entry(path.name().into()).or_default().push(path.clone());
        }
    }

    /// A header stands for the source file of its name too, which is where a change behind it is made.
    fn resolve(&self, modules: &Modules, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
        let include = import.module.as_str();
        let beside = relative(&from.parent(), include).and_then(|path| modules.existing(&path));
        let named = modules.by_name.get(include.rsplit('/').next().unwrap_or(include)).into_iter().flatten();
        let shared =
            |path: &&RepoPath| path.as_str().bytes().zip(from.as_str().bytes()).take_while(|(a, b)| a == b).count();
        let anywhere =
            || named.filter(|path| format!("/{path}").ends_with(&format!("/{include}"))).max_by_key(shared).cloned();
        let Some(header) = beside.or_else(anywhere) else { return Vec::new() };
        let folders = [header.parent(), header.parent().parent().join("src")];
        let sources = folders
            .iter()
            .flat_map(|folder| ["c", "cc", "cpp"].map(|it| folder.join(&format!("{}.{it}", header.stem()))));
        sources.filter_map(|source| modules.existing(&source)).chain([header.clone()]).collect()
    }

    fn package_of(&self, _: &Modules, import: &Import) -> Option<String> {
        Some(import.module.clone())
    }
}
