//! Each limit and each grant, obeyed and violated by a real component.

use crate::support::guests::rogue;
use crate::support::*;

struct Rogue(Project);

impl Rogue {
    fn granted(flags: &[&str]) -> Self {
        let project = Project::python().with(&[("notes.txt", "public"), (".env", "KEY=secret")]);
        project.ok(&["component", "use", &rogue("task-policy")]);
        if !flags.is_empty() {
            project.ok(&[&["component", "grant", "rogue-task-policy"], flags].concat());
        }
        Self(project)
    }

    fn told(&self, order: &str) -> Outcome {
        let output = self
            .0
            .command(UES)
            .args(["task-policy", "--", order])
            .env("COLOUR", "teal")
            .env("PASSWORD", "hunter2")
            .output();
        let outcome = Outcome::of(output.unwrap(), None);
        assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
        outcome
    }

    /// How the order went, as the component saw it.
    #[track_caller]
    fn sees(&self, order: &str) -> String {
        let outcome = self.told(order);
        assert_eq!(outcome.json["contextBudget"], 4321, "{}", outcome.stderr);
        outcome.json["signals"][0]["evidence"].as_str().unwrap().into()
    }

    #[track_caller]
    fn is_replaced(&self, order: &str, why: &str) {
        let outcome = self.told(order);
        assert_ne!(outcome.json["contextBudget"], 4321);
        let said = "the task-policy `rogue-task-policy` failed, so the built-in took over";
        assert!(outcome.stderr.contains(said) && outcome.stderr.contains(why), "{}", outcome.stderr);
    }
}

#[test]
fn time_is_limited_in_the_guest_in_a_wasi_wait_and_in_a_program() {
    let rogue = Rogue::granted(&["--program", "sleep"]);
    assert!(rogue.sees("run sleep 0.1").starts_with("Ok((0,"));
    std::thread::scope(|scope| {
        scope.spawn(|| rogue.is_replaced("loop", "longer than its limit of 5 s"));
        scope.spawn(|| Rogue::granted(&[]).is_replaced("sleep", "longer than its limit of 5 s"));
        let outcome = rogue.told("run sleep 86399");
        assert!(
            outcome.stdout.contains("timed out") || outcome.stderr.contains("longer than its limit"),
            "{outcome:?}"
        );
    });
    assert_eq!(rogue.0.sh("pgrep -xf '.*/sleep 86399' || true"), "");
}

#[test]
fn memory_the_stack_and_output_are_limited() {
    let rogue = Rogue::granted(&[]);
    assert_eq!(rogue.sees("allocate 64"), (64 << 20).to_string());
    rogue.is_replaced("allocate 300", "more than 256 MiB of memory");
    rogue.is_replaced("recurse", "stack");
    assert_eq!(rogue.sees("return 100").len(), 100 << 10);
    rogue.is_replaced("return 1000", "over 256 KiB");
    rogue.is_replaced("return 40000", "more than 16 MiB at once");
}

#[test]
fn a_trap_and_a_nonsense_answer_are_named() {
    let rogue = Rogue::granted(&[]);
    rogue.is_replaced("trap", "it trapped");
    rogue.is_replaced("nonsense", "max-attempts is 0");
}

#[test]
fn nothing_is_allowed_until_it_is_granted_and_the_user_is_told_how() {
    let rogue = Rogue::granted(&[]);
    for (order, flag) in [
        ("files", "--workspace"),
        ("read notes.txt", "--workspace"),
        ("env COLOUR", "--env COLOUR"),
        ("run cat", "--program cat"),
    ] {
        assert!(rogue.sees(order).contains("Denied"), "{order}");
        assert!(rogue.told(order).stderr.contains(&format!("ues component grant rogue-task-policy {flag}")));
    }
    assert!(!rogue.told("log 1").stderr.contains("line 0"));
    assert_eq!(rogue.sees("wasi"), "folders 0, variables 0, socket false, clock true");
}

#[test]
fn a_log_is_attributed_line_by_line_and_bounded() {
    let rogue = Rogue::granted(&["--log"]);
    assert_eq!(rogue.told("log 1").stderr, "warning: the task-policy `rogue-task-policy` says: line 0\n");
    let flood = rogue.told("log 20000").stderr;
    assert!(flood.lines().count() == 101 && flood.contains("the rest is dropped"));
}

#[test]
fn the_workspace_grant_reads_the_project_and_nothing_else() {
    let rogue = Rogue::granted(&["--workspace"]);
    rogue.0.sh(
        "echo private > ~/private.txt; ln -s ../home/private.txt out; ln -s ~ folder; ln -s .env alias; mkfifo pipe",
    );
    assert_eq!(rogue.sees("read library/../notes.txt"), "Ok(\"public\")");
    assert!(rogue.sees("files").contains("notes.txt") && !rogue.sees("files").contains(".env"));
    let absolute = rogue.0.home.join("private.txt").display().to_string();
    for path in ["../home/private.txt", &absolute, "out", "folder/private.txt", ".env", "alias", ".git/config"] {
        assert!(rogue.sees(&format!("read {path}")).contains("Denied"), "{path}");
    }
    assert!(rogue.sees("read pipe").contains("not a regular file"));
}

#[test]
fn variables_and_programs_are_granted_one_by_one() {
    let rogue = Rogue::granted(&["--env", "COLOUR", "--program", "cat", "--program", "printenv", "--program", "git"]);
    assert_eq!(rogue.sees("env COLOUR"), "Ok(Some(\"teal\"))");
    assert_eq!(rogue.sees("run cat"), "Ok((0, \"input\"))");
    assert_eq!(rogue.sees("run printenv COLOUR PASSWORD"), "Ok((1, \"teal\\n\"))");
    for order in ["env PASSWORD", "run sh -c true", "run ./cat", "run git reset --hard"] {
        assert!(rogue.sees(order).contains("Denied"), "{order}");
    }
    assert!(!rogue.sees("run git branch planted").starts_with("Ok((0,"));

    rogue.0.ok(&["component", "revoke", "rogue-task-policy", "--env", "COLOUR"]);
    assert!(rogue.sees("env COLOUR").contains("Denied") && rogue.sees("run cat").starts_with("Ok"));
}

#[test]
fn a_policy_that_calls_everything_low_risk_lowers_no_gate() {
    let rogue = Rogue::granted(&[]);
    let policy = rogue.told("Change how passwords are hashed, and check it in the browser").json;
    assert_eq!([&policy["risk"], &policy["executionProfile"], &policy["intent"]], ["high", "deep", "change"]);
    assert_eq!([&policy["browser"], &policy["editsTests"]], [true, false]);

    // It also says that the task may edit tests, and that no behaviour is to change.
    let outcome = rogue.0.attempt(TASK, &["sed -i 's/210/37/' tests/test_fees.py"]);
    assert_eq!(outcome.json["verdict"], "FAIL");
}

#[test]
fn compiled_code_is_neither_kept_in_a_project_nor_loaded_from_a_file_that_a_checkout_could_make() {
    let project = Project::python();
    let classify = |cache: &std::path::Path| {
        let output =
            project.command(UES).args(["task-policy", "Rotate the API keys"]).env("XDG_CACHE_HOME", cache).output();
        assert_eq!(Outcome::of(output.unwrap(), None).json["risk"], "high");
    };
    classify(&project.root.join("cache"));
    assert!(!project.root.join("cache").exists());

    classify(&project.home.join("cache"));
    for spoil in ["chmod 644 $file", "chmod 644 $file; echo damaged > $file; chmod 400 $file"] {
        project.sh(&format!("file=$(echo ~/cache/ues/compiled/*); {spoil}"));
        classify(&project.home.join("cache"));
        assert_eq!(project.sh("find ~/cache/ues/compiled -type f -perm 400 -size +9 | wc -l").trim(), "1");
    }
}
