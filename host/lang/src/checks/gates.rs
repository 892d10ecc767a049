//! The commands that gate a project's merges, from tox, nox, Make, just and its CI workflows.

use ues_core::RepoPath;
use yaml_rust2::{Yaml, YamlLoader};

use super::Check;
use crate::shell::steps;
use crate::{Package, Project, task_runners};

/// The lines of each `commands` in a `tox.ini`.
fn of_tox(text: &str) -> Vec<String> {
    let lines: Vec<&str> = text.lines().collect();
    let settings = lines.chunk_by(|_, next| next.starts_with([' ', '\t']));
    let commands = settings.filter_map(|lines| {
        let (_, first) = lines[0].split_once('=').filter(|(name, _)| name.trim() == "commands")?;
        Some([&[first], &lines[1..]].concat().join("\n").replace("\\\n", " "))
    });
    let line = |line: &str| {
        // tox puts the words after `posargs:` where none are given.
        let (before, rest) = line.split_once("{posargs").unwrap_or((line, "}"));
        let (default, after) = rest.split_once('}').unwrap_or_default();
        format!("{before}{}{after}", default.trim_start_matches(':')).replace("{envpython}", "python")
    };
    commands.flat_map(|commands| Vec::from_iter(commands.lines().map(line))).collect()
}

/// The same in `pyproject.toml`, where each command is a list of words.
fn of_pyproject(table: &serde_json::Value) -> Vec<String> {
    let line = |words: &serde_json::Value| {
        Some(Vec::from_iter(words.as_array()?.iter().filter_map(|it| it.as_str())).join(" "))
    };
    let own = table["commands"].as_array().into_iter().flatten().filter_map(line);
    own.chain(table.as_object().into_iter().flat_map(|inner| inner.values()).flat_map(of_pyproject)).collect()
}

/// The words of each `session.run("mypy", "src")`.
fn of_nox(text: &str) -> Vec<String> {
    let calls = text.split("session.run(").skip(1).filter_map(|rest| rest.split(')').next());
    let word = |argument: &str| argument.trim().strip_prefix(['"', '\''])?.strip_suffix(['"', '\'']).map(String::from);
    calls.map(|call| Vec::from_iter(call.split(',').filter_map(word)).join(" ")).collect()
}

/// What a GitHub workflow or a GitLab pipeline runs in the repository's root.
fn of_workflow(node: &Yaml) -> Vec<String> {
    let is_elsewhere =
        !node["working-directory"].is_badvalue() || !node["defaults"]["run"]["working-directory"].is_badvalue();
    let scripts = node["script"].as_vec().into_iter().flatten().chain([&node["run"]]).filter_map(Yaml::as_str);
    let own = scripts.flat_map(|script| Vec::from_iter(script.replace("\\\n", " ").lines().map(String::from)));
    let inner = node.as_hash().into_iter().flat_map(|it| it.values()).chain(node.as_vec().into_iter().flatten());
    let is_optional =
        node["continue-on-error"].as_bool() == Some(true) || node["allow_failure"].as_bool() == Some(true);
    if is_elsewhere || is_optional { Vec::new() } else { own.chain(inner.flat_map(of_workflow)).collect() }
}

/// A command's words without those that only choose its environment. `None` where something else would fill them in.
fn bare(step: &str) -> Option<Vec<&str>> {
    let mut words: Vec<&str> = step.split_whitespace().collect();
    if matches!(words[..], ["uv" | "poetry" | "pdm" | "hatch", "run", ..]) {
        words = words.into_iter().skip(2).skip_while(|word| word.starts_with('-')).collect();
    }
    if matches!(words[..], ["python" | "python3", "-m", ..]) {
        words.drain(..2);
    }
    (!step.contains(['{', '$', '|', ';', '>', '`'])).then_some(words)
}

impl Project<'_> {
    /// Each with the file that has it.
    fn gating_lines(&self, dir: &RepoPath) -> Vec<(RepoPath, String)> {
        let workflow =
            |text: &str| YamlLoader::load_from_str(text).unwrap_or_default().iter().flat_map(of_workflow).collect();
        let beside = ["tox.ini", "pyproject.toml", "noxfile.py", "Makefile", "justfile", "Justfile", ".gitlab-ci.yml"];
        let workflows = self.tree.below(&dir.join(".github/workflows")).cloned().collect::<Vec<_>>();
        let lines_of = |file: RepoPath| {
            let text = self.text(&file).unwrap_or_default();
            let lines: Vec<String> = match file.name() {
                "tox.ini" => of_tox(&text),
                "pyproject.toml" => {
                    of_pyproject(&toml::from_str::<serde_json::Value>(&text).unwrap_or_default()["tool"]["tox"])
                }
                "noxfile.py" => of_nox(&text),
                "Makefile" | "justfile" | "Justfile" => task_runners::checking_lines(&text),
                // An alias may stand for a great deal of text, and one that only runs on a release gates no merge.
                name if text.matches(" *").count() > 100
                    || name != ".gitlab-ci.yml" && !text.contains("pull_request") =>
                {
                    Vec::new()
                }
                _ => workflow(&text),
            };
            lines.into_iter().map(move |line| (file.clone(), line))
        };
        beside.map(|name| dir.join(name)).into_iter().chain(workflows).flat_map(lines_of).collect()
    }

    /// The first gate that calls a program takes the place of the check that we would have made up for it.
    pub(super) fn with_gates(&self, package: &Package, mut checks: Vec<Check>) -> Vec<Check> {
        let (gate, mut taken) = (package.stack.toolchain().gate, Vec::new());
        for (file, line) in self.gating_lines(&package.dir) {
            for words in steps(&line).into_iter().filter_map(bare) {
                let Some(check) = gate(self, package, &words) else { continue };
                let program = words
                    .iter()
                    .take_while(|word| !word.starts_with('-'))
                    .take(if words[0].ends_with("npm") { 3 } else { 1 });
                let program = program.copied().collect::<Vec<_>>().join(" ");
                if !taken.contains(&program) && !Check::cover(&checks, check.kind, &check.runner.steps) {
                    checks.retain(|it| it.kind != check.kind || !it.command.contains(&program));
                    checks.push(Check { source: file.to_string(), ..check });
                }
                taken.push(program);
            }
        }
        checks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bared(lines: Vec<String>) -> Vec<String> {
        lines.iter().filter_map(|line| Some(bare(line)?.join(" "))).filter(|line| !line.is_empty()).collect()
    }

    #[test]
    fn each_tool_gives_its_commands_without_what_it_would_fill_in() {
        let tox = "[testenv]\ndeps = pytest\ncommands =\n  pytest \\\n    -q {posargs:tests}\n  mypy {toxinidir}\n[x]\ncommands = {envpython} -m flake8";
        assert_eq!(bared(of_tox(tox)), ["pytest -q tests", "flake8"]);
        assert_eq!(bared(of_nox("session.run(\n  'mypy', \"src\", *session.posargs)")), ["mypy src"]);
        let workflow = "jobs:\n  a:\n    steps:\n      - run: uv run --locked mypy\n      - run: ruff check\n        continue-on-error: true";
        assert_eq!(bared(of_workflow(&YamlLoader::load_from_str(workflow).unwrap()[0])), ["mypy"]);
    }
}
