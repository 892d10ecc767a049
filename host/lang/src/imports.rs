use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use crate::source::{is_string, named_children, unquote};
use crate::{Language, Source, words};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Import {
    /// As written: `shop.cart`, `..util`, `./cart.js`, `crate::tag`, `example.com/shop/cart`.
    pub module: String,
    /// What is taken from the module.
    pub members: Vec<String>,
    /// The names that the import gives in this file.
    pub locals: Vec<String>,
    pub line: usize,
}

impl Source {
    pub fn imports(&self) -> Vec<Import> {
        if matches!(self.language, Language::Java | Language::CSharp) {
            return self.namespace_imports();
        }
        let (mut imports, loads_by_name) =
            (Vec::new(), self.text.contains("import_module") || self.text.contains("__import__"));
        self.visit(|node, ancestors| {
            let mut add = |module: &str, members, locals| {
                imports.push(Import { module: module.to_owned(), members, locals, line: node.start_position().row });
            };
            match node.kind() {
                "import_statement" | "export_statement" if self.language.is_node() => {
                    if let Some(source) = self.field(node, "source") {
                        let clause = named_children(node).into_iter().find(|child| child.kind() == "import_clause");
                        add(
                            unquote(source),
                            Vec::new(),
                            clause.map(|clause| self.identifiers(clause)).unwrap_or_default(),
                        );
                    }
                }
                "import_statement" => {
                    for (name, alias) in self.python_names(node) {
                        add(&name, Vec::new(), vec![alias.unwrap_or_else(|| name.split('.').take(1).collect())]);
                    }
                }
                "import_from_statement" => {
                    let names = self.python_names(node);
                    let locals = names.iter().map(|(name, alias)| alias.as_ref().unwrap_or(name).clone()).collect();
                    add(
                        self.field(node, "module_name").unwrap_or_default(),
                        names.into_iter().map(|(name, _)| name).collect(),
                        locals,
                    );
                }
                "call" | "call_expression" => {
                    let callee = self.field(node, "function").unwrap_or_default();
                    let loads = matches!(
                        callee,
                        "require"
                            | "import"
                            | "__import__"
                            | "importlib.import_module"
                            | "import_module"
                            | "process.getBuiltinModule"
                    );
                    let module = node.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0));
                    if let Some(module) = module.filter(|module| loads && is_string(*module)) {
                        let binding = ancestors
                            .iter()
                            .rev()
                            .take(3)
                            .find(|ancestor| matches!(ancestor.kind(), "variable_declarator" | "assignment"));
                        let target = binding.and_then(|binding| binding.named_child(0));
                        add(
                            unquote(self.of(module)),
                            Vec::new(),
                            target.map(|target| self.identifiers(target)).unwrap_or_default(),
                        );
                    }
                }
                "use_declaration" | "extern_crate_declaration" => {
                    let path = self.field(node, "argument").or(self.field(node, "name")).unwrap_or_default();
                    let (module, list) = path.split_once('{').unwrap_or((path, ""));
                    let members =
                        list.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
                    add(
                        module.split(" as ").next().unwrap_or_default().trim_end_matches([':', '*']),
                        members.map(String::from).collect(),
                        Vec::new(),
                    );
                }
                "mod_item" if node.child_by_field_name("body").is_none() => {
                    add(&format!("self::{}", self.field(node, "name").unwrap_or_default()), Vec::new(), Vec::new());
                }
                "import_spec" => {
                    let module = unquote(self.field(node, "path").unwrap_or_default());
                    add(
                        module,
                        Vec::new(),
                        self.field(node, "name").or(module.rsplit('/').next()).map(String::from).into_iter().collect(),
                    );
                }
                "preproc_include" => add(
                    self.field(node, "path").unwrap_or_default().trim_matches(['"', '<', '>']),
                    Vec::new(),
                    Vec::new(),
                ),
                _ => {}
            }
            loads_by_name || self.can_hold_statements(node)
        });
        imports
    }

    /// Java and C# see whole namespaces, their own too. Each import's members are the types that the file may take
    /// from it, and only one that is written as an import has a local.
    fn namespace_imports(&self) -> Vec<Import> {
        let types: BTreeSet<&str> =
            words::identifiers(&self.text).filter(|word| word.starts_with(char::is_uppercase)).collect();
        let types: Vec<String> = types.into_iter().map(String::from).collect();
        let mut imports = vec![Import { module: String::new(), members: types.clone(), locals: Vec::new(), line: 0 }];
        self.visit(|node, ancestors| {
            let is_import = matches!(node.kind(), "import_declaration" | "using_directive");
            if !is_import
                && !matches!(
                    node.kind(),
                    "package_declaration" | "namespace_declaration" | "file_scoped_namespace_declaration"
                )
            {
                return ancestors.is_empty() || node.kind() == "declaration_list" && ancestors.len() < 3;
            }
            let written = self.field(node, "name").filter(|_| !is_import).unwrap_or(self.of(node));
            let name =
                written.trim_end_matches(';').split_whitespace().last().unwrap_or_default().trim_end_matches(".*");
            let class = name
                .match_indices('.')
                .find(|(at, _)| self.language == Language::Java && name[at + 1..].starts_with(char::is_uppercase));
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

    fn python_names(&self, statement: Node) -> Vec<(String, Option<String>)> {
        (statement.children_by_field_name("name", &mut statement.walk()))
            .map(|name| {
                (
                    self.field(name, "name").unwrap_or(self.of(name)).to_owned(),
                    self.field(name, "alias").map(String::from),
                )
            })
            .collect()
    }

    fn identifiers(&self, node: Node) -> Vec<String> {
        let words = self.of(node).split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '$'));
        words.filter(|word| !matches!(*word, "" | "as" | "type")).map(String::from).collect()
    }
}
