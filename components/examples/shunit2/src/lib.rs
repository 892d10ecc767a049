//! shUnit2, whose tests are shell scripts that end by loading it. It prints each test's name, and then its failures.

use ues_sdk::settings;
use ues_sdk::test_runner::{Check, Guest, Results, Run, Status, Survey, Test};
use ues_sdk::tree::{self, Side};

/// The most checks that a runner may name.
const MAX_FILES: usize = 64;

/// Its name goes into a command, so it has to be a plain one.
fn is_suite(path: &str) -> bool {
    let loads = |line: &str| (line.starts_with(". ") || line.starts_with("source ")) && line.contains("shunit2");
    path.ends_with(".sh")
        && path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        && tree::read(Side::After, path).is_ok_and(|text| text.lines().any(loads))
}

pub struct Shunit2;

impl Guest for Shunit2 {
    fn detect() -> Survey {
        let files = tree::files(Side::After).unwrap_or_default();
        let test_files = Vec::from_iter(files.into_iter().filter(|path| is_suite(path)).take(MAX_FILES));
        let check = |path| Check { command: format!("{} ./{path}", settings::text("shell")), dir: String::new() };
        Survey { checks: test_files.iter().map(check).collect(), test_files, report_files: Vec::new() }
    }

    fn read(run: Run) -> Option<Results> {
        let file = run.command.split(' ').find(|word| word.ends_with(".sh")).map(String::from);
        let (mut tests, mut is_complete) = (Vec::<Test>::new(), false);
        for line in run.output.lines() {
            is_complete |= line.starts_with("Ran ");
            if line.starts_with("test") && line.chars().all(|c| c.is_alphanumeric() || c == '_') {
                let (file, name, message) = (file.clone(), line.into(), String::new());
                tests.push(Test { file, class: None, name, status: Status::Passed, message });
            } else if let Some(test) =
                tests.last_mut().filter(|_| line.starts_with("ASSERT:") || line.contains("non-zero"))
            {
                test.status = Status::Failed;
                test.message.extend([line, "\n"]);
            }
        }
        (!tests.is_empty()).then_some(Results { tests, is_complete })
    }
}

ues_sdk::export!(test_runner, Shunit2);
