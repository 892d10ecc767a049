//! How the served Control Center's load time grows with the number of runs.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tempfile::TempDir;
use ues_core::Digest;
use ues_ledger::runs::RunRecord;
use ues_ledger::{EvidenceStore, Receipts, Trace};
use ues_workspace::{UserDirs, Workspace};

use crate::measure::{Report, UES, command};

struct Served {
    server: Child,
    url: String,
    folder: TempDir,
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}

/// Each run has its record, a receipt and its output, and the last 500 have their traces, as after real ones.
fn fill(workspace: &Workspace, runs: usize) -> Result<()> {
    let (receipts, store) = (Receipts::open(workspace)?, EvidenceStore::new(workspace));
    for number in 0..runs {
        let (id, tree) = (format!("20260101-{number:06}-000000").parse()?, Digest::of(number.to_string()));
        let output = store.put(format!("{number} passed").as_bytes(), "check-output", "pytest")?;
        let receipt = receipts.issue(serde_json::from_value(json!({
            "check": tree, "command": "pytest", "cwd": "", "exitCode": 0, "passed": true, "output": output, "results": output,
            "tests": {"passed": 12, "failed": 0, "skipped": 0}, "workspaceBefore": tree, "workspaceAfter": tree,
            "startedAt": "2026-01-01T00:00:00Z", "durationMs": 900, "components": [],
        }))?)?;
        let ending = serde_json::from_value(json!({
            "verdict": "PASS", "reasons": [{"code": "verified", "effect": "passes", "message": "test_total", "hint": ""}],
            "diff": "-    total = length\n+    total += length\n".repeat(10), "fingerprint": tree, "receipts": [receipt],
            "screenshots": [], "strategy": "direct", "profile": "fast", "attempts": 1, "tokens": 741, "durationMs": 30_000,
        }))?;
        RunRecord::new(&id, &format!("Fix the total of week {number}")).ended(ending).save(workspace)?;
        if runs - number <= 500 {
            let trace = Trace::open(workspace, id)?;
            for stage in ["start", "baseline", "locate", "sample", "check", "verify"] {
                trace.append("stage", json!({"stage": stage}))?;
            }
        }
    }
    Ok(())
}

fn serve(runs: usize) -> Result<Served> {
    let folder = crate::repository()?;
    fill(&Workspace::open(folder.path(), &UserDirs::from_env()?)?, runs)?;
    let mut server =
        command(folder.path(), &[UES, "dashboard", "--serve", "--port", "0"]).stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(server.stdout.take().context("it has no output")?).lines().map_while(Result::ok);
    let url = lines.find_map(|line| line.split('"').find(|it| it.starts_with("http")).map(String::from));
    Ok(Served { server, url: url.context("it printed no address")?, folder })
}

/// From the request to the load event, as Chromium measures it.
fn load(it: &Served) -> Result<Duration> {
    let seen = command(it.folder.path(), &[UES, "browser", "inspect", &it.url, "--viewport-only"])
        .stdout(Stdio::piped())
        .output()?;
    let seen: Value = serde_json::from_slice(&seen.stdout)?;
    Ok(Duration::from_secs_f64(
        seen["loadMs"].as_f64().filter(|_| seen["status"] == 200).context("it did not load")? / 1000.0,
    ))
}

pub fn page_load(report: &mut Report, _: &Path) -> Result<()> {
    let (many, few) = (serve(10_000)?, serve(100)?);
    report.ratio(("the page for 10,000 runs", "that for 100", 3.0), 7, || Ok((load(&many)?, load(&few)?)))
}
