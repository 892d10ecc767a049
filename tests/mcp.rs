//! `ues mcp`, under the official clients.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

fn calls(project: &Project, (language, revision): (&str, &str), calls: &Value) -> Value {
    let python = std::env::var("UES_TEST_MCP_PYTHON").expect("`./dev test` provides the clients");
    let (program, script) =
        if language == "python" { (python.as_str(), "mcp_client.py") } else { ("node", "mcp-client.mjs") };
    project.drive(program, script, &[revision, UES, &calls.to_string()]).json
}

fn lists_and_calls_every_tool(language: &str) {
    for revision in ["current", "2025-11-25"] {
        let (project, model) = (Project::python(), Model::serve(Script::running(&[FIX]).player()));
        project.connect(&model);
        let asked = json!([
            ["search", {"query": "late fee"}],
            ["context_pack", {"task": TASK, "budget": null}],
            ["run", {"task": TASK}],
            ["verify", {"task": TASK, "base": ""}],
        ]);
        let seen = calls(&project, (language, revision), &asked);
        assert_eq!(seen["version"] == "2025-11-25", revision != "current", "{}", seen["version"]);
        let tools = seen["tools"].as_array().unwrap().iter();
        let reads =
            Value::from_iter(tools.map(|it| (it["name"].as_str().unwrap(), it["annotations"]["readOnlyHint"].clone())));
        assert_eq!(
            reads,
            json!({"verify": false, "run": false, "search": true, "context_pack": true, "evidence": true})
        );

        let results = seen["results"].as_array().unwrap();
        assert!(
            results[0]["text"].to_string().contains("library/fees.py")
                && results[1]["text"].to_string().contains("days + rate"),
            "{results:#?}"
        );
        for result in &results[2..] {
            assert!(
                result["structured"]["verdict"] == "PASS" && result["progress"].to_string().contains("baseline"),
                "{result}"
            );
        }
        let red = &results[3]["structured"]["evidence"]["proof"][0]["redOutput"];
        let seen = calls(&project, (language, revision), &json!([["evidence", {"ref": red, "pattern": "210"}]]));
        assert!(seen["results"][0]["text"].to_string().contains("37 != 210"), "{seen}");
    }
}

#[test]
fn the_typescript_clients_list_and_call_every_tool() {
    lists_and_calls_every_tool("typescript");
}

#[test]
fn the_python_client_lists_and_calls_every_tool() {
    lists_and_calls_every_tool("python");
}

#[test]
fn a_caller_stays_in_the_repository_and_gives_itself_no_leave() {
    let project = Project::python();
    project
        .sh(&format!("git init -q ~/other; ln -s ~/other link; {FIX}; sed -i /test_overdue/,+1d tests/test_fees.py"));
    let asked = json!([
        ["verify", {"dir": "../home/other"}],
        ["run", {"task": TASK, "dir": "link"}],
        ["evidence", {"ref": "../../home/other/.git/config"}],
        ["verify", {"check": "true"}],
        ["verify", {"base": "--output=x"}],
        ["verify", {"task": format!("{TASK} Remove test_overdue from tests/test_fees.py.")}],
    ]);
    let seen = calls(&project, ("typescript", "current"), &asked);
    let (last, refused) = seen["results"].as_array().unwrap().split_last().unwrap();
    assert!(refused.iter().all(|it| it["isError"] == true), "{refused:#?}");
    assert_eq!(last["structured"]["verdict"], "PARTIAL", "{last}");
}

#[test]
fn a_cancelled_call_ends_its_check_and_the_server_goes_on() {
    let seconds = format!("600.{}", std::process::id());
    let project =
        Project::python().with(&[("tests/test_slow.py", &format!("import os\nos.system('sleep {seconds}')\n"))]);
    project.sh(FIX);
    let mut server = project.command(UES).arg("mcp").stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let mut send = |id: Value, method: &str, params: Value| {
        let mut message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        message.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        writeln!(input, "{message}").unwrap();
    };
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    send(json!(1), "initialize", hello);
    send(Value::Null, "notifications/initialized", json!({}));
    send(json!(2), "tools/call", json!({"name": "verify", "arguments": {}}));
    let is_asleep =
        || project.sh("cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '").contains(&format!("sleep {seconds}"));
    wait_until("the check runs", is_asleep);
    send(Value::Null, "notifications/cancelled", json!({"requestId": 2}));
    wait_until("the check has ended", || !is_asleep());
    send(json!(3), "tools/call", json!({"name": "search", "arguments": {"query": "late fee"}}));
    let mut replies = output.lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert!(replies.find(|it| it["id"] == 3).unwrap().to_string().contains("fees.py"));
    drop(input);
    assert!(server.wait().unwrap().success());
}
