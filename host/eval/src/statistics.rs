//! How sure one can be that two arms differ. The unit is the task, since the trials of one are not independent.

const Z_95: f64 = 1.959_964;

/// The exact two-sided sign test. Ties say nothing, and are left out.
pub fn sign_test(wins: usize, losses: usize) -> f64 {
    let all = wins + losses;
    // In logarithms, since 2 to the power of `all` may be beyond a float.
    let mut term = -(all as f64) * std::f64::consts::LN_2;
    let mut tail = term.exp();
    for count in 1..=wins.min(losses) {
        term += ((all - count + 1) as f64 / count as f64).ln();
        tail += term.exp();
    }
    (2.0 * tail).min(1.0)
}

/// A 95% interval for the mean of paired differences between -1 and 1. As Agresti and Min do, it adds half a pair to
/// each of the four outcomes, so that it is of use for a few tasks and where all of them agree.
pub fn interval(differences: &[f64]) -> [f64; 2] {
    let count = differences.len() as f64 + 2.0;
    let mean = differences.iter().sum::<f64>() / count;
    let squares = differences.iter().map(|it| it * it).sum::<f64>() + 1.0;
    let margin = Z_95 * ((squares / count - mean * mean) / count).sqrt();
    [(mean - margin).max(-1.0), (mean + margin).min(1.0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_test_is_twice_a_binomial_tail() {
        // 2/64; 2 (1 + 10 + 45)/1024; 2 (1 + 20 + 190 + 1140 + 4845 + 15504)/2^20.
        for (wins, losses, p) in [
            (6, 0, 0.03125),
            (5, 0, 0.0625),
            (2, 8, 0.109_375),
            (15, 5, 43_400.0 / 1_048_576.0),
            (3, 3, 1.0),
            (0, 0, 1.0),
        ] {
            assert!((sign_test(wins, losses) - p).abs() < 1e-12, "{wins} to {losses}");
        }
        assert!((0.001..0.002).contains(&sign_test(2100, 1900)));
    }

    #[test]
    fn the_interval_is_that_of_agresti_and_min() {
        // With 8 wins and 2 losses in 18: 6/20 = 0.3, give or take 1.96 sqrt(11 - 36/20)/20 = 0.29724.
        let [low, high] = interval(&[[1.0; 8].as_slice(), &[-1.0; 2], &[0.0; 8]].concat());
        assert!((low - 0.002_76).abs() < 1e-5 && (high - 0.597_24).abs() < 1e-5, "{low} {high}");
    }
}
