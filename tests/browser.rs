//! `ues browser`, with real Chromium.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::web::*;
use crate::support::*;

#[test]
fn inspect_reports_what_a_page_shows_and_what_goes_wrong_on_it() {
    let project =
        Project::web().with(&[("public/index.html", &format!("{PAGE}<img src=gone.png><script>alert(1)</script>"))]);
    let server = project.serve(&["node", "server.js"]);
    let seen =
        project.ok(&["browser", "inspect", server.url.trim_start_matches("http://"), "--width", "390", "--limit", "1"]);

    assert_eq!([&seen["title"], &seen["finalUrl"], &seen["status"]], [&json!("Shop"), &json!(server.url), &json!(200)]);
    let [element] = &seen["elements"].as_array().unwrap()[..] else { panic!("{seen}") };
    assert_eq!(
        json!([element["role"], element["name"], element["id"], element["box"]["width"]]),
        json!(["heading", "Tea shop", "title", 374.0])
    );
    assert!(seen["accessibility"].as_str().unwrap().contains("form\n textbox \"Name\"\n button \"Order\""), "{seen:#}");
    let errors = seen["errors"].to_string();
    assert!(errors.contains("TypeError") && errors.contains("status 404 for /gone.png") && !errors.contains("favicon"));
    assert_eq!(seen["overflow"], "p.banner ends at 708 px: .banner { width: 700px } in style.css");
    assert_eq!(image::open(seen["screenshot"].as_str().unwrap()).unwrap().width(), 390);
    assert_eq!(project.status(), "");
}

#[test]
fn a_page_that_cannot_be_seen_gets_a_clear_error_and_leaves_no_browser() {
    let project = Project::web().with(&[("public/busy.html", "<script>for (;;);</script>")]);
    let server = project.serve(&["node", "server.js"]);
    let url = server.url.clone();
    let fails =
        |path: &str, flag: &str, cause| project.fails(&["browser", "inspect", &format!("{url}{path}"), flag], cause);
    fails("never", "--timeout-ms=1000", "did not answer within 1.0 s");
    fails("busy.html", "--timeout-ms=2000", "raise --timeout-ms");
    fails("", "--selector=[[", "not a valid selector");

    for signal in [Signal::INT, Signal::KILL] {
        let mut waiting = project.command(UES).args(["browser", "inspect", &format!("{url}never")]).spawn().unwrap();
        wait_until("the browser runs", || project.leftovers().iter().any(|name| name.starts_with("chrom")));
        kill_process(Pid::from_child(&waiting), signal).unwrap();
        assert!(!waiting.wait().unwrap().success());
        wait_until("only the server is left", || project.leftovers().len() == 1);
    }
    drop(server);
    fails("", "--full", "ERR_CONNECTION_REFUSED");
    assert_eq!(project.leftovers(), [""; 0]);
    project.env("UES_BROWSER", "false").fails(&["browser", "inspect", &url], "the browser did not start");
}

#[test]
fn capability_and_plan_say_what_a_run_would_do() {
    let project = Project::web().mcp(json!({"web": {"command": "playwright-mcp"}, "db": {"command": "psql"}}));
    let found = project.ok(&["browser", "capability"]);
    assert_eq!([&found["chromium"]["available"], &found["playwright"]["mcpServers"]], [&json!(true), &json!(["web"])]);
    assert_eq!(found["site"], json!({"url": null, "serving": {"command": "npm run start"}, "pages": ["/"]}));
    assert!(Project::python().ok(&["browser", "capability"])["site"].is_null());

    let plan = project.ok(&["browser", "plan", "localhost:3000", "--target", "cart"]);
    assert_eq!([&plan["url"], &plan["steps"][0]["id"]], ["http://localhost:3000/", "accessibility-snapshot"]);
}
