//! Checks from `package.json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use ues_core::RepoPath;

use crate::runners::{Format, Runner, recognise, steps};
use crate::stack::{Neighbours, Toolchain};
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
    checks_fetch: false,
};

const SCRIPTS: [(CheckKind, &[&str]); 4] = [
    (CheckKind::Test, &["test", "test:unit", "unit", "test:ci"]),
    (CheckKind::Lint, &["lint"]),
    (CheckKind::Typecheck, &["typecheck", "type-check", "check-types", "check:types", "tsc"]),
    (CheckKind::Build, &["build"]),
];

const LINTERS: &[&str] =
    &["biome", "eslint", "jshint", "neostandard", "oxlint", "prettier", "semistandard", "standard", "stylelint", "xo"];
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

/// The steps of `line`, with each call of one of the package's scripts replaced by that script's own steps.
pub fn expand(project: &Project, dir: &RepoPath, line: &str) -> Vec<String> {
    fn walk(manifest: &Manifest, line: &str, callers: &[&str]) -> Vec<String> {
        let script = |name: &str| manifest.scripts.get(name).and_then(|script| script.as_str());
        let expand_step = |step: &str| {
            let (call, arguments) = step.split_once(" -- ").unwrap_or((step, ""));
            let words: Vec<&str> = call.split_whitespace().filter(|word| !matches!(*word, "-s" | "--silent")).collect();
            let name = match words[..] {
                ["npm" | "pnpm" | "yarn" | "bun", "run" | "run-script", name]
                | ["npm", name @ "test"]
                | ["pnpm" | "yarn", name]
                | ["node", "--run", name] => name,
                _ => "",
            };
            let Some(body) = script(name).filter(|_| callers.len() < 8 && !callers.contains(&name)) else {
                return vec![step.to_owned()];
            };
            let callers = &[callers, &[name]].concat();
            // A `post` script is left out: those publish coverage and audit packages over the network.
            let before = script(&format!("pre{name}")).map(|before| walk(manifest, before, callers));
            [before.unwrap_or_default(), walk(manifest, format!("{body} {arguments}").trim(), callers)].concat()
        };
        steps(line).into_iter().flat_map(expand_step).collect()
    }
    walk(&manifest(project, dir), line, &[])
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
    // With Plug'n'Play, only Yarn can find a package's programs.
    let launcher = if project.on_disk_above(dir, ".pnp.cjs").is_some() { "yarn exec " } else { "" };
    let mut checks: Vec<Check> = Vec::new();
    let mut has_test_script = false;
    for (kind, names) in SCRIPTS {
        let Some(name) = names.iter().find(|name| scripts.contains_key(**name)) else { continue };
        let command = if *name == "test" && manager != "bun" {
            format!("{manager} test")
        } else {
            format!("{manager} run {name}")
        };
        let mut steps = expand(project, dir, &command);
        let says_nothing =
            |step: &String| matches!(step.split_whitespace().next(), Some("echo" | "exit" | "true" | ":") | None);
        if steps.iter().all(says_nothing) {
            continue;
        }
        has_test_script |= kind == CheckKind::Test;
        // A check must not change the code that it checks, and must end.
        let is_unfit = |step: &String| {
            kind != CheckKind::Test && ["--fix", "--write", "--watch"].iter().any(|option| step.contains(option))
        };
        if steps.iter().any(is_unfit)
            || (has_members && steps.iter().any(|step| DELEGATES.iter().any(|sign| step.contains(sign))))
        {
            continue;
        }
        let mut add = |kind, command: &str, runner: Runner| {
            if !checks.iter().any(|known| known.runner == runner) {
                checks.push(Check::new(kind, command, dir, package.manifest.as_str(), runner));
            }
        };
        let shell = |steps: &[String]| {
            Runner::new(
                Format::Opaque,
                steps.iter().map(|step| format!("{launcher}{step}")).collect::<Vec<_>>().join(" && "),
            )
        };
        if kind != CheckKind::Test {
            add(kind, &command, shell(&steps));
            continue;
        }
        // One red linter must not keep the tests from running, nor pass for a test itself.
        steps.retain(|step| kind_of(step).map(|kind| add(kind, step, shell(std::slice::from_ref(step)))).is_none());
        let runners: Vec<(usize, Runner)> = steps
            .iter()
            .enumerate()
            .filter_map(|(at, step)| Some((at, recognise(step, crate::python::environment::PYTHON)?)))
            .collect();
        let (Some((first, _)), Some((last, _))) = (runners.first(), runners.last()) else {
            steps.first().inspect(|_| add(kind, &command, shell(&steps)));
            continue;
        };
        let build = if tests_built_code(project, dir) {
            expand(project, dir, &format!("{manager} run build"))
        } else {
            Vec::new()
        };
        let build = build.iter().filter(|step| scripts.contains_key("build") && !steps.contains(step));
        let prepare: String = build.chain(&steps[..*first]).map(|step| format!("{launcher}{step} && ")).collect();
        for (at, runner) in &runners {
            let label = if runners.len() == 1 { &command } else { &steps[*at] };
            add(kind, label, Runner { head: format!("{prepare}{launcher}{}", runner.head), ..runner.clone() });
        }
        let others = (*first..steps.len()).filter(|at| {
            !runners.iter().any(|(runner, _)| runner == at) && (at < last || !steps[*at].contains("report"))
        });
        others.filter(|at| !says_nothing(&steps[*at])).for_each(|at| add(kind, &steps[at], shell(&steps[at..=at])));
    }

    let is_installed = |tool: &str| project.on_disk_above(dir, &format!("node_modules/.bin/{tool}")).is_some();
    let compiles = checks.iter().any(|check| check.runner.head.contains("tsc"));
    if project.has(dir, "tsconfig.json") && is_installed("tsc") && !compiles && !has_members {
        checks.push(package.opaque(CheckKind::Typecheck, "tsc --noEmit"));
    }
    // A root script that is a runner runs the members' tests too.
    let is_covered = dir.and_above().skip(1).any(|outer| manifest(project, &outer).scripts.contains_key("test"));
    if !has_test_script && !has_members && !is_covered {
        let line = ["vitest", "jest", "mocha"].into_iter().find(|tool| is_installed(tool)).unwrap_or("node --test");
        checks.extend(
            recognise(line, "").map(|runner| Check::new(CheckKind::Test, line, dir, package.manifest.as_str(), runner)),
        );
    }
    checks
}
