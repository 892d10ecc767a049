//! How good a provider is now, in points. One point of priority is one point.

use super::Status;
use super::history::Record;
use crate::provider::Offer;

pub fn score(offer: &Offer, status: Status, record: &Record) -> f64 {
    // One imagined success and failure keep a short record from deciding much.
    let reliability = (record.recent_successes + 1.0) / (record.recent_successes + record.recent_failures + 2.0);
    // Only failures count, or the provider that always serves would outgrow any priority that the user sets.
    let points = f64::from(offer.priority) + 0.3 * f64::from(offer.quality) + 80.0 * (reliability - 0.5).min(0.0)
        - 4.0 * f64::from(offer.cost as u8)
        - 3.0 * f64::from(offer.latency as u8)
        - (record.latency_ms / 1000.0).min(10.0)
        - if status == Status::Healthy { 0.0 } else { 50.0 };
    (points * 10.0).round() / 10.0
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::provider::{Capability, CostClass, LatencyClass};

    #[test]
    fn each_factor_lowers_the_score_by_itself() {
        let offer = crate::fabric::plain_offer("a", Capability::CodeSearch);
        let fresh = Record::default();
        let (mut failing, mut slow) = (fresh.clone(), fresh.clone());
        failing.fail(Duration::ZERO, "no", false);
        slow.succeed(Duration::from_secs(4));
        let worse = [
            score(&Offer { priority: 49, ..offer.clone() }, Status::Healthy, &fresh),
            score(&Offer { quality: 70, ..offer.clone() }, Status::Healthy, &fresh),
            score(&Offer { cost: CostClass::Low, ..offer.clone() }, Status::Healthy, &fresh),
            score(&Offer { latency: LatencyClass::Medium, ..offer.clone() }, Status::Healthy, &fresh),
            score(&offer, Status::Degraded, &fresh),
            score(&offer, Status::Healthy, &failing),
            score(&offer, Status::Healthy, &slow),
        ];
        assert!(worse.iter().all(|worse| *worse < score(&offer, Status::Healthy, &fresh)), "{worse:?}");
    }

    #[test]
    fn successes_make_up_for_a_failure() {
        let (offer, mut record) = (crate::fabric::plain_offer("a", Capability::CodeSearch), Record::default());
        record.fail(Duration::ZERO, "no", false);
        record.succeed(Duration::ZERO);
        assert_eq!(score(&offer, Status::Healthy, &record), score(&offer, Status::Healthy, &Record::default()));
    }
}
