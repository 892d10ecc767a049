//! The files that a model without tools has to write from nothing: those that the task needs, and a test that shows it.

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, Sampling, Stop, reply};
use ues_context::{Site, fenced, test_source};
use ues_core::RepoPath;
use ues_core::text::clip;
use ues_lang::runners::NewTest;
use ues_lang::{DefinitionKind, Language, Source};
use ues_verify::Failing;

use super::errors_in;
use crate::code_map::failure;
use crate::proposer::Attempt;
use crate::{CodeMap, Stage, Turn};

const MAX_NEW_FILES: usize = 3;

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
fn fails_as_reported(message: &str, task: &str) -> bool {
    errors_in(message).all(|error| error.contains("Assertion") || task.contains(error))
}

impl Attempt<'_> {
    async fn draft(
        &mut self,
        path: &RepoPath,
        message: String,
        opening: &str,
        max_tokens: usize,
        temperature: f64,
    ) -> Result<Option<String>> {
        self.crew.reporter.stage(Stage::Sample, path.as_str());
        let tag = Language::of(path.as_str()).map_or(path.extension(), |language| language.tag());
        let sampling = Sampling {
            temperature,
            max_tokens,
            stop: vec!["\n```\n".into()],
            prefill: format!("```{tag}\n{}", opening.trim_end()),
        };
        let brief = Brief { sampling: Some(sampling), ..Brief::new(Role::Executor, Mode::DirectNew, message) };
        let reply = self.crew.talk(Turn::Open(&brief), &self.change.tree, path.as_str()).await?;
        let code = reply::code(&reply.text, reply.prefilled);
        let continues = reply.prefilled && opening.lines().next().is_some_and(|first| !code.contains(first));
        // Servers strip the blank space that a reply starts with.
        let margin =
            if continues && !code.starts_with(' ') { if tag == "python" { "        " } else { "  " } } else { "" };
        let code = format!("{}{margin}{code}\n", if continues { opening } else { "" });
        Ok(Some(code).filter(|code| !code.trim().is_empty() && (reply.stop == Stop::Done || !opening.is_empty())))
    }

    fn create(&mut self, path: &RepoPath, text: &str) -> Result<bool> {
        let (store, tree) = (self.crew.store(), &self.change.tree);
        let is_free = !tree.has_folder(path) && path.and_above().all(|part| tree.get(part.as_str()).is_none());
        if !is_free || !store.would_list(path)? {
            return Ok(false);
        }
        self.change.tree = store.write(tree, path, text.as_bytes())?;
        Ok(true)
    }

    /// Writes the files that the task asks for or the red tests import, and that do not exist. Says whether it wrote any.
    pub(super) async fn create_missing_files(&mut self, code_map: &CodeMap, red: &[Failing]) -> Result<bool> {
        let failures: Vec<_> = red.iter().map(|red| failure(&red.case)).collect();
        let tests = failures
            .iter()
            .take(2)
            .filter_map(|it| test_source(&code_map.corpus, it).or_else(|| code_map.corpus.text(it.file.as_ref()?)));
        let tests: String =
            tests.map(|test| format!("This test must pass:\n{}\n", fenced("", &clip(&test, 900)))).collect();
        let mut has_written = false;
        for path in code_map.corpus.missing_files(&self.briefing.task, &failures).iter().take(MAX_NEW_FILES) {
            let message = format!("{tests}Task: {}\n\nWrite the new file {path}.", self.brief_task());
            let temperature = if self.crew.reporter.attempt.get() > 1 { 0.6 } else { 0.0 };
            let code = self.draft(path, message, "", 700, temperature).await?;
            if let Some(code) = code.filter(|code| ues_context::edit::syntax_fault(path.as_str(), "", code).is_none()) {
                has_written |= self.create(path, &code)?;
            }
        }
        Ok(has_written)
    }

    /// Writes a test of the values that the task gives, and keeps it if it is red. Returns its file and its failure.
    pub(super) async fn reproduce(
        &mut self,
        code_map: &CodeMap,
        site: &Site,
    ) -> Result<Option<(RepoPath, Vec<Failing>)>> {
        let task = self.brief_task();
        let has_values = task.contains(|c: char| c.is_ascii_digit() || "\"`".contains(c)) || task.contains(" '");
        let near = code_map.corpus.tests_reaching(std::slice::from_ref(&site.path), 2);
        let any = self.change.tree.files().filter(|path| ues_lang::is_test_file(path.as_str()));
        let found = near.iter().chain(any).find_map(|test| Some((test.clone(), self.gate.judge.harness_of(test)?)));
        let Some((beside, (harness, root))) = found.filter(|_| has_values) else { return Ok(None) };
        let (text, name) = (code_map.corpus.text(&beside), site.name.as_deref().and_then(|it| it.split('.').next()));
        let beside = (&beside, text.as_deref().unwrap_or_default());
        let test = name.map(|name| NewTest { source: &site.path, name, beside, root: &root, label: "reported" });
        let Some((path, opening)) = test.and_then(|test| harness.opening(&test)) else { return Ok(None) };

        let head = site
            .text
            .lines()
            .find(|line| site.name.iter().any(|name| line.contains(name.rsplit('.').next().unwrap_or(name))));
        let message = format!(
            "{}\nReport: {task}\n\nWrite one test for the right behaviour. Use only the values in the report.",
            fenced("", head.unwrap_or_default().trim())
        );
        let Some(code) = self.draft(&path, message, &opening, 120, 0.0).await? else { return Ok(None) };
        // Whatever the model goes on to write after its test is left out.
        let first_test = |source: Source| {
            source.definitions().into_iter().find(|it| it.kind == DefinitionKind::Test).map(|it| it.lines)
        };
        let Some(lines) = Source::parse(path.as_str(), &code).and_then(first_test) else { return Ok(None) };
        let code: String = code.split_inclusive('\n').take(lines.end).collect();
        let is_sound = Source::parse(path.as_str(), &code)
            .is_some_and(|test| test.errors() == 0 && is_grounded(&test, lines.start + 1, &task));
        if !is_sound || !self.create(&path, &code)? {
            return Ok(None);
        }
        self.crew.reporter.stage(Stage::Check, "");
        let red = self.gate.judge.try_test(&self.change.tree, &path).await?;
        if red.is_empty() || !red.iter().all(|red| fails_as_reported(&red.case.message, &task)) {
            self.change.tree = self.change.without(|file| file.path == path);
            return Ok(None);
        }
        Ok(Some((path, red)))
    }
}
