//! Lets `verify` ask `context` about the starting code.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_context::{Corpus, Failure, History, Looseness, Query};
use ues_core::{Case, RepoPath};
use ues_verify::Wants;
use ues_workspace::Snapshot;

pub struct Surroundings {
    pub corpus: Corpus,
    pub query: Query,
}

impl Surroundings {
    /// For the tree as it is now.
    pub fn new(snapshot: &Snapshot, task: &str) -> Result<Self> {
        let corpus = Corpus::indexed(snapshot.workspace(), snapshot.tree().clone(), snapshot.contents())?;
        let history = History::load(snapshot.workspace(), snapshot.tree());
        Ok(Self { query: Query::new(&corpus, task, &history, &[])?, corpus })
    }

    fn relate(&self, cases: &[&Case], looseness: Looseness) -> Vec<bool> {
        ues_context::related(
            &self.corpus,
            &self.query,
            &cases.iter().map(|case| failure(case)).collect::<Vec<_>>(),
            looseness,
        )
    }
}

pub fn failure(case: &Case) -> Failure {
    Failure { file: case.id.file.clone(), name: case.id.name.clone(), message: case.message.clone() }
}

impl ues_verify::Surroundings for Surroundings {
    fn task_files(&self) -> Vec<RepoPath> {
        self.query.files()
    }

    fn tests_reaching(&self, files: &[RepoPath], hops: usize) -> BTreeSet<RepoPath> {
        self.corpus.tests_reaching(files, hops).into_iter().collect()
    }

    fn related(&self, cases: &[&Case], wants: Wants) -> Vec<bool> {
        let looseness = match wants {
            Wants::Sweep => Looseness::Open,
            Wants::Fix => Looseness::Described,
            Wants::Change => Looseness::Specified,
            Wants::Preserve | Wants::Tests => Looseness::Named,
        };
        self.relate(cases, looseness)
    }

    fn exercise_task(&self, cases: &[&Case]) -> Vec<bool> {
        self.relate(cases, Looseness::Exercised)
    }

    fn file_of(&self, case: &Case) -> Option<RepoPath> {
        self.corpus.file_of_test(&failure(case))
    }
}
