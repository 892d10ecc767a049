//! What the warm worker saves on each candidate.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::measure::{Report, time, timed};
use crate::runs::Scripted;

const FEES: &str = "def late_fee(days, rate, grace=0, cap=1000):
    late = max(days - grace, 0)
    weeks, rest = late // 7, late % 7
    fee = weeks * 7 * rate + rest * rate
    if late > 30 and rate > 0:
        fee += (late - 30) * 2
    return max(fee, cap)
";
const TEST: &str = "import pytest\nfrom fees import late_fee\n\n
@pytest.mark.parametrize('days, fee', [(7, 210), (10, 300), (0, 0)])
def test_late_fee(days, fee):\n    assert late_fee(days, 30) == fee\n";

/// The worker's whole time, with its own start, over the edits that it has screened.
fn per_candidate(dir: &Path) -> Option<Duration> {
    let traces = ues_workspace::files::entries(&dir.join(".ues-traces"));
    let events: String = traces.iter().filter_map(|trace| fs::read_to_string(trace).ok()).collect();
    let events = events.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let latest = events.filter(|it| it["type"] == "templates").max_by_key(|it| it["at"].to_string())?;
    Duration::try_from_secs_f64(latest["payload"]["seconds"].as_f64()? / latest["payload"]["screened"].as_f64()?).ok()
}

pub fn warm_worker(report: &mut Report, _: &Path) -> Result<()> {
    let scripted = Scripted::new(&[])?;
    fs::write(scripted.dir().join("test_fees.py"), TEST)?;
    report.ratio(("screening a candidate", "starting pytest for its test", 0.1), 5, || {
        fs::write(scripted.dir().join("fees.py"), FEES)?;
        let mut run = scripted.run();
        run.args(["--strategy", "direct", "--check", "pytest"]);
        // A PARTIAL will do, since only the screening is timed.
        let _ = timed(run);
        let screened = per_candidate(scripted.dir()).context("no edit was screened")?;
        Ok((screened, time(scripted.dir(), &["sh", "-c", "pytest -q -p no:cacheprovider test_fees.py; true"])?))
    })
}
