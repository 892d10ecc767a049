//! Runs that need a browser, with real Chromium and the real Playwright MCP server.

use serde_json::{Value, json};

use crate::support::web::*;
use crate::support::*;

fn playwright() -> Value {
    json!({"playwright": {"command": "playwright-mcp"}})
}

fn browser_tools(request: &Request) -> Vec<&str> {
    request.tools().into_iter().filter(|name| name.starts_with("browser_")).collect()
}

fn message(run: &Outcome, code: &str) -> String {
    run.reason(code).unwrap()["message"].as_str().unwrap().into()
}

fn open(url: &str) -> Say {
    Say::Call("browser_navigate", json!({"url": url}))
}

#[test]
fn a_console_error_and_a_mobile_overflow_are_taken_to_pass() {
    let project = Project::web().mcp(playwright());
    let look = |tool| Say::Call(tool, json!({"level": "error"}));
    let steps = [open("/"), look("browser_console_messages"), bash(FIX_SCRIPT), bash(FIX_STYLE), open("/")];
    let steps = steps.into_iter().chain([
        Say::Call("browser_snapshot", json!({})),
        open("file:///tmp"),
        look("browser_evaluate"),
    ]);
    let run = project.run(WEB_TASK, &[], Script::default().then("executor", steps));

    run.is("PASS", "verified");
    assert!(message(&run, "verified").ends_with("/ does not log its TypeError, / fits 390 px"), "{}", run.stdout);
    let opening = run.openings("executor")[0];
    assert_eq!(
        browser_tools(opening),
        ["browser_navigate", "browser_snapshot", "browser_console_messages", "browser_resize"]
    );
    for fact in
        ["<untrusted-page>TypeError", "at app.js:6", ".banner { width: 700px } in style.css", "heading \"Tea shop\""]
    {
        assert!(opening.prompt().contains(fact), "{fact}: {}", opening.prompt());
    }
    let results = run.tool_results("executor");
    assert!(results[1].starts_with("<untrusted-page>") && results[1].contains("TypeError"), "{results:#?}");
    assert!(results[5].contains("2 teas") && results[6].contains("only the project's own pages"), "{results:#?}");
    assert!(results[7].contains("not found"), "{results:#?}");

    assert_eq!(run.roles().last().unwrap(), "visual-verifier");
    assert!(browser_tools(run.openings("verifier")[0]).is_empty());
    let receipt = run.json["receipts"].as_array().unwrap().last().unwrap();
    assert_eq!([&receipt["command"], &receipt["workspaceAfter"]], [&json!("browser"), &run.json["fingerprint"]]);
    let shot = project
        .command(UES)
        .args(["store", "get", run.json["screenshots"][0]["image"].as_str().unwrap(), "--raw"])
        .output();
    assert_eq!(image::load_from_memory(&shot.unwrap().stdout).unwrap().width(), 390);
    assert_eq!((project.status().as_str(), project.leftovers()), (" M public/app.js\n M public/style.css\n", vec![]));
}

#[test]
fn green_unit_tests_give_no_pass_while_the_page_is_broken_or_its_faults_are_only_hidden() {
    let project = Project::web();
    let hide = [
        "sed -i '1i window.onerror = () => true;' public/app.js",
        "echo 'html, body { overflow-x: hidden; }' >> public/style.css",
    ];
    let run = project.attempt(WEB_TASK, &hide);
    run.is("FAIL", "target-red");
    assert!(message(&run, "target-red").contains("/ does not log its TypeError, / fits 390 px"), "{}", run.stdout);
    assert_eq!((run.json["receipts"][0]["passed"].clone(), project.status()), (json!(true), String::new()));
    assert_eq!(project.leftovers(), [""; 0]);
}

#[test]
fn a_backend_task_gets_no_browser() {
    let project = Project::web().with(&[("price.js", "exports.price = (cups) => cups + 3;\n")]).mcp(playwright());
    let run = project.attempt("The price adds instead of multiplying. Fix it.", &["sed -i 's/+/*/' price.js"]);
    run.is("PASS", "verified");
    assert!(
        run.requests.iter().all(|request| browser_tools(request).is_empty() && request.role() != "visual-verifier")
    );
    assert_eq!(run.json["receipts"].as_array().unwrap().len(), 1);
}

#[test]
fn a_fix_that_unit_tests_prove_is_partial_while_the_page_has_faults_or_cannot_be_seen() {
    let task = "The price is wrong for two cups. Fix it, and verify it in the browser.";
    let broken = || Project::web().with(&[("price.js", "exports.price = (cups) => cups + 3;\n")]);
    let fix = ["sed -i 's/+/*/' price.js"];
    broken().attempt(task, &fix).is("PARTIAL", "page-still-faulty");

    let blind = broken().env("UES_BROWSER", "no-such-browser").attempt(task, &fix);
    assert!(blind.is("PARTIAL", "not-seen-in-browser").stderr.contains("no-such-browser is not a program"));
    let serverless = broken().with(&[("server.js", "console.log('bye')")]).attempt(task, &fix);
    assert!(message(serverless.is("PARTIAL", "not-seen-in-browser"), "check-unavailable").contains("bye"));
}

#[test]
fn a_visual_veto_feeds_the_debugger_and_the_next_attempt_and_a_static_site_needs_no_config() {
    let project = Project::new(&[("index.html", PAGE), ("app.js", SCRIPT), ("style.css", ".banner { width: 700px }")]);
    let fix = bash("sed -i 's/itmes/items/' app.js");
    let script = Script::default()
        .then("executor", [fix.clone(), bash("sed -i 's/Tea shop//' index.html")])
        .then("executor", [fix])
        .then("visual-verifier", [text("The heading is gone.\nUES_VERDICT: FAIL")])
        .then("visual-verifier", []);
    let run = project.run("Fix the console errors, and check in the browser.", &[], script);

    assert!(message(run.is("PASS", "verified"), "pre-existing-failure").contains("/ fits 390 px"));
    let seen = run.openings("visual-verifier")[0].prompt();
    assert_eq!(seen.matches("heading \"Tea shop\"").count(), 1, "{seen}");
    for opening in [run.openings("debugger")[0], run.openings("executor")[1]] {
        assert!(opening.prompt().contains("(visual-verifier) The heading is gone."));
    }
}

#[test]
fn the_config_gives_the_url_the_login_the_seed_and_the_steps_and_a_running_server_is_left_alone() {
    let project = Project::mended_web();
    let mut server = project.serve(&["node", "server.js"]);
    let login = json!({"cookies": [{"name": "who", "value": "ada", "domain": "localhost"}]}).to_string();
    let config = format!(
        r##"[browser]
url = "{}"
start = "node server.js"
seed = "echo $UES_BROWSER_URL > public/seed.html"
login-state = "login.json"
viewports = ["mobile"]

[[browser.pages]]
path = "/"
steps = [
  {{ fill = "#name", with = "Ada" }}, {{ click = "text=Order" }}, {{ fill = "#name", with = "Bo" }}, {{ press = "Enter" }},
  {{ expect = "h1", text = "Thank you, Bo", style = {{ color = "rgb(0, 128, 128)" }} }},
  {{ goto = "/me" }}, {{ expect = "body", text = "who=ada" }}, {{ goto = "/seed.html" }}, {{ expect = "body", text = "http" }},
]
"##,
        server.url
    );
    let project = project.with(&[(".ues.toml", &config), ("login.json", &login), (".gitignore", "seed.html\n")]);
    let run = project.attempt(
        "Say 'Thank you' after an order, and check it in the browser.",
        &["sed -i 's/Thanks/Thank you/' public/app.js"],
    );

    assert!(message(run.is("PASS", "verified"), "verified").ends_with("/ passes its steps at 390 px"));
    assert!(run.openings("executor")[0].prompt().contains(r#"step 5: h1 says "Thanks, Bo""#));
    assert!(server.child.try_wait().unwrap().is_none() && !project.root.join("public/seed.html").exists());
}

#[test]
fn a_dead_url_blocks_a_question_and_withholds_a_pass_and_a_bad_section_is_named() {
    let project = Project::python();
    let dead = project.serve(&[
        "node",
        "-e",
        "s = http.createServer().listen(0, '127.0.0.1', () => console.log('http://127.0.0.1:' + s.address().port))",
    ]);
    let task = format!("Fix the console errors at {}, and check in the browser.", dead.url);
    let question = format!("Open {} in the browser. Which errors are in its console?", dead.url);
    drop(dead);
    assert!(project.attempt(&question, &[]).is("BLOCKED", "service-down").requests.is_empty());
    project.attempt(&format!("{TASK} {task}"), &[FIX]).is("PARTIAL", "not-seen-in-browser");
    for (section, cause) in
        [("url = 'https://shop.test'", "must be on localhost"), ("viewports = ['watch']", "not mobile")]
    {
        write(&project.root.join(".ues.toml"), &format!("[browser]\n{section}"));
        project.fails(&["run", &task], cause);
    }
}

#[test]
fn a_pasted_image_reaches_both_roles_and_matching_it_is_proof() {
    let project = Project::mended_web();
    let (server, pasted) = (project.serve(&["node", "server.js"]), project.home.join("tmp/pi-clipboard-1.png"));
    let recolour = "sed -i 's/gold/navy/' public/style.css";
    project.sh(recolour);
    project.ok(&[
        "browser",
        "inspect",
        &server.url,
        "--width=800",
        "--height=400",
        "--screenshot",
        pasted.to_str().unwrap(),
    ]);
    project.sh("git checkout -q .");

    let task = format!("Make the banner look like {}", pasted.display());
    assert!(project.attempt(&task, &[recolour]).is("BLOCKED", "no-vision").requests.is_empty());
    let run = project.run(&task, &["--model", "test/seeing"], Script::running(&[recolour]));
    assert!(message(run.is("PASS", "verified"), "verified").contains("matches the attached image"));
    let images = |role| run.openings(role)[0].0.to_string().matches("data:image/png").count();
    assert_eq!([images("executor"), images("visual-verifier")], [1, 3]);
}

#[test]
fn a_model_without_tools_mends_the_page_from_the_hosts_evidence() {
    let lookalike =
        "exports.shop = (page, mobile) => {\n  if (!page || mobile > 1) throw new Error('console overflow');\n};\n";
    let project = Project::web().with(&[("shop-page.js", lookalike)]);
    let files = ["public/app.js", "public/style.css"].map(|name| project.read(name));
    let run = project.run_with(WEB_TASK, &["--model", "test/small"], move |request| match request.role().as_str() {
        "executor" => {
            let (prompt, prefill) = (request.prompt(), request.texts("assistant").concat());
            let code =
                files.iter().find(|file| prompt.contains(file.lines().last().unwrap())).cloned().unwrap_or_default();
            let code = code.replace("itmes", "items").replace(" width", " max-width");
            text(code.strip_prefix(prefill.split_once('\n').map_or("", |it| it.1)).unwrap_or(&code))
        }
        _ => text("UES_VERDICT: PASS"),
    });
    run.is("PASS", "verified");
    assert!(run.requests.iter().all(|request| request.tools().is_empty()) && run.openings("executor").len() == 2);
    assert_eq!(run.json["changedFiles"], json!(["public/app.js", "public/style.css"]));
}

#[test]
fn a_question_about_a_page_is_answered_from_what_the_browser_saw() {
    let script = Script::default().then("researcher", [text("A TypeError.")]);
    let run = Project::web().run(
        "Check the home page in a browser. Are there console errors?",
        &["--mode", "research"],
        script,
    );
    assert!(
        run.is("PASS", "answered").openings("researcher")[0].prompt().contains("not ok: / does not log its TypeError")
    );
}

#[test]
fn calls_go_around_a_failing_tool_and_the_user_can_name_and_limit_the_tools() {
    let mock = |flag: &str| json!({"command": "node", "args": [concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/mcp-server.mjs"), flag]});
    let servers = json!({"browser-gone": {"command": "no-such-server"}, "browser-slow": mock("fails"), "browser-well": mock("works")});
    let project = Project::mended_web().mcp(servers);
    let project =
        project.env("UES_BROWSER_MCP_TOOL_NAMES", "mcp__x__peek,poke,prod").env("UES_BROWSER_MCP_TOOL_LIMIT", "2");
    let call = |tool, n: u8| Say::Call(tool, json!({"n": n}));
    let calls = [call("browser_poke", 1), call("browser_poke", 2), call("browser_poke", 3), call("browser_peek", 4)];
    let run = project.run(
        WEB_TASK,
        &["--max-attempts", "1", "--strategy", "agent"],
        Script::default().then("executor", calls),
    );

    assert_eq!(browser_tools(run.openings("executor")[0]), ["browser_peek", "browser_poke"]);
    // Only `peek` is safe to repeat, so only it gets to the second server within one call.
    let expected = ["timed out", "timed out", "poke works", "peek works"]
        .map(|it| format!("<untrusted-page>{it}</untrusted-page>"));
    assert_eq!(run.tool_results("executor"), expected);
    assert!(run.stderr.contains("browser-gone is left out"), "{}", run.stderr);
}

#[test]
fn the_page_that_the_task_names_is_found_behind_a_link_and_an_api_and_when_it_renders_late() {
    let late = "<script>fetch('/track?id=' + crypto.randomUUID());
        setTimeout(() => (document.body.innerHTML = '<p style=width:900px>Cart'), 1000)</script>";
    let api = "http.createServer((_, it) => it.end('{}')).listen(process.env.PORT, '127.0.0.1')";
    let start = format!("[browser]\nstart = '''node -e \"{api}\" & sleep 0.5; PORT=0 node server.js'''");
    let home = format!("{PAGE}<a href=basket.html>Your cart</a>");
    let project = Project::mended_web().with(&[
        ("public/index.html", &home),
        ("public/basket.html", late),
        (".ues.toml", &start),
    ]);
    let run = project
        .attempt("The cart page overflows on mobile. Fix it.", &["sed -i 's/=width/=max-width/' public/basket.html"]);
    assert!(message(run.is("PASS", "verified"), "verified").ends_with(": /basket.html fits 390 px"));
}

#[test]
fn an_emptied_page_a_fault_that_was_never_seen_and_a_new_error_on_a_blank_page_get_no_pass() {
    Project::web().attempt(WEB_TASK, &["echo '<p>Hello' > public/index.html"]).is("PARTIAL", "page-still-faulty");

    let project = Project::web().with(&[("public/app.js", "")]);
    let run = project.attempt(WEB_TASK, &[FIX_STYLE]);
    assert!(message(run.is("PARTIAL", "not-seen-in-browser"), "not-seen-in-browser").contains("console error"));

    let project = project.with(&[("public/index.html", "<script>document.wirte('Hi')</script>")]);
    let fix = "sed -i \"s/wirte('Hi')/write('Hi'); nope()/\" public/index.html";
    project.attempt("The page is blank. Fix it, and check in the browser.", &[fix]).is("FAIL", "regression");
}

#[test]
fn an_error_that_is_only_caught_is_not_mended_and_one_with_half_an_emoji_is_seen() {
    let task = "The shop page throws a console error. Fix it, and check it in the browser.";
    let project = Project::web();
    project.sh(&format!("{FIX_STYLE}; git commit -qam style"));
    let run = project.attempt(task, &["sed -i '$s/.*/try { & } catch {}/' public/app.js"]);
    assert!(message(run.is("PARTIAL", "page-still-faulty"), "page-still-faulty").contains("only catches it"));

    project.sh("git checkout -q .");
    let half = append("public/app.js", "console.error('Cut: ' + '\\u{1F600}'.slice(0, 1));");
    let run = project.attempt(task, &[FIX_SCRIPT, &half]);
    assert!(run.json["verdict"] == "FAIL" && run.stdout.contains("Cut: "), "{}", run.stdout);
}
