//! Makes a red test of a report that has none: from its own code and values if it can, and else with the model.

use anyhow::Result;
use ues_context::{Site, fenced};
use ues_core::RepoPath;
use ues_lang::runners::{Harness, NewTest};
use ues_lang::{DefinitionKind, Language, Reported, Source, reported, words};
use ues_verify::Failing;

use super::locate::Scene;
use crate::proposer::Attempt;
use crate::{Stage, switches};

pub struct Reproduction {
    pub test: RepoPath,
    pub red: Vec<Failing>,
    /// Whether the model wrote it, so that it may itself be wrong.
    pub is_drafted: bool,
}

/// A test that makes its values up would prove only that the model agrees with itself.
fn is_grounded(test: &Source, from_line: usize, task: &str) -> bool {
    let values: Vec<String> =
        test.literals().into_iter().filter(|it| it.line >= from_line).map(|it| it.value).collect();
    let is_said = |value: &&String| match value.parse::<f64>() {
        Ok(number) => task
            .split(|c: char| !c.is_ascii_digit() && c != '.')
            .any(|word| word.trim_matches('.').parse() == Ok(number.abs())),
        Err(_) => task.contains(value.as_str()),
    };
    !values.is_empty() && values.iter().all(|value| is_said(&value))
}

/// A test that stops with an error that the report does not name has most likely called the code wrongly.
fn fails_as_reported(red: &Failing, task: &str, site: &Site) -> bool {
    let mut errors = words::identifiers(&red.case.message).filter(|word| word.ends_with("Error"));
    match site.name.as_ref().filter(|_| site.is_missing()) {
        Some(name) => red.case.message.contains(name),
        None => !red.case.id.name.is_empty() && errors.all(|error| error.contains("Assertion") || task.contains(error)),
    }
}

/// The names at the top of the site's file that `code` uses and does not import by itself.
fn names_for(scene: &Scene, site: &Site, code: &str) -> Vec<String> {
    let source = scene.code.corpus.text(&site.path).and_then(|text| Source::parse(site.path.as_str(), &text));
    let own = source.iter().flat_map(Source::outline).filter(|it| it.owners.is_empty() && !it.nested).map(|it| it.name);
    let is_used = |name: &String| {
        let is_free =
            |(at, _): (usize, &str)| !code[..at].ends_with(|c: char| c == '.' || c == '_' || c.is_alphanumeric());
        let is_imported =
            code.lines().any(|line| line.contains("import ") && words::identifiers(line).any(|it| it == name));
        code.match_indices(&format!("{name}(")).any(is_free) && !is_imported
    };
    let mut names = Vec::from_iter(own.chain(site.name.clone().filter(|_| site.is_missing())).filter(is_used));
    names.sort();
    names.dedup();
    names
}

impl Attempt<'_> {
    /// Where a test of `names` goes, its text up to its body, and its harness.
    fn opening(&self, scene: &Scene, site: &Site, names: &[String]) -> Option<(RepoPath, String, Harness)> {
        let near = scene.code.corpus.tests_reaching(std::slice::from_ref(&site.path), 2);
        let any = self.change.tree.files().filter(|path| ues_lang::is_test_file(path.as_str()));
        let (beside, (harness, root)) =
            near.iter().chain(any).find_map(|it| Some((it, self.gate.judge.harness_of(it)?)))?;
        let (text, names) = (scene.code.corpus.text(beside).unwrap_or_default(), &names.join(", "));
        let test = NewTest { source: &site.path, names, beside: (beside, &text), root: &root, label: "reported" };
        harness.opening(&test).map(|(path, opening)| (path, opening, harness))
    }

    /// The tests of `code` that fail. It stays in the change if they all fail as reported.
    async fn try_test(
        &mut self,
        site: &Site,
        path: &RepoPath,
        code: &str,
    ) -> Result<Result<Reproduction, Vec<Failing>>> {
        if !self.create(path, code)? {
            return Ok(Err(Vec::new()));
        }
        self.crew.reporter.stage(Stage::Check, "");
        let red = self.gate.judge.try_test(&self.change.tree, path).await?;
        if !red.is_empty() && red.iter().all(|red| fails_as_reported(red, &self.briefing.task, site)) {
            return Ok(Ok(Reproduction { test: path.clone(), red, is_drafted: false }));
        }
        self.gate.judge.end_trial();
        self.change.tree = self.change.without(|file| file.path == *path);
        Ok(Err(red))
    }

    async fn reproduce_by_host(&mut self, scene: &Scene) -> Result<Option<Reproduction>> {
        let probed = |site: &Site| Language::of(site.path.as_str()).filter(|it| it.probing().is_some());
        let Some((best, language)) = scene.sites.iter().find_map(|it| Some((it, probed(it)?))) else { return Ok(None) };
        let mut cases = reported(language, &self.briefing.task);
        for Reported { claim, .. } in &mut cases {
            // `strutils.slug(…)` names the module that the test imports from.
            let module = format!("{}.", best.path.stem());
            claim.iter_mut().for_each(|[call, _]| *call = call.strip_prefix(&module).unwrap_or(call).into());
        }
        let code: String = cases
            .iter()
            .flat_map(|it| [&it.steps].into_iter().chain(it.claim.iter().flatten()))
            .map(|it| format!("{it}\n"))
            .collect();
        let named = scene.sites.iter().map(|site| (site, names_for(scene, site, &code))).find(|it| !it.1.is_empty());
        let (site, names) = named.unwrap_or((best, Vec::new()));
        let Some((path, opening, harness)) = self.opening(scene, site, &names).filter(|_| !cases.is_empty()) else {
            return Ok(None);
        };
        // A report calls `package.function(…)` without the import that it needs.
        let is_package = |name: &&str| code.contains(&format!("{name}.")) && !code.contains(&format!("import {name}"));
        let package = site.path.as_str().split('/').find(is_package).filter(|_| language == Language::Python);
        cases[0].steps.insert_str(0, &package.map(|name| format!("import {name}\n")).unwrap_or_default());
        Ok(self.try_test(site, &path, &(opening + &harness.body(&cases))).await?.ok())
    }

    /// The first test that the model goes on to write after `opening`, and whether its values are the report's.
    async fn draft_test(&mut self, path: &RepoPath, message: String, opening: &str) -> Result<Option<(String, bool)>> {
        let Some(code) = self.draft(path, message, opening, 120, 0.0).await? else { return Ok(None) };
        let first_test = |source: Source| source.definitions().into_iter().find(|it| it.kind == DefinitionKind::Test);
        let Some(test) = Source::parse(path.as_str(), &code).and_then(first_test) else { return Ok(None) };
        let code: String = code.split_inclusive('\n').take(test.lines.end).collect();
        let source = Source::parse(path.as_str(), &code).filter(|it| it.errors() == 0);
        Ok(source.map(|source| (code, is_grounded(&source, test.lines.start + 1, &self.briefing.task))))
    }

    /// A test that passes has called the code rightly, which a weak model's red test seldom has. So that comes first.
    async fn reproduce_by_model(&mut self, scene: &Scene) -> Result<Option<Reproduction>> {
        let task = self.brief_task();
        let has_values = task.contains(|c: char| c.is_ascii_digit() || "\"`".contains(c)) || task.contains(" '");
        let Some((site, name)) = scene.sites.first().and_then(|it| Some((it, it.name.as_deref()?))) else {
            return Ok(None);
        };
        let (outer, own) = (name.split('.').next().unwrap_or(name), name.rsplit('.').next().unwrap_or(name));
        let Some((path, opening, _)) = self.opening(scene, site, &[outer.into()]).filter(|_| has_values) else {
            return Ok(None);
        };
        let head = site.text.lines().find(|line| line.contains(own)).unwrap_or_default();
        let start = format!("{}\nReport: {task}\n\n", fenced("", head.trim()));
        let mut message = format!("{start}Write one test that passes today, and shows the wrong behaviour.");
        for _ in 0..2 {
            let Some((code, is_grounded)) = self.draft_test(&path, message, &opening).await? else { break };
            match self.try_test(site, &path, &code).await? {
                Ok(found) if is_grounded => return Ok(Some(Reproduction { is_drafted: true, ..found })),
                Err(red) if red.is_empty() => {
                    let passing = fenced("", code.strip_prefix(&opening).unwrap_or(&code));
                    message = format!(
                        "{start}This passes today, and shows the bug:\n{passing}\nWrite one test like it that asserts \
                         the right behaviour. Use only the values in the report."
                    );
                }
                _ => break,
            }
        }
        self.gate.judge.end_trial();
        self.change.tree = self.change.without(|file| file.path == path);
        Ok(None)
    }

    /// Adds a test to the change that is red for the reason that the task gives.
    pub(super) async fn reproduce(&mut self, scene: &Scene) -> Result<Option<Reproduction>> {
        let mut found = self.reproduce_by_host(scene).await?;
        if found.is_none() && switches::uses("drafted-test") {
            found = self.reproduce_by_model(scene).await?;
        }
        let by = found.as_ref().map(|it| if it.is_drafted { "model" } else { "host" });
        self.crew.reporter.record("reproduction", serde_json::json!({"by": by}));
        Ok(found)
    }
}
