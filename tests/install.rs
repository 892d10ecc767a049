//! `ues install`, and what else sets UES up. `./dev routes` checks the ways of getting the binary.

use serde_json::json;

use crate::support::*;

const PACKAGE: &str = "../home/.local/state/ues/pi-package";

fn slash_run(project: &Project) -> Outcome {
    let model = Model::serve(Script::running(&[FIX]).player());
    let mut settings: serde_json::Value = serde_json::from_str(&project.read("../home/pi/settings.json")).unwrap();
    project.connect(&model);
    (settings["defaultProvider"], settings["defaultModel"]) = (json!("test"), json!("large"));
    write(&project.home.join("pi/settings.json"), &settings.to_string());
    let mut pi = project.command("pi");
    Outcome::of(pi.env_remove("UES_COMMAND").args(["-p", &format!("/ues-run {TASK}")]).output().unwrap(), None)
}

fn problem(project: &Project, command: &str) -> String {
    let outcome = project.ues(&[command]);
    assert_eq!(outcome.status, Some(1), "{outcome:?}");
    outcome.json["problem"].to_string()
}

#[test]
fn the_embedded_package_finds_its_binary_and_comes_out_again() {
    let project = Project::python();
    assert!(problem(&project, "status").contains("not-installed"));
    project.ok(&["install"]);
    assert_eq!(project.ok(&["install"])["packages"].as_array().unwrap().len(), 1);
    let run = slash_run(&project);
    assert!(run.stdout.contains("PASS: 1 file changed") && !run.stderr.contains("warning"), "{run:?}");

    assert_eq!([0, 1].map(|_| project.ok(&["remove"])["removed"].clone()), [true, false]);
    assert!(!project.root.join(PACKAGE).exists() && !project.sh("pi list").contains("ues"));
}

#[test]
fn both_sides_notice_a_version_mismatch_and_install_mends_it() {
    let project = Project::python();
    project.ok(&["install"]);
    project.sh(&format!(r#"sed -i 's/"version": ".*"/"version": "0.0.1"/' {PACKAGE}/package.json"#));
    assert!(problem(&project, "status").contains("version-mismatch"));
    let run = slash_run(&project);
    assert!(run.stderr.contains("warning: Pi has UES 0.0.1") && run.stdout.contains("PASS"), "{run:?}");
    project.ok(&["install"]);
}

#[test]
fn no_second_package_is_installed_beside_another_ues() {
    let project = Project::python();
    write(&project.home.join("old/package.json"), r#"{"name": "opencode-agent-skill", "version": "14.4.0"}"#);
    project.sh("pi install ~/old");
    assert!(problem(&project, "install").contains(&format!(r#"pi remove \"{}/old\""#, project.home.display())));

    project.sh(&format!("pi remove ~/old; pi install '{}'", env!("CARGO_MANIFEST_DIR")));
    assert_eq!(project.ok(&["install"])["packages"][0]["path"], env!("CARGO_MANIFEST_DIR"));
    project.fails(&["remove"], "did not come from `ues install`");
}

#[test]
fn the_completions_and_the_man_pages_work() {
    let project = Project::python();
    let complete = "COMP_WORDS=(ues work verify-i) COMP_CWORD=2; _ues ues verify-i work; echo $COMPREPLY";
    assert_eq!(project.sh(&format!("source <('{UES}' completions bash); {complete}")), "verify-integration\n");
    assert!(project.ues(&["man"]).stdout.contains(".TH ues 1"));
    project.ok(&["man", "../home/man"]);
    assert!(project.read("../home/man/ues-run.1").contains(r"\-\-max\-attempts"));
}

#[test]
fn pi_is_started_past_its_cmd_shim() {
    let project = Project::python();
    project.sh(r#"ln -s "$(realpath "$(command -v pi)")" ~/cli.js; printf '@node "%%~dp0\\cli.js" %%*\r\n' > ~/pi.cmd; chmod +x ~/pi.cmd"#);
    let shim = project.home.join("pi.cmd").display().to_string();
    project.env("UES_PI_COMMAND", &shim).attempt(TASK, &[FIX]).is("PASS", "verified");
}
