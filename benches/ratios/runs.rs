//! What the host adds to a run, against a scripted model that answers at once.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use tempfile::TempDir;

use crate::measure::{Report, UES, command, timed};
use crate::model::{Model, Script};

const TASK: &str = "Fix late_fee in fees.py: it must multiply.";
const TEST: &str = "import unittest\nfrom fees import late_fee\n\n\nclass Fees(unittest.TestCase):
    def test_late_fee(self):\n        self.assertEqual(late_fee(7, 30), 210)\n";

/// A project with one red test, and a model behind Pi whose executor runs some commands.
pub struct Scripted {
    project: TempDir,
    home: TempDir,
    /// Each request's role, and when it came.
    arrivals: Arc<Mutex<Vec<(String, Instant)>>>,
    _model: Model,
}

impl Scripted {
    pub fn new(commands: &[&str]) -> Result<Self> {
        let (project, home, arrivals) = (crate::repository()?, tempfile::tempdir()?, Arc::new(Mutex::new(Vec::new())));
        let (noted, mut player) = (Arc::clone(&arrivals), Script::running(commands).player());
        let model = Model::serve(move |request| {
            let _ = noted.lock().map(|mut noted| noted.push((request.role(), Instant::now())));
            player(request)
        });
        let models = [json!({"id": "instant", "contextWindow": 100_000})];
        let provider = json!({"baseUrl": model.url(), "api": "openai-completions", "apiKey": "none", "models": models});
        fs::write(home.path().join("models.json"), json!({"providers": {"bench": provider}}).to_string())?;
        fs::write(project.path().join("test_fees.py"), TEST)?;
        Ok(Self { project, home, arrivals, _model: model })
    }

    pub fn dir(&self) -> &Path {
        self.project.path()
    }

    /// With a new comment for each round, so that no receipt of an earlier one is reused.
    pub fn break_fees(&self, round: u32) -> Result<()> {
        Ok(fs::write(
            self.dir().join("fees.py"),
            format!("# {round}\ndef late_fee(days, rate):\n    return days + rate\n"),
        )?)
    }

    fn with_model(&self, argv: &[&str]) -> Command {
        let mut command = command(self.dir(), &[argv, &["--model", "bench/instant"]].concat());
        let own = ["PI_CODING_AGENT_DIR", "UES_CONFIG_DIR", "XDG_STATE_HOME"].map(|name| (name, self.home.path()));
        command.env("PI_OFFLINE", "1").envs(own);
        command
    }

    pub fn run(&self) -> Command {
        self.with_model(&[UES, "run", TASK, "--profile", "fast"])
    }
}

pub fn fast_run(report: &mut Report, _: &Path) -> Result<()> {
    let (scripted, mut rounds) = (Scripted::new(&["sed -i 's/+/*/' fees.py"])?, 0..);
    let (Scripted { home, arrivals, .. }, with_model) = (&scripted, |argv: &[&str]| timed(scripted.with_model(argv)));
    report.ratio(("FAST run", "`pi -p`", 2.5), 9, || {
        scripted.break_fees(rounds.next().unwrap_or_default())?;
        Ok((timed(scripted.run())?, with_model(&["pi", "--no-session", "-p", TASK])?))
    })?;

    // Both are timed up to the model's first request: one from the reply before it, and one from the command's start.
    let chain = ["researcher", "critic", "reviewer"].map(|agent| json!({"agent": agent, "task": "Read fees.py."}));
    let spec = home.path().join("chain.json");
    fs::write(&spec, json!({"chain": chain}).to_string())?;
    report.ratio(("warm role switch", "a cold start", 0.1), 9, || {
        let started = Instant::now();
        with_model(&[UES, "dispatch", "--spec", &spec.to_string_lossy()])?;
        let arrivals = arrivals.lock().ok().context("the scripted model has failed")?;
        let at = |role: &str| -> Result<Duration> {
            Ok(arrivals.iter().rfind(|(its, _)| its == role).context("a role was not played")?.1 - started)
        };
        Ok((at("reviewer")? - at("critic")?, at("researcher")?))
    })
}

/// Each check prints 400 KB that no other has printed, so that both the number of runs and their size count.
pub fn many_runs(report: &mut Report, _: &Path) -> Result<()> {
    const RUNS: u32 = 500;
    let [old, new] = [(); 2].map(|()| Scripted::new(&["sed -i 's/+/*/' fees.py"]));
    let (old, new) = (old?, new?);
    let noisy = "import os\nprint(os.urandom(200_000).hex())\n";
    let run = |scripted: &Scripted, round| {
        fs::write(scripted.dir().join("test_fees.py"), format!("{noisy}{TEST}"))?;
        scripted.break_fees(round)?;
        let mut run = scripted.run();
        run.args(["--check", "python3 -m unittest"]);
        timed(run)
    };
    (0..RUNS).try_for_each(|round| run(&old, round).map(drop))?;
    let folders = [".ues-cache", ".ues-traces", ".ues-work", ".ues-memory"].map(|name| old.dir().join(name));
    let bytes: u64 = folders.iter().map(|folder| ues_workspace::files::size(folder)).sum();
    report.count("MB of state after 500 runs", bytes >> 20, 200);
    report.count(
        "runs kept of 500",
        ues_workspace::files::entries(&old.dir().join(".ues-traces/runs")).len().try_into()?,
        200,
    );
    let mut rounds = RUNS..;
    report.ratio(("a run after 500", "one of a project's first", 1.2), 9, || {
        let round = rounds.next().unwrap_or_default();
        Ok((run(&old, round)?, run(&new, round)?))
    })
}
