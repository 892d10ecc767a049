//! A report: the results of several files, merged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use ues_core::Problem;

use crate::results::{Arm, Attempt, Results, Settings};
use crate::summary::Summary;

const KIND: &str = "ues-benchmark-matrix";

/// The output of `ues eval-report`. Its summaries are never read back, so an edited one counts for nothing.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Matrix {
    schema_version: u32,
    pub kind: String,
    #[serde(flatten)]
    pub settings: Settings,
    /// The name of each arm in Harbor's results. Empty for those of `ues eval-pi`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub agents: BTreeMap<Arm, String>,
    /// Whether every trial of every task has both arms.
    pub coverage_complete: bool,
    #[serde(skip_deserializing)]
    pub summary: Option<Summary>,
    /// Each suite, and apart from it, its held-out and its other tasks.
    #[serde(skip_deserializing)]
    pub groups: BTreeMap<String, Summary>,
    #[serde(skip_deserializing)]
    pub left_out: Vec<PathBuf>,
    pub paired_results: Vec<Attempt>,
}

impl Matrix {
    /// Merges the files that have the settings of the newest. Where two have the same trial, the newer counts.
    pub fn merge(mut files: Vec<(PathBuf, Results)>, min_pairs: usize) -> Result<Self> {
        files.sort_by_key(|(_, results)| results.started_at);
        let Some(settings) = files.last().map(|(_, newest)| newest.settings.clone()) else {
            bail!(Problem::new(
                "no-results",
                "there are no results to report",
                "run `ues eval-pi` first, or name its files or a Harbor job"
            ));
        };
        let wordings: BTreeMap<String, _> = files.iter().map(|(_, it)| (it.suite.clone(), it.suite_hash)).collect();
        let (kept, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(_, it)| it.settings == settings && wordings[&it.suite] == it.suite_hash);
        let (mut planned, mut attempts) = (BTreeSet::new(), BTreeMap::new());
        for (_, Results { suite, tasks, trials, results, .. }) in kept {
            planned.extend(
                tasks.iter().flat_map(|task| (1..=trials.min(20)).map(|trial| (suite.clone(), task.clone(), trial))),
            );
            attempts.extend(results.into_iter().map(|it| {
                (((suite.clone(), it.task.clone(), it.trial), it.mode), Attempt { suite: suite.clone(), ..it })
            }));
        }
        let coverage_complete = planned
            .iter()
            .all(|trial| [Arm::Baseline, Arm::Ues].iter().all(|arm| attempts.contains_key(&(trial.clone(), *arm))));
        let (paired_results, mut groups): (Vec<Attempt>, _) = (attempts.into_values().collect(), BTreeMap::new());
        for suite in paired_results.iter().map(|it| &it.suite).collect::<BTreeSet<_>>() {
            let all = || paired_results.iter().filter(|it| it.suite == *suite);
            groups.insert(suite.clone(), Summary::of(all(), min_pairs));
            for (label, held_out) in
                [("held out", true), ("others", false)].into_iter().filter(|_| all().any(|it| it.held_out))
            {
                groups.insert(
                    format!("{suite}, {label}"),
                    Summary::of(all().filter(|it| it.held_out == held_out), min_pairs),
                );
            }
        }
        groups.retain(|_, summary| !summary.modes.is_empty());
        let (summary, left_out) =
            (Some(Summary::of(&paired_results, min_pairs)), others.into_iter().map(|(file, _)| file).collect());
        Ok(Self {
            schema_version: 1,
            kind: KIND.into(),
            settings,
            agents: BTreeMap::new(),
            coverage_complete,
            summary,
            groups,
            left_out,
            paired_results,
        })
    }

    /// A report, or one file of results.
    pub(crate) fn read(file: &std::path::Path, min_pairs: usize) -> Result<Self> {
        match serde_json::from_str::<Self>(&ues_workspace::files::read_text(file, 256 << 20)?)
            .ok()
            .filter(|it| it.kind == KIND && it.schema_version == 1)
        {
            Some(matrix) => Ok(Self { summary: Some(Summary::of(&matrix.paired_results, min_pairs)), ..matrix }),
            None => Self::merge(vec![(file.into(), Results::read(file)?)], min_pairs),
        }
    }
}
