//! Ruby, with Minitest, RSpec and test-unit.

use tree_sitter::Node;
use ues_core::RepoPath;

use crate::language::{Dialect, Kinds, Support};
use crate::modules::{folders_above, relative};
use crate::outline::Role;
use crate::paths::in_test_folder;
use crate::runners::{Set, Tool};
use crate::source::{is_string, unquote};
use crate::stack::{Neighbours, Toolchain};
use crate::{Check, CheckKind, DefinitionKind, Habitat, Import, Language, Modules, Package, Project, Source};

pub(crate) const DIALECT: Dialect =
    Dialect { extensions: &["rb", "rake"], tag: "ruby", grammar: || tree_sitter_ruby::LANGUAGE.into() };

pub(crate) const TOOLCHAIN: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "RUBY* RBENV_* GEM_HOME GEM_PATH BUNDLE_GEMFILE BUNDLE_PATH BUNDLE_WITHOUT RAILS_ENV RACK_ENV",
        programs: "~/.rbenv ~/.rvm ~/.rubies ~/.gem $XDG_DATA_HOME/gem",
        environments: "$GEM_HOME",
        settings: "~/.bundle/config ~/.gemrc",
        credentials: "~/.gem/credentials $XDG_DATA_HOME/gem/credentials",
        ..Habitat::NONE
    },
    manifests: &["Gemfile", "Rakefile", ".gemspec"],
    loose: &["rb"],
    interpreters: &["ruby"],
    modules: &["rb"],
    frameworks: &[("'rails'", "rails"), ("\"rails\"", "rails")],
    checks,
    missing: &[("cannot load such file -- ", ' '), ("Could not find gem '", '\'')],
    declared: |name, text| {
        let gems = text.lines().map(str::trim).filter(|line| line.starts_with("gem ") || line.contains("_dependency"));
        (name == "Gemfile" || name.ends_with(".gemspec")).then(|| gems.map(String::from).collect())
    },
    install: |_, _, _| "bundle install".into(),
    has_installed: |_, _, _| Some("bundle check --dry-run".into()),
    tools: &[Tool {
        calls: &["rspec", "rake", "rails test"],
        runs: |language| language == Language::Ruby,
        shims: &[("ues_tests.rb", include_str!("../shims/ues_tests.rb"))],
        variables: |place| match place.shims.join("ues_tests.rb").to_str().filter(|path| !path.contains(' ')) {
            Some(path) => vec![Set::Adding("RUBYOPT", format!("-r{path}"))],
            None => vec![Set::Before("RUBYLIB", place.shims.into()), Set::Adding("RUBYOPT", "-rues_tests".into())],
        },
        ..Tool::PLAIN
    }],
    test_settings: |name, text| matches!(name, "Rakefile" | ".rspec").then(|| text.into()),
    ..Toolchain::PLAIN
};

fn checks(project: &Project, package: &Package, _: &Neighbours) -> Vec<Check> {
    let (dir, tests) =
        (&package.dir, Vec::from_iter(project.test_files(&package.dir).filter(|it| it.extension() == "rb")));
    let is_locked = dir.join("Gemfile.lock").under(project.files.root()).exists();
    let tasks = project.text(&dir.join("Rakefile")).unwrap_or_default();
    let line = match () {
        () if !tests.iter().any(|test| test.is_in(&dir.join("test")) || test.is_in(&dir.join("spec"))) => {
            return Vec::new();
        }
        () if tests.iter().any(|test| test.stem().ends_with("_spec")) && !tasks.contains("TestTask") => "rspec",
        () if project.has(dir, "bin/rails") => "rails test",
        () if tasks.contains("TestTask") => "rake test",
        () => r#"ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test}.rb"].sort.each { |it| require "./#{it}" }'"#,
    };
    vec![package.check(CheckKind::Test, &format!("{}{line}", if is_locked { "bundle exec " } else { "" }))]
}

pub(crate) struct Ruby;

/// A call's method, and its first argument without quotes.
fn called<'a>(source: &'a Source, node: Node) -> Option<(&'a str, &'a str)> {
    let first = node.child_by_field_name("arguments").filter(|_| node.kind() == "call")?.named_child(0)?;
    Some((source.field(node, "method")?, if is_string(first) { unquote(source.of(first)) } else { source.of(first) }))
}

impl Support for Ruby {
    fn servers(&self) -> &'static [&'static [&'static str]] {
        &[&["ruby-lsp"]]
    }

    fn kinds(&self) -> &'static Kinds {
        &Kinds {
            names: &["constant"],
            functions: &["method", "singleton_method", "do_block"],
            branches: &["if", "unless", "if_modifier", "unless_modifier", "begin", "rescue_modifier"],
            comparisons: &["binary"],
            results: &["then", "body_statement", "conditional"],
            ..Kinds::USUAL
        }
    }

    fn asserts(&self, callee: &str) -> bool {
        let last = callee.rsplit('.').next().unwrap_or_default();
        ["refute", "must_", "wont_", "flunk"].iter().any(|start| last.starts_with(start))
            || callee.starts_with("expect")
            || callee.starts_with("is_expected")
    }

    fn is_test_file(&self, path: &str, stem: &str) -> bool {
        let is_named = stem.starts_with("test_") || stem.starts_with("spec_");
        stem.ends_with("_test")
            || stem.ends_with("_spec")
            || in_test_folder(path) && is_named && !stem.ends_with("_helper")
    }

    fn role(&self, source: &Source, node: Node, _: &[Node]) -> Option<(String, Role)> {
        match node.kind() {
            "method" | "singleton_method" => {
                source.named(node, DefinitionKind::test_if(source.field(node, "name")?.starts_with("test_")))
            }
            "class" | "module" if node.is_named() => source.named(node, DefinitionKind::Class),
            _ => match called(source, node).filter(|_| node.child_by_field_name("block").is_some())? {
                ("it" | "specify" | "test", title) => Some((title.into(), Role::Defines(DefinitionKind::Test))),
                ("describe" | "context", title) => Some((title.into(), Role::Groups)),
                _ => None,
            },
        }
    }

    fn imports(&self, source: &Source) -> Vec<Import> {
        let mut imports = Vec::new();
        source.visit(|node, _| {
            match called(source, node) {
                Some(("require", name)) => imports.push(Import::at(node, name, Vec::new(), Vec::new())),
                Some(("require_relative", name)) => {
                    imports.push(Import::at(node, &format!("./{name}"), Vec::new(), Vec::new()))
                }
                _ => {}
            }
            true
        });
        imports
    }

    fn resolve(&self, modules: &Modules, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
        let file = format!("{}.rb", import.module.trim_end_matches(".rb"));
        let folders: Vec<RepoPath> = match file.starts_with('.') {
            true => vec![from.parent()],
            false => {
                folders_above(from).flat_map(|folder| ["lib", "test", "spec"].map(|name| folder.join(name))).collect()
            }
        };
        Vec::from_iter(folders.iter().find_map(|folder| modules.existing(&relative(folder, &file)?)))
    }

    fn package_of(&self, _: &Modules, import: &Import) -> Option<String> {
        Some(import.start("/", 1))
    }
}
