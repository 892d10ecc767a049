//! Answers to open questions. Each starts a run, which cannot leave the thread that has the environment.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tokio::sync::{mpsc, oneshot};
use ues_api::{Environment, Event, Observer, Request};
use ues_core::Problem;
use ues_workspace::Workspace;

#[derive(Deserialize)]
pub struct Answer {
    id: String,
    answer: u8,
}

type Job = (Answer, oneshot::Sender<Result<()>>);
pub type Queue = mpsc::UnboundedSender<Job>;

/// The page follows the run by its trace.
struct Unwatched;

impl Observer for Unwatched {
    fn event(&self, _: &Event) {}
}

/// Returns when the run has its verdict.
pub async fn submit(queue: &Queue, given: Answer) -> Result<()> {
    ensure!(matches!(given.answer, 1 | 2), Problem::new("usage", "a question has two answers", "give 1 or 2"));
    let (done, ended) = oneshot::channel();
    let _ = queue.send((given, done));
    ended.await.context("the server has stopped")?
}

/// One after another, until it is interrupted.
pub async fn settle(environment: &Environment, workspace: &Workspace, mut jobs: mpsc::UnboundedReceiver<Job>) {
    loop {
        let (Answer { id, answer }, done) = tokio::select! {
            Some(job) = jobs.recv() => job,
            () = environment.supervisor.cancelled() => return,
        };
        let request = Request::new(String::new(), workspace.path(workspace.focus()));
        let run = Box::pin(ues_api::answer(environment, Some(&id), request, answer, Box::new(Unwatched)));
        let _ = done.send(run.await.map(drop));
    }
}
