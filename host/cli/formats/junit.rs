//! JUnit XML: a case for each reason, and for each test that is red or that proves the change.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use ues_api::Report;
use ues_core::{Effect, Reason};

fn red(kind: NonSuccessKind, message: &str, detail: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(message).set_description(detail);
    status
}

fn case(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(name, status);
    case.set_classname(class);
    case
}

/// A PARTIAL has a failure too, so that it never reads as a pass.
fn of_reason((index, reason): (usize, &Reason), all: &[Reason]) -> TestCase {
    let Reason { code, message, hint, effect, places } = reason;
    let detail = format!("{message}\nNext: {hint}");
    let status = match effect {
        Effect::Blocks => red(NonSuccessKind::Error, message, &detail),
        Effect::Fails | Effect::Withholds => red(NonSuccessKind::Failure, message, &detail),
        Effect::Passes | Effect::Notes => TestCaseStatus::success(),
    };
    // GitLab shows only the first case of a name.
    let name = match all[..index].iter().filter(|it| it.code == *code).count() {
        0 => (*code).to_owned(),
        earlier => format!("{code} ({})", earlier + 1),
    };
    let mut case = case("ues.verdict", &name, status);
    case.set_system_out(message.as_str());
    case.extra.extend(places.first().map(|it| ("file".into(), it.file.to_string().into())));
    case
}

pub fn results(report: &Report) -> Result<String> {
    let mut suite = TestSuite::new(format!("UES: {}", report.verdict));
    suite.add_test_cases(report.reasons.iter().enumerate().map(|it| of_reason(it, &report.reasons)));
    suite.add_test_cases(report.evidence.red.iter().map(|it| {
        case("ues.red", &it.test, red(NonSuccessKind::Failure, &ues_verify::headline(&it.failure), &it.failure))
    }));
    suite.add_test_cases(report.evidence.proof.iter().map(|it| case("ues.proof", &it.test, TestCaseStatus::success())));
    suite.set_time(Duration::from_millis(report.duration_ms.try_into()?));
    Ok(quick_junit::Report::new("UES").add_test_suite(suite).to_string()?)
}
