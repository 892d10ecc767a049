//! Checks of the stacks whose build tool runs them.

use super::{Package, Project, opaque};
use crate::Check;
use crate::CheckKind::{Build, Lint, Test, Typecheck};
use crate::runners::{Format, Runner, quote, recognise};

/// `is_nested` says that a package of the same stack lies above this one.
pub fn checks(project: &Project, package: &Package, is_nested: bool) -> Vec<Check> {
    let (dir, manifest) = (&package.dir, project.text(&package.manifest).unwrap_or_default());
    let test = |line: &str, runner| Check::new(Test, line, dir, package.manifest.as_str(), runner);
    let known = |line: &str| recognise(line, "").map(|runner| test(line, runner));
    let junit = |line: String, glob: &str| test(&line, Runner::new(Format::Junit(glob.into()), &line));
    let wrapper = |name: &str, tool: &str| if project.has(dir, name) { format!("./{name}") } else { tool.to_owned() };
    match package.stack {
        "rust" => {
            let is_workspace = |text: &str| text.lines().any(|line| line.starts_with("[workspace"));
            let in_workspace = dir
                .and_above()
                .skip(1)
                .any(|outer| project.text(&outer.join("Cargo.toml")).is_some_and(|text| is_workspace(&text)));
            if is_nested && in_workspace && !is_workspace(&manifest) {
                return Vec::new();
            }
            let scope = if is_workspace(&manifest) { " --workspace" } else { "" };
            let uses_clippy = manifest.contains("lints.clippy")
                || project.has(dir, "clippy.toml")
                || project.has(dir, ".clippy.toml");
            let lint = uses_clippy.then(|| opaque(Lint, &format!("cargo clippy{scope} --all-targets"), package));
            known(&format!("cargo test{scope}")).into_iter().chain(lint).collect()
        }
        "go" => known("go test ./...").into_iter().chain([opaque(Lint, "go vet ./...", package)]).collect(),
        _ if is_nested && package.stack != "flutter" => Vec::new(),
        "maven" => vec![junit(format!("{} -B test", wrapper("mvnw", "mvn")), "**/surefire-reports/TEST-*.xml")],
        "gradle" => vec![junit(
            format!("{} --no-daemon cleanTest test", wrapper("gradlew", "gradle")),
            "**/test-results/**/*.xml",
        )],
        "dotnet" => [(Build, "build"), (Test, "test")]
            .map(|(kind, verb)| opaque(kind, &format!("dotnet {verb} {}", quote(package.manifest.name())), package))
            .into(),
        "flutter" => {
            let tool = if manifest.contains("flutter:") { "flutter" } else { "dart" };
            [(Typecheck, "analyze"), (Test, "test")]
                .map(|(kind, verb)| opaque(kind, &format!("{tool} {verb}"), package))
                .into()
        }
        _ => {
            let has_rule = |name: &&str| {
                manifest.lines().any(|line| {
                    line.split_once(':').is_some_and(|(targets, rest)| {
                        !rest.starts_with('=')
                            && !line.starts_with('\t')
                            && targets.split(' ').any(|target| target == *name)
                    })
                })
            };
            let rules = [
                (Test, &["test", "check", "tests"][..]),
                (Lint, &["lint"]),
                (Typecheck, &["typecheck"]),
                (Build, &["build"]),
            ];
            rules
                .into_iter()
                .filter_map(|(kind, names)| {
                    Some(opaque(kind, &format!("make {}", names.iter().copied().find(has_rule)?), package))
                })
                .collect()
        }
    }
}
