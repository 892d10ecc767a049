//! The two kinds of process behind probes: tests that record their calls, and jobs that make calls of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use ues_core::text::{clip, lossy_json};
use ues_core::{Grant, Tree};
use ues_lang::probes::{Call, Job, Probing, Record, Reply, Trial, Version};
use ues_lang::runners::quote;
use ues_lang::{Project, Scope};
use ues_workspace::enclosure::Enclosure;
use ues_workspace::files;

use super::outcomes::Outcomes;
use super::subject::Target;
use crate::Judge;
use crate::check_runner::Pace;

/// For the calls to all the changed functions of one file.
///
/// Limit: Code | Probing one file | About {seconds} | No more calls are tried
const BUDGET: Duration = Duration::from_secs(3);
const MAX_LOG_BYTES: u64 = 64 << 20;

/// What the tests did in one file.
#[derive(Default)]
pub(super) struct Recording {
    pub was_loaded: bool,
    pub lines: BTreeSet<usize>,
    pub calls: BTreeMap<String, Vec<Call>>,
}

fn read<T: DeserializeOwned>(log: &Path) -> Vec<T> {
    files::read_text(log, MAX_LOG_BYTES).unwrap_or_default().lines().filter_map(lossy_json).collect()
}

impl Judge {
    /// Made-up arguments are safe only where nothing of the user's can be reached with them.
    pub(in crate::judge) fn why_unsafe(&self) -> Option<&'static str> {
        let commands = &self.runner.commands;
        let reaches_out =
            |grant: &Grant| matches!(grant, Grant::Network | Grant::Port(_) | Grant::Socket(_) | Grant::Write(_));
        let permissions = &commands.enclosure.permissions;
        match () {
            () if permissions.is_off || !Enclosure::gaps(commands.views.loopback()).is_empty() => {
                Some("commands are not fully confined here")
            }
            () => permissions
                .grants()
                .iter()
                .any(reaches_out)
                .then_some("a grant would let made-up calls reach outside the view"),
        }
    }

    fn shim(&self, (name, text): (&str, &str)) -> Result<PathBuf> {
        let path = self.runner.scratch().shown().join(name);
        fs::write(&path, text).map(|()| path).map_err(Into::into)
    }

    /// Has one of a language's shims do a `job` in the folder of a check. Returns its replies, or how it ended without any.
    pub(in crate::judge) async fn run_shim<T: DeserializeOwned>(
        &mut self,
        (tree, check): (&Tree, usize),
        (probing, shim): (&dyn Probing, (&str, &str)),
        job: &impl Serialize,
        limit: Duration,
    ) -> Result<Result<Vec<T>, String>> {
        let (dir, scratch) = (self.checks[check].dir.clone(), self.runner.scratch());
        let replies = tempfile::tempdir_in(scratch.open())?;
        let files = [self.shim(shim)?, scratch.shown().join("job.json"), replies.path().join("replies")];
        fs::write(&files[1], serde_json::to_vec(job)?)?;
        let interpreter = probing.interpreter(&Project::new(&self.store, tree), &dir);
        let line = format!("{interpreter} {}", files.each_ref().map(|it| quote(&it.to_string_lossy())).join(" "));
        let ending = self.runner.run_briefly(tree, &line, &dir, limit).await?.ending;
        let replies = Some(read(&files[2])).filter(|replies| !replies.is_empty());
        Ok(replies.ok_or(format!("{interpreter} exited with {}", ending.code())))
    }

    pub(super) async fn record(
        &mut self,
        tree: &Tree,
        targets: &[Target<'_>],
        check: usize,
        scope: &Scope,
    ) -> Result<Vec<Recording>> {
        let (logs, mut recording) = (tempfile::tempdir_in(self.runner.scratch().open())?, tree.clone());
        let log = |at: usize| logs.path().join(at.to_string());
        for (at, Target { edit, new, probing, functions, .. }) in targets.iter().enumerate() {
            let text = probing.recording(new, &Vec::from_iter(functions), &self.shim(probing.shim())?, &log(at));
            recording = self.store.write(&recording, &edit.path, text.as_bytes())?;
        }
        self.runner.run(&recording, &self.checks[check], scope, Pace::Recording).await?;
        // A secret that has been varied would get past its mask.
        let secrets = self.store.secrets();
        let is_open = |call: &Call| serde_json::to_string(call).is_ok_and(|text| secrets.mask(&text) == text);
        let gather = |at: usize| {
            let mut found = Recording::default();
            for record in read(&log(at)) {
                match record {
                    Record::Loaded => found.was_loaded = true,
                    Record::Line(line) => drop(found.lines.insert(line)),
                    Record::Entered(name) => drop(found.calls.entry(name).or_default()),
                    Record::Call(name, call) => {
                        let calls = found.calls.entry(name).or_default();
                        calls.extend((is_open(&call) && !calls.contains(&call)).then_some(call));
                    }
                }
            }
            found
        };
        Ok((0..targets.len()).map(gather).collect())
    }

    /// The outcomes of each trial, or why there are none.
    pub(super) async fn try_calls(
        &mut self,
        tree: &Tree,
        target: &Target<'_>,
        check: usize,
        trials: Vec<Trial>,
    ) -> Result<Result<Vec<Outcomes>, String>> {
        let mut found = vec![Outcomes::default(); trials.len()];
        let (path, old_text) = (target.edit.path.seen_from(&self.checks[check].dir), target.edit.old_text.clone());
        let job = Job { path, old_text, trials, seconds: BUDGET.as_secs_f64() };
        let shim = (target.probing, target.probing.shim());
        let replies = match self.run_shim((tree, check), shim, &job, BUDGET * 5).await? {
            Ok(replies) => replies,
            Err(ending) => return Ok(Err(format!("it cannot be called on its own ({ending})"))),
        };
        for reply in replies {
            match reply {
                Reply::Unloadable(why) => {
                    return Ok(Err(format!("its file does not load on its own: {}", clip(&why, 200))));
                }
                Reply::Ran(trial, version, outcomes) => match (found.get_mut(trial), version) {
                    (Some(found), Version::New) => found.new = outcomes,
                    (Some(found), Version::Old) => found.old = outcomes,
                    (Some(found), Version::Rival(number)) => found.rivals.push((number, outcomes)),
                    (None, _) => {}
                },
            }
        }
        Ok(Ok(found))
    }
}
