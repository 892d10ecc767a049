//! What the manifests say of where things are. It is read once for a tree.

use std::collections::HashMap;

use serde_json::Value;
use ues_core::RepoPath;

use crate::Corpus;

#[derive(Default)]
pub struct Layout {
    /// The project's own packages: each one's name, as code imports it, and its folder.
    packages: Vec<(String, RepoPath)>,
    /// Each package.json, tsconfig.json and the like, by its path.
    pub json: HashMap<RepoPath, Value>,
    /// The folders that hold top-level Python packages.
    pub python_roots: Vec<RepoPath>,
    /// The files of each Java package and C# namespace.
    pub namespaces: HashMap<String, Vec<RepoPath>>,
    /// C and C++ headers by their names.
    pub headers: HashMap<String, Vec<RepoPath>>,
}

fn is_json(path: &RepoPath) -> bool {
    let name = path.name();
    name == "package.json"
        || (name.ends_with(".json") && (name.starts_with("tsconfig") || name.starts_with("jsconfig")))
}

/// Whether a change to this file can move other files' imports.
pub fn steers_imports(path: &RepoPath) -> bool {
    is_json(path) || matches!(path.name(), "Cargo.toml" | "go.mod") || matches!(path.extension(), "java" | "cs")
}

/// The word after `keyword` at the start of a line.
fn declared<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    let rest = text.lines().find_map(|line| line.trim_start().strip_prefix(keyword))?;
    rest.split(|c: char| c.is_whitespace() || ";{\"'=".contains(c)).find(|word| !word.is_empty())
}

impl Layout {
    pub fn read(corpus: &Corpus) -> Self {
        let mut layout = Self::default();
        for path in corpus.paths() {
            let text = || corpus.text(path).unwrap_or_default();
            let name = match (path.name(), path.extension()) {
                _ if is_json(path) => {
                    let json: Value =
                        jsonc_parser::parse_to_serde_value(&text(), &Default::default()).unwrap_or_default();
                    layout.json.entry(path.clone()).or_insert(json)["name"].as_str().map(String::from)
                }
                ("Cargo.toml", _) => {
                    let text = text();
                    let name = |section| declared(text.split_once(section)?.1.split("\n[").next()?, "name");
                    name("[lib]").or(name("[package]")).map(|name| name.replace('-', "_"))
                }
                ("go.mod", _) => declared(&text(), "module ").map(String::from),
                ("pyproject.toml" | "setup.py", _) => {
                    layout.python_roots.extend([path.parent(), path.parent().join("src")]);
                    None
                }
                (_, extension @ ("java" | "cs")) => {
                    let text = text();
                    let name = declared(&text, if extension == "cs" { "namespace " } else { "package " });
                    layout.namespaces.entry(name.unwrap_or_default().into()).or_default().push(path.clone());
                    None
                }
                (name, "h" | "hh" | "hpp" | "hxx" | "inc") => {
                    layout.headers.entry(name.into()).or_default().push(path.clone());
                    None
                }
                _ => None,
            };
            layout.packages.extend(name.map(|name| (name, path.parent())));
        }
        layout
    }

    /// The folder of the project's package that `module` is in, and the rest of `module`.
    pub fn package<'a>(&'a self, module: &'a str, separator: &str) -> Option<(&'a RepoPath, &'a str)> {
        let inside = self.packages.iter().filter_map(|(name, folder)| {
            let rest = module.strip_prefix(name)?;
            Some((folder, if rest.is_empty() { rest } else { rest.strip_prefix(separator)? }))
        });
        inside.min_by_key(|(_, rest)| rest.len())
    }
}
