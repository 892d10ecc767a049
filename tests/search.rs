//! The index, the graph, the ranking and packs.

use serde_json::{Value, json};

use crate::support::*;

fn column(rows: &Value, field: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap().into()).collect()
}

fn search(project: &Project, query: &str) -> Vec<String> {
    column(&project.ok(&["aci", "search", "--", query])["results"], "path")
}

fn shop() -> Project {
    Project::python().with(&[
        ("library/loans.py", "from library.fees import late_fee\n\n\ndef renew_loan(loan):\n    raise ValueError('the loan was renewed too often')\n\n\ndef bill(loan):\n    return late_fee(loan.days, 2)\n"),
        ("library/khach.py", "def tên_khách_hàng(member):\n    return member.name\n"),
        ("docs/loans.md", "Renew a loan. A renewed loan is a loan that was renewed.\n"),
        (".env", "LOAN_SECRET=renew\n"),
    ])
}

#[test]
fn search_folds_identifiers_and_diacritics_and_gives_symbols_and_reasons() {
    let project = shop();
    let best = project.ok(&["aci", "search", "renewLoan raises"])["results"][0].clone();
    assert_eq!([&best["path"], &best["definitions"][0]["name"]], ["library/loans.py", "renew_loan"]);
    assert!(best["reasons"].to_string().contains("defines renewLoan"), "{best}");
    assert_eq!(search(&project, "ten khach ha\u{300}ng")[0], "library/khach.py");
    assert_eq!(
        search(&project, "It crashes\n  File \"/srv/site-packages/library/khach.py\", line 2")[0],
        "library/khach.py"
    );
    assert!(!search(&project, "LOAN_SECRET").contains(&".env".to_owned()));
    for query in ["late AND (fee", "title:\"*", "-- ^$ \\", "\u{202e}🙂"] {
        search(&project, query);
    }
}

#[test]
fn git_breaks_a_tie_by_similar_commits_and_by_uncommitted_work() {
    let project = Project::new(&[("a.py", "total = 1\n"), ("b.py", "total = 1\n"), ("c.py", "total = 1\n")]);
    project.sh("echo 'total = 2' > b.py; git commit -qam 'Fix the rounding of discounts'; echo 'total = 2' > a.py; git commit -qam Tidy");
    project.sh("for n in $(seq 30); do echo $n > notes; git add notes; git commit -qm \"Note $n\"; done");
    assert_eq!(search(&project, "The total has a rounding slip in discounts")[0], "b.py");
    project.sh("echo 'total = 3' > c.py");
    assert_eq!(search(&project, "total")[0], "c.py");
}

#[test]
fn a_query_sees_an_edit_made_a_moment_ago_and_only_that_file_is_read() {
    let project = shop();
    assert_eq!(project.ok(&["index", "status"])["exists"], false);
    for word in ["apple", "mango", "lemon"] {
        write(&project.root.join("library/new.py"), &format!("def {word}(): pass\n"));
        assert_eq!(search(&project, word), ["library/new.py"]);
    }
    assert!(search(&project, "apple").is_empty());
    project.sh("echo >> library/fees.py; rm library/new.py");
    assert_eq!(project.ok(&["index", "status"])["fresh"], false);
    let stats = project.ok(&["index", "build"])["stats"].clone();
    assert_eq!([&stats["reparsed"], &stats["removed"]], [1, 1]);
    assert_eq!(project.ok(&["index", "rebuild"])["stats"]["reused"], 0);
}

#[test]
fn odd_files_are_listed_and_the_exhaustive_search_still_reads_them() {
    let project = Project::python().with(&[(".gitignore", "ignored.py\n")]);
    project.sh(r"yes 'needle();' | head -9000 | tr -d '\n' > app.min.js; (seq 400000; echo needle) > huge.txt; cp $(which git) tool
        ln -s loop loop; ln -s . here; printf 'def caf\xe9(): needle\r\n' > old.py; echo needle > ignored.py");
    let built = project.ok(&["index", "build"]);
    assert_eq!(column(&built["skipped"], "reason"), ["minified", "link", "huge", "link", "binary"]);
    assert_eq!(built["irregular"], json!([{"path": "old.py", "reason": "not-utf8"}]));
    assert_eq!(search(&project, "needle"), ["old.py"]);

    let found = project.ok(&["aci", "text", "NEEDLE"]);
    assert_eq!(column(&found["matches"], "path"), ["app.min.js", "huge.txt", "old.py"]);
    assert!(found["matches"][1]["line"] == 400_001 && found.to_string().len() < 1000);
}

#[test]
fn a_damaged_index_rebuilds_itself_and_concurrent_queries_agree() {
    let project = shop();
    let folder = project.ok(&["index", "build"])["stats"]["cacheFile"].as_str().unwrap().to_owned();
    for damage in [
        "truncate -s 40 catalog",
        "sed -i '1s/index-/index-0/' catalog",
        "for f in terms/*.idx; do echo x > $f; done",
        "rm -r terms",
    ] {
        project.sh(&format!("cd '{folder}'; {damage}"));
        let outcome = project.ues(&["aci", "search", "renew_loan"]);
        assert!(
            outcome.stderr.contains("was rebuilt") && outcome.json["results"][0]["path"] == "library/loans.py",
            "{outcome:?}"
        );
    }
    std::thread::scope(|scope| {
        for n in 0..8 {
            let project = &project;
            scope.spawn(move || {
                write(&project.root.join(format!("m{n}.py")), &format!("def word{n}x(): pass\n"));
                assert_eq!(search(project, &format!("word{n}x")), [format!("m{n}.py")]);
            });
        }
    });
}

#[test]
fn imports_are_resolved_as_each_language_does() {
    let project = Project::new(&[
        ("py/pyproject.toml", ""),
        ("py/src/shop/__init__.py", ""),
        ("py/src/shop/json.py", ""),
        ("py/src/shop/cart.py", "import json\nfrom . import tax\n"),
        ("py/src/shop/tax.py", ""),
        ("web/base.json", "{}"),
        ("web/tsconfig.base.json", "{ // shared\n \"compilerOptions\": {\"paths\": {\"@lib/*\": [\"./lib/*\"],},},}"),
        ("web/tsconfig.json", r#"{"extends": "./tsconfig.base"}"#),
        (
            "web/main.ts",
            "import a from '@lib/a';\nimport b from './b.js';\nimport ui from '@acme/ui/button';\nimport z from '@scope/zod/v4';\n",
        ),
        ("web/lib/a.ts", ""),
        ("web/b.ts", ""),
        ("ui/package.json", r#"{"name": "@acme/ui", "exports": {"./*": {"import": "./dist/*.js"}}}"#),
        ("ui/src/button.tsx", ""),
        ("rs/Cargo.toml", "[package]\nname = \"my-shop\"\n"),
        ("rs/src/lib.rs", "mod cart;\n"),
        ("rs/src/cart.rs", "use crate::tax::rate;\nuse serde::Serialize;\n"),
        ("rs/src/tax/mod.rs", ""),
        ("go/go.mod", "module example.com/shop\n"),
        ("go/main.go", "package main\nimport \"example.com/shop/cart\"\n"),
        ("go/cart/cart.go", "package cart\n"),
        ("java/a/Cart.java", "package a;\nimport b.Tax;\nclass Cart { Item item; }\n"),
        ("java/a/Item.java", "package a;\n"),
        ("java/a/Unused.java", "package a;\n"),
        ("java/b/Tax.java", "package b;\n"),
        ("cs/Cart.cs", "using Shop.Taxes;\nclass Cart { Rate rate; }\n"),
        ("cs/Rate.cs", "namespace Shop.Taxes { class Rate {} }\n"),
        ("c/main.c", "#include <stdio.h>\n#include \"shop/cart.h\"\n"),
        ("c/include/shop/cart.h", ""),
    ]);
    let graph = project.ok(&["repo-graph"]);
    let edges: Vec<String> = column(&graph["edges"], "from")
        .iter()
        .zip(column(&graph["edges"], "to"))
        .map(|(from, to)| format!("{from} {to}"))
        .collect();
    let expected = "c/main.c c/include/shop/cart.h, cs/Cart.cs cs/Rate.cs, go/main.go go/cart/cart.go, java/a/Cart.java java/a/Item.java, \
        java/a/Cart.java java/b/Tax.java, py/src/shop/cart.py py/src/shop/__init__.py, py/src/shop/cart.py py/src/shop/tax.py, \
        rs/src/cart.rs rs/src/tax/mod.rs, rs/src/lib.rs rs/src/cart.rs, web/main.ts ui/src/button.tsx, web/main.ts web/b.ts, web/main.ts web/lib/a.ts";
    assert_eq!(edges.join(", "), expected);
    assert_eq!(column(&graph["externalImports"], "name"), ["@scope/zod", "json", "serde", "stdio.h"]);
    assert_eq!(graph["hotspots"][0]["path"], "rs/src/cart.rs");

    project.sh("mv web/lib web/moved; sed -i 's,./lib,./moved,' web/tsconfig.base.json");
    assert_eq!(project.ok(&["impact", "web/moved/a.ts"])["dependents"], json!(["web/main.ts"]));
}

#[test]
fn refs_view_impact_and_hierarchy_answer_exactly() {
    let project = shop();
    let refs = project.ok(&["aci", "refs", "late_fee"])["results"].clone();
    assert_eq!(column(&refs, "path"), ["library/fees.py", "library/loans.py", "tests/test_fees.py"]);
    assert_eq!([&refs[0]["definitions"][0]["line"], &refs[2]["references"]], [1, 2]);

    let view = project.ok(&["aci", "view", "library/fees.py", "--start-line", "5", "--lines", "1"]);
    assert_eq!((&view["text"], &view["totalLines"]), (&json!("5: def is_overdue(days):\n"), &json!(6)));
    project.fails(&["aci", "view", "../home/pi"], "no file of the project");

    let impact = project.ok(&["impact", "late_fee"]);
    assert_eq!([&impact["dependents"][0], &impact["affectedTests"][0]], ["library/loans.py", "tests/test_fees.py"]);

    let scope = project.ok(&["hierarchy", "renew a loan"])["scopes"][0].clone();
    assert!(
        scope["l0"].as_str().unwrap().starts_with("library: renew_loan")
            && scope["l1"].as_str().unwrap().contains("4 .py"),
        "{scope}"
    );
    assert!(scope["l2"][0]["text"].as_str().unwrap().ends_with("too often')\n"));
}

#[test]
fn a_pack_keeps_to_any_budget_holds_whole_symbols_and_is_cached_by_the_tree() {
    let filler: String = (0..80)
        .map(|n| format!("def loan_rule_{n}(loan):\n    step = loan.rule({n})\n    return step\n\n\n"))
        .collect();
    let project = shop().with(&[
        ("library/rules.py", &filler),
        ("AGENTS.md", "Use plain names."),
        ("library/AGENTS.md", "Money is in cents."),
    ]);
    let pack = |flags: &[&str]| project.ok(&[&["context-pack", "The bill for a loan breaks a rule"], flags].concat());
    for budget in [0, 90, 400, 1500, 5000] {
        let text = pack(&["--budget", &budget.to_string()])["text"].as_str().unwrap().to_owned();
        assert!(text.len() <= budget && !text.contains("LOAN_SECRET"));
        assert_eq!(text.matches("def loan_rule").count(), text.matches("return step").count(), "{text}");
    }
    let text = pack(&[])["text"].as_str().unwrap().to_owned();
    assert!(
        text.starts_with("AGENTS.md") && text.contains("in cents") && text.contains("def late_fee(days, rate):"),
        "{text}"
    );
    assert_eq!(pack(&[])["cached"], true);
    project.sh("echo >> library/loans.py");
    assert_eq!(pack(&[])["cached"], false);
    assert!(
        !text.contains("member.name")
            && pack(&["--file", "library/khach.py"])["text"].to_string().contains("member.name")
    );

    let budget = |flags: &[&str]| pack(&[&["--profile", "standard"], flags].concat())["budget"].clone();
    let flags: [&[&str]; 4] = [&[], &["--role", "debugger"], &["--attempt", "2"], &["--window", "4096"]];
    assert_eq!(flags.map(budget), [11_000, 20_000, 27_000, 4096]);
}

#[test]
fn a_retry_starts_like_the_first_attempt_and_the_switches_work() {
    let script = || Script::running(&[WRONG]).then("executor", [bash(FIX)]);
    let outcome = shop().run(TASK, &["--profile", "fast"], script());
    let prompts: Vec<String> =
        outcome.requests.iter().filter(|it| it.role() == "executor" && it.turn() == 0).map(Request::prompt).collect();
    let (stable, _) = prompts[0].rsplit_once("\nTask: ").unwrap();
    assert!(
        prompts[1].starts_with(stable) && stable.contains("Tests that reach this code: tests/test_fees.py"),
        "{prompts:#?}"
    );

    let project = shop().env("UES_AFFECTED_TEST_HINTS", "0").env("UES_ADAPTIVE_CONTEXT", "0");
    assert!(!project.attempt(TASK, &[FIX]).requests[0].prompt().contains("Tests that reach"));
    assert_eq!(project.ok(&["context-pack", TASK, "--profile", "fast", "--attempt", "3"])["budget"], 8000);
}

#[test]
fn a_name_is_found_in_either_unicode_form() {
    let project = Project::new(&[("a.py", "def te\u{302}n():\n    pass\n"), ("b.py", "tên()\n")]);
    for name in ["tên", "te\u{302}n"] {
        assert_eq!(project.ok(&["aci", "refs", name])["results"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_pack_leads_with_the_tests_named_after_the_code_and_gives_a_readme_no_code() {
    let test = "require('../lib/response');\n";
    let tests = ["app.use", "config", "req.get", "res.json", "res.send"].map(|name| format!("test/{name}.js"));
    let mut files = Vec::from_iter(tests.iter().map(|name| (name.as_str(), test)));
    files.push(("lib/response.js", "exports.send = function send(body) {\n  return body;\n};\n"));
    files.push(("README.md", "The response has a bdoy.\n"));
    let project = Project::new(&files);
    let pack = project.ok(&["context-pack", "res.send() drops an empty body"]);
    assert!(pack["text"].as_str().unwrap().contains("reach this code: test/res.send.js"), "{pack}");
    let pack = project.ok(&["context-pack", "In README.md, the response body is misspelt."]);
    assert_eq!(pack["files"], serde_json::json!(["README.md"]));
}
