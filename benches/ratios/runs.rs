//! What the host adds to a run, against a scripted model that answers at once.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;

use crate::measure::{Report, UES, time};
use crate::model::{Model, Script};

const TASK: &str = "Fix late_fee in fees.py: it must multiply.";
const TEST: &str = "import unittest\nfrom fees import late_fee\n\n\nclass Fees(unittest.TestCase):
    def test_late_fee(self):\n        self.assertEqual(late_fee(7, 30), 210)\n";

pub fn fast_run(report: &mut Report, _: &Path) -> Result<()> {
    let (project, home) = (crate::repository()?, tempfile::tempdir()?);
    let (dir, arrivals) = (project.path(), Arc::new(Mutex::new(Vec::new())));
    let (noted, mut player) = (Arc::clone(&arrivals), Script::running(&["sed -i 's/+/*/' fees.py"]).player());
    let model = Model::serve(move |request| {
        let _ = noted.lock().map(|mut noted| noted.push((request.role(), Instant::now())));
        player(request)
    });
    let models = [json!({"id": "instant", "contextWindow": 100_000})];
    let provider = json!({"baseUrl": model.url(), "api": "openai-completions", "apiKey": "none", "models": models});
    fs::write(home.path().join("models.json"), json!({"providers": {"bench": provider}}).to_string())?;
    fs::write(dir.join("test_fees.py"), TEST)?;
    let own =
        ["PI_CODING_AGENT_DIR", "UES_CONFIG_DIR", "XDG_STATE_HOME"].map(|it| format!("{it}={}", home.path().display()));
    let with_model = |argv: &[&str]| {
        time(dir, &[&["env", "PI_OFFLINE=1", &own[0], &own[1], &own[2]], argv, &["--model", "bench/instant"]].concat())
    };

    // A new comment each time, so that no receipt of an earlier round is reused.
    let mut rounds = 0..;
    report.ratio(("FAST run", "`pi -p`", 2.5), 9, || {
        let round = rounds.next().unwrap_or_default();
        fs::write(dir.join("fees.py"), format!("# {round}\ndef late_fee(days, rate):\n    return days + rate\n"))?;
        Ok((with_model(&[UES, "run", TASK, "--profile", "fast"])?, with_model(&["pi", "--no-session", "-p", TASK])?))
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
