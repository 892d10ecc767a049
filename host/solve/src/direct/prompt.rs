//! The smallest prompts that will do: each token costs a weak model time, and is one more thing to be confused by.
//!
//! All ways of asking about one site share their message, so that a server reads it only once.

use ues_agents::Sampling;
use ues_context::{Corpus, Site, fenced, test_source};
use ues_core::text::clip;
use ues_lang::Language;
use ues_lang::words::identifiers;

use super::reading::is_document;
use super::sample::Visit;
use super::splice::Shown;
use super::symptom::symptoms;
use crate::code_map::failure;
use crate::pack::BYTES_PER_TOKEN;

const MAX_DOC_BYTES: usize = 900;
const MAX_TESTS_BYTES: usize = 600;
/// How the words begin by which a task speaks of a signature.
const SIGNATURE: &str = "param argument kwarg signature default classmethod staticmethod decorat async";

/// The docstring that was taken out of what is `shown`, or else the comment above it.
fn documentation(corpus: &Corpus, site: &Site, shown: &Shown) -> String {
    let text = corpus.text(&site.path).filter(|_| shown.doc.is_empty() && site.name.is_some()).unwrap_or_default();
    let above = Vec::from_iter(text.lines().take(site.lines.start).map(str::trim));
    let is_block = above.last().is_some_and(|line| line.ends_with("*/"));
    let start = match is_block {
        true => above.iter().rposition(|line| line.contains("/*")).unwrap_or(above.len()),
        false => {
            above.iter().rposition(|line| !line.starts_with("//") && !line.starts_with("# ")).map_or(0, |at| at + 1)
        }
    };
    let comment = above[start..].iter().map(|line| line.trim_matches(['/', '*', '#', ' ']));
    let lines = Vec::from_iter(shown.doc.lines().chain(comment).filter(|line| !line.is_empty()));
    clip(&lines.join("\n"), MAX_DOC_BYTES)
}

pub struct Prompt<'a> {
    pub task: &'a str,
    pub visit: &'a Visit<'a>,
    pub shown: &'a Shown,
    /// What was learnt for this project.
    pub rules: &'a str,
}

impl Prompt<'_> {
    fn tag(&self) -> &str {
        let path = &self.visit.site.path;
        Language::of(path.as_str()).map_or(path.extension(), |language| language.tag())
    }

    pub fn message(&self) -> String {
        let (Self { task, rules, shown, .. }, Visit { scene, site, hint, .. }) = (self, self.visit);
        let (corpus, path, code) = (&scene.code.corpus, &site.path, fenced(self.tag(), &shown.code));
        let name = site.name.as_deref().unwrap_or_default();
        if site.is_missing() {
            let tests: String =
                scene.red.iter().filter_map(|it| test_source(corpus, &failure(&it.case))).take(3).collect();
            let tests = Some(clip(&tests, MAX_TESTS_BYTES)).filter(|tests| !tests.is_empty());
            let tests = tests.map(|it| format!("It must pass:\n{}\n", fenced(self.tag(), &it))).unwrap_or_default();
            return format!("Task: {task}\n\n{tests}{rules}{hint}Write only the function {name}, for {path}.");
        }
        if scene.red.is_empty() {
            return format!(
                "This is from {path}:\n{code}\nTask: {task}\n\n{rules}{hint}Rewrite it with the task done."
            );
        }
        let doc = Some(documentation(corpus, site, shown)).filter(|doc| !doc.is_empty());
        let doc = doc.map(|doc| format!("What `{name}` is meant to do:\n{doc}\n\n")).unwrap_or_default();
        let symptoms = symptoms(corpus, site, &scene.red);
        // A report from which the test was made says the same.
        let symptoms = if task.contains(symptoms.trim()) { "" } else { &symptoms };
        format!(
            "{doc}Bug report: {task}\n{symptoms}\n{rules}The code in {path}:\n{code}\n{hint}\
             Say in one sentence what is wrong, and rewrite the code."
        )
    }

    /// The code that the reply is begun with. A later try leaves even that to the model, since the fault may be in it.
    pub fn lead(&self) -> String {
        let Visit { scene, site, tries, .. } = self.visit;
        let keyword = if site.path.extension() == "py" { "def" } else { "export function" };
        match site.name.as_ref().filter(|_| site.is_missing()) {
            Some(name) => format!("{keyword} {name}"),
            None if scene.red.is_empty() => String::new(),
            None if *tries % 3 == 2 || self.doubts_signature() => String::new(),
            None => self.shown.lead(),
        }
    }

    fn doubts_signature(&self) -> bool {
        let is_misfit =
            |message: &str| ["keyword argument", "positional argument"].iter().any(|it| message.contains(it));
        let is_of_signature = |word: &str| SIGNATURE.split(' ').any(|it| word.to_lowercase().starts_with(it));
        self.visit.scene.red.iter().any(|it| is_misfit(&it.case.message)) || identifiers(self.task).any(is_of_signature)
    }

    fn temperature(&self) -> f64 {
        [0.0, 0.7, 0.9][self.visit.tries.min(2) as usize]
    }

    pub fn for_code(&self) -> Sampling {
        let (code, Visit { scene, site, .. }) = (&self.shown.code, self.visit);
        let more = if scene.red.is_empty() || site.is_missing() { 400 } else { 150 };
        let max_tokens = code.len() * 5 / 4 / BYTES_PER_TOKEN + more;
        // No fence tells where a text with fences of its own ends.
        let is_plain = !is_document(&site.path) && !code.contains("```");
        Sampling {
            temperature: self.temperature(),
            max_tokens,
            stop: Vec::from_iter(is_plain.then(|| "\n```\n".into())),
            // A line break is one token with the indentation after it, and a model that is given it alone ends the code.
            prefill: match is_document(&site.path) {
                true => String::new(),
                false => format!("```{}\n{}", self.tag(), self.lead().trim_end()),
            },
        }
    }

    pub fn for_reason(&self) -> Sampling {
        let stop = vec!["\n".into(), "```".into()];
        Sampling { temperature: self.temperature(), max_tokens: 70, stop, prefill: "The bug is that".into() }
    }

    /// Begins the reply as a diff that removes `line`. A weak model copies code, but it knows that a diff has to differ.
    pub fn for_line(&self, reason: &str, line: &str, is_first: bool) -> Sampling {
        let (prefill, stop) = (format!("{reason}```diff\n-{line}\n+"), ["\n-", "\n ", "\n```", "\n@@"]);
        let temperature = if is_first && self.visit.tries < 2 { 0.0 } else { 0.9 };
        Sampling { temperature, max_tokens: line.len() / 2 + 48, stop: stop.map(String::from).into(), prefill }
    }
}
