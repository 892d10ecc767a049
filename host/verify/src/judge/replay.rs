//! Rules 3 and 4, by experiment: the final tests on the starting code, and the original tests on the final code.

use anyhow::Result;
use ues_core::{Proof, RepoPath, Results};
use ues_workspace::Snapshot;

use super::originals::mends_imports;
use super::red::labels;
use super::{Attempt, Judge, Surroundings, Wants};
use crate::audit::behaviour;
use crate::detect::Project;
use crate::examiner::Pace;
use crate::{Check, Scope, dependencies};

/// What a test says when it needs something that is not there.
pub(super) const MISSING: &[&str] =
    &["ImportError", "ModuleNotFoundError", "Cannot find module", "SyntaxError", "could not compile", "build failed"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mix {
    OldCodeNewTests,
    NewCodeOldTests,
}

impl Judge {
    pub(super) async fn replay(
        &mut self,
        snapshot: &mut Snapshot,
        attempt: &mut Attempt,
        around: &dyn Surroundings,
    ) -> Result<Proof> {
        let proven = self.prove(snapshot, attempt, around).await?;
        self.replay_original_tests(snapshot, attempt, &proven, around).await?;
        self.compare_commands(snapshot, attempt).await?;
        let keeps_behaviour = matches!(self.goal.wants, Wants::Preserve | Wants::Tests)
            || (self.goal.edits_tests && !attempt.changes_source());
        let only_follows = self.goal.wants == Wants::Preserve
            && self.targets.is_empty()
            && attempt.tests.keep_expectations()
            && attempt.tests.added.is_empty();
        let mends_tests = !self.targets.is_empty() && attempt.edits.iter().all(mends_imports);
        Ok(match () {
            // Tests that only follow a rename fail on the old code for want of the name, which proves nothing of behaviour.
            () if !proven.is_empty() && !only_follows => Proof::RedToGreen(labels(&proven)),
            () if mends_tests => Proof::RedToGreen(labels(&self.targets)),
            () if keeps_behaviour
                && behaviour::is_kept(&attempt.edits)
                && (self.goal.wants != Wants::Tests
                    || !attempt.harness.is_empty()
                    || attempt.tests.written().next().is_some()) =>
            {
                Proof::BehaviourKept
            }
            () => Proof::Missing,
        })
    }

    /// Runs `scope` of a check with one half of the change taken back.
    pub(super) async fn run_mixed(
        &mut self,
        snapshot: &mut Snapshot,
        attempt: &Attempt,
        mix: Mix,
        check: &Check,
        scope: Scope,
    ) -> Result<Results> {
        let contents = snapshot.contents();
        let [before, after] = [snapshot.base(), snapshot.tree()].map(|tree| Project {
            workspace: snapshot.workspace(),
            tree,
            contents: &contents,
        });
        // New tests may need the packages that were installed for them.
        let installs = dependencies::added(&before, &after, &snapshot.changes());
        let serves_new_tests = |path: &RepoPath| {
            attempt.tests.written().next().is_some() && installs.iter().any(|install| install.manifest == *path)
        };
        snapshot.begin_replay(|path| match mix {
            Mix::OldCodeNewTests => !attempt.harness.contains(path) && !serves_new_tests(path),
            Mix::NewCodeOldTests => attempt.harness.contains(path),
        })?;
        let run = async {
            for edit in &attempt.edits {
                if let (Some(text), Some(entry)) =
                    (edit.mixed(mix == Mix::NewCodeOldTests), snapshot.tree().get(edit.path.as_str()).copied())
                {
                    snapshot.write(&edit.path, &entry, text.as_bytes())?;
                }
            }
            let scope = match scope {
                Scope::Files(files) => {
                    Scope::Files(files.into_iter().filter(|file| snapshot.tree().has_file(file.as_str())).collect())
                }
                Scope::All => Scope::All,
            };
            if scope.is_empty() {
                Ok(Results::default())
            } else {
                Ok(self.examiner.run(snapshot, check, &scope, Pace::Wary).await?.results)
            }
        };
        let results = run.await;
        snapshot.end_replay()?;
        results
    }
}
