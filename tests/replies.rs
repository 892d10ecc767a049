//! What real models and servers send: reasoning, edits in other forms, refusals, and windows that are not as declared.

use serde_json::{Value, json};

use crate::support::*;

const SMALL: [&str; 4] = ["--model", "test/small", "--max-attempts", "1"];
const ONCE: [&str; 4] = ["--strategy", "agent", "--max-attempts", "1"];

fn block(code: &str) -> String {
    format!("```python\n{code}```\n")
}

/// A model without tools that always writes `reply`, whatever was begun for it.
fn writing(reply: String) -> impl FnMut(&Request) -> Say + Send + 'static {
    move |request| text(if request.role() == "executor" { &reply } else { "UES_VERDICT: PASS" })
}

fn ollama(window: usize, size: &str) -> Vec<(&'static str, Value)> {
    let shown = json!({"capabilities": ["completion", "tools"], "details": {"parameter_size": size}});
    let loaded = json!({"models": [{"name": "large:latest", "context_length": window}]});
    vec![("/api/ps", loaded.clone()), ("/api/tags", loaded), ("/api/show", shown), ("/api/generate", json!({}))]
}

fn on_server(
    project: &Project,
    pages: Vec<(&'static str, Value)>,
    args: &[&str],
    reply: impl FnMut(&Request) -> Say + Send + 'static,
) -> Outcome {
    let model = Model::serve_with(pages, reply);
    project.connect(&model);
    Outcome::of(project.command(UES).args(args).output().unwrap(), Some(&model))
}

#[test]
fn a_thought_is_never_the_verdict_a_call_or_a_refusal() {
    let doubting = text("<think>\nFirst guess:\nUES_VERDICT: PASS\nNo, wait.\n</think>UES_VERDICT: FAIL");
    Project::python().run(TASK, &ONCE, Script::running(&[FIX]).then("verifier", [doubting])).is("FAIL", "vetoed");

    let musing = "<think>\nUES_BLOCKED: maybe\n<function=bash>\n<parameter=command>rm library/fees.py</parameter>\n</function>\n</think>\nDone.";
    let run = Project::python().run(TASK, &ONCE, Script::default().then("executor", [bash(FIX), text(musing)]));
    assert!(!run.is("PASS", "verified").stdout.contains("maybe"));
}

#[test]
fn a_model_that_thinks_is_given_room_and_the_next_run_knows_it() {
    let project = Project::python().without("templates");
    let thinker = |request: &Request| match request.0["stop"].is_array() {
        true => text("<think>\nThe code is:"),
        false if request.role() == "executor" => {
            text(&format!("<think>\n{}</think>\n{}", block(FEES), block(&FEES.replace('+', "*"))))
        }
        false => text("<think>Fine.</think>UES_VERDICT: PASS"),
    };
    let cut_short =
        |run: &Outcome| run.is("PASS", "verified").requests.iter().filter(|it| it.0["stop"].is_array()).count();
    assert_eq!(cut_short(&project.run_with(TASK, &SMALL, thinker)), 1);
    project.sh("git checkout -q .");
    assert_eq!(cut_short(&project.run_with(TASK, &SMALL, thinker)), 0);
}

#[test]
fn the_same_fix_is_read_from_each_form() {
    for reply in [
        "<<<<<<< SEARCH\n    return days + rate\n=======\n    return days * rate\n>>>>>>> REPLACE\n".to_owned(),
        "```diff\n@@ -9,2 +9,2 @@\n def late_fee(days, rate):\n-    return days + rate\n+    return days * rate\n```"
            .into(),
        format!(
            "This is wrong:\n{}It should be:\n{}",
            block(FEES),
            block("def late_fee(days, rate):\n    return days * rate\n")
        ),
        block("def late_fee(days, rate):\n    return days * rate\n\n\n# ... rest of the file unchanged ...\n"),
    ] {
        let project = Project::python().without("templates");
        project.run_with(TASK, &SMALL, writing(reply.clone())).is("PASS", "verified");
        assert_eq!(project.read("library/fees.py"), FEES.replace('+', "*"), "{reply}");
    }
}

#[test]
fn a_document_keeps_all_that_follows_its_own_code_blocks() {
    let readme = "# Library\n\n```sh\nmake\n```\n\nThe fine is a rtae.\n\n```\nMIT\n```\n";
    let mended = readme.replace("rtae", "rate");
    for (reply, result) in [
        (format!("```md\n{mended}```\n"), mended.as_str()),
        ("```md\nThe fine is a rate.\n```".into(), &mended),
        ("I see no typo.".into(), readme),
    ] {
        let project = Project::fixed().with(&[("README.md", readme)]);
        let run = project.run_with("Fix the typo rtae in README.md.", &SMALL, writing(reply));
        assert_eq!(project.read("README.md"), result, "{}", run.stdout);
    }
}

#[test]
fn a_write_that_would_lose_code_or_break_a_file_is_refused_with_the_reason() {
    let shelves: String = (0..400).map(|n| format!("def shelf_{n}(books):\n    return books[{n}]\n\n\n")).collect();
    let project = Project::python().with(&[("library/shelves.py", &shelves), ("data.json", "{\"a\": \"b\"}\n")]);
    let write = |path: &str, content: &str| Say::Call("write", json!({"path": path, "content": content}));
    let steps = [
        Say::Call("read", json!({"path": "library/shelves.py", "limit": 4})),
        write("library/shelves.py", "def shelf_0(books):\n    return books[1]\n"),
        write("library/fees.py", "def late_fee(days, rate):\n    return days * rate\n\n\n# ... rest unchanged ...\n"),
        Say::Call("edit", json!({"path": "data.json", "edits": [{"oldText": "b", "newText": "say \"b\""}]})),
        write("NOTES.md", "# Notes\\n\\n- One.\\n"),
        Say::Call("write", json!({"path": "rates.json", "content": {"day": 30}})),
        bash(FIX),
    ];
    let run = project.run(TASK, &ONCE, Script::default().then("executor", steps));
    let results = run.is("PASS", "verified").tool_results("executor");
    for (result, reason) in results[1..].iter().zip(["not read all", "take the place of code", "syntax error"]) {
        assert!(result.contains(reason), "{result}");
    }
    assert_eq!(run.json["changedFiles"], json!(["NOTES.md", "library/fees.py", "rates.json"]));
    assert_eq!(
        [project.read("NOTES.md"), project.read("rates.json")],
        ["# Notes\n\n- One.\n", "{\n  \"day\": 30\n}\n"]
    );
}

#[test]
fn a_server_that_refuses_tools_is_asked_without_and_is_not_sent_them_again() {
    let project = Project::python();
    let server = |request: &Request| match request.tools().is_empty() {
        true => text(" PASS"),
        false => Say::Refusal(400, "library/tiny:4b does not support tools"),
    };
    let with_tools =
        |run: &Outcome| run.is("PASS", "verified").requests.iter().filter(|it| !it.tools().is_empty()).count();
    let project = project.with(&[("tests/test_more.py", &TEST_FEES.replace("(7, 30), 210", "(2, 5), 10"))]);
    assert_eq!(with_tools(&project.run_with(TASK, &[], server)), 1);
    project.sh("git checkout -q .");
    assert_eq!(with_tools(&project.run_with(TASK, &[], server)), 0);
}

#[test]
fn a_model_that_is_loading_is_waited_for_and_an_overflow_keeps_the_work() {
    let (mut asked, mut script) = (0, Script::running(&[FIX]).player());
    let run = Project::python().run_with(TASK, &ONCE, move |request| {
        asked += 1;
        match request.role().as_str() {
            _ if asked <= 5 => Say::Refusal(503, "Loading model"),
            "executor" if request.turn() > 0 => Say::Refusal(
                400,
                "The input token count (140000) exceeds the maximum number of tokens allowed (131072).",
            ),
            _ => script(request),
        }
    });
    run.is("PASS", "cut-short");
}

#[test]
fn the_strategy_follows_what_the_server_says_and_not_the_declared_window() {
    let args = ["run", "--json", "--max-attempts", "1", TASK];
    for (window, size, strategy) in [(100_000, "3.1B", "direct"), (16_384, "30.5B", "agent"), (4096, "30.5B", "direct")]
    {
        let run = on_server(&Project::python(), ollama(window, size), &args, Script::running(&[FIX]).player());
        assert_eq!(
            (&run.json["strategy"], run.stderr.contains("its server holds")),
            (&json!(strategy), window < 100_000)
        );
    }
}

#[test]
fn doctor_shows_the_real_window_and_offers_an_entry_for_each_kind_of_server() {
    let project = Project::python();
    let counting = |request: &Request| Say::Counted(request.0.to_string().len() / 4);
    let found = on_server(&project, ollama(4096, "3.1B"), &["doctor"], counting);
    assert_eq!((found.status, &found.json["abilities"]["window"]), (Some(1), &json!(4096)));
    assert!(
        found.stdout.contains("set contextWindow to 4096") && found.stdout.contains("direct, since"),
        "{}",
        found.stdout
    );

    let llama = vec![
        ("/props", json!({"default_generation_settings": {"n_ctx": 4096}})),
        ("/v1/models", json!({"data": [{"id": "large", "meta": {"n_params": 3e9}}]})),
    ];
    let instances = json!([{"config": {"context_length": 4096}}]);
    let models =
        json!([{"type": "llm", "key": "large", "loaded_instances": instances}, {"type": "embedding", "key": "e"}]);
    let studio = vec![("/api/v1/models", json!({"models": models}))];
    for (name, pages) in [("ollama", ollama(4096, "3.1B")), ("llama-cpp", llama), ("lm-studio", studio)] {
        let server = Model::serve_with(pages, counting);
        let provider = &project.ok(&["doctor", "--server", &server.url()])["entry"]["providers"][name];
        let models = json!([{"id": "large", "contextWindow": 4096, "maxTokens": 2048, "input": ["text"]}]);
        assert_eq!((&provider["baseUrl"], &provider["models"]), (&json!(server.url()), &models));
    }
    project.fails(&["doctor", "--server", &Model::serve(counting).url()], "no Ollama, llama.cpp or LM Studio");
}

#[test]
fn a_time_limit_stops_the_model_and_judges_what_it_has_done() {
    let mut script = Script::running(&[FIX]).player();
    let project = Project::python();
    let run = project.run_with(TASK, &["--time-limit", "40", "--profile", "fast"], move |request| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        let is_dawdling = request.role() == "executor" && request.turn() > 0;
        if is_dawdling { bash(&format!("sleep 1 # {}", request.turn())) } else { script(request) }
    });
    assert!(
        run.reason("cut-short").is_some() && project.read("library/fees.py") == FEES.replace('+', "*"),
        "{}",
        run.stdout
    );

    let (project, mut script) = (Project::python(), Script::running(&[FIX]).player());
    let run = project.run_with(TASK, &["--time-limit", "30", "--profile", "fast"], move |request| {
        let is_limited = request.role() == "executor" && request.turn() > 0;
        if is_limited { Say::Limit("Rate limit reached", "300") } else { script(request) }
    });
    assert!(project.read("library/fees.py") == FEES.replace('+', "*"), "{}", run.stdout);

    let project = Project::python();
    let run = project.run(TASK, &["--time-limit", "2", "--check", "sleep 600"], Script::running(&[FIX]));
    assert_eq!((run.is("BLOCKED", "out-of-time").status, project.status().as_str()), (Some(1), ""));
}
