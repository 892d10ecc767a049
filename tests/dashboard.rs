//! The Control Center, in real Chromium.

use std::io::{Read, Write};

use serde_json::{Value, json};

use crate::support::plans::task;
use crate::support::web::Running;
use crate::support::*;

const MARKUP: &str = "<img src=x onerror=\"document.title='hacked'\"></script>";

/// What a Playwright script returns. It has `page`, what was `seen` of requests and errors, and `sh`.
fn drive(project: &Project, script: &str) -> Value {
    let playwright = which::which("playwright-mcp").unwrap().parent().unwrap().join("../playwright-core");
    let mut node = project.command("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/drive.cjs")).arg(playwright);
    let outcome = Outcome::of(node.arg(ues_browser::find(None).unwrap()).arg(script).output().unwrap(), None);
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    outcome.json
}

fn serve(project: &Project, flags: &[&str]) -> Running {
    project.serve(&[&[UES, "dashboard", "--serve", "--port", "0"], flags].concat())
}

/// The whole response to a request that no browser has tidied.
fn raw(server: &Running, (method, path): (&str, &str), headers: &str, body: &str) -> String {
    let (host, token) = server.url.trim_start_matches("http://").split_once('/').unwrap();
    let head = format!("{method} {path} HTTP/1.1\r\n{headers}").replace("TOKEN/", token).replace("HOST", host);
    let (mut stream, mut response) = (std::net::TcpStream::connect(host).unwrap(), String::new());
    let form = format!("Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{head}\r\n{form}\r\nConnection: close\r\n\r\n{body}").as_bytes()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn blocked(project: Project) -> Project {
    let project =
        project.planned(MARKUP, &[task("T1", &["a"], &[]), task("T2", &["b"], &[]), task("T3", &["c"], &["T1"])]);
    project.ok(&["work", "block", "fees", "--text", &format!("Ask first\n{MARKUP}")]);
    project
}

#[test]
fn the_written_page_stands_alone_keeps_markup_as_text_and_fits_a_phone() {
    let project = Project::python();
    let odd = format!("{FIX}; echo '# <b>' >> 'library/<i>.py'");
    project.attempt(TASK, &[WRONG]).is("FAIL", "target-red");
    project.attempt(&format!("{TASK} {MARKUP}"), &[&odd]).is("PASS", "verified");
    let project = blocked(project);
    let file = project.ok(&["dashboard"])["file"].take();

    let script = r##"await page.setViewportSize({ width: 360, height: 700 });
        await page.goto(URL);
        await page.locator("#receipts li a").first().click();
        await page.locator("#outputs details[open]").waitFor();
        await page.evaluate(() => document.querySelectorAll("details").forEach((it) => (it.open = true)));
        const texts = (selector) => page.locator(selector).allTextContents();
        const background = async (colorScheme) => {
          await page.emulateMedia({ colorScheme });
          return page.evaluate(() => getComputedStyle(document.body).backgroundColor);
        };
        return {
          glance: await texts(".headline"), verdicts: await texts("#runs summary .badge"), task: (await texts("#runs .task"))[0],
          files: await texts(".diff b"), added: await texts(".diff ins"), nodes: await texts(".graph .dim, .graph .state"),
          freshness: [...new Set(await texts("#receipts .badge:first-child"))], planted: await page.locator("img, i, form").count(),
          width: await page.evaluate(() => document.documentElement.scrollWidth), requests: seen.requests.length, errors: seen.errors,
          themed: (await background("dark")) !== (await background("light")),
        };"##;
    assert_eq!(
        drive(&project, &script.replace("URL", &format!("'file://' + {file}"))),
        json!({
            "glance": ["PASS", "Verified", "1 item"], "verdicts": ["PASS", "FAIL"], "task": format!("{TASK} {MARKUP}"),
            "files": ["library/<i>.py", "library/fees.py", "library/fees.py"],
            "added": ["+# <b>", "+    return days * rate", "+    return days - rate"],
            "nodes": ["Wave 1", "Wave 2", "T1 · pending", "T2 · pending", "T3 · pending"],
            "freshness": ["fresh", "stale"], "planted": 0, "width": 360, "requests": 1, "errors": [], "themed": true,
        })
    );
}

#[test]
fn the_served_page_follows_the_project_and_its_actions_work_by_keyboard() {
    let project = Project::python();
    let effect = json!({"type": "strategy", "direct": true});
    let proposal = json!({"id": "p1", "type": "strategy", "key": "k", "title": "It gets lost", "evidence": [], "candidateRule": "Go direct",
        "effect": effect, "shadowRequired": true, "status": "proposed"});
    let project = blocked(project);
    project.ok(&["learn", "status"]);
    write(
        &project.root.join(".ues-learning/LEARNINGS.json"),
        &json!({"schemaVersion": 2, "proposals": [proposal]}).to_string(),
    );
    let server = serve(&project, &[]);

    let script = r##"await page.goto(URL);
        const press = async (label) => {
          for (let tabs = 0; tabs < 60 && (await page.evaluate(() => document.activeElement.textContent)) !== label; tabs++) {
            await page.keyboard.press("Tab");
          }
          await page.keyboard.press("Enter");
          await page.getByRole("button", { name: label }).waitFor({ state: "detached" });
        };
        const first = await page.locator(".detail").first().textContent();
        await press("Unblock");
        await press("Accept");
        sh('"$UES_COMMAND" work block fees --text "A new one"');
        await page.getByText("A new one", { exact: true }).waitFor();
        return [first, seen.requests.every((it) => it.startsWith(URL)), seen.errors];"##;
    let seen = drive(&project, &script.replace("URL", &json!(server.url).to_string()));
    assert_eq!(seen, json!(["Begin with ues run \"Fix the failing test\", or /ues-run in Pi.", true, []]));
    assert_eq!(project.ok(&["work", "status", "fees"])["blockers"].as_array().unwrap().len(), 1);
    assert_eq!(project.ok(&["learn", "status"])["accepted"][0]["status"], "accepted-awaiting-shadow");
}

#[test]
fn a_foreign_origin_a_foreign_host_and_a_missing_token_are_refused() {
    let project = blocked(Project::web());
    let (server, other) = (serve(&project, &[]), project.serve(&["node", "server.js"]));
    let page = raw(&server, ("GET", "/TOKEN/"), "Host: HOST", "");
    let blocker = page.split("name=\"text\" value=\"").nth(1).unwrap()[..64].to_owned();

    let script = format!(
        r#"await page.goto("{}");
        await page.setContent('<form method=post action="{}unblock"><input name=slug value=fees><input name=text value={blocker}><button>Go');
        const [response] = await Promise.all([page.waitForResponse(/unblock/), page.click("button")]);
        return response.status();"#,
        other.url, server.url
    );
    assert_eq!(drive(&project, &script), 403);
    let (own, body) = ("Host: HOST\r\nOrigin: http://HOST", format!("slug=fees&text={blocker}"));
    for (request, headers) in [
        (("GET", "/"), "Host: HOST"),
        (("GET", "/TOKEN/"), "Host: rebound.test"),
        (("GET", "/TOKEN/data.json"), "Host: HOST\r\nOrigin: null"),
        (("POST", "/TOKEN/unblock"), "Host: HOST"),
        (("POST", "/guess/unblock"), own),
    ] {
        assert!(raw(&server, request, headers, &body).starts_with("HTTP/1.1 403"), "{request:?} {headers}");
    }
    assert!(raw(&server, ("POST", "/TOKEN/accept"), own, "id=none").contains("`none` is no proposal"));
    assert_eq!(project.ok(&["work", "status", "fees"])["blockers"].as_array().unwrap().len(), 1);
    assert_ne!(serve(&project, &[]).url.split('/').nth(3), server.url.split('/').nth(3));
    project.fails(&["dashboard", "--serve", "--port", server.url.split([':', '/']).nth(4).unwrap()], "cannot be used");
}

#[test]
fn a_live_a_killed_an_edited_and_a_damaged_run_are_each_shown_for_what_they_are() {
    let project = Project::python();
    let failed = project.attempt(TASK, &[WRONG]).json["traceID"].as_str().unwrap().to_owned();
    project
        .sh(&format!("cd .ues-traces/runs; sed -i 's/\"FAIL\"/\"PASS\"/' {failed}.json; echo '{{' > 1.json; sleep 1"));
    let (server, model) = (serve(&project, &[]), Model::serve(Script::running(&["sleep 600"]).player()));
    let page = || raw(&server, ("GET", "/TOKEN/"), "Host: HOST", "");
    project.connect(&model);
    let run = Running { child: project.command(UES).args(["run", TASK]).spawn().unwrap(), url: String::new() };
    wait_until("the run is shown", || page().contains("RUNNING: execute"));
    drop(run);
    wait_until("it is shown as killed", || page().contains(">KILLED<"));
    assert!(
        page().contains(">UNSIGNED<") && !page().contains(">PASS<") && page().contains("1.json is cut off or damaged")
    );

    let paged = serve(&project, &["--runs", "1"]);
    let older = raw(&paged, ("GET", "/TOKEN/"), "Host: HOST", "").split("?before=").nth(1).unwrap()[..22].to_owned();
    assert!(
        raw(&paged, ("GET", &format!("/TOKEN/?before={older}")), "Host: HOST", "").contains(&format!("run-{failed}"))
    );
}

fn with_open_question() -> Project {
    let test = "import unittest\nfrom stats import spread\n\n\nclass Stats(unittest.TestCase):
    def test_spread(self):\n        self.assertEqual(spread([4, 2]), 2)\n";
    let project = Project::new(&[
        ("stats.py", "def spread(items):\n    return max(items) + min(items)\n"),
        ("test_stats.py", test),
    ]);
    let change = "sed -i 's|) + min|) // min|; 1a\\    if not items:\\n        return 0' stats.py";
    let script = Script::default().then("executor", [bash(change), text(&format!("I divided. {MARKUP}"))]);
    project
        .run("spread gives the wrong result. Fix it.", &["--strategy", "agent"], script)
        .is("PARTIAL", "open-question");
    project
}

#[test]
fn a_partial_waits_with_its_evidence_until_the_user_decides() {
    let project = with_open_question();
    let server = serve(&project, &[]);
    let script = r##"await page.goto(URL);
        const texts = (selector) => page.locator(selector).allTextContents();
        const first = {
          waiting: await texts("a.item"), parts: await texts("#runs details[open] h3"), pairs: await texts(".pair b"),
          said: (await texts("#runs p.text")).some((it) => it.includes("I divided. <img")), planted: await page.locator("img").count(),
        };
        const steps = [];
        for (const [label, next] of [["Undo", "UNDONE"], ["Apply", "PARTIAL"], ["Commit", "committed"]]) {
          await page.getByRole("button", { name: label }).click();
          await page.locator("#runs summary .badge", { hasText: next }).waitFor();
          steps.push([(await texts(".headline"))[2], String(sh("git status --porcelain"))]);
        }
        return { ...first, steps, errors: seen.errors };"##;
    assert_eq!(
        drive(&project, &script.replace("URL", &json!(server.url).to_string())),
        json!({
            "waiting": ["1 unproven change"], "said": true, "planted": 0, "errors": [],
            "parts": ["The change", "Proof", "Open questions", "Untested lines", "What the models said", "Checks", "Timeline"],
            "pairs": ["Before: fails", "After: passes", "1. This change", "2. Another fix that passes the same tests"],
            "steps": [["Nothing", ""], ["1 item", " M stats.py\n"], ["Nothing", ""]],
        })
    );
}

#[test]
fn a_question_is_answered_with_a_button() {
    let (project, model) = (with_open_question(), Model::serve(Script::default().player()));
    project.connect(&model);
    let server = serve(&project, &[]);
    let own = "Host: HOST\r\nOrigin: http://HOST";
    assert!(raw(&server, ("POST", "/TOKEN/answer"), own, "id=x&answer=3").contains("two answers"));
    let script = r##"await page.goto(URL);
        await page.getByRole("button", { name: "Answer 2" }).click();
        await page.locator("#runs summary .badge", { hasText: "PASS" }).waitFor({ timeout: 120000 });
        return [await page.getByRole("button", { name: "Answer" }).count(), seen.errors];"##;
    assert_eq!(drive(&project, &script.replace("URL", &json!(server.url).to_string())), json!([0, []]));
    assert!(project.read("stats.py").contains(") - min"));
    assert!(project.read("test_stats_answered.py").contains("spread(["));
}
