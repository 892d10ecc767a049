//! What `ues verify` adds to the time that a slow suite takes.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::measure::{Report, UES, time};

const FILES: usize = 10;
const SUITE: [&str; 3] = ["python3", "-m", "unittest"];

/// Ten tests of a tenth of a second each.
fn tests(more: &str) -> String {
    let test = |n| {
        format!("    def test_{n}(self):\n        time.sleep(0.1)\n        self.assertEqual(late_fee(0, 0), 0)\n\n")
    };
    let head = "import time\nimport unittest\n\nfrom fees import late_fee\n\n\nclass Fees(unittest.TestCase):\n";
    format!("{head}{}{more}", (0..10).map(test).collect::<String>())
}

pub fn verify(report: &mut Report, _: &Path) -> Result<()> {
    let (folder, mut rounds) = (crate::repository()?, 0..);
    let dir = folder.path();
    let new_test = "    def test_week(self):\n        self.assertEqual(late_fee(7, 30), 210)\n";
    report.ratio(("`ues verify`", "its suite", 2.5), 3, || {
        // A new comment for each round, so that no receipt of an earlier one is reused.
        let code = format!("# {:?}\ndef late_fee(days, rate):\n    return days + rate\n", rounds.next());
        fs::write(dir.join("fees.py"), &code)?;
        fs::write(dir.join(".gitignore"), "__pycache__\n")?;
        (0..FILES).try_for_each(|n| fs::write(dir.join(format!("test_{n}.py")), tests("")))?;
        time(dir, &["sh", "-c", "git add -A && git -c user.name=b -c user.email=b@example.com commit -qm start"])?;
        fs::write(dir.join("fees.py"), code.replace('+', "*"))?;
        fs::write(dir.join("test_0.py"), tests(new_test))?;
        Ok((time(dir, &[UES, "verify", "--task", "Fix late_fee: it must multiply."])?, time(dir, &SUITE)?))
    })
}
