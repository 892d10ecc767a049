//! What keeps a weak model on its way.

use serde_json::json;

use crate::support::*;

const ONCE: [&str; 4] = ["--strategy", "agent", "--max-attempts", "1"];

fn executing(project: &Project, replies: impl IntoIterator<Item = Say>) -> Outcome {
    project.run(TASK, &ONCE, Script::default().then("executor", replies))
}

fn edit(old: &str, new: &str) -> Say {
    Say::Call("edit", json!({"path": "library/fees.py", "edits": [{"oldText": old, "newText": new}]}))
}

#[test]
fn calls_written_as_text_or_with_other_names_run_through_the_same_gates() {
    let project = Project::python();
    let written = |command: &str| {
        text(&format!("<tool_call>{}</tool_call>", json!({"name": "shell", "arguments": {"cmd": command}})))
    };
    let misnamed = json!({"file_path": "library/fees.py", "old_string": "days + rate", "new_string": "days * rate"});
    let run =
        executing(&project, [written("git reset --hard"), written("echo ran"), Say::Call("str_replace", misnamed)]);

    let results = run.is("PASS", "verified").tool_results("executor");
    assert!(results[0].starts_with("Blocked") && results[1] == "ran" && results[2] == "Edited.", "{results:?}");
}

#[test]
fn an_empty_or_garbled_reply_is_nudged_but_not_for_ever() {
    let mut replies = [text(""), text("<tool_call>{\"name\": \"bash\", \"argu"), bash(FIX)].into_iter();
    let run = Project::python().run_with(TASK, &ONCE, move |_| replies.next().unwrap_or(text("UES_VERDICT: PASS")));
    let told = run.is("PASS", "verified").requests[2].prompt();
    assert!(told.contains("Your reply was empty") && told.contains("nothing ran"), "{told}");

    let run = Project::python().run_with(TASK, &ONCE, |_| text("<tool_call>{"));
    assert_eq!(run.is("FAIL", "cut-short").requests.len(), 3);
}

#[test]
fn a_short_cycle_is_broken_and_work_that_reruns_a_command_is_not() {
    let run = Project::python().run_with(TASK, &ONCE, |request| bash(["ls", "pwd", "id"][request.turn() % 3]));
    assert!(run.is("FAIL", "cut-short").requests.len() < 15);

    let steps = (0..5).flat_map(|n| [bash(&format!("echo {n}")), bash("ls")]);
    executing(&Project::python(), steps.chain([bash(FIX)])).is("PASS", "verified");
}

#[test]
fn turns_tokens_and_time_are_bounded() {
    for (name, limit) in [("MAX_TURNS", "3"), ("MAX_TOKENS", "300"), ("HARD_TIMEOUT_MS", "1")] {
        let project = Project::python().env(&format!("UES_CHILD_{name}"), limit);
        let run = project.run_with(TASK, &ONCE, |request| bash(&format!("echo {}", request.turn())));
        assert!(run.is("FAIL", "cut-short").requests.len() <= 4, "{name}");
    }
}

#[test]
fn an_edit_may_miss_whitespace_must_be_unique_and_must_parse() {
    let project = Project::python();
    let run = executing(
        &project,
        [
            edit("days", "weeks"),
            edit(
                "def late_fee(days, rate):\n\treturn days + rate  ",
                "def late_fee(days, rate):\n\treturn days * (rate",
            ),
            edit(
                "def late_fee(days, rate):\n\treturn days + rate  ",
                "def late_fee(days, rate):\n\treturn days * rate",
            ),
        ],
    );
    let results = run.is("PASS", "verified").tool_results("executor");
    assert!(results[0].starts_with("Nothing was changed") && results[1].contains("syntax error"), "{results:?}");
    assert_eq!(project.read("library/fees.py"), FEES.replace('+', "*"));
}

#[test]
fn an_unread_file_is_not_overwritten_and_an_invented_path_gets_the_nearest_real_ones() {
    let project = Project::python().with(&[("docs/shelving.txt", "Keep this.\n")]);
    let write = || Say::Call("write", json!({"path": "docs/shelving.txt", "content": "Keep that.\n"}));
    let read = |path: &str| Say::Call("read", json!({"path": path}));
    let run = executing(&project, [write(), read("doc/shelves.txt"), read("docs/shelving.txt"), write(), bash(FIX)]);

    let results = run.is("PASS", "verified").tool_results("executor");
    assert!(results[0].contains("you have not read all of it"), "{results:?}");
    assert!(
        results[1].contains("The nearest real files: docs/shelving.txt") && results[3] == "Written.",
        "{results:?}"
    );
}

#[test]
fn a_fast_executor_is_sent_no_more_than_plain_pi_beside_its_pack() {
    let project = Project::python();
    let model = Model::serve(|_| text("Done."));
    project.connect(&model);
    assert!(project.command("pi").args(["--no-session", "-p", TASK]).output().unwrap().status.success());
    let plain = model.requests.lock().unwrap()[0].0.to_string().len();

    let run = project.run(TASK, &["--profile", "fast"], Script::running(&[FIX]));
    let first = &run.is("PASS", "verified").requests[0];
    let ours = first.0.to_string().len() - json!(first.prompt()).to_string().len() + json!(TASK).to_string().len();
    assert!(ours <= plain, "{ours} bytes against {plain}");
}

#[test]
fn doctor_tells_whether_tool_schemas_reach_the_model() {
    let project = Project::python();
    let tools = |outcome: &Outcome| {
        outcome.json["checks"].as_array().unwrap().iter().find(|check| check["name"] == "tools").unwrap().clone()
    };
    let dropped = project.served(&["doctor"], |_| text("OK"));
    assert!(dropped.status == Some(1) && tools(&dropped)["hint"].as_str().unwrap().contains("--strategy direct"));

    let counted = project.served(&["doctor"], |request| Say::Counted(request.0.to_string().len() / 4));
    assert!(counted.status == Some(0) && tools(&counted)["ok"] == true, "{}", counted.stdout);
}
