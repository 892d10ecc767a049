//! `ues_code` and `ues_code_edit`, through real Pi.

use serde_json::{Value, json};

use crate::support::*;

fn code(query: Value) -> Say {
    Say::Call("ues_code", query)
}

fn results(project: &Project, calls: impl IntoIterator<Item = Say>) -> Vec<String> {
    project.run(TASK, &["--max-attempts", "1"], Script::default().then("executor", calls)).tool_results("executor")
}

#[test]
fn search_sees_the_childs_own_edit_and_finds_code_by_its_shape() {
    let calls = [
        bash("echo 'def waive_fine(): return late_fee(0, 5)' > library/waivers.py"),
        code(json!({"action": "search", "query": "waive a fine"})),
        code(json!({"action": "search", "structuralPattern": "late_fee($A, 5)"})),
        code(json!({"action": "read", "file": "../home/pi/models.json"})),
        code(json!({"action": "document", "file": "library/fees.py"})),
    ];
    let said = results(&Project::python(), calls);
    assert!(said[1].starts_with("library/waivers.py:1: def waive_fine"), "{said:?}");
    assert_eq!(said[2], "library/waivers.py:1: late_fee(0, 5)");
    assert!(said[3].contains("outside the project") && said[4] == FEES, "{said:?}");
}

#[test]
fn an_anchored_edit_keeps_every_other_byte_and_a_stale_or_broken_one_changes_nothing() {
    let project = Project::python();
    project.sh(r"printf '# coding: cp1252 caf\xe9\r\ndef late_fee(days, rate):\r\n\treturn days + rate\r\n\r\ndef is_overdue(days):\r\n\treturn days > 14' > library/fees.py
        chmod 755 library/fees.py; git commit -qam odd; LC_ALL=C sed 's/ + / * /' library/fees.py > ~/expected");
    let outcome = project.run_with(TASK, &["--max-attempts", "1"], |request| {
        let anchor = request
            .texts("tool")
            .first()
            .map(|read| read.lines().nth(2).unwrap().split('|').next().unwrap().to_owned());
        let edit = |new: &str| {
            Say::Call(
                "ues_code_edit",
                json!({"file": "library/fees.py", "edits": [{"anchor": anchor, "replacement": new}]}),
            )
        };
        match request.turn() {
            _ if request.role().ends_with("verifier") => text("UES_VERDICT: PASS"),
            0 => code(json!({"action": "read", "file": "library/fees.py"})),
            1 => edit("return (days *"),
            2 => edit("return days * rate"),
            3 => edit("return 0"),
            _ => text("Done."),
        }
    });
    let said = outcome.is("PASS", "verified").tool_results("executor");
    assert!(
        said[1].contains("syntax error") && said[2].starts_with("Applied") && said[3].starts_with("UES_STALE_ANCHOR"),
        "{said:?}"
    );
    project.sh("cmp library/fees.py ~/expected; test -x library/fees.py");
}

#[test]
fn diagnostics_come_from_pyright_or_say_that_no_server_is_installed() {
    let project =
        Project::python().with(&[("library/typed.py", "count: int = 'three'\n"), ("Cart.java", "class Cart {}\n")]);
    let said = results(
        &project,
        ["library/typed.py", "Cart.java"].map(|file| code(json!({"action": "diagnostics", "file": file}))),
    );
    assert!(said[0].starts_with("line 1: error: ") && said[0].contains("not assignable"), "{said:?}");
    assert!(said[1].starts_with("available: false"));
}
