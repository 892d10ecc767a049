//! The built-in skills, users' own, and the micro-skills that runs get.

use crate::support::*;

const OWN: &str = "---\nname: library-fees\ndescription: How this library charges its late fees.\nmetadata:\n  \
                   triggers: \"late fee\"\n---\n\n## Rules\n\n- Fees are whole cents, never floats.\n";

#[test]
fn the_built_in_skills_are_valid_and_share_no_line() {
    let project = Project::python();
    let lint = project.ok(&["skills", "lint"]);
    assert!(lint["skills"] == 48 && lint["warnings"].as_array().unwrap().is_empty(), "{lint:#}");

    let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/skills")).unwrap();
    let texts: String =
        folders.map(|it| std::fs::read_to_string(it.unwrap().path().join("SKILL.md")).unwrap()).collect();
    let mut seen = std::collections::HashSet::new();
    assert_eq!(texts.lines().find(|line| line.starts_with("- ") && !seen.insert(*line)), None);
}

#[test]
fn a_users_own_skill_reaches_the_executor_unless_micro_skills_are_off() {
    for (switch, is_sent) in [("1", true), ("0", false)] {
        let project = Project::python().env("UES_MICRO_SKILLS", switch);
        write(&project.home.join("pi/skills/library-fees/SKILL.md"), OWN);
        assert_eq!(project.ok(&["skills", "list"])["skills"].as_array().unwrap().len(), 49);
        let run = project.attempt(TASK, &[FIX]);
        assert_eq!(run.is("PASS", "verified").requests[0].prompt().contains("whole cents"), is_sent);
    }
}

#[test]
fn bad_arguments_are_refused() {
    let project = Project::python();
    project.fails(&["skills", "list", "nowhere"], "nowhere");
    project.fails(&["skills", "compile", "Fix it", "nowhere"], "nowhere");
    project.fails(&["skills", "lint", "tests"], "no skill");
    assert_eq!(project.ues(&["skills", "compile", "Fix it", "--role", "bogus"]).status, Some(2));
}

#[test]
fn loops_of_links_and_bottomless_front_matter_do_not_stop_the_search_for_skills() {
    let deep = format!("---\n{}a\n---\n", "- ".repeat(30_000));
    let project = Project::python().with(&[(".agents/skills/deep/SKILL.md", &deep)]);
    project.sh("for n in $(seq 150); do ln -s . .agents/skills/loop$n; done");
    let errors = project.ues(&["skills", "lint"]).json["errors"].to_string();
    assert_eq!(errors.matches("nested too deeply").count(), 1, "{errors}");
}
