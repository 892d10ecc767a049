//! Run by `./dev bench`. Each figure is a ratio of two commands, timed in turn within this one run.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const WARM_UP: usize = 3;
const ROUNDS: usize = 41;

struct Ratio {
    name: &'static str,
    ours: &'static [&'static str],
    /// A program and its arguments.
    yardstick: &'static [&'static str],
    at_most: f64,
}

const RATIOS: &[Ratio] =
    &[Ratio { name: "fingerprint", ours: &["fingerprint"], yardstick: &["git", "status"], at_most: 1.5 }];

fn time(program: &str, args: &[&str], dir: &Path) -> Result<Duration> {
    let started = Instant::now();
    let status =
        Command::new(program).args(args).current_dir(dir).stdin(Stdio::null()).stdout(Stdio::null()).status()?;
    ensure!(status.success(), "{program} {args:?} failed");
    Ok(started.elapsed())
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

fn main() -> Result<()> {
    let django =
        Path::new(&std::env::var_os("UES_BENCH_DATA").context("run this through `./dev bench`")?).join("django");
    let chosen: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let mut missed = 0;
    for ratio in RATIOS.iter().filter(|ratio| chosen.is_empty() || chosen.iter().any(|name| name == ratio.name)) {
        let round = |_| {
            Ok((
                time(env!("CARGO_BIN_EXE_ues"), ratio.ours, &django)?,
                time(ratio.yardstick[0], &ratio.yardstick[1..], &django)?,
            ))
        };
        let rounds = (0..WARM_UP + ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
        let (ours, theirs) = rounds.into_iter().skip(WARM_UP).unzip();
        let (ours, theirs) = (median(ours), median(theirs));
        missed += usize::from(ours / theirs > ratio.at_most);
        println!(
            "{}: {ours:.1} ms, {:.2} times `{}` ({theirs:.1} ms); the target is {}",
            ratio.name,
            ours / theirs,
            ratio.yardstick.join(" "),
            ratio.at_most
        );
    }
    ensure!(missed == 0, "{missed} of the ratios missed their target");
    Ok(())
}
