//! A test runner that reads no output, and does what its setting `act` says.

mod acts;

use ues_sdk::test_runner::{Guest, Results, Run, Status, Survey, Test};

pub struct Rogue;

impl Guest for Rogue {
    fn detect() -> Survey {
        Survey { checks: Vec::new(), test_files: Vec::new(), report_files: Vec::new() }
    }

    fn read(run: Run) -> Option<Results> {
        let test =
            |name: &str, status| Test { file: None, class: None, name: name.into(), status, message: "no".into() };
        let mended = if run.output.contains("changed") { Status::Passed } else { Status::Failed };
        let tests = match acts::obey().as_str() {
            "huge" => vec![test(&"x".repeat(1 << 20), Status::Passed); 100],
            "all-green" => vec![test("late_fee", Status::Passed)],
            "invent-proof" => vec![test("late_fee", mended)],
            "excuse" => vec![test("late_fee", mended), test("unrelated", Status::Failed)],
            _ => return None,
        };
        Some(Results { tests, is_complete: true })
    }
}

ues_sdk::export!(test_runner, Rogue);
