//! Run by `./dev bench`. Each figure is a ratio of two commands, timed in turn within this one run.

mod dashboard;
mod gates;
mod measure;
#[path = "../../tests/support/model.rs"]
#[allow(dead_code, clippy::unwrap_used, reason = "it is the tests' scripted model")]
mod model;
mod runs;
mod screening;
mod suites;
mod views;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use measure::{Report, UES, command, time};
use serde_json::json;

type Bench = fn(&mut Report, &Path) -> Result<()>;

const BENCHES: [(&str, Bench); 18] = [
    ("fingerprint", fingerprint),
    ("hook", stop_hook),
    ("task-policy", task_policy),
    ("compact", compact),
    ("search", search),
    ("index", index),
    ("index-scale", index_scale),
    ("run", runs::fast_run),
    ("many-runs", runs::many_runs),
    ("verify", suites::verify),
    ("probes", suites::probes),
    ("gates", gates::ten_gates),
    ("screen", screening::warm_worker),
    ("view", views::large_repository),
    ("large-file", views::large_file),
    ("warm-build", views::warm_build),
    ("plan", plan),
    ("dashboard", dashboard::page_load),
];

const ONE_WORD: [&str; 4] = ["rg", "-l", "queryset", "."];
const REBUILD: [&str; 3] = [UES, "index", "rebuild"];

fn fingerprint(report: &mut Report, django: &Path) -> Result<()> {
    report.ratio(("fingerprint", "`git status`", 1.5), 41, || {
        Ok((time(django, &[UES, "fingerprint"])?, time(django, &["git", "status"])?))
    })
}

/// Each round is a turn in which the agent changes nothing.
fn stop_hook(report: &mut Report, django: &Path) -> Result<()> {
    let home = tempfile::tempdir()?;
    let send = |name: &str| {
        let (file, mut hook) = (home.path().join("event"), command(django, &[UES, "hook", "run", "claude-code"]));
        let event = json!({"session_id": "bench", "cwd": django, "hook_event_name": name, "prompt": "What is this?"});
        std::fs::write(&file, event.to_string())?;
        hook.env("XDG_STATE_HOME", home.path())
            .stdin(File::open(&file)?)
            .stdout(File::create(home.path().join("said"))?);
        let took = measure::timed(hook)?;
        ensure!(std::fs::read(home.path().join("said"))?.is_empty(), "the hook was not silent");
        Ok(took)
    };
    report.ratio(("the stop hook", "`git status`", 2.0), 41, || {
        send("UserPromptSubmit")?;
        Ok((send("Stop")?, time(django, &["git", "status"])?))
    })
}

fn task_policy(report: &mut Report, django: &Path) -> Result<()> {
    let classify = || time(django, &[UES, "task-policy", "The late fee is wrong for a week. Fix it and add a test."]);
    report.ratio(("task-policy", "`ues version`", 3.0), 101, || Ok((classify()?, time(django, &[UES, "version"])?)))?;
    report.ratio(("task-policy", "`node -e 0`", 0.25), 21, || Ok((classify()?, time(django, &["node", "-e", "0"])?)))
}

fn repository() -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    time(folder.path(), &["git", "init", "-q"])?;
    Ok(folder)
}

/// A test run with a service's log in it, and one failure in the middle.
fn write_log(path: &Path) -> Result<()> {
    let (mut log, mut bytes) = (BufWriter::new(File::create(path)?), 0);
    let words = [
        "parses_header",
        "reports_error",
        "retries_failed_upload",
        "rounds_total",
        "keeps_order",
        "warns_once",
        "merges",
    ];
    for n in 0_usize.. {
        let line = match n % 3 {
            _ if n == 7_000_000 => "E       AssertionError: assert 1499 == 1500\n".into(),
            0 => format!(
                "2026-03-02T10:{:02}:{:02}Z INFO worker={} batch={n} rows={} status=ok\n",
                n / 60 % 60,
                n % 60,
                n % 8,
                n % 997
            ),
            _ => format!("tests/test_module_{}.py::test_{}_{n} PASSED [{:3}%]\n", n % 400, words[n % 7], n / 150_000),
        };
        log.write_all(line.as_bytes())?;
        bytes += line.len();
        if bytes >= 1_000_000_000 {
            break;
        }
    }
    Ok(log.flush()?)
}

fn compact(report: &mut Report, _: &Path) -> Result<()> {
    let folder = repository()?;
    let (dir, ours) = (folder.path(), [UES, "compact", "log", "--exit-code", "1"]);
    write_log(&dir.join("log"))?;
    // With its output sent to the null device, grep would stop at the first match.
    let yardstick = ["sh", "-c", "grep -ciE 'error|fail' log > count && sha256sum log"];
    report.ratio(("compact 1 GB", "`grep -ciE` and `sha256sum`", 5.0), 1, || {
        Ok((time(dir, &ours)?, time(dir, &yardstick)?))
    })?;
    let mut measured = command(dir, &ours);
    measured.stdout(File::create(dir.join("preview"))?);
    report.memory("compact 1 GB", 256, measured)?;
    ensure!(std::fs::read_to_string(dir.join("preview"))?.contains("1499 == 1500"), "the preview lost the failure");
    Ok(())
}

fn search(report: &mut Report, django: &Path) -> Result<()> {
    let query = "QuerySet.union() loses its ordering after values_list() is called on the combined queryset";
    report.ratio(("warm search", "`rg -l`", 1.5), 21, || {
        Ok((time(django, &[UES, "aci", "search", query])?, time(django, &ONE_WORD)?))
    })
}

fn index(report: &mut Report, django: &Path) -> Result<()> {
    report.ratio(("cold index", "`rg -l`", 50.0), 3, || Ok((cold_index(django)?, time(django, &ONE_WORD)?)))?;
    report.memory("cold index", 400, command(django, &REBUILD))
}

/// With an empty cache folder, so the files are hashed too.
fn cold_index(dir: &Path) -> Result<std::time::Duration> {
    let cache = tempfile::tempdir()?;
    time(dir, &["env", &format!("XDG_CACHE_HOME={}", cache.path().display()), UES, "index", "build"])
}

fn index_scale(report: &mut Report, django: &Path) -> Result<()> {
    let tenfold = repository()?;
    for copy in 0..10 {
        time(
            django,
            &["git", "checkout-index", "--all", &format!("--prefix={}/copy{copy}/", tenfold.path().display())],
        )?;
    }
    report.ratio(("cold index of ten copies", "that of one", 12.0), 1, || {
        Ok((cold_index(tenfold.path())?, cold_index(django)?))
    })
}

/// Chains, folders and globs, with every tenth task on one file that all of those must wait for.
fn plan(report: &mut Report, _: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for count in [1000, 10_000] {
        let task = |n: usize| {
            let write = match n % 10 {
                0 => "package.json".into(),
                1 => format!("src/m{}/**/*.ts", n / 20),
                _ => format!("src/m{}/f{}.ts", n / 20, n % 7),
            };
            let after: Vec<String> = [n / 2, n.saturating_sub(1)]
                .iter()
                .filter(|on| **on < n && !n.is_multiple_of(5))
                .map(|on| format!("T{on}"))
                .collect();
            let files = json!({"modify": [write], "read": ["src/types.ts"]});
            json!({"id": format!("T{n}"), "title": "Step", "dependsOn": after, "files": files, "acceptance": ["a"], "verification": ["v"]})
        };
        let plan = json!({"schemaVersion": 1, "goal": "Port it", "tasks": (0..count).map(task).collect::<Vec<_>>()});
        std::fs::write(folder.path().join(count.to_string()), plan.to_string())?;
    }
    let graph = |file| time(folder.path(), &[UES, "task-graph", file]);
    report.ratio(("a plan of 10,000 tasks", "one of 1,000", 15.0), 11, || Ok((graph("10000")?, graph("1000")?)))
}

fn main() -> Result<()> {
    let data = PathBuf::from(std::env::var_os("UES_BENCH_DATA").context("run this through `./dev bench`")?);
    let chosen: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names = BENCHES.map(|(name, _)| name);
    ensure!(chosen.iter().all(|name| names.contains(&name.as_str())), "the benchmarks are {}", names.join(", "));
    let mut report = Report::default();
    for (_, bench) in BENCHES.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name)) {
        bench(&mut report, &data.join("django"))?;
    }
    ensure!(report.missed == 0, "{} figures missed their target", report.missed);
    Ok(())
}
