//! `ues verify --format`.

use serde_json::{Value, json};

use crate::support::*;

/// A test whose failure would be markup or a command, if it did not stay text.
const LOUD: &str = r#"import unittest
from library.fees import is_overdue


class Loud(unittest.TestCase):
    def test_loud(self):
        self.assertTrue(is_overdue(15), "<img src=x> ]]> \x1b[31m\x01\n```\n::add-mask::a\n# Heading [x](1) {0}")
"#;

/// Its change breaks that test, and a gate's rule in a file with an odd name.
fn failing() -> Project {
    let gate = "[[components.gate]]\nname = 'forbidden-patterns'\nsettings = { patterns = ['TODO'] }\n";
    let project = Project::fixed().with(&[("tests/test_loud.py", LOUD), (".ues.toml", gate)]);
    project.sh("sed -i 's/> 14/> 15/' library/fees.py; printf 'a\\nTODO\\n' > 'ghi chú, 100%.txt'");
    project
}

fn written(project: &Project, format: &str) -> String {
    std::fs::read_to_string(project.home.join(format)).unwrap()
}

#[test]
fn every_format_names_the_place_and_keeps_test_output_as_text() {
    let project = failing();
    let files = ["sarif", "junit", "markdown", "json"].map(|it| format!("--format={it}=../home/{it}"));
    let outcome = project.ues(&[&["verify", "--format=github"][..], &files.each_ref().map(String::as_str)].concat());
    assert_eq!(outcome.status, Some(1));

    let (annotations, rest) = outcome.stdout.split_once("::stop-commands::").unwrap();
    assert!(
        annotations.contains("::error file=ghi chú%2C 100%25.txt,line=2,title=UES%3A gate-failed::"),
        "{annotations}"
    );
    assert!(annotations.contains("::error file=tests/test_loud.py,line="), "{annotations}");
    assert!(
        annotations.lines().all(|it| ["::error ", "::warning ", "::notice "].iter().any(|start| it.starts_with(start)))
    );
    assert_eq!(rest.lines().last().unwrap(), format!("::{}::", rest.lines().next().unwrap()));

    project.drive("node", "sarif.mjs", &["../home/sarif"]);
    let sarif: Value = serde_json::from_str(&written(&project, "sarif")).unwrap();
    let finding = sarif["runs"][0]["results"].as_array().unwrap().iter().find(|it| it["ruleId"] == "gate-failed");
    let place = &finding.unwrap()["locations"][0]["physicalLocation"];
    assert_eq!(
        [&place["artifactLocation"]["uri"], &place["region"]["startLine"]],
        [&json!("ghi%20ch%C3%BA%2C%20100%25.txt"), &json!(2)]
    );

    let read =
        "import sys, xml.etree.ElementTree as x; print(*(it.text for it in x.parse(sys.argv[1]).iter(\"failure\")))";
    assert!(project.sh(&format!("python3 -c '{read}' ~/junit")).contains("<img src=x> ]]>"));

    let markdown = written(&project, "markdown");
    let outside: String = markdown.split("````").step_by(2).collect();
    assert!(
        markdown.starts_with("## UES: FAIL") && markdown.contains("# Heading") && !outside.contains("\n# Heading"),
        "{markdown}"
    );
    assert!(!markdown.contains(['\x1b', '\x01']) && written(&project, "json").contains("\"FAIL\""));
}

#[test]
fn only_a_pass_reads_as_one() {
    let project = Project::python();
    project.sh(FIX);
    let junit =
        |args: &[&str]| project.ues(&[&["verify", "--format=junit", "--format=sarif=../home/sarif"], args].concat());
    let passed = junit(&["--task", TASK]);
    assert!(passed.status == Some(0) && !passed.stdout.contains("<failure") && passed.stdout.contains("test_late_fee"));
    project.drive("node", "sarif.mjs", &["../home/sarif"]);
    assert!(junit(&["--check", "true"]).stdout.contains("<failure"));
    assert!(junit(&["--check", "no-such-program"]).stdout.contains("<error"));
    project.drive("node", "sarif.mjs", &["../home/sarif"]);
}

#[test]
fn a_bad_format_is_refused_before_anything_runs() {
    let project = Project::python();
    for (flags, cause) in [
        (&["--format=html"][..], "sarif"),
        (&["--format=sarif=nowhere/out"], "folder does not exist"),
        (&["--format=sarif", "--format=junit"], "only one format"),
    ] {
        let outcome = project.ues(&[&["verify"], flags].concat());
        assert!(outcome.status == Some(2) && outcome.stderr.contains(cause), "{outcome:?}");
    }
}
