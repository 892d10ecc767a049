//! Build tools whose code UES does not read: Flutter and Make.

use crate::CheckKind::{Build, Lint, Test, Typecheck};
use crate::stack::{Neighbours, Toolchain};
use crate::{Check, Package, Project};

pub(crate) const FLUTTER: Toolchain = Toolchain {
    manifests: &["pubspec.yaml"],
    checks: |project, package, _| {
        let tool =
            if project.text(&package.manifest).is_some_and(|it| it.contains("flutter:")) { "flutter" } else { "dart" };
        [(Typecheck, "analyze"), (Test, "test")]
            .map(|(kind, verb)| package.opaque(kind, &format!("{tool} {verb}")))
            .into()
    },
    ..Toolchain::PLAIN
};

pub(crate) const MAKE: Toolchain =
    Toolchain { manifests: &["Makefile", "makefile", "GNUmakefile"], checks: make, ..Toolchain::PLAIN };

fn make(project: &Project, package: &Package, neighbours: &Neighbours) -> Vec<Check> {
    let manifest = project.text(&package.manifest).filter(|_| !neighbours.is_nested).unwrap_or_default();
    let has_rule = |name: &&str| {
        let mut rules = manifest.lines().filter(|line| !line.starts_with('\t')).filter_map(|line| line.split_once(':'));
        rules.any(|(targets, rest)| !rest.starts_with('=') && targets.split(' ').any(|target| target == *name))
    };
    let rules =
        [(Test, &["test", "check", "tests"][..]), (Lint, &["lint"]), (Typecheck, &["typecheck"]), (Build, &["build"])];
    let check = |(kind, names): (_, &[&str])| {
        Some(package.opaque(kind, &format!("make {}", names.iter().copied().find(has_rule)?)))
    };
    rules.into_iter().filter_map(check).collect()
}
