//! Times two things in turn, and holds their ratio to a target.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

pub const UES: &str = env!("CARGO_BIN_EXE_ues");

pub fn command(dir: &Path, argv: &[&str]) -> Command {
    let mut command = Command::new(argv[0]);
    command.args(&argv[1..]).current_dir(dir).stdin(Stdio::null()).stdout(Stdio::null());
    command
}

pub fn time(dir: &Path, argv: &[&str]) -> Result<Duration> {
    timed(command(dir, argv))
}

pub fn timed(mut command: Command) -> Result<Duration> {
    let started = Instant::now();
    ensure!(command.status()?.success(), "{command:?} failed");
    Ok(started.elapsed())
}

#[derive(Default)]
pub struct Report {
    pub missed: usize,
}

impl Report {
    fn say(&mut self, holds: bool, line: String) {
        self.missed += usize::from(!holds);
        println!("{} {line}", if holds { "ok    " } else { "MISSED" });
    }

    /// Compares the medians of `rounds` rounds, after one that warms the caches.
    pub fn ratio(
        &mut self,
        (what, yardstick, at_most): (&str, &str, f64),
        rounds: usize,
        mut round: impl FnMut() -> Result<(Duration, Duration)>,
    ) -> Result<()> {
        let (ours, theirs): (Vec<_>, Vec<_>) =
            (0..=rounds).map(|_| round()).collect::<Result<Vec<_>>>()?.into_iter().skip(1).unzip();
        let [ours, theirs] = [ours, theirs].map(|mut times| {
            times.sort();
            times[times.len() / 2].as_secs_f64() * 1000.0
        });
        let line = format!(
            "{what}: {ours:.1} ms, {:.2} times {yardstick} ({theirs:.1} ms); the target is {at_most}",
            ours / theirs
        );
        self.say(ours / theirs <= at_most, line);
        Ok(())
    }

    pub fn count(&mut self, what: &str, number: u64, at_most: u64) {
        self.say(number <= at_most, format!("{what}: {number}; the target is {at_most} at most"));
    }

    /// The peak resident memory, as Linux reports it while the command runs.
    pub fn memory(&mut self, what: &str, at_most_mb: u64, mut command: Command) -> Result<()> {
        let (mut child, mut peak_kb) = (command.spawn()?, 0);
        while child.try_wait()?.is_none() {
            let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
            let peak =
                status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
            peak_kb = peak.unwrap_or(peak_kb);
            std::thread::sleep(Duration::from_millis(2));
        }
        ensure!(child.wait()?.success() && peak_kb > 0, "{command:?} failed, or its memory cannot be read here");
        let peak_mb: u64 = peak_kb * 1024 / 1_000_000;
        self.say(peak_mb < at_most_mb, format!("{what}: {peak_mb} MB at its peak; the target is under {at_most_mb}"));
        Ok(())
    }
}
