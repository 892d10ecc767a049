//! PHP, with Composer and PHPUnit.

use tree_sitter::Node;
use ues_core::RepoPath;

use crate::language::{Dialect, Kinds, Support};
use crate::modules::relative;
use crate::outline::Role;
use crate::runners::{Format, Place, Report, Set, Tool, files_in};
use crate::stack::{Toolchain, picked};
use crate::{CheckKind, DefinitionKind, Habitat, Import, Language, Modules, Source, words};

/// The name under which the files are noted that Composer or PHPUnit loads before any other.
const PRELOADED: &str = "<php>";
const SETTINGS: [&str; 3] = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];

pub(crate) const DIALECT: Dialect =
    Dialect { extensions: &["php"], tag: "php", grammar: || tree_sitter_php::LANGUAGE_PHP.into() };

pub(crate) const TOOLCHAIN: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "PHP_INI_SCAN_DIR COMPOSER_HOME XDEBUG_MODE APP_ENV",
        programs: "~/.phpenv",
        packages: "$XDG_CACHE_HOME/composer",
        credentials: "$COMPOSER_HOME/auth.json",
        ..Habitat::NONE
    },
    manifests: &["composer.json", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"],
    interpreters: &["php"],
    frameworks: &[("laravel/", "laravel"), ("symfony/framework", "symfony")],
    checks: |project, package, _| {
        let installed = |name: &str| {
            project.on_disk_above(&package.dir, &format!("vendor/bin/{name}")).map(|it| it.seen_from(&package.dir))
        };
        let has_settings = SETTINGS.iter().any(|name| project.has(&package.dir, name));
        let program = installed("pest").or(installed("phpunit")).unwrap_or("phpunit".into());
        let tests = project.test_files(&package.dir).any(|file| file.extension() == "php");
        let tests = tests
            .then(|| package.check(CheckKind::Test, &if has_settings { program } else { format!("{program} tests") }));
        let is_analysed = ["phpstan.neon", "phpstan.neon.dist"].iter().any(|name| project.has(&package.dir, name));
        let types = installed("phpstan")
            .filter(|_| is_analysed)
            .map(|it| format!("{it} analyse --no-progress --error-format=raw"));
        tests.into_iter().chain(types.map(|line| package.check(CheckKind::Typecheck, &line))).collect()
    },
    declared: |name, text| {
        let manifest = (name == "composer.json").then(|| serde_json::from_str(text).unwrap_or_default())?;
        Some(
            crate::dependencies::named(&manifest, &["/require", "/require-dev"])
                .into_iter()
                .filter(|it| it.contains('/'))
                .collect(),
        )
    },
    install: |_, _, _| "composer update --no-interaction --minimal-changes".into(),
    has_installed: |_, _, _| {
        Some("composer install --dry-run --no-interaction 2>&1 | grep 'Nothing to install'".into())
    },
    tools: &[Tool {
        calls: &["phpunit", "pest", "paratest"],
        runs: |language| language == Language::Php,
        shims: &[
            ("ues_tests.php", include_str!("../shims/ues_tests.php")),
            ("php/ues.ini", "auto_prepend_file = '@/ues_tests.php'\n"),
        ],
        variables: |place| vec![Set::After("PHP_INI_SCAN_DIR", place.shims.join("php"))],
        stops: &["--stop-on-"],
        reports: (Format::Junit, |_, place| files_in(place.reports, "xml", 0)),
        read,
        ..Tool::PLAIN
    }],
    test_settings: |name, text| match name {
        "composer.json" => {
            Some(picked(&serde_json::from_str(text).unwrap_or_default(), &["/scripts/test", "/autoload-dev"]))
        }
        _ => SETTINGS.contains(&name).then(|| text.into()),
    },
    ..Toolchain::PLAIN
};

fn read(_: &str, place: &Place) -> Option<Report> {
    let mut report = place.reported()?;
    let settings: String = SETTINGS.iter().map(|name| place.text(&place.check.dir.join(name))).collect();
    let stops = ["Failure", "Error", "Defect"].iter().any(|what| settings.contains(&format!("stopOn{what}=\"true\"")));
    report.complete &= !stops || report.results.red().next().is_none();
    Some(report)
}

pub(crate) struct Php;

impl Support for Php {
    fn kinds(&self) -> &'static Kinds {
        &Kinds {
            names: &["name"],
            strings: &["encapsed_string"],
            calls: &["function_call_expression", "member_call_expression", "scoped_call_expression"],
            functions: &["anonymous_function"],
            containers: &["argument", "array_creation_expression", "array_element_initializer", "unary_op_expression"],
            ..Kinds::USUAL
        }
    }

    fn asserts(&self, callee: &str) -> bool {
        let last = callee.rsplit('.').next().unwrap_or_default();
        last.starts_with("assert") || last.starts_with("expectException") || callee == "$this.fail"
    }

    fn is_test_file(&self, _: &str, stem: &str) -> bool {
        stem.ends_with("Test")
    }

    fn role(&self, source: &Source, node: Node, _: &[Node]) -> Option<(String, Role)> {
        match node.kind() {
            "function_definition" => source.named(node, DefinitionKind::Function),
            "method_declaration" => {
                let is_marked = source.field(node, "attributes").is_some_and(|marks| marks.contains("Test]"))
                    || node
                        .prev_named_sibling()
                        .is_some_and(|before| before.kind() == "comment" && source.of(before).contains("@test"));
                source
                    .named(node, DefinitionKind::test_if(is_marked || source.field(node, "name")?.starts_with("test")))
            }
            "class_declaration" | "interface_declaration" | "trait_declaration" | "enum_declaration" => {
                source.named(node, DefinitionKind::Class)
            }
            _ => None,
        }
    }

    /// Classes load by themselves, so the first import stands for all that the file names.
    fn imports(&self, source: &Source) -> Vec<Import> {
        let mut classes: Vec<String> = words::identifiers(&source.text)
            .filter(|word| word.starts_with(char::is_uppercase))
            .map(String::from)
            .collect();
        classes.sort();
        classes.dedup();
        let mut imports = vec![Import { module: String::new(), members: classes, locals: Vec::new(), line: 0 }];
        source.visit(|node, _| {
            let is_loading = node.kind().ends_with("_expression")
                && (node.kind().starts_with("require") || node.kind().starts_with("include"));
            let file = source.of(node).split(['\'', '"']).nth(1).filter(|_| is_loading);
            imports.extend(file.map(|file| Import::at(node, file.trim_start_matches('/'), Vec::new(), Vec::new())));
            !is_loading
        });
        imports
    }

    fn steers_imports(&self, path: &RepoPath) -> bool {
        TOOLCHAIN.manifests.contains(&path.name())
    }

    fn survey(&self, modules: &mut Modules, path: &RepoPath, text: &dyn Fn() -> String) {
        if path.extension() == "php" {
            modules.by_name.entry(path.name().into()).or_default().push(path.clone());
        } else if self.steers_imports(path) {
            let text = text();
            let loaded =
                text.split('"').filter(|it| it.ends_with(".php")).filter_map(|it| relative(&path.parent(), it));
            modules.by_name.entry(PRELOADED.into()).or_default().extend(loaded);
        }
    }

    fn resolve(&self, modules: &Modules, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
        let classes = import.members.iter().filter_map(|class| modules.by_name.get(&format!("{class}.php"))).flatten();
        let file = relative(&from.parent(), &import.module).and_then(|file| modules.existing(&file));
        classes.filter(|file| *file != from).cloned().chain(file).collect()
    }

    fn implicit(&self, modules: &Modules, from: &RepoPath) -> Vec<RepoPath> {
        let preloaded = modules.by_name.get(PRELOADED).into_iter().flatten();
        preloaded.filter(|file| *file != from).filter_map(|file| modules.existing(file)).collect()
    }

    fn package_of(&self, _: &Modules, _: &Import) -> Option<String> {
        None
    }
}
