//! Knows a test runner. This one is a `run-tests.sh` that prints `PASS name` or `FAIL name: why`, and then `DONE`.

use ues_sdk::test_runner::{Check, Guest, Results, Run, Status, Survey, Test};
use ues_sdk::tree::{self, Side};

fn test(line: &str) -> Option<Test> {
    let (word, rest) = line.split_once(' ')?;
    let status = match word {
        "PASS" => Status::Passed,
        "FAIL" => Status::Failed,
        _ => return None,
    };
    let (name, message) = rest.split_once(": ").unwrap_or((rest, ""));
    Some(Test { file: None, class: None, name: name.into(), status, message: message.into() })
}

pub struct Component;

impl Guest for Component {
    fn detect() -> Survey {
        let check = |_| Check { command: "sh run-tests.sh".into(), dir: String::new() };
        let checks = tree::read(Side::After, "run-tests.sh").map(check).into_iter().collect();
        Survey { checks, test_files: vec!["run-tests.sh".into(), "**/*.check".into()], report_files: Vec::new() }
    }

    fn read(run: Run) -> Option<Results> {
        let tests: Vec<Test> = run.output.lines().filter_map(test).collect();
        (!tests.is_empty()).then(|| Results { tests, is_complete: run.output.lines().any(|line| line == "DONE") })
    }
}

ues_sdk::export!(test_runner, Component);
