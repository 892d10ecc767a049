//! Checks from `package.json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use ues_core::RepoPath;

use crate::runners::{Runner, is_idle, quote};
use crate::stack::{Neighbours, Toolchain, picked, whole};
use crate::{Check, CheckKind, Habitat, Package, Project};

pub(crate) const TOOLCHAIN: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "NODE_* NPM_CONFIG_* YARN_* PNPM_* COREPACK_* NVM_* FNM_* VOLTA_* BUN_* DENO_DIR DENO_INSTALL TS_NODE_* \
            BABEL_* PLAYWRIGHT_BROWSERS_PATH PUPPETEER_* CYPRESS_CACHE_FOLDER CHROME_BIN",
        programs: "~/.nvm ~/.volta ~/.fnm ~/.nodenv ~/.n ~/.bun ~/.deno ~/.npm-global ~/.node_modules $XDG_DATA_HOME/fnm \
            $XDG_CONFIG_HOME/nvm $XDG_DATA_HOME/pnpm $XDG_CONFIG_HOME/yarn ~/Library/pnpm $XDG_CACHE_HOME/ms-playwright \
            $XDG_CACHE_HOME/puppeteer $XDG_CACHE_HOME/Cypress",
        packages: "~/.npm $npm_config_cache $NPM_CONFIG_CACHE ~/.yarn ~/.bun/install/cache $XDG_DATA_HOME/pnpm/store \
            $XDG_CACHE_HOME/node $XDG_CACHE_HOME/node-gyp $XDG_CACHE_HOME/pnpm $XDG_CACHE_HOME/yarn $XDG_CACHE_HOME/deno \
            $XDG_CACHE_HOME/prisma",
        builds: "$NODE_COMPILE_CACHE",
        essential: "~/.npm",
        settings: "~/.npmrc $NPM_CONFIG_USERCONFIG ~/.yarnrc ~/.yarnrc.yml ~/.bunfig.toml $XDG_CONFIG_HOME/pnpm/rc",
        offline: &[("npm_config_fetch_retries", "0")],
        ..Habitat::NONE
    },
    manifests: &["package.json"],
    loose: &["js", "mjs", "cjs"],
    interpreters: &["node", "tsx"],
    frameworks: &[
        ("\"typescript\"", "typescript"),
        ("\"react\"", "react"),
        ("\"react-native\"", "react-native"),
        ("\"expo\"", "react-native"),
        ("\"next\"", "nextjs"),
        ("\"@nestjs/core\"", "nestjs"),
        ("\"vue\"", "vue"),
        ("\"svelte\"", "svelte"),
        ("\"@angular/core\"", "angular"),
        ("\"express\"", "express"),
    ],
    checks,
    missing: &[("Cannot find module '", '\''), ("Cannot find package '", '\''), ("Failed to resolve import \"", '"')],
    declared: |name, text| {
        let tables = ["/dependencies", "/devDependencies", "/optionalDependencies"];
        (name == "package.json")
            .then(|| crate::dependencies::named(&serde_json::from_str(text).unwrap_or_default(), &tables))
    },
    install: |project, manifest, _| match package_manager(project, &manifest.parent()) {
        "pnpm" => "pnpm install --no-frozen-lockfile".into(),
        "npm" => "npm install --no-audit --no-fund".into(),
        manager => format!("YARN_ENABLE_IMMUTABLE_INSTALLS=false {manager} install"),
    },
    has_installed: |_, _, added| {
        let names = added.iter().filter_map(|spec| Some(quote(&spec[..spec.get(1..)?.find('@')? + 1])));
        Some(format!("npm ls --depth=0 -- {}", names.collect::<Vec<_>>().join(" ")))
    },
    tools: super::tools::ALL,
    expand,
    gate: |project, package, words| {
        let line = words.join(" ");
        let steps = expand(project, &package.dir, &line).map(|_| project.runner(&package.dir, &line).steps)?;
        let kind = steps.iter().map(|step| kind_of(step).filter(|_| !is_unfit(step))).min()??;
        Some(package.script(project, kind, &line))
    },
    test_settings: |name, text| {
        let parts = [
            "/jest",
            "/mocha",
            "/ava",
            "/tap",
            "/scripts/pretest",
            "/scripts/test",
            "/scripts/test:unit",
            "/scripts/unit",
        ];
        (name == "package.json")
            .then(|| picked(&serde_json::from_str(text).unwrap_or_default(), &parts))
            .or_else(|| whole(name, text, RUNNER_SETTINGS))
    },
    ..Toolchain::PLAIN
};

const RUNNER_SETTINGS: &[&str] =
    &[".mocharc", ".taprc", "ava.config.", "jest.config.", "jest.setup.", "mocha.opts", "setupTests.", "vitest."];

const SCRIPTS: [(CheckKind, &[&str]); 4] = [
    (CheckKind::Test, &["test", "test:unit", "unit", "test:ci"]),
    (CheckKind::Lint, &["lint"]),
    (CheckKind::Typecheck, &["typecheck", "type-check", "check-types", "check:types", "tsc"]),
    (CheckKind::Build, &["build"]),
];

const LINTERS: &[&str] =
    &["biome", "eslint", "jshint", "neostandard", "oxlint", "prettier", "semistandard", "standard", "stylelint", "xo"];
const UPLOADS: &[&str] = &["audit", "codecov", "coveralls", "snyk"];
const TYPE_CHECKERS: &[&str] = &["flow", "tsd", "tstyche", "vue-tsc"];
/// What a root script says to hand the work to each package of a monorepo.
const DELEGATES: &[&str] =
    &["--workspaces", " -ws", "pnpm -r", "--recursive", "--filter", "turbo ", "lerna ", "nx ", "workspaces "];

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Manifest {
    scripts: BTreeMap<String, serde_json::Value>,
    package_manager: serde_json::Value,
    main: serde_json::Value,
}

fn manifest(project: &Project, dir: &RepoPath) -> Manifest {
    project.text(&dir.join("package.json")).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

pub fn package_manager(project: &Project, dir: &RepoPath) -> &'static str {
    const LOCKS: [(&str, &str); 5] = [
        ("pnpm", "pnpm-lock.yaml"),
        ("yarn", "yarn.lock"),
        ("bun", "bun.lock"),
        ("bun", "bun.lockb"),
        ("npm", "package-lock.json"),
    ];
    let found = dir.and_above().find_map(|folder| {
        let declared = manifest(project, &folder).package_manager;
        LOCKS
            .iter()
            .find(|(name, _)| declared.as_str().is_some_and(|it| it.starts_with(name)))
            .or_else(|| LOCKS.iter().find(|(_, lock)| project.has(&folder, lock)))
    });
    found.map_or("npm", |(name, _)| name)
}

/// A script with those that run before and after it.
fn expand(project: &Project, dir: &RepoPath, step: &str) -> Option<Vec<String>> {
    let (call, arguments) = step.split_once(" -- ").unwrap_or((step, ""));
    let words: Vec<&str> = call.split_whitespace().filter(|word| !matches!(*word, "-s" | "--silent")).collect();
    let name = match words[..] {
        ["npm", "exec", "-c", ..] => return shlex::split(step)?.pop().map(|line| vec![line]),
        ["npm" | "pnpm" | "yarn" | "bun", "run" | "run-script", name]
        | ["npm", name @ "test"]
        | ["pnpm" | "yarn", name]
        | ["node", "--run", name] => name,
        _ => return None,
    };
    let scripts = manifest(project, dir).scripts;
    let script = |start: &str| scripts.get(&format!("{start}{name}"))?.as_str().map(String::from);
    let own = format!("{} {arguments}", script("")?).trim().to_owned();
    Some(script("pre").into_iter().chain([own]).chain(script("post")).collect())
}

/// A check must not change the code that it checks, and must end.
fn is_unfit(step: &str) -> bool {
    ["--fix", "--write", "--watch"].iter().any(|option| step.contains(option))
}

/// The checks for a test script. It runs whole, unless one of its steps could then keep tests from running, or would
/// pass for a test: a linter, a second runner, or the upload of a report. Each such step then runs by itself.
fn of_test_script(project: &Project, package: &Package, command: &str, steps: &[String]) -> Vec<Check> {
    let (dir, manager) = (&package.dir, package_manager(project, &package.dir));
    let is_runner = |step: &&String| Runner::of(step).is_known();
    let build = format!("{manager} run build");
    let builds = expand(project, dir, &build).is_some()
        && tests_built_code(project, dir)
        && project.runner(dir, &build).steps.iter().any(|step| !steps.contains(step));
    let build = if builds { format!("{build} && ") } else { String::new() };
    let (linters, steps): (Vec<&String>, Vec<&String>) = steps.iter().partition(|step| kind_of(step).is_some());
    let first = steps.iter().position(is_runner).unwrap_or(steps.len().saturating_sub(1));
    let is_report = |step: &&&String| is_idle(step) || UPLOADS.iter().any(|sign| step.contains(sign));
    if linters.is_empty() && steps[first..].len() <= 1 {
        return vec![package.script(project, CheckKind::Test, &format!("{build}{command}"))];
    }
    let launched = |line: &str| match manager {
        "npm" => format!("npm exec -c {}", quote(line)),
        // With Plug'n'Play, only Yarn can find a package's programs.
        _ if project.on_disk_above(dir, ".pnp.cjs").is_some() => format!("yarn exec {}", quote(line)),
        _ => line.into(),
    };
    let before: String = steps[..first].iter().map(|step| format!("{step} && ")).collect();
    let alone =
        |kind, line: &str, launched: String| Check { runner: Runner::of(line), ..package.check(kind, &launched) };
    let tests = steps[first..].iter().filter(|step| !is_report(step)).map(|step| format!("{before}{step}"));
    let linters = linters.into_iter().filter(|step| !is_unfit(step)).filter_map(|step| {
        Some(alone(kind_of(step)?, step, if manager == "npm" { step.clone() } else { launched(step) }))
    });
    linters.chain(tests.map(|line| alone(CheckKind::Test, &line, format!("{build}{}", launched(&line))))).collect()
}

/// What a step of a test script really is.
fn kind_of(step: &str) -> Option<CheckKind> {
    let program = step.split_whitespace().find(|word| !word.contains('=') && *word != "npx").unwrap_or_default();
    match program {
        _ if LINTERS.contains(&program) => Some(CheckKind::Lint),
        _ if TYPE_CHECKERS.contains(&program) || (program == "tsc" && step.contains("--noEmit")) => {
            Some(CheckKind::Typecheck)
        }
        _ => None,
    }
}

/// Whether the tests load what the build makes, which has then to be made anew for each state of the tree.
fn tests_built_code(project: &Project, dir: &RepoPath) -> bool {
    let main = manifest(project, dir).main;
    let main = main.as_str().unwrap_or_default();
    let main_is_built = !main.is_empty() && !project.has(dir, main.trim_start_matches("./"));
    let loads_output = |text: String| {
        let is_output = |folder: &&str| !project.tree.files().any(|file| file.is_in(&dir.join(folder)));
        ["dist", "build", "lib"]
            .iter()
            .filter(|folder| is_output(folder))
            .any(|folder| text.contains(&format!("./{folder}")))
            || (main_is_built && ["'..'", "\"..\"", "'../'", "\"../\""].iter().any(|root| text.contains(root)))
    };
    project.test_files(dir).take(50).filter_map(|file| project.text(file)).any(loads_output)
}

fn checks(project: &Project, package: &Package, neighbours: &Neighbours) -> Vec<Check> {
    let has_members = !neighbours.members.is_empty();
    let (dir, manager) = (&package.dir, package_manager(project, &package.dir));
    let scripts = manifest(project, dir).scripts;
    let mut checks: Vec<Check> = Vec::new();
    let mut has_test_script = false;
    for (kind, names) in SCRIPTS {
        let Some(name) = names.iter().find(|name| scripts.contains_key(**name)) else { continue };
        let command = if *name == "test" && manager != "bun" {
            format!("{manager} test")
        } else {
            format!("{manager} run {name}")
        };
        let steps = project.runner(dir, &command).steps;
        if steps.iter().all(|step| is_idle(step)) {
            continue;
        }
        has_test_script |= kind == CheckKind::Test;
        let delegates = has_members && steps.iter().any(|step| DELEGATES.iter().any(|sign| step.contains(sign)));
        match kind {
            _ if delegates => {}
            CheckKind::Test => checks.extend(of_test_script(project, package, &command, &steps)),
            _ if steps.iter().any(|step| is_unfit(step)) || Check::cover(&checks, kind, &steps) => {}
            _ => checks.push(package.script(project, kind, &command)),
        }
    }

    let is_installed = |tool: &str| project.on_disk_above(dir, &format!("node_modules/.bin/{tool}")).is_some();
    let compiles = checks.iter().any(|check| check.runner.steps.iter().any(|step| step.contains("tsc")));
    if project.has(dir, "tsconfig.json") && is_installed("tsc") && !compiles && !has_members {
        checks.push(package.check(CheckKind::Typecheck, "tsc --noEmit"));
    }
    // A root script that is a runner runs the members' tests too.
    let is_covered = dir.and_above().skip(1).any(|outer| manifest(project, &outer).scripts.contains_key("test"));
    if !has_test_script && !has_members && !is_covered {
        let line = ["vitest", "jest", "mocha"].into_iter().find(|tool| is_installed(tool)).unwrap_or("node --test");
        checks.push(package.check(CheckKind::Test, line));
    }
    checks
}
