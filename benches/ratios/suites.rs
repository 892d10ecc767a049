//! What `ues verify` adds to the time that a slow suite takes.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::measure::{Report, UES, time};

const FILES: usize = 10;
const VERIFY: [&str; 4] = [UES, "verify", "--task", "Fix late_fee: it must multiply."];
const SUITE: [&str; 3] = ["python3", "-m", "unittest"];

/// Ten tests of a tenth of a second each.
fn tests(more: &str) -> String {
    let test = |n| {
        format!("    def test_{n}(self):\n        time.sleep(0.1)\n        self.assertEqual(late_fee(0, 0), 0)\n\n")
    };
    let head = "import time\nimport unittest\n\nfrom fees import late_fee\n\n\nclass Fees(unittest.TestCase):\n";
    format!("{head}{}{more}", (0..10).map(test).collect::<String>())
}

/// Commits a bug, and leaves its fix in `dir` with a new test that makes these assertions.
fn fix(dir: &Path, round: usize, pairs: &[&str]) -> Result<()> {
    // A new comment for each round, so that no receipt of an earlier one is reused.
    let code = format!("# {round}\ndef late_fee(days, rate):\n    return days + rate\n");
    fs::write(dir.join("fees.py"), &code)?;
    fs::write(dir.join(".gitignore"), "__pycache__\n")?;
    (0..FILES).try_for_each(|n| fs::write(dir.join(format!("test_{n}.py")), tests("")))?;
    time(dir, &["sh", "-c", "git add -A && git -c user.name=b -c user.email=b@example.com commit -qm start"])?;
    fs::write(dir.join("fees.py"), code.replace('+', "*"))?;
    let asserts: String = pairs.iter().map(|pair| format!("        self.assertEqual({pair})\n")).collect();
    Ok(fs::write(dir.join("test_0.py"), tests(&format!("    def test_week(self):\n{asserts}")))?)
}

pub fn verify(report: &mut Report, _: &Path) -> Result<()> {
    let (folder, mut round) = (crate::repository()?, 0);
    report.ratio(("`ues verify`", "its suite", 2.5), 3, || {
        round += 1;
        fix(folder.path(), round, &["late_fee(7, 30), 210"])?;
        Ok((time(folder.path(), &VERIFY)?, time(folder.path(), &SUITE)?))
    })
}

/// Subtracting gives `late_fee(-2, 2) == -4` too, so that rival is run against the suite and leaves a question.
pub fn probes(report: &mut Report, _: &Path) -> Result<()> {
    let (folder, mut round) = (crate::repository()?, 0);
    let dir = folder.path();
    let mut verify = |pair: &str, flags: &[&str], code: &str| {
        round += 1;
        fix(dir, round, &[pair])?;
        let expect = format!(r#""$@" --json | grep -q '"{code}"'"#);
        time(dir, &[&["sh", "-c", &expect, "sh"], &VERIFY[..], flags].concat())
    };
    for (what, pair, code) in [
        ("Probes", "late_fee(7, 30), 210", "verified"),
        ("Probes that end in a question", "late_fee(-2, 2), -4", "open-question"),
    ] {
        report.ratio((what, "the suite", 1.0), 1, || {
            // A grant that reaches outside the view switches probes off.
            let (with, without) = (verify(pair, &[], code)?, verify(pair, &["--allow", "port:9"], "verified")?);
            Ok((with.saturating_sub(without), time(dir, &SUITE)?))
        })?;
    }
    Ok(())
}
