//! Go.

pub(crate) mod go_test;

use tree_sitter::Node;
use ues_core::RepoPath;

use crate::language::{Dialect, Support};
use crate::modules::declared;
use crate::outline::{Role, is_at_top};
use crate::source::unquote;
use crate::stack::Toolchain;
use crate::{CheckKind, DefinitionKind, Habitat, Import, Modules, Source};

pub(crate) const DIALECT: Dialect =
    Dialect { extensions: &["go"], tag: "go", grammar: || tree_sitter_go::LANGUAGE.into() };

pub(crate) const TOOLCHAIN: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "GO111MODULE GOAMD64 GOARCH GOARM* GOBIN GOCACHE GODEBUG GOENV GOEXPERIMENT GOFLAGS GOGC GOINSECURE \
            GOMAXPROCS GOMEMLIMIT GOMODCACHE GONO* GOOS GOPATH GOPRIVATE GOPROXY GOROOT GOSUMDB GOTOOLCHAIN GOWORK CGO_*",
        defaults: &[("GOPATH", "~/go"), ("GOCACHE", "$XDG_CACHE_HOME/go-build")],
        programs: "~/.gvm ~/.goenv",
        packages: "$GOPATH/pkg $GOMODCACHE $XDG_CACHE_HOME/golangci-lint",
        builds: "$GOCACHE",
        essential: "$GOCACHE $GOPATH/pkg",
        settings: "$XDG_CONFIG_HOME/go/env",
        ..Habitat::NONE
    },
    manifests: &["go.mod"],
    checks: |_, package, _| {
        vec![package.check(CheckKind::Test, "go test ./..."), package.check(CheckKind::Lint, "go vet ./...")]
    },
    missing: &[
        ("no required module provides package ", ';'),
        ("missing go.sum entry for module providing package ", ' '),
    ],
    declared: |name, text| {
        let lines = text.lines().map(|line| line.trim().trim_start_matches("require "));
        (name == "go.mod")
            .then(|| lines.filter(|line| line.contains(" v") && !line.contains("=>")).map(String::from).collect())
    },
    install: |_, _, _| "go mod tidy".into(),
    checks_fetch: true,
    tools: &[go_test::TOOL],
    gate: |_, package, words| {
        let is_linter =
            matches!(words, ["staticcheck", ..] | ["golangci-lint", "run", ..]) && which::which(words[0]).is_ok();
        is_linter.then(|| package.check(CheckKind::Lint, &words.join(" ")))
    },
    ..Toolchain::PLAIN
};

pub(crate) struct Go;

fn package(modules: &Modules, folder: &RepoPath) -> Vec<RepoPath> {
    let is_source = |path: &&RepoPath| path.extension() == "go" && !path.stem().ends_with("_test");
    let own = modules
        .tree
        .below(folder)
        .filter(is_source)
        .filter(|path| path.below(folder).is_some_and(|rest| !rest.contains('/')));
    own.filter_map(|path| modules.existing(path)).collect()
}

impl Support for Go {
    fn imports_all(&self) -> bool {
        true
    }

    fn servers(&self) -> &'static [&'static [&'static str]] {
        &[&["gopls"]]
    }

    fn is_test_file(&self, _: &str, stem: &str) -> bool {
        stem.ends_with("_test")
    }

    fn role(&self, source: &Source, node: Node, ancestors: &[Node]) -> Option<(String, Role)> {
        match node.kind() {
            "function_declaration" => {
                source.named(node, DefinitionKind::test_if(source.field(node, "name")?.starts_with("Test")))
            }
            "method_declaration" => source.named(node, DefinitionKind::Function),
            "type_spec" => source.named(node, DefinitionKind::Class),
            "const_spec" | "var_spec" if is_at_top(ancestors) => source.named(node, DefinitionKind::Value),
            _ => None,
        }
    }

    fn imports(&self, source: &Source) -> Vec<Import> {
        let mut imports = Vec::new();
        source.visit(|node, _| {
            if node.kind() == "import_spec" {
                let module = unquote(source.field(node, "path").unwrap_or_default());
                let local = source.field(node, "name").or(module.rsplit('/').next()).map(String::from);
                imports.push(Import::at(node, module, Vec::new(), Vec::from_iter(local)));
            }
            true
        });
        imports
    }

    fn steers_imports(&self, path: &RepoPath) -> bool {
        path.name() == "go.mod"
    }

    fn survey(&self, modules: &mut Modules, path: &RepoPath, text: &dyn Fn() -> String) {
        if self.steers_imports(path) {
            modules.packages.extend(declared(&text(), "module ").map(|name| (name.into(), path.parent())));
        }
    }

    fn resolve(&self, modules: &Modules, _: &RepoPath, import: &Import) -> Vec<RepoPath> {
        modules.package(&import.module, "/").map(|(root, rest)| package(modules, &root.join(rest))).unwrap_or_default()
    }

    fn implicit(&self, modules: &Modules, from: &RepoPath) -> Vec<RepoPath> {
        package(modules, &from.parent())
    }

    fn package_of(&self, _: &Modules, import: &Import) -> Option<String> {
        Some(import.start("/", 3))
    }
}
