//! What gates add to `ues verify` on the sample project.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::measure::{Report, UES, time};

const GATES: [(&str, &str); 3] =
    [("no-secrets", "allow=dummy"), ("protected-paths", "paths=db"), ("forbidden-patterns", r"patterns=\bprint\(")];
const VERIFY: [&str; 4] = [UES, "verify", "--task", "My weekly total only counts the last shift. Fix it."];

pub fn ten_gates(report: &mut Report, _: &Path) -> Result<()> {
    let (folder, home, root) = (crate::repository()?, tempfile::tempdir()?, Path::new(env!("CARGO_MANIFEST_DIR")));
    let (dir, state) = (folder.path(), format!("XDG_STATE_HOME={}", home.path().display()));
    let as_user = |user: &str, argv: &[&str]| {
        let config = format!("UES_CONFIG_DIR={}", home.path().join(user).display());
        time(dir, &[&["env", &state, &config], argv].concat())
    };
    time(dir, &["cp", "-r", &root.join("examples/sample/.").to_string_lossy(), "."])?;
    time(dir, &["sh", "-c", "git add -A && git -c user.name=b -c user.email=b@example.com commit -qm start"])?;
    for (n, (name, setting)) in GATES.iter().cycle().take(10).enumerate() {
        // Empty custom sections give each its own hash, so that no two share their compiled code.
        let wasm = [fs::read(root.join(format!("components/prebuilt/{name}.wasm")))?, [0, 1, 0].repeat(n + 1)];
        let (file, name) = (home.path().join("gate.wasm"), format!("gate-{n}"));
        fs::write(&file, wasm.concat())?;
        as_user("with", &[UES, "component", "add", &file.to_string_lossy(), "--name", &name])?;
        as_user("with", &[UES, "component", "use", &name, "--set", setting])?;
    }
    let shifts = dir.join("timesheet/shifts.py");
    let (fixed, mut rounds) = (fs::read_to_string(&shifts)?.replace("total = shift", "total += shift"), 0..);
    let mut verify = |user| {
        // A new comment for each round, so that no receipt of the change is reused.
        fs::write(&shifts, format!("{fixed}# {}\n", rounds.next().unwrap_or_default()))?;
        as_user(user, &VERIFY)
    };
    report
        .ratio(("`ues verify` with ten gates", "that with none", 1.1), 21, || Ok((verify("with")?, verify("without")?)))
}
