//! Checks of a Python project, run with its own environment.

use std::env::consts::EXE_SUFFIX;

use ues_core::RepoPath;

use super::environment;
use crate::Language;
use crate::python::environment::{PYTHON, VENV_PROGRAMS};
use crate::runners::{Harness, Set, Tool, quote};
use crate::stack::{Neighbours, Toolchain, blocks, picked, whole};
use crate::{Check, CheckKind, Habitat, Package, Project};

pub(crate) const TOOLCHAIN: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "PYTHON* PYTEST_* VIRTUAL_ENV* PIP_* PIPENV_* PIPX_* UV_* POETRY_* PDM_* HATCH_* TOX* NOX* PYENV_* CONDA* \
            MAMBA_* PIXI_* MYPY* RUFF_* COVERAGE_* HYPOTHESIS_* SETUPTOOLS_* WORKON_HOME DJANGO_SETTINGS_MODULE FLASK_APP \
            FLASK_ENV MPLBACKEND HF_HOME HF_HUB_*",
        defaults: &[("UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"), ("HF_HOME", "$XDG_CACHE_HOME/huggingface")],
        programs: "~/.pyenv ~/.virtualenvs ~/.venv ~/.venvs ~/.conda/envs ~/.mamba ~/.micromamba ~/.pixi ~/.rye ~/.local/pipx \
            $XDG_DATA_HOME/uv $XDG_DATA_HOME/pipx $XDG_DATA_HOME/pypoetry $XDG_DATA_HOME/virtualenvs $XDG_DATA_HOME/hatch \
            $XDG_DATA_HOME/pdm $XDG_DATA_HOME/mamba",
        packages: "$UV_CACHE_DIR $PIP_CACHE_DIR $XDG_CACHE_HOME/pip $XDG_CACHE_HOME/pypoetry $XDG_CACHE_HOME/pdm \
            $XDG_CACHE_HOME/pre-commit $XDG_CACHE_HOME/pyright-python $XDG_CACHE_HOME/torch $HF_HOME/hub",
        essential: "$UV_CACHE_DIR",
        environments: "$VIRTUAL_ENV $CONDA_PREFIX",
        settings: "~/.pip/pip.conf $XDG_CONFIG_HOME/pip/pip.conf $XDG_CONFIG_HOME/uv/uv.toml ~/.condarc \
            $XDG_CONFIG_HOME/pypoetry/config.toml /etc/pip.conf",
        credentials: "~/.pypirc $XDG_DATA_HOME/uv/credentials $XDG_CONFIG_HOME/pypoetry/auth.toml $HF_HOME/token \
            $HF_HOME/stored_tokens",
        offline: &[("UV_OFFLINE", "1"), ("PIP_RETRIES", "0")],
        offline_signs: &["Network connectivity is disabled", "because the network was disabled"],
        ..Habitat::NONE
    },
    manifests: &[
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements.txt",
        "pytest.ini",
        "tox.ini",
        "Pipfile",
        "manage.py",
    ],
    loose: &["py"],
    interpreters: &["python", "python3"],
    modules: &["py"],
    frameworks: &[("django", "django"), ("fastapi", "fastapi"), ("flask", "flask")],
    checks,
    missing: &[("No module named '", '\'')],
    declared,
    install,
    has_installed: |project, manifest, added| {
        let specs: Vec<String> = added.iter().map(|spec| quote(spec)).collect();
        Some(format!("{} -c {} {}", interpreter(project, &manifest.parent()), quote(HAS_INSTALLED), specs.join(" ")))
    },
    tools: &[
        Tool { calls: &["pytest", "py.test"], ..TOOL },
        Tool { calls: &["-m unittest"], shims: &[], variables: |_| Vec::new(), wrappers: &[], ..TOOL },
        Tool { calls: &["manage.py test"], runs: TOOL.runs, ..Tool::PLAIN },
    ],
    gate,
    test_settings: |name, text| match name {
        "pyproject.toml" => {
            Some(picked(&toml::from_str(text).unwrap_or_default(), &["/tool/pytest", "/project/entry-points/pytest11"]))
        }
        "setup.cfg" | "tox.ini" => Some(blocks(text, |line| line.contains("pytest]"), |line| !line.starts_with('['))),
        _ => whole(name, text, &["pytest.ini", "pytest.toml", ".pytest.ini"]),
    },
    ..Toolchain::PLAIN
};

const KEEP_OUR_PATH: &str =
    r#"case ${PYTHONPATH-} in "$UES_SHIMS"*) ;; *) export PYTHONPATH="$UES_SHIMS${PYTHONPATH:+:$PYTHONPATH}" ;; esac"#;

const TOOL: Tool = Tool {
    runs: |language| language == Language::Python,
    selects: true,
    traces: true,
    harness: Some(Harness::Python),
    shims: &[
        ("sitecustomize.py", include_str!("../../shims/sitecustomize.py")),
        ("ues_tests.py", include_str!("../../shims/ues_tests.py")),
    ],
    variables: |place| vec![Set::Before("PYTHONPATH", place.shims.into())],
    wrappers: &[("python", KEEP_OUR_PATH), ("python3", KEEP_OUR_PATH), ("pytest", KEEP_OUR_PATH)],
    ..Tool::PLAIN
};

/// Poetry's `name@range` is no requirement, so only its name is looked for.
const HAS_INSTALLED: &str = "import sys, importlib.metadata as installed
try: from packaging.requirements import Requirement
except ImportError: from pip._vendor.packaging.requirements import Requirement
wanted = [it for it in (Requirement(spec.split('@')[0]) for spec in sys.argv[1:]) if not it.marker or it.marker.evaluate()]
sys.exit(not all(it.specifier.contains(installed.version(it.name), prereleases=True) for it in wanted))";

const CONFIGS: [&str; 8] = [
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    "setup.py",
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
];

fn in_environment(project: &Project, dir: &RepoPath, program: &str) -> Option<String> {
    if let Some(active) = environment::activated(project.files.root()) {
        return Some(active.join(VENV_PROGRAMS).join(format!("{program}{EXE_SUFFIX}")))
            .filter(|it| it.exists())
            .map(|_| program.into());
    }
    let found = [".venv", "venv", "env"]
        .iter()
        .find_map(|name| project.on_disk_above(dir, &format!("{name}/{VENV_PROGRAMS}/{program}{EXE_SUFFIX}")));
    found.map(|path| quote(&path.seen_from(dir)))
}

/// The project's own interpreter, as a command to run in `dir`.
fn own_interpreter(project: &Project, dir: &RepoPath) -> Option<String> {
    let managed = |lock: &str, tool: &str| project.on_disk_above(dir, lock).is_some() && which::which(tool).is_ok();
    in_environment(project, dir, "python")
        .or_else(|| managed("uv.lock", "uv").then(|| "uv run --frozen python".into()))
        .or_else(|| managed("poetry.lock", "poetry").then(|| "poetry run python".into()))
}

pub(super) fn interpreter(project: &Project, dir: &RepoPath) -> String {
    own_interpreter(project, dir).unwrap_or_else(|| {
        if which::which(PYTHON).is_err() && which::which("python").is_ok() { "python" } else { PYTHON }.into()
    })
}

fn pytest(project: &Project, dir: &RepoPath) -> String {
    own_interpreter(project, dir).map_or("pytest".into(), |python| format!("{python} -m pytest"))
}

fn installed(project: &Project, dir: &RepoPath, tool: &str) -> Option<String> {
    match own_interpreter(project, dir) {
        // A tool from elsewhere would not see the project's packages.
        Some(_) => in_environment(project, dir, tool),
        None => which::which(tool).is_ok().then(|| tool.to_owned()),
    }
}

/// Other options of a CI's pytest are for plugins that may be missing here, and choose no more tests.
fn gate(project: &Project, package: &Package, words: &[&str]) -> Option<Check> {
    let (dir, (program, arguments)) = (&package.dir, words.split_first()?);
    let is_doctest = |word: &&str| word.starts_with("--doctest");
    let is_path =
        |word: &&str| project.tree.has_folder(&dir.join(word.trim_end_matches('/'))) || project.has(dir, word);
    let (kind, program, arguments) = match *program {
        "pytest" if arguments.iter().any(is_doctest) => {
            let chosen = arguments.iter().copied().filter(|word| is_doctest(word) || is_path(word)).collect::<Vec<_>>();
            (CheckKind::Test, installed(project, dir, "pytest").map(|_| pytest(project, dir))?, chosen.join(" "))
        }
        "doctest" => (CheckKind::Test, format!("{} -m doctest", interpreter(project, dir)), arguments.join(" ")),
        "mypy" | "pyright" => (CheckKind::Typecheck, installed(project, dir, program)?, arguments.join(" ")),
        "flake8" | "ruff" if !arguments.iter().any(|word| ["format", "--fix"].contains(word)) => {
            (CheckKind::Lint, installed(project, dir, program)?, arguments.join(" "))
        }
        _ => return None,
    };
    Some(package.check(kind, format!("{program} {arguments}").trim_end()))
}

fn checks(project: &Project, package: &Package, neighbours: &Neighbours) -> Vec<Check> {
    let (dir, members) = (&package.dir, &neighbours.members);
    let config: String = CONFIGS.iter().filter_map(|name| project.text(&dir.join(name))).collect();
    let tests: Vec<String> = (project
        .test_files(dir)
        .filter(|file| file.extension() == "py" && !members.iter().any(|member| file.is_in(member))))
    .take(200)
    .filter_map(|file| project.text(file))
    .collect();
    let has_conftest = project.tree.files().any(|file| file.name() == "conftest.py" && file.is_in(dir));
    let imports_pytest = tests.iter().any(|text| text.contains("import pytest") || text.contains("from pytest "));
    let prefers_pytest = config.contains("pytest")
        || project.has(dir, "pytest.ini")
        || tests.iter().any(|text| !text.contains("unittest") && !text.contains("TestCase"));
    let has_pytest = match own_interpreter(project, dir) {
        Some(own) if !own.contains(" run ") => in_environment(project, dir, "pytest").is_some(),
        Some(_) => config.contains("pytest"),
        None => which::which("pytest").is_ok(),
    };
    // Under unittest, our plugin also runs plain test functions, but not fixtures or plain classes.
    let needs_pytest = has_conftest || imports_pytest || tests.iter().any(|text| text.lines().any(is_pytest_only));

    let python = interpreter(project, dir);
    let mut checks = vec![if needs_pytest || (prefers_pytest && has_pytest) {
        package.check(CheckKind::Test, &pytest(project, dir))
    } else if project.has(dir, "manage.py") {
        package.check(CheckKind::Test, &format!("{python} manage.py test --noinput"))
    } else {
        package.check(CheckKind::Test, &format!("{python} -m unittest"))
    }];

    let tools = [
        (CheckKind::Lint, "ruff", "check --no-fix .", "[tool.ruff", "ruff.toml"),
        (CheckKind::Lint, "flake8", "", "[flake8]", ".flake8"),
        (CheckKind::Typecheck, "mypy", ".", "mypy]", "mypy.ini"),
        (CheckKind::Typecheck, "pyright", "", "[tool.pyright]", "pyrightconfig.json"),
    ];
    for (kind, tool, arguments, section, file) in tools {
        if let Some(program) =
            installed(project, dir, tool).filter(|_| config.contains(section) || project.has(dir, file))
        {
            checks.push(package.check(kind, format!("{program} {arguments}").trim_end()));
        }
    }
    checks
}

fn is_pytest_only(line: &str) -> bool {
    (line.starts_with("def test") && !line.contains("()"))
        || (line.starts_with("class Test") && !line.contains('('))
        || line.starts_with("async def test")
}

fn declared(name: &str, text: &str) -> Option<Vec<String>> {
    if name.starts_with("requirements") && name.ends_with(".txt") {
        let lines = text.lines().filter_map(|line| line.split(" #").next()).map(str::trim);
        return Some(
            lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '-'])).map(String::from).collect(),
        );
    }
    let manifest: serde_json::Value = (name == "pyproject.toml").then(|| toml::from_str(text).unwrap_or_default())?;
    let groups = ["/project/optional-dependencies", "/dependency-groups"]
        .into_iter()
        .filter_map(|table| manifest.pointer(table)?.as_object());
    let lists = groups.flat_map(|groups| groups.values()).chain(manifest.pointer("/project/dependencies"));
    let listed = lists.filter_map(|list| list.as_array()).flatten().filter_map(|spec| spec.as_str().map(String::from));
    let poetry = crate::dependencies::named(&manifest, &["/tool/poetry/dependencies"]);
    Some(listed.chain(poetry.into_iter().filter(|spec| !spec.starts_with("python@"))).collect())
}

fn install(project: &Project, manifest: &RepoPath, added: &[String]) -> String {
    let dir = manifest.parent();
    let has = |lock: &str, tool: &str| {
        manifest.name() == "pyproject.toml" && project.on_disk_above(&dir, lock).is_some() && which::which(tool).is_ok()
    };
    match () {
        () if has("uv.lock", "uv") => "uv sync".into(),
        () if has("poetry.lock", "poetry") => "poetry lock && poetry install".into(),
        () => format!(
            "{} -m pip install -- {}",
            interpreter(project, &dir),
            added.iter().map(|spec| quote(spec)).collect::<Vec<_>>().join(" ")
        ),
    }
}
