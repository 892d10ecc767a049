//! Reads the folder of a Harbor job, in which each trial has a folder with a `result.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use ues_core::{Digest, Problem, RepoPath};
use ues_workspace::files;

use crate::matrix::Matrix;
use crate::results::{Arm, Attempt, Results, Said, Settings, Telemetry, VERSION};

/// The name that `evals/harbor` gives its agent.
const UES: &str = "ues";
const JOB_HINT: &str = "give the folder of a job that `harbor run` made, such as jobs/NAME";

#[derive(Deserialize)]
struct Trial {
    #[serde(default)]
    schema_version: u32,
    task_name: String,
    task_checksum: String,
    /// The dataset.
    source: Option<String>,
    config: Config,
    agent_info: AgentInfo,
    verifier_result: Option<Graded>,
    /// False after a fault that is not the agent's, such as an outage of the provider.
    reward_valid: Option<bool>,
    #[serde(flatten)]
    whole: Step,
    step_results: Option<Vec<Step>>,
}

#[derive(Deserialize)]
struct Config {
    agent: AgentConfig,
}

#[derive(Clone, PartialEq, Deserialize)]
struct AgentConfig {
    model_name: Option<String>,
    #[serde(default)]
    kwargs: BTreeMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
struct AgentInfo {
    name: String,
}

#[derive(Deserialize)]
struct Graded {
    rewards: Option<BTreeMap<String, f64>>,
}

/// One run of the agent. A task with several steps has these fields in each step, and not in the trial.
#[derive(Deserialize)]
struct Step {
    agent_result: Option<AgentResult>,
    agent_execution: Option<Timing>,
    exception_info: Option<Exception>,
}

#[derive(Deserialize)]
struct AgentResult {
    n_input_tokens: Option<u64>,
    n_output_tokens: Option<u64>,
    cost_usd: Option<f64>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    ues: Option<UesReport>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UesReport {
    #[serde(flatten)]
    said: Said,
    changed_files: Vec<RepoPath>,
    tool_calls: u64,
}

#[derive(Deserialize)]
struct Timing {
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Exception {
    exception_type: String,
}

impl Timing {
    fn milliseconds(&self) -> Option<u64> {
        u64::try_from(self.finished_at?.duration_since(self.started_at?).as_millis()).ok()
    }
}

impl Trial {
    fn read(file: &Path) -> Result<Self> {
        let refuse = |why: String, hint: &str| Problem::new("bad-results", format!("{} {why}", file.display()), hint);
        let trial: Self = serde_json::from_str(&files::read_text(file, 256 << 20)?).map_err(|error| {
            refuse(format!("is not the result of a Harbor trial: {error}"), "move that trial's folder out of the job")
        })?;
        ensure!(trial.schema_version <= 1, refuse("is from a newer Harbor".into(), "update UES"));
        ensure!(
            trial.rewards().is_none() || trial.reward().is_some(),
            refuse("has several rewards, and none is named `reward`".into(), "have the task's verifier write that one")
        );
        Ok(trial)
    }

    fn suite(&self) -> &str {
        self.source.as_deref().unwrap_or("adhoc")
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        std::iter::once(&self.whole).chain(self.step_results.iter().flatten())
    }

    fn errors(&self) -> impl Iterator<Item = &str> {
        self.steps().filter_map(|step| step.exception_info.as_ref()).map(|it| it.exception_type.as_str())
    }

    /// `None` unless Harbor counts them.
    fn rewards(&self) -> Option<&BTreeMap<String, f64>> {
        self.verifier_result.as_ref()?.rewards.as_ref().filter(|it| !it.is_empty() && self.reward_valid != Some(false))
    }

    fn reward(&self) -> Option<f64> {
        let rewards = self.rewards()?;
        rewards.get("reward").or(rewards.values().next().filter(|_| rewards.len() == 1)).copied()
    }

    fn attempt(&self, mode: Arm, trial: u32) -> Attempt {
        let passed = self.reward().is_some_and(|reward| reward >= 1.0);
        let spent: Vec<&AgentResult> = self.steps().filter_map(|step| step.agent_result.as_ref()).collect();
        let reports: Vec<&UesReport> = spent.iter().filter_map(|it| it.metadata.as_ref()?.ues.as_ref()).collect();
        let is_pass = |said: &Said| said.verdict.as_deref() == Some("PASS");
        // The reward is for all steps, so UES has claimed it only if each is a PASS.
        let claims = || reports.iter().map(|it| &it.said);
        let said = claims().find(|said| !is_pass(said)).or(claims().next_back()).cloned().unwrap_or_default();
        let tokens = spent.iter().flat_map(|it| [it.n_input_tokens, it.n_output_tokens]).flatten();
        let durations = self.steps().filter_map(|step| step.agent_execution.as_ref()?.milliseconds());
        let changed_files: BTreeSet<&RepoPath> = reports.iter().flat_map(|it| &it.changed_files).collect();
        Attempt {
            suite: self.suite().to_owned(),
            task: self.task_name.clone(),
            mode,
            trial,
            held_out: false,
            passed,
            // Harbor keeps neither exit status.
            agent_exit: i32::from(self.errors().next().is_some()),
            grader_exit: i32::from(!passed),
            duration_ms: durations.fold(0, u64::saturating_add),
            timed_out: self.errors().any(|error| error == "AgentTimeoutError"),
            idle_timed_out: false,
            changed_files: changed_files.into_iter().cloned().collect(),
            diff: String::new(),
            telemetry: Telemetry {
                tokens: tokens.reduce(u64::saturating_add),
                first_input_tokens: None,
                cost: spent.iter().filter_map(|it| it.cost_usd).fold(0.0, |sum, cost| sum + cost),
                tool_calls: reports.iter().map(|it| it.tool_calls).fold(0, u64::saturating_add),
                controller_used: !reports.is_empty(),
                controller_pass: is_pass(&said),
            },
            false_pass: is_pass(&said) && !passed,
            false_refusal: said.verdict.is_some() && !is_pass(&said) && passed,
            said,
            confined: false,
            workspace: None,
        }
    }
}

/// The trials of one job that share an agent, a model and options. They become one arm of the report.
struct Side {
    job: PathBuf,
    agent: String,
    config: AgentConfig,
    trials: Vec<Trial>,
}

impl Side {
    fn all_in(job: &Path, warn: fn(&str)) -> Result<Vec<Self>> {
        ensure!(is_job(job), Problem::new("bad-results", format!("{} is not a Harbor job", job.display()), JOB_HINT));
        let mut sides: Vec<Self> = Vec::new();
        let mut left_out: BTreeMap<String, usize> = BTreeMap::new();
        for folder in files::entries(job).into_iter().filter(|it| it.join("config.json").is_file()) {
            let file = folder.join("result.json");
            if !file.exists() {
                *left_out.entry("unfinished".into()).or_default() += 1;
                continue;
            }
            let trial = Trial::read(&file)?;
            if trial.reward().is_none() {
                *left_out.entry(trial.errors().next().unwrap_or("not graded").into()).or_default() += 1;
            }
            let (agent, config) = (trial.agent_info.name.clone(), trial.config.agent.clone());
            match sides.iter_mut().find(|side| side.agent == agent && side.config == config) {
                Some(side) => side.trials.push(trial),
                None => sides.push(Self { job: job.into(), agent, config, trials: vec![trial] }),
            }
        }
        if !left_out.is_empty() {
            let counts: Vec<String> = left_out.iter().map(|(why, count)| format!("{count} {why}")).collect();
            warn(&format!("trials of {} with no valid reward are left out: {}", job.display(), counts.join(", ")));
        }
        ensure!(
            !sides.is_empty(),
            Problem::new("no-results", format!("{} holds no finished trial", job.display()), JOB_HINT)
        );
        ensure!(
            sides.iter().flat_map(|side| &side.trials).any(|trial| trial.reward().is_some()),
            Problem::new(
                "no-results",
                format!("no trial of {} has a valid reward", job.display()),
                "read a trial's exception.txt, and run the job again"
            )
        );
        // A trial's folder has a random name, which must not decide the baseline.
        sides.sort_by_key(|side| (side.agent.clone(), side.config.model_name.clone(), side.options()));
        Ok(sides)
    }

    fn model(&self) -> &str {
        self.config.model_name.as_deref().unwrap_or("no model")
    }

    fn options(&self) -> String {
        let options: Vec<String> = self.config.kwargs.iter().map(|(name, value)| format!("{name}={value}")).collect();
        options.join(" ")
    }

    /// The agent, and what else it takes to tell this side from `other`.
    fn name(&self, other: &Self) -> String {
        let agent = if self.agent == UES { "UES" } else { self.agent.as_str() };
        if self.model() != other.model() {
            format!("{agent} ({})", self.model())
        } else if self.agent == other.agent && self.job != other.job {
            format!("{agent} ({})", self.job.display())
        } else if self.agent == other.agent && self.config != other.config {
            format!("{agent} ({})", self.options())
        } else {
            agent.to_owned()
        }
    }

    /// By suite and task.
    fn tasks(&self) -> BTreeMap<(&str, &str), Vec<&Trial>> {
        let mut tasks: BTreeMap<(&str, &str), Vec<&Trial>> = BTreeMap::new();
        for trial in &self.trials {
            tasks.entry((trial.suite(), trial.task_name.as_str())).or_default().push(trial);
        }
        tasks
    }

    /// One for each task, since the tasks of a job need not have as many trials each.
    fn results(&self, arm: Arm, settings: &Settings) -> Vec<(PathBuf, Results)> {
        let mut all = Vec::new();
        for ((suite, task), trials) in self.tasks() {
            let counted = trials.iter().filter(|trial| trial.reward().is_some());
            let results = Results {
                schema_version: VERSION,
                suite: suite.to_owned(),
                suite_hash: Digest::of(suite),
                settings: settings.clone(),
                trials: u32::try_from(trials.len()).unwrap_or(u32::MAX),
                modes: vec![arm],
                tasks: vec![task.to_owned()],
                shard: None,
                // It decides only between results of the same trial, and there are none such.
                started_at: Timestamp::UNIX_EPOCH,
                complete: true,
                summary: None,
                results: counted.zip(1..).map(|(trial, number)| trial.attempt(arm, number)).collect(),
            };
            all.push((self.job.clone(), results));
        }
        all
    }
}

fn warn_if_unlike(first: &Side, second: &Side, warn: fn(&str)) {
    let (ours, theirs) = (first.tasks(), second.tasks());
    let checksum = |trials: &[&Trial]| trials.first().map(|trial| trial.task_checksum.clone());
    let alike: Vec<bool> =
        ours.iter().filter_map(|(task, trials)| Some(checksum(trials) == checksum(theirs.get(task)?))).collect();
    let changed = alike.iter().filter(|is_alike| !**is_alike).count();
    if alike.is_empty() {
        warn("no task of a dataset was run by both, so there is nothing to compare");
    } else if changed > 0 {
        warn(&format!("the files of {changed} of the {} tasks that both ran differ between the jobs", alike.len()));
    }
}

pub fn is_job(path: &Path) -> bool {
    path.join("config.json").is_file() && path.join("result.json").is_file()
}

/// Of two sides, the baseline is the one that is not UES, or else the first.
pub fn report(jobs: &[PathBuf], min_pairs: usize, warn: fn(&str)) -> Result<Matrix> {
    let mut sides = Vec::new();
    for job in jobs {
        sides.extend(Side::all_in(job, warn)?);
    }
    sides.sort_by_key(|side| side.agent == UES);
    let arms: Vec<(Arm, &Side, String)> = match sides.as_slice() {
        [only] => vec![(if only.agent == UES { Arm::Ues } else { Arm::Baseline }, only, only.name(only))],
        [first, second] => {
            warn_if_unlike(first, second, warn);
            vec![(Arm::Baseline, first, first.name(second)), (Arm::Ues, second, second.name(first))]
        }
        _ => bail!(Problem::new(
            "bad-results",
            format!("a report compares two agents at most, and these jobs hold {}", sides.len()),
            "give one or two jobs, each with one agent and one model"
        )),
    };
    let mut models: Vec<&str> = sides.iter().map(Side::model).collect();
    models.dedup();
    let settings = Settings { model: models.join(" and "), ..Settings::default() };
    let results = arms.iter().flat_map(|(arm, side, _)| side.results(*arm, &settings)).collect();
    let mut matrix = Matrix::merge(results, min_pairs)?;
    matrix.agents = arms.into_iter().map(|(arm, _, name)| (arm, name)).collect();
    Ok(matrix)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tempfile::TempDir;

    use super::*;

    fn step(verdict: Option<&str>) -> Value {
        let ues = |verdict: &str| json!({"ues": {"verdict": verdict, "reasons": [], "tool_calls": 2}});
        json!({
            "agent_result": {"n_input_tokens": 100, "n_output_tokens": 20, "cost_usd": null, "metadata": verdict.map(ues)},
            "agent_execution": {"started_at": "2026-01-02T03:04:05.250000Z", "finished_at": "2026-01-02T03:04:07Z"},
        })
    }

    fn with(mut trial: Value, fields: Value) -> Value {
        trial.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        trial
    }

    /// Without a verdict, it is another agent's.
    fn trial(task: &str, verdict: Option<&str>, reward: f64) -> Value {
        let agent = if verdict.is_some() { "ues" } else { "other" };
        let fields = json!({
            "task_name": task, "task_checksum": "0", "source": "set", "agent_info": {"name": agent},
            "config": {"agent": {"model_name": "local/small"}}, "verifier_result": {"rewards": {"reward": reward}},
        });
        with(step(verdict), fields)
    }

    fn job(trials: &[Value]) -> TempDir {
        let job = tempfile::tempdir().unwrap();
        let write = |folder: &Path, result: &Value| {
            std::fs::create_dir_all(folder).unwrap();
            std::fs::write(folder.join("config.json"), "{}").unwrap();
            std::fs::write(folder.join("result.json"), result.to_string()).unwrap();
        };
        write(job.path(), &json!({}));
        for (number, trial) in trials.iter().enumerate() {
            write(&job.path().join(number.to_string()), trial);
        }
        job
    }

    fn report_of(jobs: &[&TempDir]) -> Result<Matrix> {
        let folders: Vec<PathBuf> = jobs.iter().map(|job| job.path().to_owned()).collect();
        report(&folders, 20, |_| {})
    }

    #[test]
    fn the_reward_decides_and_an_outage_counts_for_nothing() {
        let timeout = json!({"exception_info": {"exception_type": "AgentTimeoutError"}});
        let trials = [
            trial("a", Some("PASS"), 1.0),
            trial("a", Some("PASS"), 0.5),
            trial("b", Some("PARTIAL"), 1.0),
            with(trial("c", Some("BLOCKED"), 0.0), timeout),
            with(trial("d", Some("BLOCKED"), 0.0), json!({"reward_valid": false})),
        ];
        let summary = report_of(&[&job(&trials)]).unwrap().summary.unwrap();
        let it = &summary.modes[&Arm::Ues];
        assert_eq!((it.runs, it.passed, it.false_passes, it.false_refusals, it.timed_out), (4, 2, 1, 1, 1));
        assert_eq!((it.tokens, it.tool_calls, it.duration_ms), (480, 8, 7000));
    }

    #[test]
    fn another_agent_is_the_baseline_in_either_order() {
        let ues = job(&[trial("a", Some("PASS"), 1.0), trial("b", Some("PASS"), 1.0)]);
        let other = job(&[trial("b", None, 1.0), trial("a", None, 0.0)]);
        for jobs in [[&ues, &other], [&other, &ues]] {
            let matrix = report_of(&jobs).unwrap();
            assert_eq!([Arm::Baseline, Arm::Ues].map(|arm| matrix.name_of(arm)), ["other", "UES"]);
            assert!(matrix.coverage_complete);
            let it = matrix.summary.unwrap().confidence.unwrap();
            assert_eq!((it.pairs, it.wins, it.losses, it.ratios.tokens), (2, 1, 0, Some(1.0)));
        }
    }

    #[test]
    fn of_two_jobs_of_ues_the_first_is_the_baseline() {
        let (good, bad) = (job(&[trial("a", Some("PASS"), 1.0)]), job(&[trial("a", Some("FAIL"), 0.0)]));
        let matrix = report_of(&[&good, &bad]).unwrap();
        assert_eq!(matrix.name_of(Arm::Baseline), format!("UES ({})", good.path().display()));
        assert_eq!(matrix.summary.unwrap().confidence.unwrap().losses, 1);
    }

    #[test]
    fn steps_add_up_and_are_a_pass_only_if_each_is() {
        let steps = [step(Some("FAIL")), step(Some("PASS"))];
        let fields = json!({"agent_result": null, "agent_execution": null, "step_results": steps});
        let matrix = report_of(&[&job(&[with(trial("a", Some("PASS"), 0.5), fields)])]).unwrap();
        let it = &matrix.paired_results[0];
        assert_eq!((it.said.verdict.as_deref(), it.false_pass), (Some("FAIL"), false));
        assert_eq!((it.telemetry.tokens, it.duration_ms), (Some(240), 3500));
    }

    #[test]
    fn what_cannot_be_counted_is_refused_with_its_cause() {
        let error = |jobs: &[&TempDir]| report_of(jobs).unwrap_err().to_string();
        for (fields, cause) in [
            (json!({"task_name": null}), "is not the result of a Harbor trial"),
            (json!({"schema_version": 2}), "is from a newer Harbor"),
            (json!({"verifier_result": {"rewards": {"speed": 1, "style": 0}}}), "has several rewards"),
            (json!({"verifier_result": null}), "has a valid reward"),
        ] {
            assert!(error(&[&job(&[with(trial("a", None, 1.0), fields)])]).contains(cause), "{cause}");
        }
        let good = job(&[trial("a", None, 1.0)]);
        assert!(error(&[&job(&[])]).contains("holds no finished trial"));
        assert!(error(&[&good, &tempfile::tempdir().unwrap()]).contains("is not a Harbor job"));
        assert!(error(&[&good, &good, &good]).contains("two agents at most"));
    }
}
