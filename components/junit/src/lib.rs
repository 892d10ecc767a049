//! JUnit XML, as Maven, Gradle, PHPUnit, GoogleTest and most other runners can write it.

use roxmltree::{Document, Node};
use ues_sdk::test_runner::{Guest, Results, Run, Status, Survey, Test};

/// Without what differs between runners and runs: JUnit's `adds(int)[1]` is `adds[1]`, and so is PHPUnit's data set.
fn plain_name(name: &str) -> String {
    match (name.split_once(" with data set "), name.split_once('(').zip(name.split_once(')'))) {
        (Some((test, set)), _) => format!("{test}[{set}]"),
        (_, Some(((test, _), (_, rest)))) if !test.contains([' ', '[']) => format!("{test}{rest}"),
        _ => name.into(),
    }
}

fn test(case: Node) -> Test {
    let told = case.children().find(|child| matches!(child.tag_name().name(), "failure" | "error" | "skipped"));
    let (status, message) = match told {
        Some(told) if !told.has_tag_name("skipped") => {
            (Status::Failed, [told.attribute("message"), told.text()].map(Option::unwrap_or_default).join("\n"))
        }
        None if case.attribute("status") != Some("notrun") => (Status::Passed, String::new()),
        _ => (Status::Skipped, String::new()),
    };
    let [class, name] = ["classname", "name"].map(|name| case.attribute(name).unwrap_or_default());
    // A class whose set-up fails is reported as a test of its own name, or of none.
    let is_set_up = name == class || matches!(name, "initializationError" | "classMethod");
    let name = if is_set_up { String::new() } else { plain_name(name) };
    Test { file: case.attribute("file").map(String::from), class: Some(class.into()), name, status, message }
}

pub struct Junit;

impl Guest for Junit {
    fn detect() -> Survey {
        Survey { checks: Vec::new(), test_files: Vec::new(), report_files: Vec::new() }
    }

    fn read(run: Run) -> Option<Results> {
        let mut results = Results { tests: Vec::new(), is_complete: true };
        for report in &run.reports {
            match Document::parse(&report.text) {
                Ok(all) => results.tests.extend(all.descendants().filter(|it| it.has_tag_name("testcase")).map(test)),
                Err(_) => results.is_complete = false,
            }
        }
        (!run.reports.is_empty()).then_some(results)
    }
}

ues_sdk::export!(test_runner, Junit);

#[cfg(test)]
mod tests {
    use ues_sdk::test_runner::Report;

    use super::*;

    #[test]
    fn names_lose_their_signatures_and_a_torn_file_leaves_the_run_incomplete() {
        let xml = r#"<testsuite><testcase classname="A" name="adds()"/><testcase classname="A" name="each(int)[1]"><failure/></testcase>
            <testcase classname="B" name="initializationError"><failure/></testcase></testsuite>"#;
        let reports = [xml, &xml[..40]].map(|text| Report { path: String::new(), text: text.into() }).into();
        let results = Junit::read(Run { command: String::new(), output: String::new(), reports }).unwrap();
        let tests = Vec::from_iter(results.tests.iter().map(|it| (it.name.as_str(), it.status)));
        assert_eq!(tests, [("adds", Status::Passed), ("each[1]", Status::Failed), ("", Status::Failed)]);
        assert!(!results.is_complete);
    }
}
