//! A project's secrets are there for its checks, and nowhere else. Each one here is a dummy.

use serde_json::json;

use crate::support::*;

const SECRET: &str = "dummy-7f3a9c1e5b2d";

/// Its tests need the real value, and print it.
fn project(ignored: &str, backend: &str) -> Project {
    let test =
        "import os\nKEY = open('.env').read().split('STRIPE_KEY=')[1].strip()\nprint(KEY)\nassert KEY.endswith('2d')\n";
    let project = Project::python().with(&[("tests/__init__.py", test), (".gitignore", ignored)]);
    write(&project.root.join(".env"), &format!("DEBUG=true\r\nSTRIPE_KEY={SECRET}\r\n"));
    let cache = project.home.join("cache");
    project.env("UES_VIEW_BACKEND", backend).env("UES_CACHE_DIR", cache.to_str().unwrap())
}

fn holders(project: &Project) -> String {
    project.sh(&format!("cd ..; grep -rlF {SECRET} . | sort"))
}

#[test]
fn no_tool_finds_a_secret_and_none_is_shown_or_kept() {
    for (backend, ignored) in BACKENDS.iter().flat_map(|backend| [(backend, ".env\n"), (backend, "")]) {
        let project = project(ignored, backend);
        let (before, real) = (project.read(".env"), format!("rev ~/../*/.env; rev < .env; {FIX}"));
        let calls = [
            Say::Call("read", json!({"path": ".env"})),
            bash(&real),
            Say::Call("write", json!({"path": ".env", "content": "DEBUG=false"})),
            bash("cp .env .env.bak; echo MORE=1 >> .env"),
        ];
        let run = project.run(TASK, &[], Script::default().then("executor", calls));

        let results = run.is("PASS", "undone").tool_results("executor");
        assert!(
            results[0].contains("DEBUG=true\nSTRIPE_KEY=[UES-") && results[2].contains("holds secrets"),
            "{results:?}"
        );
        let (everything, reversed) = (format!("{run:?}"), SECRET.chars().rev().collect::<String>());
        assert!(!everything.contains(SECRET) && !everything.contains(&reversed), "{results:?}");
        assert_eq!((&run.json["changedFiles"], project.read(".env")), (&json!(["library/fees.py"]), before));
        assert_eq!(holders(&project), "./thư viện/.env\n");
    }
}

#[test]
fn a_secret_in_the_code_is_masked_for_the_model_and_the_mask_is_never_written_back() {
    let (source, mask) = (format!("KEY = '{SECRET}'\n{FEES}"), concat!("[UES-", "REDACTED]"));
    let seen = source.replace(SECRET, mask).replace('+', "*");
    let writes = [
        Say::Call("write", json!({"path": "library/fees.py", "content": seen})),
        bash(&format!("cat > library/fees.py <<'END'\n{seen}END")),
    ];
    for writing in writes {
        let project = project(".env\n", BACKENDS[0]).with(&[("library/fees.py", &source)]);
        let calls = [Say::Call("read", json!({"path": "library/fees.py"})), bash("cat library/fees.py"), writing];
        let run = project.run(TASK, &[], Script::default().then("executor", calls));

        assert!(!format!("{:?}", run.is("PASS", "verified")).contains(SECRET));
        assert_eq!(project.read("library/fees.py"), source.replace('+', "*"));
    }
    let project = project(".env\n", BACKENDS[0]);
    project.attempt(TASK, &[FIX, "cp .env notes.txt"]).is("FAIL", "mask-written");
}

#[test]
fn a_granted_variable_is_masked_in_what_a_check_prints() {
    let project = Project::python().env("SHOP_TOKEN", SECRET);
    project.sh(FIX);
    let check = "--check=echo $SHOP_TOKEN; echo x$SHOP_TOKEN | base64; python3 -m unittest";
    let verdict = project.ues(&["verify", check, "--allow=env:SHOP_TOKEN"]);
    let output = verdict.is("PASS", "verified").json["receipts"][0]["output"].as_str().unwrap();
    assert_eq!(project.ues(&["store", "get", output, "--raw"]).stdout.matches("REDACTED").count(), 2);
    assert_eq!(holders(&project), "");
}

#[test]
fn what_a_killed_run_has_left_of_a_secret_goes_with_the_next_collection() {
    let project = project(".env\n", "copy");
    let (model, sign) =
        (Model::serve(Script::running(&["touch began; sleep 600"]).player()), "find ~/cache -name began");
    project.connect(&model);
    let mut ues = project.command(UES).args(["run", TASK]).spawn().unwrap();
    wait_until("the model is at work", || !project.sh(&format!("{sign} 2>/dev/null || true")).is_empty());
    ues.kill().and_then(|()| ues.wait()).unwrap();

    project.ok(&["gc"]);
    assert_eq!(holders(&project), "./thư viện/.env\n");
}
