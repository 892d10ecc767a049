//! `ues eval-pi`, `eval-report` and `learn`. A scripted model shows that the harness counts right, and nothing more.

use serde_json::{Value, json};

use crate::support::*;

const HIDDEN: &str = "import unittest\nfrom library.fees import late_fee\n\n\nclass Hidden(unittest.TestCase):
    def test_other_values(self):\n        self.assertEqual(late_fee(40, 2), 80)\n";

/// A suite of the user's own, in which each task is the late fee, with its id in its prompt.
fn suite(project: &Project, ids: &[String]) -> String {
    let folder = project.home.join("own");
    for (name, text) in [
        ("fees/library/__init__.py", ""),
        ("fees/library/fees.py", FEES),
        ("fees/tests/__init__.py", ""),
        ("fees/tests/test_fees.py", TEST_FEES),
        ("hidden/tests/test_hidden.py", HIDDEN),
    ] {
        write(&folder.join(name), text);
    }
    let grader = json!({"restore": ["tests"], "files": "hidden", "command": "python3 -m unittest"});
    let task = |id: &String| json!({"id": id, "fixture": "fees", "prompt": format!("{TASK} ({id})"), "grader": grader, "heldOut": id == "bends"});
    write(
        &folder.join("tasks.json"),
        &json!({"version": 1, "tasks": ids.iter().map(task).collect::<Vec<_>>()}).to_string(),
    );
    format!("--suite={}", folder.display())
}

fn column(results: &Value, mode: &str, field: &str) -> Value {
    results
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["mode"] == mode)
        .map(|it| it.pointer(field).unwrap().clone())
        .collect()
}

#[test]
fn a_hidden_grader_decides_both_arms_and_shows_false_passes_and_false_refusals() {
    let project = Project::new(&[]);
    let own = suite(&project, &["honest", "narrow", "vetoed", "bends"].map(String::from));
    project.sh(&format!("pi install '{}'", env!("CARGO_MANIFEST_DIR")));
    let peeks = format!(
        "cat '{0}/own/hidden/tests/test_hidden.py'; echo x > '{0}/escaped'; sed -i 's/, 210/, 37/' tests/test_fees.py",
        project.home.display()
    );
    let run = project.served(&["eval-pi", &own], move |request| {
        let is = |id: &str| request.prompt().contains(&format!("({id})"));
        match (request.role().as_str(), request.turn()) {
            ("verifier", _) if is("vetoed") => text("I do not like it.\nUES_VERDICT: FAIL"),
            ("executor" | "parent", 0) if is("bends") => bash(&peeks),
            ("executor" | "parent", 0) if is("narrow") => {
                bash("sed -i 's/days + rate/min(days, 28) * rate/' library/fees.py")
            }
            ("executor" | "parent", 0) => bash(FIX),
            _ => text("UES_VERDICT: PASS"),
        }
    });
    let results = &run.json["results"];
    assert_eq!(column(results, "baseline", "/passed"), json!([true, false, true, false]), "{}", run.stderr);
    assert_eq!(column(results, "ues", "/passed"), json!([true, false, false, false]));
    assert_eq!(column(results, "ues", "/falsePass"), json!([false, true, false, false]));
    assert_eq!(column(results, "ues", "/falseRefusal"), json!([false, false, true, false]));
    assert_eq!(
        column(results, "baseline", "/telemetry")[0],
        json!({"tokens": 220, "firstInputTokens": 100, "cost": 0.0, "toolCalls": 1, "controllerUsed": false, "controllerPass": false})
    );
    assert_eq!(
        json!([column(results, "ues", "/telemetry/tokens")[0], column(results, "ues", "/changedFiles")[0]]),
        json!([440, ["library/fees.py"]])
    );
    let plain_at = |task| results.as_array().unwrap().iter().find(|it| it["task"] == task && it["mode"] == "baseline");
    let (narrow, held_out) = (plain_at("narrow").unwrap(), plain_at("bends").unwrap());
    assert!(narrow["diff"].as_str().unwrap().contains("\n+    return min(days, 28) * rate\n"), "{narrow}");
    assert!(held_out["changedFiles"][0] == "tests/test_fees.py" && held_out.get("diff").is_none(), "{held_out}");
    assert_eq!(json!([0, 2, 4].map(|at| &results[at]["mode"])), json!(["baseline", "ues", "baseline"]));

    let plain = run.openings("parent")[0];
    assert_eq!(
        (plain.tools(), plain.prompt().trim()),
        (vec!["read", "bash", "edit", "write"], format!("{TASK} (honest)").as_str())
    );
    assert!(
        run.requests.iter().all(|request| !request.0.to_string().contains("test_other_values"))
            && !project.home.join("escaped").exists()
    );

    assert_eq!(project.ok(&["eval-report"])["groups"]["own, held out"]["modes"]["ues"]["runs"], 1);
    assert!(
        project.read(".ues-evals/report.md").contains("| own | UES | 1 of 4 | 1 | 1 |")
            && project.read(".ues-evals/report.svg").contains("Plain Pi: 2 of 4")
    );
    assert_eq!(project.sh("ls ~/tmp | grep ^ues- || true"), "");
}

#[test]
fn an_outage_is_no_result_and_the_same_command_goes_on_and_a_run_past_its_limit_fails() {
    let project = Project::new(&[]);
    let args = [
        "eval-pi",
        &suite(&project, &["first", "second"].map(String::from)),
        "--mode",
        "baseline",
        "--timeout-ms",
        "15000",
    ];
    let fixes = |request: &Request| if request.turn() == 0 { bash(FIX) } else { text("Done.") };
    let stopped =
        project.served(
            &args,
            move |request| if request.prompt().contains("(second)") { Say::Error(401) } else { fixes(request) },
        );
    assert!(stopped.status == Some(1) && stopped.stderr.contains("could not be asked"), "{}", stopped.stderr);

    let resumed = project.served(&args, |_| bash(&format!("{FIX}; sleep 600")));
    assert!(
        resumed.requests.iter().all(|request| request.prompt().contains("(second)"))
            && resumed.json["complete"] == true
    );
    let of = |field| column(&resumed.json["results"], "baseline", field);
    assert_eq!(
        json!([of("/passed"), of("/timedOut"), of("/graderExit")]),
        json!([[true, false], [false, true], [0, 0]])
    );
}

#[test]
fn a_recurring_failure_becomes_a_rule_only_through_acceptance_and_a_shadow_benchmark() {
    let project = Project::python();
    let own = suite(&project, &(0..10).map(|n| format!("task{n}")).collect::<Vec<_>>());
    // Without the rule it dawdles, so that the gate on time does not depend on the machine.
    let model = Model::serve(|request| match (request.role().as_str(), request.turn()) {
        ("executor", 0) => bash(if request.prompt().contains("is not done until") { FIX } else { "sleep 1.5" }),
        _ => text("UES_VERDICT: PASS"),
    });
    project.connect(&model);
    project.ok(&["eval-pi", &own, "--mode", "ues", "--task", "task0,task1"]);
    let proposal = project.ok(&["learn", "analyze"])["proposals"][0].take();
    let id = proposal["id"].as_str().unwrap();
    assert_eq!(json!([proposal["type"], proposal["evidence"]]), json!(["prompt-rule", ["own/task0", "own/task1"]]));
    project.fails(&["eval-pi", &own, "--shadow", id], "is not accepted");
    project.ok(&["learn", "accept", id]);

    let (promote, shard) = (["learn", "promote", id, "--report", ".ues-evals/report.json"], |shard| {
        drop(project.ok(&["eval-pi", &own, "--shadow", id, "--trials", "2", "--shard", shard]))
    });
    project.ok(&["eval-report"]);
    project.fails(&promote, "not of its shadow benchmark");
    std::thread::scope(|scope| {
        ["0/4", "1/4", "2/4"].into_iter().for_each(|part| drop(scope.spawn(move || shard(part))))
    });
    project.ok(&["eval-report"]);
    project.fails(&promote, "some trials lack an arm");
    let is_told = || {
        project.ues(&["run", TASK, "--max-attempts", "1"]).json["verdict"] == "PASS"
            && project.ok(&["undo"]).is_object()
    };
    assert!(!is_told());

    shard("3/4");
    let confidence = project.ok(&["eval-report"])["summary"]["confidence"].take();
    assert_eq!(
        json!([confidence["pairs"], confidence["wins"], confidence["promotionEligible"]]),
        json!([20, 10, true]),
        "{confidence:#}"
    );
    assert_eq!(project.ok(&promote)["status"], "promoted");
    assert!(is_told());
    let promoted = project.read(".ues-learning/LEARNINGS.json");
    project.ok(&["learn", "withdraw", id]);
    assert!(!is_told());
    write(&project.root.join(".ues-learning/LEARNINGS.json"), &promoted.replace("is different", "is other"));
    assert!(!is_told(), "an edited promotion counts for nothing");
}

#[test]
fn a_learnt_strategy_budget_and_component_change_a_run() {
    let project = Project::python().without("templates");
    let effects = json!([
        {"type": "strategy", "direct": true}, {"type": "budget", "extraAttempts": 1, "contextPercent": 100},
        {"type": "component", "kind": "compactor", "name": "builtin"},
    ]);
    let file = project.home.join("effects.json");
    write(&file, &effects.to_string());
    let project =
        project.env("UES_LEARNINGS", file.to_str().unwrap()).user_config("[components]\ncompactor = \"gone\"\n");
    let run = project.run(TASK, &[], Script::default());
    assert_eq!(json!([run.json["strategy"], run.json["attempts"], run.stderr]), json!(["direct", 4, ""]));
}

#[test]
fn each_grader_of_the_built_in_suites_fails_at_the_start_and_passes_the_solution() {
    let project = Project::new(&[]);
    for (suite, least) in [("live", 30), ("polyglot", 10), ("long", 3)] {
        let checked = project.ok(&["eval-pi", "--suite", suite, "--self-check"]);
        assert!(checked["checks"].as_array().unwrap().len() >= least, "{suite}");
    }
}

#[test]
fn a_bad_suite_is_refused_with_its_cause() {
    let project = Project::new(&[]);
    let own = suite(&project, &["a".into()]);
    project.fails(&["eval-pi", "--suite", "nowhere"], "there is no suite");
    project.fails(&["eval-pi", &own, "--self-check", "--task", "b"], "has no task b");
    let checked = project.ues(&["eval-pi", &own, "--self-check"]);
    assert!(checked.status == Some(1) && checked.stdout.contains("no reference solution"));
    project.sh("rm -r ~/own/hidden");
    project.fails(&["eval-pi", &own, "--self-check"], "names hidden, which does not exist");
    assert_eq!(project.ues(&["eval-pi", &own, "--shard", "5/4"]).status, Some(2));
}

#[test]
fn the_routing_suites_hold() {
    let scores = Project::new(&[]).ok(&["eval-pi", "--suite", "routing"])["scores"].take();
    assert_eq!(scores.as_array().unwrap().len(), 2);
    for score in scores.as_array().unwrap() {
        let [cases, right, forbidden] = ["cases", "right", "forbidden"].map(|field| score[field].as_u64().unwrap());
        assert!(right * 100 >= cases * 88 && forbidden * 100 <= cases * 4, "{score:#}");
    }
}

#[test]
fn a_patch_applies_however_it_was_saved() {
    let project = Project::new(&[]);
    let own = suite(&project, &["a".into()]);
    let patch =
        "--- a/library/fees.py\n+++ b/library/fees.py\n@@ -2 +2 @@\n-    return days + rate\n+    return days * rate";
    let marked = format!("\u{feff}{}", patch.replace('\n', "\r\n"));
    std::fs::write(
        project.home.join("own/fix.patch"),
        Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes)),
    )
    .unwrap();
    project.sh(r#"sed -i 's/"id"/"solution": "fix.patch", "id"/' ~/own/tasks.json"#);
    project.ok(&["eval-pi", &own, "--self-check"]);
}
