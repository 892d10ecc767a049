//! Two fixes pass the same tests and disagree on one call. Only the user can say which is right.

use anyhow::Result;
use ues_core::{Code, Reason, RepoPath, Status, Tree, Witness};
use ues_lang::probes::{CheapEdit, Function, Outcome};
use ues_lang::runners::NewTest;
use ues_lang::{Project, Scope, words};

use super::subject::Target;
use crate::check_runner::Pace;
use crate::judge::{Attempt, Judge};

/// How many earlier answers about one file are looked past, for a free name.
const MAX_ANSWERS: usize = 50;

#[derive(Debug, Clone)]
pub struct Question {
    pub witness: Witness,
    /// The files for each answer, with a test that pins it: the change's, then the rival's. `None` where no test can be
    /// written for it.
    pub trees: Option<[Tree; 2]>,
}

impl Question {
    pub fn reason(&self) -> Reason {
        let Witness { file, line, call, outcome, other_outcome, .. } = &self.witness;
        Code::OpenQuestion.because(format!(
            "`{call}` {outcome} with this change, and {other_outcome} with another that passes the same tests. Which do you want?"
        ))
        .at(file, Some(*line))
    }
}

impl Judge {
    /// The change's tree with a rival in the place of one file, if that passes every test that the change does.
    pub(super) async fn passing_rival(
        &mut self,
        attempt: &Attempt,
        target: &Target<'_>,
        edit: &CheapEdit,
        check: usize,
    ) -> Result<Option<Tree>> {
        let (path, tree) = (&target.edit.path, &attempt.change.tree);
        let old = target.edit.old_text.as_ref().zip(attempt.change.base.get(path.as_str()));
        let (Some((text, entry)), Some((_, run))) = (old, attempt.runs.iter().find(|it| it.0 == check)) else {
            return Ok(None);
        };
        let Some(bytes) = ues_core::rewritten(&self.store.read(path, entry)?, &edit.within(text, 0..text.len())) else {
            return Ok(None);
        };
        let rival = self.store.write(tree, path, &bytes)?;
        let passed = || run.results.cases().filter(|case| case.status == Status::Passed);
        // In a slow suite, the files of the tests that were written for the change reject most rivals, and sooner.
        let near = self.scope_of(check, passed().filter(|case| attempt.tests.written().any(|test| test.is(&case.id))));
        let is_worth_it = self.is_worth_narrowing(&self.checks[check]) && !near.is_empty() && near != run.scope;
        let rest = near.files().map(|near| {
            self.scope_of(check, passed().filter(|it| it.id.file.as_ref().is_none_or(|file| !near.contains(&file))))
        });
        let parts = rest
            .filter(|rest| is_worth_it && *rest != Scope::All)
            .map_or(vec![run.scope.clone()], |rest| vec![near, rest]);
        for scope in parts.iter().filter(|scope| !scope.is_empty()) {
            let results = self.runner.run(&rival, &self.checks[check], scope, Pace::Wary).await?.results;
            if !passed()
                .filter(|case| scope.covers(case.id.file.as_ref()))
                .all(|case| results.is_green(&case.id) || results.has_twin_of(case, &run.results))
            {
                return Ok(None);
            }
        }
        Ok(Some(rival))
    }

    /// `tree` with a new test that `call` has this outcome, beside one that knows the function by its name.
    pub(super) fn pinned(
        &self,
        tree: &Tree,
        target: &Target,
        function: &Function,
        (call, outcome): (&str, &Outcome),
    ) -> Result<Option<Tree>> {
        let (project, source) = (Project::new(&self.store, tree), &target.edit.path);
        let near = self.relations.tests_reaching(std::slice::from_ref(source), 2);
        let written = tree.files().filter(|file| !self.base.has_file(file.as_str()));
        let knowing = |file: &RepoPath| {
            let text = project.text(file).filter(|text| words::identifiers(text).any(|it| it == function.name))?;
            Some((file.clone(), text, self.harness_of(file)?))
        };
        let found = near.iter().chain(written).find_map(knowing).filter(|_| function.owner.is_none());
        let Some(((beside, text, (harness, root)), assertion)) = found.zip(target.probing.assertion(call, outcome))
        else {
            return Ok(None);
        };
        let labels = (1..=MAX_ANSWERS).map(|it| if it == 1 { "answered".into() } else { format!("answered{it}") });
        let opening = |label: String| {
            harness.opening(&NewTest {
                source,
                names: &function.name,
                beside: (&beside, &text),
                root: &root,
                label: &label,
            })
        };
        let free = labels.filter_map(opening).find(|(path, _)| !tree.has_file(path.as_str()));
        free.map(|(path, opening)| self.store.write(tree, &path, (opening + &assertion).as_bytes())).transpose()
    }
}
