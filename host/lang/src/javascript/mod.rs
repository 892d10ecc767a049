//! JavaScript and TypeScript.

pub(crate) mod checks;
mod probing;
mod resolve;
mod tools;

use tree_sitter::Node;
use ues_core::RepoPath;

pub use self::checks::package_manager;
pub(crate) use self::resolve::Manifests;
use crate::language::{Dialect, Support};
use crate::modules::relative;
use crate::outline::{Role, is_at_top};
use crate::paths::in_test_folder;
use crate::probes::Probing;
use crate::source::{is_function, is_string, named_children, unquote};
use crate::{DefinitionKind, Import, Modules, Source};

pub(crate) const JAVASCRIPT: Dialect = Dialect {
    extensions: &["js", "mjs", "cjs", "jsx"],
    tag: "javascript",
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
};
pub(crate) const TYPESCRIPT: Dialect = Dialect {
    extensions: &["ts", "mts", "cts"],
    tag: "typescript",
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
};
pub(crate) const TSX: Dialect =
    Dialect { extensions: &["tsx"], tag: "typescript", grammar: || tree_sitter_typescript::LANGUAGE_TSX.into() };

pub(crate) struct JavaScript;

/// `test("title", ...)`, `describe("title", ...)` and their variants.
fn test_call(source: &Source, call: Node) -> Option<(String, Role)> {
    let arguments = named_children(call.child_by_field_name("arguments")?);
    let title = arguments.first().filter(|title| is_string(**title) && arguments.len() > 1)?;
    let callee: Vec<&str> = source.field(call, "function")?.split(['(', '`']).next()?.split('.').collect();
    let has = |names: &[&str]| callee.iter().take(2).any(|part| names.contains(part));
    let role = match () {
        () if has(&["describe", "xdescribe", "suite", "context"]) => Role::Groups,
        () if has(&["it", "xit", "test", "xtest", "specify", "tape"]) => Role::Defines(DefinitionKind::Test),
        () => return None,
    };
    Some((unquote(source.of(*title)).replace("\\'", "'").replace("\\\"", "\""), role))
}

/// `const f = () => ...`, `exports.f = function () ...`, `{ f: () => ... }` and `export default () => ...`
fn binding(source: &Source, node: Node, ancestors: &[Node]) -> Option<(String, Role)> {
    use DefinitionKind::{Class, Function, Value};
    let value = node.child_by_field_name("value").or_else(|| node.child_by_field_name("right"))?;
    let target = ["name", "left", "key", "property"]
        .into_iter()
        .find_map(|field| source.field(node, field))
        .unwrap_or("default");
    let name = if target == "module.exports" { source.field(value, "name").unwrap_or("default") } else { target };
    let kind = match value.kind() {
        _ if is_function(value) => Function,
        "class" => Class,
        _ if node.kind() == "variable_declarator"
            && is_at_top(ancestors)
            && !source.of(value).starts_with("require(") =>
        {
            Value
        }
        _ => return None,
    };
    Some((name.rsplit('.').next()?.trim_matches(['\'', '"']).to_owned(), Role::Defines(kind)))
}

impl Support for JavaScript {
    fn probing(&self) -> Option<&'static dyn Probing> {
        Some(&Self)
    }

    fn imports_all(&self) -> bool {
        true
    }

    fn servers(&self) -> &'static [&'static [&'static str]] {
        &[&["typescript-language-server", "--stdio"]]
    }

    fn protocol_id(&self, extension: &str) -> Option<&'static str> {
        [("tsx", "typescriptreact"), ("jsx", "javascriptreact")].into_iter().find(|it| it.0 == extension).map(|it| it.1)
    }

    fn is_test_file(&self, path: &str, stem: &str) -> bool {
        let marked =
            |mark: &str| stem == mark || ['.', '-', '_'].iter().any(|joint| stem.ends_with(&format!("{joint}{mark}")));
        let is_helper =
            path.split('/').any(|folder| matches!(folder, "fixtures" | "helpers" | "support" | "__mocks__"));
        ["test", "tests", "spec"].into_iter().any(marked)
            || stem.starts_with("test-")
            || (in_test_folder(path) && !is_helper)
    }

    fn role(&self, source: &Source, node: Node, ancestors: &[Node]) -> Option<(String, Role)> {
        match node.kind() {
            "function_declaration" | "generator_function_declaration" | "method_definition" => {
                source.named(node, DefinitionKind::Function)
            }
            "class_declaration"
            | "abstract_class_declaration"
            | "interface_declaration"
            | "type_alias_declaration"
            | "enum_declaration" => source.named(node, DefinitionKind::Class),
            "variable_declarator"
            | "assignment_expression"
            | "pair"
            | "field_definition"
            | "public_field_definition"
            | "export_statement" => binding(source, node, ancestors),
            "call_expression" => test_call(source, node),
            _ => None,
        }
    }

    fn imports(&self, source: &Source) -> Vec<Import> {
        let mut imports = Vec::new();
        source.visit(|node, ancestors| {
            imports.extend(match node.kind() {
                "import_statement" | "export_statement" => source.field(node, "source").map(|module| {
                    let clause = named_children(node).into_iter().find(|child| child.kind() == "import_clause");
                    Import::at(
                        node,
                        unquote(module),
                        Vec::new(),
                        clause.map(|it| source.identifiers(it)).unwrap_or_default(),
                    )
                }),
                "call_expression" => source.loaded(node, ancestors, &["require", "import", "process.getBuiltinModule"]),
                _ => None,
            });
            true
        });
        imports
    }

    fn steers_imports(&self, path: &RepoPath) -> bool {
        let name = path.name();
        name == "package.json"
            || (name.ends_with(".json") && (name.starts_with("tsconfig") || name.starts_with("jsconfig")))
    }

    fn survey(&self, modules: &mut Modules, path: &RepoPath, text: &dyn Fn() -> String) {
        if self.steers_imports(path) {
            modules.node.add(path, &text());
        }
    }

    fn resolve(&self, modules: &Modules, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
        Vec::from_iter(modules.node.resolve(&modules.tree, from, &import.module).filter(|path| !path.is_secret()))
    }

    fn package_of(&self, _: &Modules, import: &Import) -> Option<String> {
        Some(import.start("/", if import.module.starts_with('@') { 2 } else { 1 }))
    }

    fn expected_file(&self, _: &Modules, from: &RepoPath, module: &str) -> Option<RepoPath> {
        let path = relative(&from.parent(), module).filter(|_| module.starts_with('.'))?;
        Some(if crate::Language::of(path.as_str()).is_some() {
            path
        } else {
            RepoPath::new(format!("{path}.{}", from.extension()))
        })
    }
}
