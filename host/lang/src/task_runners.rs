//! Make and just, whose rules mostly call another stack's tools.

use ues_core::RepoPath;

use crate::CheckKind::{Build, Lint, Test, Typecheck};
use crate::stack::{Neighbours, Toolchain, blocks};
use crate::{Check, CheckKind, Package, Project};

const RULES: [(CheckKind, &[&str]); 4] =
    [(Test, &["test", "check", "tests"]), (Lint, &["lint"]), (Typecheck, &["typecheck", "mypy"]), (Build, &["build"])];

pub(crate) const MAKE: Toolchain = Toolchain {
    manifests: &["Makefile", "makefile", "GNUmakefile"],
    checks: |project, package, neighbours| checks(project, package, neighbours, "make"),
    expand: |project, dir, step| expand(project, dir, step.strip_prefix("make ")?, MAKE.manifests),
    test_settings: |name, text| MAKE.manifests.contains(&name).then(|| test_rules(text)),
    is_wrapper: true,
    ..Toolchain::PLAIN
};

pub(crate) const JUST: Toolchain = Toolchain {
    manifests: &["justfile", "Justfile"],
    checks: |project, package, neighbours| checks(project, package, neighbours, "just"),
    expand: |project, dir, step| expand(project, dir, step.strip_prefix("just ")?, JUST.manifests),
    test_settings: |name, text| JUST.manifests.contains(&name).then(|| test_rules(text)),
    is_wrapper: true,
    ..Toolchain::PLAIN
};

fn is_recipe(line: &str) -> bool {
    line.starts_with(['\t', ' '])
}

fn test_rules(text: &str) -> String {
    // A macro that is defined for every file, such as `NDEBUG`, is defined for the tests too.
    let macros = text.split_whitespace().filter(|word| word.starts_with("-D") || word.contains("=-D"));
    blocks(text, |line| ["test", "check"].iter().any(|start| line.to_lowercase().starts_with(start)), is_recipe)
        + &macros.collect::<String>()
}

/// The commands of a rule, after those of the rules that it needs. `None` if there is no such rule.
fn recipe(text: &str, name: &str, depth: u8) -> Option<Vec<String>> {
    let joined = text.replace("\\\n", " ");
    let lines: Vec<&str> = joined.lines().filter(|line| !line.trim().is_empty()).collect();
    lines.chunk_by(|_, next| is_recipe(next)).find_map(|rule| {
        let (names, needs) = rule[0].split_once(':').filter(|(_, rest)| !rest.starts_with('='))?;
        names.split(' ').any(|it| it == name).then(|| {
            let needed =
                needs.split_whitespace().filter(|_| depth > 0).take(10).filter_map(|it| recipe(text, it, depth - 1));
            let own = rule[1..].iter().map(|line| line.trim().trim_start_matches(['@', '-']).to_owned());
            needed.flatten().chain(own.filter(|line| !line.starts_with('#'))).collect()
        })
    })
}

/// The commands of the rules that test or lint.
pub(crate) fn checking_lines(text: &str) -> Vec<String> {
    RULES[..3].iter().flat_map(|(_, names)| *names).filter_map(|name| recipe(text, name, 2)).flatten().collect()
}

fn expand(project: &Project, dir: &RepoPath, rule: &str, manifests: &[&str]) -> Option<Vec<String>> {
    let text = manifests.iter().find_map(|name| project.text(&dir.join(name)))?;
    recipe(&text, rule.trim(), 2).filter(|lines| !lines.is_empty())
}

fn checks(project: &Project, package: &Package, neighbours: &Neighbours, program: &str) -> Vec<Check> {
    let text = project.text(&package.manifest).filter(|_| !neighbours.is_nested).unwrap_or_default();
    let check = |(kind, names): (_, &[&str])| {
        let name = names.iter().find(|name| recipe(&text, name, 0).is_some())?;
        Some(package.script(project, kind, &format!("{program} {name}")))
    };
    RULES.into_iter().filter_map(check).collect()
}
