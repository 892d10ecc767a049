//! Python.

pub(crate) mod checks;
pub mod environment;
mod probing;

use tree_sitter::Node;
use ues_core::RepoPath;

use crate::language::{Dialect, Support};
use crate::modules::folders_above;
use crate::outline::{Role, is_at_top};
use crate::paths::in_test_folder;
use crate::probes::Probing;
use crate::{DefinitionKind, Import, Modules, Source};

pub(crate) const DIALECT: Dialect =
    Dialect { extensions: &["py"], tag: "python", grammar: || tree_sitter_python::LANGUAGE.into() };

const LOADERS: [&str; 3] = ["__import__", "importlib.import_module", "import_module"];

pub(crate) struct Python;

fn names(source: &Source, statement: Node) -> Vec<(String, Option<String>)> {
    (statement.children_by_field_name("name", &mut statement.walk()))
        .map(|name| {
            (
                source.field(name, "name").unwrap_or(source.of(name)).to_owned(),
                source.field(name, "alias").map(String::from),
            )
        })
        .collect()
}

impl Support for Python {
    fn probing(&self) -> Option<&'static dyn Probing> {
        Some(&Self)
    }

    fn imports_all(&self) -> bool {
        true
    }

    fn servers(&self) -> &'static [&'static [&'static str]] {
        &[&["pyright-langserver", "--stdio"], &["basedpyright-langserver", "--stdio"], &["pylsp"]]
    }

    fn is_test_file(&self, path: &str, stem: &str) -> bool {
        matches!(stem, "test" | "tests")
            || stem.starts_with("test_")
            || stem.ends_with("_test")
            || (stem.starts_with("test") && in_test_folder(path))
    }

    fn role(&self, source: &Source, node: Node, ancestors: &[Node]) -> Option<(String, Role)> {
        match node.kind() {
            "function_definition" => {
                source.named(node, DefinitionKind::test_if(source.field(node, "name")?.starts_with("test")))
            }
            "class_definition" => source.named(node, DefinitionKind::Class),
            "assignment" if is_at_top(ancestors) => {
                Some((source.field(node, "left")?.to_owned(), Role::Defines(DefinitionKind::Value)))
            }
            _ => None,
        }
    }

    fn imports(&self, source: &Source) -> Vec<Import> {
        let (mut imports, loads_by_name) = (Vec::new(), LOADERS.iter().any(|loader| source.text.contains(loader)));
        source.visit(|node, ancestors| {
            match node.kind() {
                "import_statement" => imports.extend(names(source, node).into_iter().map(|(name, alias)| {
                    Import::at(
                        node,
                        &name,
                        Vec::new(),
                        vec![alias.unwrap_or_else(|| name.split('.').take(1).collect())],
                    )
                })),
                "import_from_statement" => {
                    let (members, locals) = names(source, node)
                        .into_iter()
                        .map(|(name, alias)| (name.clone(), alias.unwrap_or(name)))
                        .unzip();
                    imports.push(Import::at(
                        node,
                        source.field(node, "module_name").unwrap_or_default(),
                        members,
                        locals,
                    ));
                }
                "call" => imports.extend(source.loaded(node, ancestors, &LOADERS)),
                _ => {}
            }
            loads_by_name || source.can_hold_statements(node)
        });
        imports
    }

    fn survey(&self, modules: &mut Modules, path: &RepoPath, _: &dyn Fn() -> String) {
        if matches!(path.name(), "pyproject.toml" | "setup.py") {
            modules.python_roots.extend([path.parent(), path.parent().join("src")]);
        }
    }

    fn resolve(&self, modules: &Modules, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
        let name = import.module.trim_start_matches('.');
        let module = |path: &RepoPath| {
            modules
                .path(&format!("{}.py", path.as_str()))
                .cloned()
                .or_else(|| modules.existing(&path.join("__init__.py")))
        };
        let below = |root: RepoPath| {
            let base = root.join(&name.replace('.', "/"));
            let members = import.members.iter().filter_map(|member| module(&base.join(member)));
            let mut files: Vec<RepoPath> = module(&base).into_iter().chain(members).collect();
            let packages = folders_above(&base).take_while(|folder| folder.is_in(&root) && *folder != root);
            (!files.is_empty())
                .then(|| files.extend(packages.filter_map(|folder| modules.existing(&folder.join("__init__.py")))))?;
            Some(files)
        };
        if let dots @ 1.. = import.module.len() - name.len() {
            return folders_above(from).nth(dots - 1).and_then(below).unwrap_or_default();
        }
        // Inside a package, `import json` is never the json.py beside it. A test runner may put a test's folder on the path.
        let is_root = |folder: &RepoPath| {
            folder.is_root()
                || crate::is_test_support(from.as_str())
                || modules.existing(&folder.join("__init__.py")).is_none()
        };
        let near = folders_above(from)
            .filter(is_root)
            .flat_map(|folder| [folder.clone(), folder.join("src"), folder.join("lib")]);
        near.chain(modules.python_roots.iter().take(200).cloned()).find_map(below).unwrap_or_default()
    }

    fn implicit(&self, modules: &Modules, from: &RepoPath) -> Vec<RepoPath> {
        let folders = folders_above(from).filter(|_| crate::is_test_file(from.as_str()));
        folders.filter_map(|folder| modules.existing(&folder.join("conftest.py"))).collect()
    }

    fn package_of(&self, _: &Modules, import: &Import) -> Option<String> {
        Some(import.start(".", 1))
    }

    fn expected_file(&self, modules: &Modules, from: &RepoPath, module: &str) -> Option<RepoPath> {
        let (package, name) = module.rsplit_once('.')?;
        let import = Import { module: package.into(), members: Vec::new(), locals: Vec::new(), line: 0 };
        Some(self.resolve(modules, from, &import).first()?.parent().join(&format!("{name}.py")))
    }
}
