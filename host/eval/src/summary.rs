//! What results add up to: each arm's totals, the paired comparison, and the gates.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::results::{Arm, Attempt};
use crate::statistics::{interval, sign_test};

const SIGNIFICANCE: f64 = 0.05;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub runs: usize,
    pub passed: usize,
    pub pass_rate: f64,
    pub timed_out: usize,
    pub false_passes: usize,
    pub false_refusals: usize,
    pub duration_ms: u64,
    pub tokens: u64,
    /// The runs that reported no tokens, which are missing from that sum.
    pub without_telemetry: usize,
    pub tool_calls: u64,
    pub cost: f64,
}

/// UES over the baseline, summed over the pairs. `None` where a run reported nothing.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ratios {
    pub duration: Option<f64>,
    pub first_input: Option<f64>,
    pub tokens: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Gate {
    pub eligible: bool,
    pub checks: BTreeMap<&'static str, bool>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Confidence {
    pub pairs: usize,
    pub both_pass: usize,
    pub both_fail: usize,
    pub baseline_only: usize,
    pub ues_only: usize,
    pub tasks: usize,
    /// The tasks of which UES passed more trials, and fewer.
    pub wins: usize,
    pub losses: usize,
    pub delta: f64,
    pub interval: [f64; 2],
    pub p_value: f64,
    pub worse_suites: Vec<String>,
    pub ratios: Ratios,
    pub checks: BTreeMap<&'static str, bool>,
    pub promotion_eligible: bool,
    pub turbo: Gate,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub modes: BTreeMap<Arm, Totals>,
    /// `None` without pairs.
    pub confidence: Option<Confidence>,
}

fn totals<'a>(attempts: impl Iterator<Item = &'a Attempt>) -> Totals {
    attempts.fold(Totals::default(), |sum, it| {
        let (runs, passed) = (sum.runs + 1, sum.passed + usize::from(it.passed));
        Totals {
            runs,
            passed,
            pass_rate: passed as f64 / runs as f64,
            timed_out: sum.timed_out + usize::from(it.timed_out || it.idle_timed_out),
            false_passes: sum.false_passes + usize::from(it.false_pass),
            false_refusals: sum.false_refusals + usize::from(it.false_refusal),
            duration_ms: sum.duration_ms.saturating_add(it.duration_ms),
            tokens: sum.tokens.saturating_add(it.telemetry.tokens.unwrap_or(0)),
            without_telemetry: sum.without_telemetry + usize::from(it.telemetry.tokens.is_none()),
            tool_calls: sum.tool_calls.saturating_add(it.telemetry.tool_calls),
            cost: sum.cost + it.telemetry.cost,
        }
    })
}

fn key(attempt: &Attempt) -> (&str, &str, u32) {
    (&attempt.suite, &attempt.task, attempt.trial)
}

fn confidence(pairs: &[[&Attempt; 2]], min_pairs: usize) -> Confidence {
    let count = |passed: [bool; 2]| pairs.iter().filter(|pair| pair.map(|it| it.passed) == passed).count();
    let (mut by_task, mut by_suite) = (BTreeMap::<_, Vec<f64>>::new(), BTreeMap::<&str, f64>::new());
    for [baseline, ues] in pairs {
        let gain = f64::from(i8::from(ues.passed) - i8::from(baseline.passed));
        by_task.entry((&ues.suite, &ues.task)).or_default().push(gain);
        *by_suite.entry(&ues.suite).or_default() += gain;
    }
    let gains: Vec<f64> = by_task.values().map(|trials| trials.iter().sum::<f64>() / trials.len() as f64).collect();
    let (wins, losses) = (gains.iter().filter(|it| **it > 0.0).count(), gains.iter().filter(|it| **it < 0.0).count());
    let (delta, p_value) = (gains.iter().sum::<f64>() / gains.len() as f64, sign_test(wins, losses));
    let worse_suites: Vec<String> =
        by_suite.into_iter().filter(|(_, gain)| *gain < 0.0).map(|(suite, _)| suite.into()).collect();
    let ratio = |measure: fn(&Attempt) -> Option<u64>| {
        let sum = |arm: usize| pairs.iter().map(|pair| measure(pair[arm]).map(|it| it as f64)).sum::<Option<f64>>();
        Some(sum(1)? / sum(0).filter(|baseline| *baseline > 0.0)?)
    };
    let ratios = Ratios {
        duration: ratio(|it| Some(it.duration_ms)),
        first_input: ratio(|it| it.telemetry.first_input_tokens),
        tokens: ratio(|it| it.telemetry.tokens),
    };
    let is_within = |ratio: Option<f64>, cap: f64| ratio.is_some_and(|ratio| ratio <= cap);
    let shared = [
        ("enoughPairs", pairs.len() >= min_pairs),
        ("noSuiteWorse", worse_suites.is_empty()),
        ("noFalsePass", pairs.iter().all(|[_, ues]| !ues.false_pass)),
        ("durationWithinCap", is_within(ratios.duration, 1.75)),
        ("firstInputWithinCap", is_within(ratios.first_input, 1.5)),
        ("tokensWithinCap", is_within(ratios.tokens, 1.75)),
    ];
    let gate = |own: &[(&'static str, bool)]| {
        let checks: BTreeMap<_, _> = shared.iter().chain(own).copied().collect();
        Gate { eligible: checks.values().all(|holds| *holds), checks }
    };
    let promotion = gate(&[
        ("positiveDelta", delta > 0.0),
        ("moreWinsThanLosses", wins > losses),
        ("significant", p_value <= SIGNIFICANCE),
    ]);
    let turbo = gate(&[
        ("notWorse", delta >= 0.0),
        ("baselineIsolated", pairs.iter().all(|[baseline, _]| !baseline.telemetry.controller_used)),
        ("controllerUsed", pairs.iter().all(|[_, ues]| ues.telemetry.controller_used)),
        ("cheaperSomewhere", [ratios.duration, ratios.first_input, ratios.tokens].iter().flatten().any(|it| *it < 1.0)),
    ]);
    Confidence {
        pairs: pairs.len(),
        both_pass: count([true, true]),
        both_fail: count([false, false]),
        baseline_only: count([true, false]),
        ues_only: count([false, true]),
        tasks: gains.len(),
        wins,
        losses,
        delta,
        interval: interval(&gains),
        p_value,
        worse_suites,
        ratios,
        checks: promotion.checks,
        promotion_eligible: promotion.eligible,
        turbo,
    }
}

impl Summary {
    pub(crate) fn of<'a>(attempts: impl IntoIterator<Item = &'a Attempt>, min_pairs: usize) -> Self {
        let attempts: Vec<&Attempt> = attempts.into_iter().collect();
        let of_arm = |arm: Arm| attempts.iter().copied().filter(move |it| it.mode == arm);
        let baselines: BTreeMap<_, _> = of_arm(Arm::Baseline).map(|it| (key(it), it)).collect();
        let pairs: Vec<[&Attempt; 2]> =
            of_arm(Arm::Ues).filter_map(|ues| Some([*baselines.get(&key(ues))?, ues])).collect();
        Self {
            modes: attempts
                .iter()
                .map(|it| it.mode)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .map(|arm| (arm, totals(of_arm(arm))))
                .collect(),
            confidence: (!pairs.is_empty()).then(|| confidence(&pairs, min_pairs)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn attempt(suite: &str, task: usize, trial: u32, mode: &str, passed: bool) -> Attempt {
        let tokens = if mode == "ues" { 300 } else { 1200 };
        serde_json::from_value(json!({
            "suite": suite, "task": task.to_string(), "mode": mode, "trial": trial, "passed": passed, "agentExit": 0, "graderExit": 0,
            "durationMs": 1000, "timedOut": false, "idleTimedOut": false, "changedFiles": [],
            "telemetry": {"tokens": tokens, "firstInputTokens": 100, "controllerUsed": mode == "ues"},
        }))
        .unwrap()
    }

    /// The first `wins` of `tasks` are passed by UES alone, and the rest by nobody.
    fn pairs(tasks: usize, trials: u32, wins: usize) -> Vec<Attempt> {
        let both =
            |task, trial| [attempt("a", task, trial, "baseline", false), attempt("a", task, trial, "ues", task < wins)];
        (0..tasks).flat_map(|task| (1..=trials).flat_map(move |trial| both(task, trial))).collect()
    }

    fn failed_checks(attempts: &[Attempt]) -> Vec<&'static str> {
        Summary::of(attempts, 20)
            .confidence
            .unwrap()
            .checks
            .into_iter()
            .filter(|(_, holds)| !holds)
            .map(|(name, _)| name)
            .collect()
    }

    #[test]
    fn six_wins_in_twenty_tasks_pass_both_gates() {
        let it = Summary::of(&pairs(20, 1, 6), 20).confidence.unwrap();
        assert_eq!((it.pairs, it.ues_only, it.both_fail, it.delta, it.ratios.tokens), (20, 6, 14, 0.3, Some(0.25)));
        assert!((it.p_value - 0.03125).abs() < 1e-12 && it.promotion_eligible && it.turbo.eligible);
    }

    #[test]
    fn more_trials_of_the_same_tasks_are_no_more_evidence() {
        let it = Summary::of(&pairs(2, 10, 2), 20).confidence.unwrap();
        assert!(it.ues_only == 20 && (it.p_value - 0.5).abs() < 1e-12 && !it.promotion_eligible);
    }

    #[test]
    fn missing_telemetry_a_false_pass_or_a_worse_suite_fails_the_gate() {
        let changed = |change: fn(&mut Vec<Attempt>)| {
            let mut attempts = pairs(20, 1, 12);
            change(&mut attempts);
            failed_checks(&attempts)
        };
        assert_eq!(changed(|all| all[0].telemetry.tokens = None), ["tokensWithinCap"]);
        assert_eq!(changed(|all| all[39].false_pass = true), ["noFalsePass"]);
        assert_eq!(changed(|all| all[1].duration_ms = 17_000), ["durationWithinCap"]);
        assert_eq!(changed(|all| all.truncate(38)), ["enoughPairs"]);
        assert_eq!(
            changed(|all| all.extend([attempt("b", 0, 1, "baseline", true), attempt("b", 0, 1, "ues", false)])),
            ["noSuiteWorse"]
        );
    }
}
