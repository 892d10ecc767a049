//! Has a warm worker run the failing tests on many small edits. It only sorts them: the real command decides.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use ues_core::{RepoPath, Tree};
use ues_lang::probes::{CheapEdit, Function, Screening, Swapped};
use ues_lang::{Language, Project, Source};

use super::{Failing, Judge};

const MAX_TEST_FILES: usize = 3;
/// For loading the tests, and running them once as they are.
const WARMING: Duration = Duration::from_secs(12);

/// One edit inside a function.
#[derive(Debug, Clone)]
pub struct Variant {
    pub path: RepoPath,
    pub edit: CheapEdit,
}

/// A file with variants, and each of its functions that has some, by its number among all.
struct Varied {
    source: Source,
    functions: Vec<Function>,
    places: BTreeMap<usize, usize>,
}

impl Judge {
    /// Whether edits that nobody has thought about may be run.
    pub fn may_guess(&self) -> bool {
        self.why_unsafe().is_none()
    }

    /// For each of the first `variants`, as many as `budget` allows, how many red tests it mends without breaking a
    /// green one in their files. All are in one language. Empty where no worker can be had.
    pub async fn screen(
        &mut self,
        tree: &Tree,
        red: &[Failing],
        variants: &[Variant],
        budget: Duration,
    ) -> Result<Vec<usize>> {
        let probing = variants.first().and_then(|it| Language::of(it.path.as_str())?.probing());
        let Some((probing, first)) = probing.zip(red.first()).filter(|_| self.why_unsafe().is_none()) else {
            return Ok(Vec::new());
        };
        let (check, project) = (&self.checks[first.check], Project::new(&self.store, tree));
        let mut job =
            Screening { command: check.runner.steps.join("\n"), seconds: budget.as_secs_f64(), ..Screening::default() };
        let (scope, own) = (self.glanced(first.check, red.iter()), red.iter().filter(|it| it.check == first.check));
        for file in own.filter_map(|it| it.case.id.file.as_ref()).chain(scope.files().unwrap_or_default()) {
            let file = file.seen_from(&check.dir);
            job.tests.extend((!job.tests.contains(&file) && job.tests.len() < MAX_TEST_FILES).then_some(file));
        }
        let mut files: BTreeMap<&RepoPath, Varied> = BTreeMap::new();
        for Variant { path, edit } in variants {
            if !files.contains_key(path) {
                let Some(source) = project.text(path).and_then(|text| Source::parse(path.as_str(), &text)) else {
                    break;
                };
                files.insert(path, Varied { functions: probing.functions(&source), source, places: BTreeMap::new() });
            }
            let Some(Varied { source, functions, places }) = files.get_mut(path) else { break };
            let Some(at) = functions.iter().position(|it| it.bytes.contains(&edit.bytes.start)) else { break };
            let place = *places.entry(at).or_insert_with(|| {
                let Function { name, lines, .. } = &functions[at];
                job.places.push(Swapped { path: path.seen_from(&check.dir), name: name.clone(), line: lines.start });
                job.places.len() - 1
            });
            job.variants.push((place, probing.variant(&functions[at], source, edit)));
        }
        if job.tests.is_empty() {
            return Ok(Vec::new());
        }
        let mut switchable = tree.clone();
        for (path, Varied { source, functions, places }) in &files {
            let places = Vec::from_iter(places.iter().map(|(at, place)| (&functions[*at], *place)));
            if let Some(text) = probing.switchable(source, &places) {
                switchable = self.store.write(&switchable, path, text.as_bytes())?;
            }
        }

        let (place, worker) = ((&switchable, first.check), (probing, probing.worker()));
        let mut mended = self.run_shim(place, worker, &job, budget + WARMING).await?.unwrap_or_default();
        mended.truncate(variants.len());
        Ok(mended)
    }
}
