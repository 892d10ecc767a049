//! What trees and views cost on a large repository, on a large file and on a built project.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ues_workspace::process::Supervisor;
use ues_workspace::view::{BackendKind, Views};
use ues_workspace::{Store, UserDirs, Workspace};

use crate::measure::{Report, UES, command, time};
use crate::runs::Scripted;

const COMMIT: &str = "git add -A && git -c user.name=t -c user.email=t@example.com -c gc.auto=0 commit -qm start";

fn sh(dir: &Path, script: &str) -> Result<Duration> {
    time(dir, &["bash", "-ec", script])
}

fn megabytes(folder: &Path) -> Result<u64> {
    let printed = std::process::Command::new("du").arg("-sk").arg(folder).output()?.stdout;
    Ok(String::from_utf8(printed)?.split_whitespace().next().unwrap_or_default().parse::<u64>()? * 1024 / 1_000_000)
}

/// Takes the tree and opens an overlay on it, as a run does before its first command.
pub fn large_repository(report: &mut Report, _: &Path) -> Result<()> {
    let (project, home) = (crate::repository()?, tempfile::tempdir()?);
    for n in 0..100_000 {
        let folder = project.path().join(format!("src/area{}/module{}", n / 2500, n / 50));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("file{n}.py")), format!("def value_{n}():\n    return {n}\n").repeat(20))?;
    }
    // Git trusts its index only for files that are older than it.
    sh(project.path(), &format!("sleep 1; {COMMIT}"))?;
    let (workspace, mut disk) = (Workspace::open(project.path(), &UserDirs::under(home.path()))?, 0);
    let mut round = || {
        let (started, store) = (Instant::now(), Store::open(&workspace)?);
        let tree = store.snapshot()?;
        let view = Views::new(&store, &Supervisor::new(UES.into()))?.with_backend(BackendKind::Overlay).open()?;
        ensure!(tree.files().next().is_some_and(|path| path.under(view.files()).is_file()), "the view is empty");
        let took = started.elapsed();
        drop((view, store));
        disk = disk.max(megabytes(home.path())?);
        Ok((took, time(project.path(), &["git", "status"])?))
    };
    let (cold, status) = round()?;
    println!(
        "       the first time, which hashes every file: {:.1} times `git status`",
        cold.as_secs_f64() / status.as_secs_f64()
    );
    report.ratio(("tree and view of 100,000 files", "`git status`", 3.0), 11, round)?;
    report.count("the same, MB on disk", disk, 20);
    Ok(())
}

pub fn large_file(report: &mut Report, _: &Path) -> Result<()> {
    let scripted = Scripted::new(&["sed -i 's/+/*/' fees.py; echo last >> data.csv"])?;
    scripted.break_fees(0)?;
    sh(scripted.dir(), &format!("head -c 150000000 /dev/urandom | base64 > data.csv; {COMMIT}"))?;
    report.memory("a run that changes a 200 MB file", 300, scripted.run())?;
    sh(scripted.dir(), "test \"$(tail -n 1 data.csv)\" = last").map(drop)
}

pub fn warm_build(report: &mut Report, _: &Path) -> Result<()> {
    let project = crate::repository()?;
    let (dir, test) = (project.path(), "#[test]\nfn fee() {\n    assert_eq!(late_fee(7, 30), 210);\n}\n");
    let source = |sign| format!("pub fn late_fee(days: u32, rate: u32) -> u32 {{\n    days {sign} rate\n}}\n\n{test}");
    let manifest = "[package]\nname = 'fees'\nedition = '2021'\n\n[dependencies]\nanyhow = '1'\nserde_json = '1'\n";
    fs::create_dir(dir.join("src"))?;
    for (name, text) in [("Cargo.toml", manifest), (".gitignore", "target\n"), ("src/lib.rs", &source('+'))] {
        fs::write(dir.join(name), text)?;
    }
    sh(dir, &format!("env -u CARGO_TARGET_DIR cargo test --offline --no-run -q; {COMMIT}"))?;
    fs::write(dir.join("src/lib.rs"), source('*'))?;
    for backend in [BackendKind::Overlay, BackendKind::Copy] {
        let state = tempfile::tempdir()?;
        let ues = |args: &[&str]| -> Result<String> {
            let mut ues = command(dir, &[&[UES], args].concat());
            ues.env_remove("CARGO_TARGET_DIR")
                .env("UES_STATE_DIR", state.path())
                .env("UES_VIEW_BACKEND", backend.to_string());
            let output = ues.stdout(std::process::Stdio::piped()).output()?;
            ensure!(output.status.success(), "{args:?} failed");
            Ok(String::from_utf8(output.stdout)?)
        };
        // The store then holds the output of just these checks, the baseline's too.
        let _ = fs::remove_dir_all(dir.join(".ues-cache"));
        ues(&["verify", "--task", "Fix late_fee"])?;
        let search = "grep -rhE '^ +Compiling' .ues-cache/evidence-v1 --exclude='*.json' | sort -u";
        let compiled = std::process::Command::new("bash").args(["-c", search]).current_dir(dir).output()?.stdout;
        let compiled = String::from_utf8(compiled)?;
        ensure!(compiled.contains("fees"), "the checks' output does not show what was compiled");
        let dependencies = compiled.lines().filter(|line| !line.contains("Compiling fees")).count();
        report.count(&format!("dependencies recompiled in the {backend} view"), dependencies.try_into()?, 0);
    }
    Ok(())
}
