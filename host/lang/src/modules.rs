//! Follows an import to the files of the project that it loads, as its language does.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;
use ues_core::{RepoPath, Tree};

use crate::source::{is_string, unquote};
use crate::{Language, Source, javascript};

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

impl Import {
    pub(crate) fn at(node: Node, module: &str, members: Vec<String>, locals: Vec<String>) -> Self {
        Self { module: module.to_owned(), members, locals, line: node.start_position().row }
    }

    /// The first `parts` of the module's name.
    pub(crate) fn start(&self, separator: &str, parts: usize) -> String {
        self.module.split(separator).take(parts).collect::<Vec<_>>().join(separator)
    }
}

impl Source {
    pub fn imports(&self) -> Vec<Import> {
        self.language.support().imports(self)
    }

    /// The import that a call makes, if it is to one of `loaders` and names its module outright.
    pub(crate) fn loaded(&self, call: Node, ancestors: &[Node], loaders: &[&str]) -> Option<Import> {
        let module = call.child_by_field_name("arguments")?.named_child(0).filter(|module| is_string(*module))?;
        loaders.contains(&self.field(call, "function")?).then(|| {
            let binding =
                ancestors.iter().rev().take(3).find(|it| matches!(it.kind(), "variable_declarator" | "assignment"));
            let locals = binding.and_then(|binding| binding.named_child(0)).map(|target| self.identifiers(target));
            Import::at(call, unquote(self.of(module)), Vec::new(), locals.unwrap_or_default())
        })
    }

    pub(crate) fn identifiers(&self, node: Node) -> Vec<String> {
        let words = self.of(node).split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '$'));
        words.filter(|word| !matches!(*word, "" | "as" | "type")).map(String::from).collect()
    }
}

/// A tree, with what its manifests say of where things are.
#[derive(Default)]
pub struct Modules {
    pub(crate) tree: Tree,
    /// The project's own packages: each one's name, as code imports it, and its folder.
    pub(crate) packages: Vec<(String, RepoPath)>,
    pub(crate) node: javascript::Manifests,
    /// The folders that hold top-level Python packages.
    pub(crate) python_roots: Vec<RepoPath>,
    /// The files of each Java package and C# namespace.
    pub(crate) namespaces: HashMap<String, Vec<RepoPath>>,
    /// The files that are found by their name alone, such as C's headers.
    pub(crate) by_name: HashMap<String, Vec<RepoPath>>,
}

/// The word after `keyword` at the start of a line.
pub(crate) fn declared<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    let rest = text.lines().find_map(|line| line.trim_start().strip_prefix(keyword))?;
    rest.split(|c: char| c.is_whitespace() || ";{\"'=".contains(c)).find(|word| !word.is_empty())
}

pub(crate) fn folders_above(path: &RepoPath) -> impl Iterator<Item = RepoPath> {
    path.parent().and_above()
}

pub(crate) fn relative(folder: &RepoPath, path: &str) -> Option<RepoPath> {
    RepoPath::within(Path::new("/r"), &folder.under(Path::new("/r")).join(path))
}

impl Modules {
    pub fn read(tree: &Tree, text: impl Fn(&RepoPath) -> Option<String>) -> Self {
        let (mut modules, families) =
            (Self { tree: tree.clone(), ..Self::default() }, Vec::from_iter(Language::families()));
        for path in tree.files().filter(|path| !path.is_secret()) {
            families.iter().for_each(|support| support.survey(&mut modules, path, &|| text(path).unwrap_or_default()));
        }
        modules
    }

    /// Whether a change to this file can move other files' imports.
    pub fn are_steered_by(path: &RepoPath) -> bool {
        Language::families().any(|support| support.steers_imports(path))
    }

    /// Whether a file stands for its folder.
    pub fn is_index(path: &RepoPath) -> bool {
        matches!(path.stem(), "__init__" | "index" | "mod" | "lib")
    }

    pub fn resolve(&self, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
        Language::of(from.as_str()).map(|it| it.support().resolve(self, from, import)).unwrap_or_default()
    }

    /// The files that a file imports, or sees without importing them.
    pub fn targets(&self, from: &RepoPath, imports: &[Import]) -> Vec<RepoPath> {
        let mut targets = Language::of(from.as_str()).map(|it| it.support().implicit(self, from)).unwrap_or_default();
        targets.extend(imports.iter().flat_map(|import| self.resolve(from, import)));
        targets.retain(|target| target != from);
        targets.sort();
        targets.dedup();
        targets
    }

    /// The package that an import takes from outside the project, if it does.
    pub fn external(&self, from: &RepoPath, import: &Import) -> Option<String> {
        let name = Language::of(from.as_str())?.support().package_of(self, import)?;
        (!name.is_empty() && !name.starts_with('.') && self.resolve(from, import).is_empty()).then_some(name)
    }

    /// Where the project's own module of this name would be. `None` for one that would be installed.
    pub fn expected_file(&self, from: &RepoPath, module: &str) -> Option<RepoPath> {
        Language::of(from.as_str())?.support().expected_file(self, from, module)
    }

    /// The file of a module that a text names, as in `shop.cart.total`.
    pub fn file_named<'a>(tree: &'a Tree, parts: &[String]) -> Option<&'a RepoPath> {
        let forms =
            |path: String| [".py", "/__init__.py", ".rs", "/mod.rs", ".java"].map(|ending| format!("{path}{ending}"));
        (2..=parts.len().min(8)).rev().find_map(|length| {
            let (whole, inner) = (parts[..length].join("/"), parts[1..length].join("/"));
            let places = [
                format!("src/{whole}"),
                format!("lib/{whole}"),
                format!("src/main/java/{whole}"),
                format!("src/{inner}"),
                whole,
            ];
            places.into_iter().flat_map(forms).find_map(|path| tree.file(&path))
        })
    }

    pub(crate) fn path(&self, path: &str) -> Option<&RepoPath> {
        self.tree.file(path).filter(|path| !path.is_secret())
    }

    pub(crate) fn existing(&self, path: &RepoPath) -> Option<RepoPath> {
        self.path(path.as_str()).cloned()
    }

    /// The folder of the project's package that `module` is in, and the rest of `module`.
    pub(crate) fn package<'a>(&'a self, module: &'a str, separator: &str) -> Option<(&'a RepoPath, &'a str)> {
        let inside = self.packages.iter().filter_map(|(name, folder)| {
            let rest = module.strip_prefix(name)?;
            Some((folder, if rest.is_empty() { rest } else { rest.strip_prefix(separator)? }))
        });
        inside.min_by_key(|(_, rest)| rest.len())
    }
}
