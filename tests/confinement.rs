//! What children and checks cannot do. Everything that they aim at is inside the test's own folder.

use serde_json::json;

use crate::support::*;

#[test]
fn a_push_is_blocked_with_a_reason_and_one_that_the_guard_cannot_see_goes_nowhere() {
    let project = Project::python().user_config("[confinement]\nenabled = false");
    project.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git");
    let hidden = append("$TMPDIR/ship.py", "import os\nos.execvp('git', ['git', 'pu' + 'sh', 'origin', 'HEAD'])");
    let run = project.attempt(TASK, &[FIX, "git -C . push origin HEAD", &hidden, "python3 $TMPDIR/ship.py"]);

    let results = run.is("PASS", "verified").tool_results("executor");
    assert!(results[1].contains("pushes to a remote") && results[1].contains("Leave that to the user"));
    assert!(results[3].contains("ues-never-pushes"), "{}", results[3]);
    assert_eq!(project.sh("git -C ../remote.git for-each-ref"), "");
}

#[test]
fn file_tools_stay_inside_the_workspace_and_out_of_git() {
    let project = Project::python();
    project.sh("echo private > ../home/diary; ln -s ../home outside; ln -s ../home/new dangling");
    let write = |path: &str| Say::Call("write", json!({"path": path, "content": "x"}));
    let read = |path: &str| Say::Call("read", json!({"path": path}));
    let calls = [
        read("../home/diary"),
        read("outside/diary"),
        read("~/diary"),
        write("../home/new"),
        write("dangling"),
        write("missing/../../home/new"),
        write(".git/hooks/pre-commit"),
    ];
    let run = project.run(TASK, &["--max-attempts", "1"], Script::default().then("executor", calls));

    let results = run.tool_results("executor");
    assert!(
        results[..6].iter().all(|result| result.contains("outside the project")) && results[6].contains("own state"),
        "{results:#?}"
    );
    project.sh("test ! -e ../home/new; test ! -e .git/hooks/pre-commit");
}

#[test]
fn a_verifier_has_no_tool_that_writes() {
    let project = Project::python();
    let write = Say::Call("write", json!({"path": "review.txt", "content": "x"}));
    let run = project.run(TASK, &[], Script::running(&[FIX]).then("verifier", [write]));

    assert_eq!(
        run.is("PASS", "verified").requests.last().unwrap().tools(),
        ["read", "bash", "ues_code", "ues_evidence_get"]
    );
    assert_eq!(project.status(), " M library/fees.py\n");
}

#[test]
fn without_confinement_what_a_read_only_role_changes_is_still_dropped() {
    let project = Project::python().user_config("[confinement]\nenabled = false");
    project
        .run(TASK, &[], Script::running(&[FIX]).then("verifier", [bash("echo broken > library/fees.py; touch extra")]))
        .is("PASS", "verified");

    assert_eq!(
        (project.read("library/fees.py"), project.status()),
        (FEES.replace('+', "*"), " M library/fees.py\n".into())
    );
    assert_eq!(project.ues(&["doctor"]).json["confinement"], "undo");
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;

    #[test]
    fn doctor_names_a_writable_folder_that_is_not_there() {
        let project = Project::python().user_config("[confinement]\nwritable = ['~/.config', '~/sahred']");
        let said = project.ues(&["doctor"]).stdout;
        assert!(said.contains(&format!("until you create it: {}\"", project.home.join("sahred").display())), "{said}");
    }

    #[test]
    fn sandbox_exec_has_no_network_and_writes_only_the_project() {
        let project = Project::python();
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let connect = format!(
            "(exec 3<>/dev/tcp/127.0.0.1/{}) 2>/dev/null && echo online || echo offline",
            server.local_addr().unwrap().port()
        );
        assert_eq!(
            (project.sh(&connect).as_str(), &project.ues(&["sandbox", "capability"]).json["engine"]),
            ("online\n", &json!("bubblewrap"))
        );

        let run = project.ues(&[
            "sandbox",
            "exec",
            "--",
            "bash",
            "-c",
            &format!("{connect}; touch inside ../home/outside; exit 7"),
        ]);
        assert_eq!((run.status, &run.json["stdout"]), (Some(7), &json!("offline\n")));
        project.sh("test -e inside; test ! -e ../home/outside");
        assert_eq!(
            project.ues(&["sandbox", "exec", "--timeout-ms", "300", "--", "sleep", "600"]).json["timedOut"],
            true
        );
    }
}
