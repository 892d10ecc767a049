//! The `gate` world.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use ues_core::{Change, Entry, FileChange, Problem, lines};
use ues_workspace::Store;

use super::one_line;
pub use crate::bindings::exports::ues::component::review::{
    Action, ChangedFile, Check, Content, Effect, Evidence, Finding, Intent, Line, Reason, Spec,
};
use crate::imports::MAX_FILE_BYTES;
use crate::instance::Instance;
use crate::{Component, Sandbox, Shown};

/// Limit: Components | A gate's findings | {} | It fails
const MAX_FINDINGS: usize = 1000;
const MAX_MESSAGE_BYTES: usize = 1000;
/// Limit: Components | The change that a gate is shown | {bytes} | Further files are only named
const MAX_CHANGE_BYTES: usize = 32 << 20;
/// What a line takes besides its text, as it is handed over.
const LINE_BYTES: usize = 64;
/// Added to the usual limit, since a gate may read much of the tree.
///
/// Limit: Components | More time for a gate | {seconds} | It fails
const READING_TIME: Duration = Duration::from_secs(15);

fn numbered(text: &str, ranges: impl Iterator<Item = Range<usize>>) -> Vec<Line> {
    let lines = Vec::from_iter(text.lines());
    ranges.flatten().filter_map(|at| Some(Line { number: at as u32 + 1, text: (*lines.get(at)?).into() })).collect()
}

/// The lines that a change adds to a file and takes from it, or why it has none.
fn lines_of(store: &Store, file: &FileChange) -> Result<[Vec<Line>; 2], Content> {
    let text = |entry: Option<Entry>| {
        let Some(entry) = entry else { return Ok(String::new()) };
        let size = || store.contents().open(&file.path, &entry)?.metadata().ok().map(|it| it.len());
        let text = store.contents().text(&file.path, &entry, MAX_FILE_BYTES);
        text.ok_or_else(|| if size() > Some(MAX_FILE_BYTES as u64) { Content::TooLarge } else { Content::Binary })
    };
    if store.holds_secret(file) {
        return Err(Content::Secret);
    }
    let after = text(file.after)?;
    let before = if after.is_empty() { text(file.before)? } else { text(file.before).unwrap_or_default() };
    let hunks = lines::hunks(before.as_bytes(), after.as_bytes());
    let mut both = [
        numbered(&after, hunks.iter().map(|it| it.after.clone())),
        numbered(&before, hunks.into_iter().map(|it| it.before)),
    ];
    let secrets = store.secrets();
    both.iter_mut().flatten().for_each(|line| line.text = secrets.mask(&line.text));
    Ok(both)
}

fn bytes_of<'a>(lines: impl Iterator<Item = &'a Line>) -> usize {
    lines.map(|line| line.text.len() + LINE_BYTES).sum()
}

/// A change as a gate sees it.
pub fn files(store: &Store, change: &Change, is_test: impl Fn(&ues_core::RepoPath) -> bool) -> Vec<ChangedFile> {
    let mut room = MAX_CHANGE_BYTES;
    let file = |file: FileChange| {
        let lines = lines_of(store, &file).and_then(|lines| {
            room = room.checked_sub(bytes_of(lines.iter().flatten())).ok_or(Content::TooLarge)?;
            Ok(lines)
        });
        let content = lines.as_ref().map_or_else(|content| *content, |_| Content::Text);
        let [added, removed] = lines.unwrap_or_default();
        let action = match (file.before, file.after) {
            (None, _) => Action::Added,
            (_, None) => Action::Removed,
            _ => Action::Modified,
        };
        ChangedFile { path: file.path.to_string(), action, content, is_test: is_test(&file.path), added, removed }
    };
    change.files().into_iter().map(file).collect()
}

pub async fn judge(
    sandbox: &Sandbox,
    component: &Component,
    shown: &Shown,
    (spec, change, evidence): (&Spec, &[ChangedFile], &Evidence),
) -> Result<Vec<Finding>> {
    let mut instance = Instance::start(sandbox, component, Some(shown)).await?;
    instance.allow(READING_TIME);
    instance.allow_for(bytes_of(change.iter().flat_map(|file| &file.added)));
    let (judged,): (Result<Vec<Finding>, String>,) = instance.call("judge", (spec, change, evidence)).await?;
    let mut findings = judged.map_err(|why| anyhow!("{}", one_line(&why, MAX_MESSAGE_BYTES)))?;
    ensure!(findings.len() <= MAX_FINDINGS, "it returned over {MAX_FINDINGS} findings");
    for finding in &mut findings {
        finding.message = one_line(&finding.message, MAX_MESSAGE_BYTES);
        finding.path = finding.path.as_deref().map(|path| one_line(path, MAX_MESSAGE_BYTES));
        finding.line = finding.line.filter(|line| *line > 0 && finding.path.is_some());
    }
    Ok(findings)
}

/// Has it judge no change at all, which shows what it finds wrong with its settings.
pub async fn rehearse(sandbox: &Sandbox, component: &Component, shown: &Shown) -> Result<()> {
    let spec = Spec { task: String::new(), intent: Intent::Change, targets: Vec::new() };
    let evidence = Evidence { checks: Vec::new(), proof: Vec::new(), unexecuted: Vec::new(), reasons: Vec::new() };
    let Err(error) = judge(sandbox, component, shown, (&spec, &[], &evidence)).await else { return Ok(()) };
    Err(Problem::new("bad-setting", format!("{component} cannot judge: {error:#}"), "correct its settings").into())
}
