//! DEEP runs: plans, waves of tasks, crashes, and `ues undo`.

use serde_json::{Value, json};

use crate::support::plans::*;
use crate::support::*;

const DEEP: [&str; 2] = ["--profile", "deep"];
const GIT_STATE: &str = "git for-each-ref; git ls-files -s; git worktree list; ls -A ..";

/// Each conversation of the executor runs the command of the task that it is given. The others play `script`.
fn by_task(commands: &[(&'static str, &str)], script: Script) -> impl FnMut(&Request) -> Say + Send + use<> {
    let (commands, mut others): (Vec<_>, _) =
        (commands.iter().map(|(id, it)| (*id, it.to_string())).collect(), script.player());
    move |request| match commands.iter().find(|(id, _)| request.prompt().contains(&format!("Task: Do part {id}"))) {
        Some((_, command)) if request.role() == "executor" && request.turn() == 0 => bash(command),
        Some(_) if request.role() == "executor" => text("Done."),
        _ => others(request),
    }
}

fn resume(project: &Project, flags: &[&str], reply: impl FnMut(&Request) -> Say + Send + 'static) -> Outcome {
    project.served(&[&["run", "--resume", "fees"], flags].concat(), reply)
}

fn fix_and_note() -> [Value; 2] {
    [task("T1", &["library/fees.py"], &[]), task("T2", &["docs"], &[])]
}

const NOTE: &str = "mkdir -p docs; echo 'By the day.' > docs/fees.md";

#[test]
fn a_four_task_plan_with_two_parallel_writers_ends_in_pass() {
    let project = Project::python();
    project.sh("echo '# mine' >> library/__init__.py");
    let before = project.sh(GIT_STATE);
    let tasks = [
        checked_by(task("T1", &["library/fees.py"], &[]), "python3 -m unittest tests.test_fees"),
        task("T2", &["library/loans.py"], &[]),
        task("T3", &["library/desk.py"], &["T1", "T2"]),
        with(
            checked_by(task("T4", &[], &["T3"]), "python3 -c 'import library.desk'"),
            "title",
            json!("Run the checks"),
        ),
    ];
    // Each writer waits until the other has made its change, and does not see that change.
    let meets = |own: &str, [mark, other]: [&str; 2], unseen: &str| {
        format!(
            "{own}; touch ~/met/{mark}; until test -e ~/met/{other}; do sleep 0.02; done; {unseen} || echo seen > library/__init__.py"
        )
    };
    let commands = [
        ("T1", meets(FIX, ["T1", "T2"], "test ! -e library/loans.py")),
        ("T2", meets("echo 'DAYS = 7' > library/loans.py", ["T2", "T1"], "grep -q mine library/__init__.py && grep -qF '+ rate' library/fees.py")),
        ("T3", "printf 'from .fees import late_fee\\nfrom .loans import DAYS\\nassert late_fee(DAYS, 2) == 14\\n' > library/desk.py".into()),
    ];
    let architect = text(&format!("UES_PLAN_JSON:\n```json\n{},\n```", json!({"tasks": tasks})));
    let script = Script::default().then("architect", [text("First I would fix it.")]).then("architect", [architect]);
    project.sh("mkdir ~/met");
    let flags = [&DEEP[..], &["--allow", "write:~/met"]].concat();
    let run = project.run_with(TASK, &flags, by_task(&commands.each_ref().map(|(id, it)| (*id, it.as_str())), script));

    assert_eq!(
        run.is("PASS", "verified").json["changedFiles"],
        json!(["library/desk.py", "library/fees.py", "library/loans.py"])
    );
    let roles = run.roles();
    assert_eq!(roles[..4], ["codebase-mapper", "architect", "architect", "plan-checker"]);
    assert_eq!(
        (run.openings("executor").len(), run.openings("verifier").len(), roles.last().unwrap().as_str()),
        (3, 4, "integration-verifier")
    );
    for id in ["T1", "T2", "T3"] {
        assert!(run.json["statements"].to_string().contains(&format!("{id}: Done.")), "{}", run.json["statements"]);
    }
    assert!(run.openings("architect")[1].prompt().contains("It is rejected: the reply has no JSON"));
    let state = project.work_state(run.json["work"].as_str().unwrap());
    assert_eq!(
        json!([
            state["status"],
            state["planApproval"]["receipt"]["verifier"],
            state["tasks"]["T4"]["evidenceStrength"]
        ]),
        json!(["completed", "plan-checker", "command-receipt-backed"])
    );
    assert_eq!(state["integrationVerification"]["fingerprint"], project.ok(&["fingerprint"])["fingerprint"]);
    assert_eq!(project.sh(GIT_STATE), before);

    project.ok(&["undo"]);
    assert_eq!(project.status(), " M library/__init__.py\n");
}

#[test]
fn an_architect_that_cannot_plan_and_a_model_without_tools_get_one_task_under_the_same_gates() {
    let project = Project::python();
    let run = project.run(TASK, &DEEP, Script::running(&[WRONG]).then("executor", [bash(FIX)]));
    assert!(run.is("PASS", "verified").stderr.contains("done as one task"), "{}", run.stderr);
    assert_eq!(project.work_state(run.json["work"].as_str().unwrap())["tasks"]["T1"]["attempts"], 2);

    let script = Script::default().then("executor", [text(&FEES.replace('+', "*"))]);
    let run = Project::python().without("templates").run(TASK, &["--profile", "deep", "--model", "test/small"], script);
    assert_eq!(run.is("PASS", "verified").roles(), ["executor", "verifier", "integration-verifier"]);
}

#[test]
fn a_task_that_needs_another_file_gets_the_plan_amended() {
    let project = Project::python().planned(TASK, &fix_and_note());
    let wider = format!("{NOTE}; echo '# See docs/fees.md' >> library/__init__.py");
    let run = resume(&project, &["--max-attempts", "1"], by_task(&[("T1", FIX), ("T2", &wider)], Script::default()));
    assert!(
        run.is("PASS", "plan-amended")
            .reason("plan-amended")
            .unwrap()
            .to_string()
            .contains("T2 needed library/__init__.py")
    );
    assert!(
        run.openings("verifier")
            .iter()
            .any(|it| it.prompt().contains("beyond the plan's files, to library/__init__.py"))
    );
    let plan: Value = serde_json::from_str(&project.read(".ues-work/fees/PLAN.json")).unwrap();
    assert_eq!(plan["tasks"][1]["files"]["modify"], json!(["docs", "library/__init__.py"]));
    assert_eq!(project.work_state("fees")["status"], "completed");
}

#[test]
fn a_failed_run_offers_what_is_done_and_resuming_does_not_redo_that() {
    let [fix, note] = fix_and_note();
    let project = Project::python().planned(TASK, &[fix, checked_by(note, "test -f docs/fees.md")]);
    let commands = [("T1", FIX), ("T2", "mkdir docs; echo x > docs/other.md")];
    let run = resume(&project, &["--max-attempts", "1"], by_task(&commands, Script::default()));
    let done = run.is("FAIL", "command-failed").reason("partly-done").unwrap().to_string();
    assert!(done.contains("1 of 2 tasks, T1 (Do part T1)") && done.contains("ues apply"), "{done}");
    assert_eq!(project.status(), "");
    project.fails(&["work", "start", "fees", "T2"], "are not in the working tree");
    assert_eq!(project.ok(&["apply", "last"])["applied"], json!(["library/fees.py"]));
    project.ok(&["undo"]);

    let run = resume(&project, &[], by_task(&[("T2", NOTE)], Script::default()));
    assert_eq!(run.is("PASS", "verified").json["changedFiles"], json!(["docs/fees.md", "library/fees.py"]));
    assert!(run.openings("executor").len() == 1 && run.openings("executor")[0].prompt().contains("exited with 1"));
    assert_eq!(project.work_state("fees")["tasks"]["T2"]["attempts"], 2);
    project.fails(&["run", "--resume", "fees"], "nothing to resume");
}

#[test]
fn a_kill_costs_no_attempt() {
    let project = Project::python().planned(TASK, &[task("T1", &["library"], &[])]);
    let model = Model::serve(by_task(&[("T1", "sleep 600")], Script::default()));
    project.connect(&model);
    let mut killed = project.command(UES).args(["run", "--resume", "fees"]).spawn().unwrap();
    wait_until("the task has begun", || !model.requests.lock().unwrap().is_empty());
    killed.kill().unwrap();
    killed.wait().unwrap();
    let run = resume(&project, &[], by_task(&[("T1", FIX)], Script::default()));
    assert_eq!(
        [&run.is("PASS", "verified").json["attempts"], &project.work_state("fees")["tasks"]["T1"]["attempts"]],
        [1, 1]
    );
    assert!(!run.openings("executor")[0].prompt().contains("earlier attempt"));
}

#[test]
fn a_wave_that_overlaps_the_users_edit_is_refused_whole_and_then_merged_by_the_arbiter() {
    let project = Project::python().planned(TASK, &fix_and_note());
    let (fees, mine) = (project.root.join("library/fees.py"), FEES.replace("+ rate", "+ rate  # in cents"));
    let (mut player, saved) = (by_task(&[("T1", FIX), ("T2", NOTE)], Script::default()), mine.clone());
    let run = resume(&project, &[], move |request| {
        (request.role() == "verifier").then(|| write(&fees, &saved));
        player(request)
    });
    run.is("BLOCKED", "edit-overlap");
    assert_eq!((project.status(), project.read("library/fees.py")), (" M library/fees.py\n".into(), mine));

    let join = "sed -i '/^<<<<<<</d; /^=======/,/^>>>>>>>/d; s/days + rate/days * rate/' library/fees.py";
    let script = Script::default().then("merge-arbiter", [text("Merged.")]).then("merge-arbiter", [bash(join)]);
    let run = resume(&project, &[], script.player());
    assert_eq!(
        run.is("PASS", "verified").roles(),
        ["merge-arbiter", "merge-arbiter", "verifier", "integration-verifier"]
    );
    assert_eq!(project.read("library/fees.py"), FEES.replace("+ rate", "* rate  # in cents"));
}

#[test]
fn a_conflict_that_the_arbiter_cannot_settle_is_given_up_and_its_task_done_again() {
    let project = Project::python().planned(TASK, &fix_and_note());
    let adds_test = |command: &str, name: &str| {
        format!("{command}; printf 'def test_{name}():\\n    assert 1 + 1 == 2\\n' >> tests/test_more.py")
    };
    let (first, second) = (adds_test(FIX, "a"), adds_test(NOTE, "b"));
    let run = resume(&project, &[], by_task(&[("T1", &first), ("T2", &second)], Script::default()));
    assert_eq!(
        (run.is("FAIL", "merge-conflict").openings("merge-arbiter").len(), project.status()),
        (2, String::new())
    );

    let run = resume(&project, &[], by_task(&[("T2", NOTE)], Script::default()));
    assert_eq!(run.is("PASS", "verified").openings("executor").len(), 1);
}

#[test]
fn tasks_that_pass_alone_and_fail_together_are_undone_unless_the_executor_repairs_that() {
    let desk = "from library.a import A\nfrom library.b import B\n\n\ndef test_limit():\n    assert A + B < 4\n";
    let files = [("library/a.py", "A = 1\n"), ("library/b.py", "B = 1\n"), ("tests/test_desk.py", desk)];
    let tasks = [task("T1", &["library/fees.py", "library/a.py"], &[]), task("T2", &["library/b.py"], &[])];
    let project = Project::python().with(&files).planned(TASK, &tasks);
    let first = format!("{FIX}; echo 'A = 2' > library/a.py");
    let run =
        resume(&project, &[], by_task(&[("T1", &first), ("T2", "echo 'B = 2' > library/b.py")], Script::default()));
    assert!(run.is("FAIL", "regression").json["patch"].is_string() && project.status().is_empty());
    assert_eq!(project.work_state("fees")["integrationVerification"]["status"], "FAIL");

    let run = resume(&project, &[], Script::running(&["echo 'A = 1' > library/a.py"]).player());
    assert!(run.is("PASS", "verified").requests[0].prompt().contains("test_limit"));
}

#[test]
fn a_plan_edited_or_blocked_during_the_run_or_a_risky_command_stops_it() {
    let project = Project::python().planned(TASK, &[task("T1", &["library"], &[])]);
    let (plan_file, mut player) =
        (project.root.join(".ues-work/fees/PLAN.json"), by_task(&[("T1", FIX)], Script::default()));
    let run = resume(&project, &[], move |request| {
        let edited = std::fs::read_to_string(&plan_file).unwrap().replace("It works", "It rounds");
        (request.role() == "integration-verifier").then(|| write(&plan_file, &edited));
        player(request)
    });
    assert!(run.is("BLOCKED", "plan-not-approved").json["patch"].is_string() && project.status().is_empty());
    project.ok(&["work", "block", "fees", "--text", "ask the librarian"]);
    resume(&project, &[], Script::default().player()).is("BLOCKED", "work-blocked");

    let project = Project::python().planned(TASK, &[checked_by(task("T1", &["library"], &[]), "git push --force")]);
    assert!(resume(&project, &[], Script::default().player()).is("BLOCKED", "risky-command").requests.is_empty());
}

#[test]
fn a_task_sees_ignored_files_and_the_folders_beside_the_project() {
    let needs = "open('rates.txt').close()\nopen('../sibling/rules.txt').close()\n";
    for backend in BACKENDS {
        let project = Project::python().with(&[(".gitignore", "rates.txt\n"), ("library/__init__.py", needs)]);
        project.sh("echo 30 > rates.txt; mkdir ../sibling; touch ../sibling/rules.txt");
        project.env("UES_VIEW_BACKEND", backend).run(TASK, &DEEP, Script::running(&[FIX])).is("PASS", "verified");
    }
}

#[test]
fn a_task_tests_its_own_code_where_python_is_pointed_at_the_repository() {
    let test = "from fees import late_fee\n\n\ndef test_late_fee():\n    assert late_fee(7, 30) == 210\n";
    let project = Project::new(&[("lib2/fees.py", FEES), ("tests/test_fees.py", test)]);
    let source = project.root.join("lib2");
    let project = project.env("PYTHONPATH", source.to_str().unwrap());
    project.run(TASK, &DEEP, Script::running(&[&FIX.replace("library", "lib2")])).is("PASS", "verified");
}

/// Kills a run at its `step`th write. Says whether it got that far.
fn survives_a_crash_at(step: usize) -> bool {
    let check = "grep -qF 'days * rate' library/fees.py";
    let project = Project::new(&[("library/fees.py", FEES), ("notes.txt", "")]);
    let (before, tasks) =
        (project.sh(GIT_STATE), [task("T1", &["library", "docs"], &[]), task("T2", &["docs"], &["T1"])]);
    let first = format!("{FIX}; {NOTE}");
    let script = Script::default().then("architect", [text(&json!({"tasks": tasks}).to_string())]);
    let model = Model::serve(by_task(&[("T1", &first), ("T2", "echo Always. >> docs/fees.md")], script));
    project.connect(&model);
    let mut run = project.command(UES);
    let killed = run
        .args(["run", TASK, "--check", check])
        .args(DEEP)
        .env("UES_TEST_CRASH_AT", step.to_string())
        .output()
        .unwrap();
    if killed.status.code().is_some() {
        Outcome::of(killed, None).is("PASS", "verified");
        return false;
    }

    // A killed run's commands may write for a moment longer, so a recovery takes what changes in it for theirs.
    std::thread::sleep(std::time::Duration::from_millis(800));
    project.sh("echo mine > notes.txt");
    let listed = project.ues(&["work", "status"]);
    assert!(listed.status == Some(0) && !listed.stderr.contains(".json"), "{step}: {}", listed.stderr);
    let finished = listed.json["work"][0]["counts"]["completed"].as_u64().unwrap_or(0);
    model.requests.lock().unwrap().clear();
    let resumed = Outcome::of(project.command(UES).args(["run", "--resume"]).output().unwrap(), Some(&model));

    let was_over = listed.json["work"][0]["status"] == "completed" && resumed.stderr.contains("is completed");
    assert!(resumed.json["verdict"] == "PASS" || was_over, "{step}: {}{}", resumed.json["reasons"], resumed.stderr);
    assert_eq!(resumed.openings("executor").len() as u64, 2 - finished, "{step}");
    let tree = project.sh("git status --porcelain -uall; cat notes.txt docs/fees.md library/fees.py");
    let status = " M library/fees.py\n M notes.txt\n?? docs/fees.md\n";
    assert_eq!(tree, format!("{status}mine\nBy the day.\nAlways.\n{}", FEES.replace('+', "*")), "{step}");
    assert_eq!(
        (project.sh(GIT_STATE), &project.ok(&["work", "status"])["work"][0]["status"]),
        (before, &json!("completed")),
        "{step}"
    );
    true
}

#[test]
fn a_run_killed_at_each_step_in_turn_resumes_to_the_same_tree() {
    let sweep = |first: usize| (first..).step_by(2).take_while(|step| survives_a_crash_at(*step)).count();
    let steps =
        std::thread::scope(|scope| [1, 2].map(|first| scope.spawn(move || sweep(first))).map(|it| it.join().unwrap()));
    println!("{} steps", steps[0] + steps[1]);
    assert!(steps[0] + steps[1] > 20, "only {steps:?} steps were found");
}

#[test]
fn undo_keeps_later_edits_and_refuses_where_they_touch_its_lines() {
    let project = Project::python();
    project.fails(&["undo"], "no change of a run");
    project.attempt(TASK, &[FIX, NOTE]).is("PASS", "verified");
    project.sh("sed -i 's/days \\* rate/rate * days/' library/fees.py");
    project.fails(&["undo"], "library/fees.py");
    project.sh("test -f docs/fees.md; sed -i 's/rate \\* days/days * rate/; s/14/21/' library/fees.py");

    project.sh("git stash -qu");
    project.fails(&["undo"], "is not in the working tree");
    project.sh("git stash pop -q");
    project.ok(&["undo"]);
    assert_eq!(
        (project.read("library/fees.py"), project.sh("ls")),
        (FEES.replace("14", "21"), "library\ntests\n".into())
    );
    project.fails(&["undo"], "no change of a run");
}

#[test]
fn a_task_may_leave_red_what_a_later_one_mends_and_may_find_its_work_done() {
    let tasks =
        [task("T1", &["tests"], &[]), task("T2", &["library/fees.py"], &["T1"]), task("T3", &["library"], &["T2"])];
    let project = Project::python().planned(TASK, &tasks);
    let first =
        append("tests/test_fees.py", "    def test_no_days(self):\n        self.assertEqual(late_fee(0, 9), 0)");
    let run = resume(
        &project,
        &["--max-attempts", "1"],
        by_task(&[("T1", &first), ("T2", FIX), ("T3", "true")], Script::default()),
    );
    run.is("PASS", "task-unchanged");
}

#[test]
fn a_task_whose_file_was_never_written_is_not_done_and_a_repair_beyond_the_plans_files_is_noted() {
    let tests = with(task("T2", &[], &["T1"]), "files", json!({"test": ["tests/test_new.py"]}));
    let project = Project::python()
        .planned(TASK, &[task("T1", &["library"], &[]), with(tests, "title", json!("Verify it with a test"))]);
    let run = resume(&project, &["--max-attempts", "1"], by_task(&[("T1", FIX)], Script::running(&["true"])));
    assert_eq!(run.is("FAIL", "no-change").openings("executor").len(), 2);

    let project = Project::python().planned(TASK, &[task("T1", &["docs"], &[]), task("T2", &["notes"], &[])]);
    let run = resume(&project, &[], by_task(&[("T1", NOTE), ("T2", "echo a > notes")], Script::running(&[FIX])));
    run.is("PASS", "plan-amended");
}

#[test]
fn a_task_tests_its_own_code_with_an_editable_install_in_an_environment_elsewhere() {
    let test = "import unittest\nfrom fees import late_fee\n\n\nclass Fees(unittest.TestCase):
    def test_late_fee(self):\n        self.assertEqual(late_fee(7, 30), 210)\n";
    let project = Project::new(&[("python/fees.py", FEES), ("test_fees.py", test)]);
    project.sh("python3 -m venv --without-pip ~/ve; cd python; pwd > $(echo ~/ve/lib/*/site-packages)/fees.pth");
    let check = format!("--check={}/ve/bin/python -m unittest", project.home.display());
    project
        .run(TASK, &["--profile=deep", &check], Script::running(&[&FIX.replace("library", "python")]))
        .is("PASS", "verified");
}
