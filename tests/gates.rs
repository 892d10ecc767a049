//! Gates: a team's own rules, which can lower a verdict and never raise it.

use std::net::TcpListener;

use serde_json::json;

use crate::support::guests::{acting, rogue};
use crate::support::*;

const PRINT: &str = "sed -i '2i\\    print(days)' library/fees.py";

fn verify(project: &Project) -> Outcome {
    project.ues(&["verify", "--task", TASK])
}

fn gated(config: &str) -> Project {
    Project::python().with(&[(".ues.toml", config)])
}

fn no_prints() -> Project {
    gated(
        "[[components.gate]]\nname = 'forbidden-patterns'\nsettings = { patterns = ['print\\('], message = 'use the log' }\n",
    )
}

/// With the right fix in hand.
fn under_rogue(act: &str) -> Project {
    let project = acting(Project::python(), "gate", act);
    project.sh(FIX);
    project
}

fn note(outcome: &Outcome, at: usize) -> &str {
    outcome.json["evidence"]["findings"][at]["message"].as_str().unwrap_or_else(|| panic!("{outcome:?}"))
}

#[test]
fn a_finding_fails_the_change_and_names_its_file_and_line() {
    let project = no_prints();
    project.sh(FIX);
    assert!(verify(&project).is("PASS", "verified").json["components"].to_string().contains("forbidden-patterns"));
    project.sh(PRINT);
    let finding = verify(&project).is("FAIL", "gate-failed").json["evidence"]["findings"][0].clone();
    assert_eq!(
        [&finding["gate"], &finding["file"], &finding["line"]],
        [&json!("forbidden-patterns"), &json!("library/fees.py"), &json!(2)]
    );
}

#[test]
fn the_executor_is_told_what_a_gate_found_and_mends_it() {
    let project = no_prints();
    let replies = [bash(FIX), bash(PRINT), text("Done."), bash("sed -i /print/d library/fees.py")];
    let run =
        project.run(TASK, &["--strategy", "agent", "--max-attempts", "1"], Script::default().then("executor", replies));
    let told = run.is("PASS", "verified").requests.iter().flat_map(|it| it.texts("user")).collect::<String>();
    assert!(told.contains("library/fees.py:2") && told.contains("use the log"), "{told}");
    assert!(!project.read("library/fees.py").contains("print"));
}

#[test]
fn a_change_cannot_switch_off_its_own_gate() {
    let project = no_prints();
    assert_eq!(project.attempt(TASK, &[FIX, PRINT, "rm .ues.toml"]).json["verdict"], "FAIL");
    project.sh(&format!("{FIX}; {PRINT}; rm .ues.toml"));
    verify(&project).is("FAIL", "gate-failed");
    project.sh("git commit -qam change");
    project
        .ues(&["verify", "--base", "HEAD~", "--task", &format!("{TASK} Remove .ues.toml.")])
        .is("FAIL", "gate-failed");

    let project = Project::python();
    project.sh(&format!("cp '{}' gate.wasm", rogue("gate")));
    project.ok(&["component", "use", "--project", "gate.wasm", "--set", "act=still here"]);
    project.sh(&format!("git add -A; git commit -qm gate; rm gate.wasm .ues.toml; {FIX}"));
    assert_eq!(note(&verify(&project), 0), "still here");
}

#[test]
fn gates_add_up_from_the_user_and_the_project() {
    let project = gated("[components]\ngate = [{ name = 'protected-paths', settings = { paths = 'db', allow-new = true, effect = 'withhold' } }]")
        .with(&[("db/1.sql", "create table a;\n")]);
    project.ok(&["component", "use", "no-secrets"]);
    project.sh(&format!("{FIX}; echo 'drop table a;' > db/2.sql"));
    assert!(verify(&project).reason("gate-withheld").is_none());
    project.sh("echo 'drop table a;' >> db/1.sql");
    verify(&project).is("PARTIAL", "gate-withheld");

    let key = format!("ghp_{}", "aB3".repeat(12));
    project.sh(&format!("echo '# {key}' >> library/fees.py"));
    let outcome = verify(&project);
    assert!(outcome.is("FAIL", "gate-failed").reason("gate-withheld").is_some());
    assert!(!outcome.json["reasons"].to_string().contains(&key));
}

#[test]
fn a_gate_sees_the_spec_the_change_the_evidence_and_both_trees_but_no_secret() {
    let project = under_rogue("echo").env("SERVICE_TOKEN", "s3cr3t-value-0042");
    project.sh("echo '# s3cr3t-value-0042' >> library/fees.py");
    let seen = verify(&project);
    assert!(note(&seen, 0).contains("The late fee adds") && note(&seen, 2).contains("test_late_fee"));
    assert!(note(&seen, 1).contains("days * rate") && !note(&seen, 1).contains("s3cr3t"), "{}", note(&seen, 1));

    let both = verify(&under_rogue("read library/fees.py"));
    assert!(note(&both, 0).contains("days + rate") && note(&both, 0).contains("days * rate"));
    for path in [".env", "../home/private.txt", ".git/config"] {
        let project = acting(Project::python().with(&[(".env", "KEY=private")]), "gate", &format!("read {path}"));
        project.sh(&format!("{FIX}; echo private > ~/private.txt"));
        assert!(!note(&verify(&project), 0).contains("Ok("), "{path}");
    }
}

#[test]
fn a_gate_that_traps_loops_or_says_too_much_lets_nothing_pass() {
    for (act, why) in [
        ("trap", "index out of bounds"),
        ("loop", "longer than its limit"),
        ("huge", "more than 16 MiB"),
        ("flood", "over 1000 findings"),
        ("refuse", "the moon is down"),
    ] {
        let outcome = verify(&under_rogue(act));
        let message = outcome.is("BLOCKED", "gate-broken").reason("gate-broken").unwrap()["message"].to_string();
        assert!(message.contains(why), "{message}");
    }
}

#[test]
fn a_gate_cannot_grant_or_speak_for_the_host() {
    let project = acting(Project::python(), "gate", "lie");
    project.sh(WRONG);
    assert!(!note(verify(&project).is("FAIL", "target-red"), 0).contains(char::is_control));
}

#[test]
fn a_projects_component_is_required_unless_it_is_optional() {
    let project = Project::python();
    project.sh(&format!("cp '{}' gate.wasm", rogue("gate")));
    project.ok(&["component", "use", "--project", "gate.wasm"]);
    project.sh(&format!("echo gate.wasm > .gitignore; git add -A; git commit -qm gate; {FIX}"));
    verify(&project).is("PASS", "verified");
    for spoil in [r"printf '\0\1\0' >> gate.wasm", "rm gate.wasm"] {
        project.sh(spoil);
        verify(&project).is("BLOCKED", "component-missing");
        assert!(project.attempt(TASK, &[]).is("BLOCKED", "component-missing").requests.is_empty());
    }
    project.sh("echo 'optional = true' >> .ues.toml; git commit -qm optional .ues.toml");
    assert!(verify(&project).is("PASS", "verified").stderr.contains("it is left out"));
}

#[test]
fn a_projects_policy_that_traps_withholds_the_pass() {
    let project = Project::python();
    project.ok(&["component", "use", "--project", &rogue("task-policy")]);
    project.sh("git add -A; git commit -qm policy");
    project.attempt("trap", &[FIX]).is("PARTIAL", "component-failed");
}

#[test]
fn a_bad_setting_is_named_and_changes_nothing() {
    let project = no_prints();
    let before = project.read(".ues.toml");
    for (set, cause) in [
        ("pattern=x", "no setting `pattern`"),
        ("effect=warn", "one of fail, withhold"),
        ("patterns=(", "no regular expression"),
    ] {
        project.fails(&["component", "use", "--project", "forbidden-patterns", "--set", set], cause);
    }
    project.fails(&["component", "use", "--project", "protected-paths"], "needs the setting `paths`");
    assert_eq!(project.read(".ues.toml"), before);

    let project = gated("[components]\ngate = [{ name = 'protected-paths', settings = { paths = 3 } }]");
    project.sh(FIX);
    assert!(verify(&project).is("BLOCKED", "component-missing").stdout.contains("a list of strings"));
}

#[test]
fn use_edits_one_choice_and_keeps_the_rest_as_written() {
    let written = "\u{feff}# ours\r\ntimeout = 60\r\n\r\n# no keys\r\n[[components.gate]]\r\nname = \"no-secrets\"\r\n";
    let project = gated(written);
    project.ok(&["component", "use", "--project", "protected-paths", "--set", "paths=db", "--set", "paths=*.lock"]);
    project.ok(&["component", "use", "--project", "protected-paths", "--set", "allow-new=true"]);
    let config = project.read(".ues.toml");
    assert!(
        config.starts_with(written) && config.contains(r#"["db", "*.lock"]"#) && config.contains("allow-new = true"),
        "{config}"
    );
    project.ok(&["component", "use", "--project", "protected-paths", "--off"]);
    assert_eq!(project.read(".ues.toml"), written);
}

#[test]
fn http_reaches_only_the_host_that_is_granted_and_follows_no_redirect() {
    let (server, other) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (host, elsewhere) = (server.server_addr().to_string(), other.local_addr().unwrap().to_string());
    let moved = tiny_http::Header::from_bytes("Location", format!("http://{elsewhere}/")).unwrap();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let _ = request
                .respond(tiny_http::Response::from_string("T-7").with_status_code(302).with_header(moved.clone()));
        }
    });
    let project = under_rogue(&format!("get http://{host}/ticket"));
    project.ok(&["component", "grant", "rogue-gate", "--http", &elsewhere]);
    let refused = verify(&project);
    assert!(note(&refused, 0).contains("Denied") && refused.stderr.contains(&format!("--http {host}")), "{refused:?}");
    project.ok(&["component", "grant", "rogue-gate", "--http", &host]);
    assert_eq!(note(&verify(&project), 0), r#"Ok((302, "T-7"))"#);
    other.set_nonblocking(true).unwrap();
    assert!(other.accept().is_err());
    project.fails(&["component", "grant", "rogue-gate", "--http", "https://a.test/path"], "a.test");
}
