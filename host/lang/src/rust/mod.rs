//! Rust and Cargo.

pub(crate) mod cargo_test;

use std::ops::Range;

use tree_sitter::Node;
use ues_core::RepoPath;

use crate::language::{Dialect, Support};
use crate::modules::{declared, folders_above};
use crate::outline::{Role, is_at_top};
use crate::paths::in_test_folder;
use crate::source::lines;
use crate::stack::{Neighbours, Toolchain};
use crate::{Check, CheckKind, DefinitionKind, Habitat, Import, Modules, Package, Project, Source};

pub(crate) const DIALECT: Dialect =
    Dialect { extensions: &["rs"], tag: "rust", grammar: || tree_sitter_rust::LANGUAGE.into() };

pub(crate) const CARGO: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "CARGO* RUST* CLIPPY_* SCCACHE_DIR NEXTEST_* PROPTEST_* BINDGEN_*",
        defaults: &[("CARGO_HOME", "~/.cargo")],
        programs: "$CARGO_HOME ~/.rustup",
        packages: "$CARGO_HOME/registry $CARGO_HOME/git",
        builds: "$XDG_CACHE_HOME/sccache $SCCACHE_DIR $CARGO_HOME/.package-cache $CARGO_HOME/.package-cache-mutate",
        essential: "$CARGO_HOME/registry $CARGO_HOME/git",
        settings: "$CARGO_HOME/config.toml $CARGO_HOME/config",
        credentials: "$CARGO_HOME/credentials.toml $CARGO_HOME/credentials",
        offline: &[("CARGO_NET_OFFLINE", "true")],
        offline_signs: &["--offline was specified", "you're using offline mode", "you are in the offline mode"],
        ..Habitat::NONE
    },
    manifests: &["Cargo.toml"],
    checks,
    missing: &[
        ("no matching package named `", '`'),
        ("error: failed to get `", '`'),
        ("failed to download `", '`'),
        ("error: no such command: `", '`'),
    ],
    declared: |name, text| {
        let tables = ["/dependencies", "/dev-dependencies", "/build-dependencies", "/workspace/dependencies"];
        (name == "Cargo.toml").then(|| crate::dependencies::named(&toml::from_str(text).unwrap_or_default(), &tables))
    },
    install: |_, _, _| "cargo fetch".into(),
    checks_fetch: true,
    tools: &[cargo_test::TOOL],
    gate: |_, package, words| {
        let is_clippy = matches!(words, ["cargo", "clippy", ..])
            && !words.contains(&"--fix")
            && which::which("cargo-clippy").is_ok();
        is_clippy.then(|| package.check(CheckKind::Lint, &words.join(" ")))
    },
    test_settings: |name, text| {
        let parts = ["/lib/harness", "/lib/test", "/lib/doctest", "/package/autotests", "/profile/test", "/test"];
        (name == "Cargo.toml").then(|| crate::stack::picked(&toml::from_str(text).unwrap_or_default(), &parts))
    },
    ..Toolchain::PLAIN
};

fn checks(project: &Project, package: &Package, neighbours: &Neighbours) -> Vec<Check> {
    let (dir, manifest) = (&package.dir, project.text(&package.manifest).unwrap_or_default());
    let is_workspace = |text: &str| text.lines().any(|line| line.starts_with("[workspace"));
    let mut outer = dir.and_above().skip(1).filter_map(|outer| project.text(&outer.join("Cargo.toml")));
    if neighbours.is_nested && outer.any(|text| is_workspace(&text)) && !is_workspace(&manifest) {
        return Vec::new();
    }
    let scope = if is_workspace(&manifest) { " --workspace" } else { "" };
    let uses_clippy =
        manifest.contains("lints.clippy") || project.has(dir, "clippy.toml") || project.has(dir, ".clippy.toml");
    let lint = uses_clippy.then(|| package.check(CheckKind::Lint, &format!("cargo clippy{scope} --all-targets")));
    [package.check(CheckKind::Test, &format!("cargo test{scope}"))].into_iter().chain(lint).collect()
}

pub(crate) struct Rust;

/// The attributes before an item, nearest first.
pub(crate) fn attributes(node: Node<'_>) -> Vec<Node<'_>> {
    if !node.kind().ends_with("_item") {
        return Vec::new();
    }
    std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling)
        .filter(|node| !node.kind().ends_with("comment"))
        .take_while(|node| node.kind() == "attribute_item")
        .collect()
}

impl Source {
    /// The lines of test code inside a source file, as Rust keeps it.
    pub fn inline_tests(&self) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        if self.language == crate::Language::Rust {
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
}

impl Support for Rust {
    fn imports_all(&self) -> bool {
        true
    }

    fn servers(&self) -> &'static [&'static [&'static str]] {
        &[&["rust-analyzer"]]
    }

    fn is_test_file(&self, path: &str, stem: &str) -> bool {
        in_test_folder(path) || matches!(stem, "test" | "tests")
    }

    fn role(&self, source: &Source, node: Node, ancestors: &[Node]) -> Option<(String, Role)> {
        match node.kind() {
            "function_item" => {
                source.named(node, DefinitionKind::test_if(attributes(node).iter().any(|it| source.marks_test(*it))))
            }
            "macro_definition" => source.named(node, DefinitionKind::Function),
            "struct_item" | "enum_item" | "trait_item" | "type_item" => source.named(node, DefinitionKind::Class),
            "const_item" | "static_item" if is_at_top(ancestors) => source.named(node, DefinitionKind::Value),
            "impl_item" => Some((source.last_type(node.child_by_field_name("type")?)?, Role::Groups)),
            "mod_item" => Some((source.field(node, "name")?.to_owned(), Role::Groups)),
            _ => None,
        }
    }

    fn imports(&self, source: &Source) -> Vec<Import> {
        let mut imports = Vec::new();
        source.visit(|node, _| {
            let name = || source.field(node, "name").unwrap_or_default();
            match node.kind() {
                "use_declaration" | "extern_crate_declaration" => {
                    let path = source.field(node, "argument").unwrap_or_else(name);
                    let (module, list) = path.split_once('{').unwrap_or((path, ""));
                    let members =
                        list.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
                    let module = module.split(" as ").next().unwrap_or_default().trim_end_matches([':', '*']);
                    imports.push(Import::at(node, module, members.map(String::from).collect(), Vec::new()));
                }
                "mod_item" if node.child_by_field_name("body").is_none() => {
                    imports.push(Import::at(node, &format!("self::{}", name()), Vec::new(), Vec::new()));
                }
                _ => {}
            }
            true
        });
        imports
    }

    fn steers_imports(&self, path: &RepoPath) -> bool {
        path.name() == "Cargo.toml"
    }

    fn survey(&self, modules: &mut Modules, path: &RepoPath, text: &dyn Fn() -> String) {
        if self.steers_imports(path) {
            let text = text();
            let name = |section| declared(text.split_once(section)?.1.split("\n[").next()?, "name");
            modules
                .packages
                .extend(name("[lib]").or(name("[package]")).map(|name| (name.replace('-', "_"), path.parent())));
        }
    }

    fn resolve(&self, modules: &Modules, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
        let own = if Modules::is_index(from) || from.stem() == "main" || from.parent().name() == "tests" {
            from.parent()
        } else {
            from.parent().join(from.stem())
        };
        let (first, mut rest) = import.module.split_once("::").unwrap_or((&import.module, ""));
        let base = match first {
            "crate" => folders_above(from).find(|folder| folder.name() == "src"),
            "self" => Some(own),
            "super" => {
                let mut base = own.parent();
                while let Some(above) = rest.strip_prefix("super") {
                    (base, rest) = (base.parent(), above.trim_start_matches(':'));
                }
                Some(base)
            }
            name => modules.package(name, "::").map(|(root, _)| root.join("src")),
        };
        let Some(base) = base else { return Vec::new() };
        let module = |folder: &RepoPath| {
            [
                RepoPath::new(format!("{}.rs", folder.as_str())),
                folder.join("mod.rs"),
                folder.join("lib.rs"),
                folder.join("main.rs"),
            ]
            .iter()
            .find_map(|path| modules.existing(path))
        };
        let deepest = base.join(&rest.replace("::", "/"));
        let along = folders_above(&deepest.join("_"))
            .take_while(|folder| folder.is_in(&base))
            .find_map(|folder| module(&folder));
        along
            .into_iter()
            .chain(import.members.iter().filter_map(|member| module(&deepest.join(member))))
            .filter(|path| path != from)
            .collect()
    }

    fn implicit(&self, modules: &Modules, from: &RepoPath) -> Vec<RepoPath> {
        Vec::from_iter(
            modules.existing(&from.parent().parent().join("src/lib.rs")).filter(|_| from.parent().name() == "tests"),
        )
    }

    fn package_of(&self, _: &Modules, import: &Import) -> Option<String> {
        Some(import.start("::", 1))
            .filter(|it| !["crate", "self", "super"].contains(&it.as_str()) && !it.starts_with(char::is_uppercase))
    }
}
