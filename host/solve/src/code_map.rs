//! The code of one tree, and what a task points to in it.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use ues_context::{Corpus, Failure, History, Looseness, Query};
use ues_core::{Case, RepoPath, Tree};
use ues_verify::Wants;
use ues_workspace::Store;

#[derive(Clone)]
pub struct CodeMap {
    pub corpus: Rc<Corpus>,
    pub query: Query,
}

impl CodeMap {
    pub fn new(store: &Store, tree: &Tree, task: &str) -> Result<Self> {
        let corpus = Rc::new(Corpus::indexed(store.workspace(), tree.clone(), store.contents())?);
        let history = History::load(store.workspace(), tree);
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

impl ues_verify::Relations for CodeMap {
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

    fn clearly_related(&self, cases: &[&Case]) -> Vec<bool> {
        self.relate(cases, Looseness::Grounded)
    }

    fn exercise_task(&self, cases: &[&Case]) -> Vec<bool> {
        self.relate(cases, Looseness::Exercised)
    }

    fn file_of(&self, case: &Case) -> Option<RepoPath> {
        self.corpus.file_of_test(&failure(case))
    }
}
