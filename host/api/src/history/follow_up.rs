//! `ues run --continue`: a task that goes on from an earlier run's task, change and words.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use ues_core::text::{clip, clip_middle, ends};
use ues_core::{Entry, FileChange};
use ues_ledger::TraceId;
use ues_ledger::runs::{Ending, RunRecord};
use ues_solve::request::{Earlier, follows_up};
use ues_solve::{Environment, Event, Observer, Request, prompts};
use ues_work::resume::Stopped;
use ues_workspace::{Bundle, Store, Workspace};

use super::shelf::Shelf;
use super::{Fate, Fates};
use crate::Report;

#[derive(Debug, Clone)]
pub enum Follow {
    Always(String),
    /// Only if the task reads like a follow-up, and that run is still known.
    IfMeant(String),
}

pub async fn follow_up(
    environment: &Environment,
    follow: &Follow,
    given: Request,
    observer: Box<dyn Observer>,
) -> Result<Report> {
    ues_solve::request::check_task(&given.task)?;
    let workspace = &Workspace::open(&given.dir, &environment.user)?;
    let found = match follow {
        Follow::Always(name) => Some(find(workspace, name)?),
        Follow::IfMeant(name) => follows_up(&given.task).then(|| find(workspace, name).ok()).flatten(),
    };
    let Some((id, record)) = found else { return crate::run(environment, &given, observer).await };
    let message = format!("This goes on from: {}", clip(record.task.lines().next().unwrap_or_default(), 120));
    observer.event(&Event::Notice { message: &message });
    crate::run(environment, &continued(workspace, (&id, &record), given)?, observer).await
}

fn find(workspace: &Workspace, name: &str) -> Result<(TraceId, RunRecord)> {
    let id = super::find_run(workspace, name)?;
    RunRecord::genuine(workspace, &id).map(|record| (id, record))
}

fn continued(workspace: &Workspace, (id, record): (&TraceId, &RunRecord), given: Request) -> Result<Request> {
    let (store, shelf, ending) = (&Store::open(workspace)?, Shelf::of(workspace, id), record.ending.as_ref());
    let (note, fate) = (shelf.note()?, Fates::in_store(store).of(id).change);
    let before = note.as_ref().map(|it| &it.request);
    let task = before.map_or(&record.task, |it| &it.task);
    let is_answer = ending.is_some_and(|it| it.answer.is_some());
    let stands = match fate {
        Some(fate) => matches!(fate, Fate::Applied | Fate::Committed),
        None => is_answer || ending.is_some_and(|it| it.keeps_change() || note.is_none()),
    };

    let mut request = match before.filter(|it| it.dir.is_dir()) {
        Some(before) => {
            let Request { task, purpose, profile, max_attempts, context, attachments, .. } = given.clone();
            let settings = Stopped::new(String::new(), before).request_with(given);
            Request { task, purpose, profile, max_attempts, context, attachments, ..settings }
        }
        None => given,
    };
    let own_tests = if stands { own_tests(store, shelf, &request)? } else { Vec::new() };
    if !stands {
        request.task = format!("{task}\n\nThe user adds: {}", request.task);
    }
    let files = note.iter().flat_map(|it| &it.files).take(20).map(|it| it.as_str());
    let older = before.and_then(|it| it.earlier.as_ref()).map(|it| it.subject.as_str());
    let subject = ends(&[task.as_str()].into_iter().chain(files).chain(older).collect::<Vec<_>>().join("\n"), 4000);
    let account = account(task, ending, if is_answer { None } else { Some((stands, fate)) });
    Ok(Request { earlier: Some(Earlier { run: id.to_string(), subject, account, own_tests }), ..request })
}

/// A correction may rewrite the test files that the runs up to `last` have made, if nobody else has touched them.
fn own_tests(store: &Store, last: Shelf, request: &Request) -> Result<Vec<String>> {
    let (now, from) = (store.snapshot()?, Workspace::open(&request.dir, store.workspace().user())?);
    let mut written = BTreeMap::new();
    for shelf in last.lineage(store.workspace())? {
        let changes = Bundle::load(&shelf.applied(), store)?.into_iter().flat_map(|it| it.changes);
        for FileChange { path, before, after } in changes.filter(|it| ues_lang::is_test_file(it.path.as_str())) {
            let is_ours = Entry::same(written.remove(&path).as_ref(), before.as_ref());
            written.extend(after.filter(|_| is_ours).map(|entry| (path, entry)));
        }
    }
    written.retain(|path, entry| {
        Entry::same(now.get(path.as_str()), Some(entry)) && ues_workspace::git::committed(&from, path).is_none()
    });
    let plain = written.keys().filter_map(|path| path.below(from.focus()).map(String::from));
    Ok(plain.filter(|path| !path.contains(['*', '?', '[', '{', '\\'])).collect())
}

/// `change` says whether the run's change is in the files, and what became of it.
fn account(task: &str, ending: Option<&Ending>, change: Option<(bool, Option<Fate>)>) -> String {
    let mut text = format!("The user asked: {}\n", clip(task.trim(), 1500));
    let Some(Ending { verdict, reasons, answer, diff, statements, .. }) = ending else { return text };
    text += match change {
        Some((true, _)) => "Its change is in the files now.\n",
        Some((_, Some(Fate::Undone | Fate::Gone))) => "The user took its change back, so that is not done.\n",
        Some(_) => "Its change was not applied, so that is not done.\n",
        None => "",
    };
    for reason in reasons.iter().filter(|it| it.prevents_pass()).take(3) {
        let _ = writeln!(text, "{verdict}: {}", clip(&reason.message, 400));
    }
    let said = statements.iter().filter(|it| it.role == "executor").map(|it| &it.text).chain(answer);
    text.extend(said.map(|words| format!("The model said: {}\n", clip_middle(words, 2000))));
    text + &clip(&prompts::hunks(diff), 6000)
}
