//! A check that lacks something is BLOCKED with the grant that it takes, which only the user can give.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

/// With a right fix in hand, and one more test whose body is `body`.
fn needing(body: &str) -> Project {
    let test = format!(
        "import os, socket, unittest\n\n\nclass Needs(unittest.TestCase):\n    def test_needs(self):\n        {body}\n"
    );
    let project = Project::python().with(&[("tests/test_needs.py", &test)]);
    project.sh(FIX);
    project
}

fn server() -> u16 {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    std::thread::spawn(move || server.incoming().flatten().for_each(|mut it| drop(it.write_all(b"hello"))));
    port
}

#[track_caller]
fn takes(project: &Project, grant: &str) {
    let blocked = project.ues(&["verify", "--task", TASK]);
    assert_eq!(blocked.is("BLOCKED", "grant-needed").json["grantsNeeded"], json!([grant]));
    assert!(blocked.json["reasons"][0]["hint"].as_str().unwrap().contains(&format!("--allow {grant}")));
    let passed = project.ues(&["verify", "--task", TASK, "--allow", grant]);
    assert!(passed.is("PASS", "verified").reason("pre-existing-failure").is_none(), "{}", passed.stdout);
}

#[cfg(target_os = "linux")]
#[test]
fn a_port_is_named_whether_the_failure_says_which_or_hides_the_connection() {
    let port = server();
    let connect = format!("socket.create_connection(('localhost', {port})).recv(5)");
    takes(&needing(&connect), &format!("port:{port}"));
    assert!(needing(&connect).attempt(TASK, &[]).is("BLOCKED", "grant-needed").requests.is_empty());
    takes(
        &needing(&format!("self.assertEqual(socket.socket().connect_ex(('127.0.0.1', {port})), 0)")),
        &format!("port:{port}"),
    );
    let weak = needing(&connect).on(Machine::NoNamespaces).env("UES_VIEW_BACKEND", "copy");
    weak.ok(&["allow", "weak-confinement"]);
    takes(&weak, &format!("port:{port}"));
}

#[cfg(target_os = "linux")]
#[test]
fn so_is_a_socket_a_folder_to_write_and_a_file_to_read() {
    let project = needing("socket.socket(socket.AF_UNIX).connect(os.path.expanduser('~/.db/sock'))");
    project.sh("mkdir ~/.db");
    let _server = std::os::unix::net::UnixListener::bind(project.home.join(".db/sock")).unwrap();
    takes(&project, &format!("socket:{}/.db/sock", project.home.display()));

    let project = needing("open(os.path.expanduser('~/shared/log'), 'w').close()");
    project.sh("mkdir ~/shared");
    takes(&project, &format!("write:{}/shared", project.home.display()));
    project.user_config("[confinement]\nwritable = ['~/shared']").ues(&["verify"]).is("PASS", "verified");

    let project = needing("open(os.path.expanduser('~/.shoprc')).close()");
    project.sh("touch ~/.shoprc");
    takes(&project, &format!("read:{}/.shoprc", project.home.display()));
}

#[cfg(target_os = "linux")]
#[test]
fn so_is_the_network() {
    let project = needing("socket.create_connection(('192.0.2.1', 80), 1)").on(Machine::Unplugged);
    assert_eq!(project.ues(&["verify"]).is("BLOCKED", "grant-needed").json["grantsNeeded"], json!(["network"]));
}

#[test]
fn a_variable_is_named_only_if_the_red_test_goes_differently_with_it() {
    let with_variables = |project: Project| project.env("SHOP_TOKEN", "dummy-1").env("SHOP_OTHER", "dummy-2");
    takes(&with_variables(needing("os.environ['SHOP_TOKEN']  # not SHOP_OTHER")), "env:SHOP_TOKEN");
    let hidden = needing("from library.settings import TOKEN; self.assertTrue(TOKEN)");
    write(&hidden.root.join("library/settings.py"), "import os\nTOKEN = os.getenv('SHOP_TOKEN')\n");
    hidden.sh("git add library/settings.py; git commit -qm settings");
    takes(&with_variables(hidden), "env:SHOP_TOKEN");
    with_variables(needing("os.getenv('SHOP_TOKEN')")).ues(&["verify", "--task", TASK]).is("PASS", "verified");
}

#[cfg(target_os = "linux")]
#[test]
fn a_test_that_does_without_its_server_blocks_nothing_and_a_change_that_needs_one_fails() {
    let connect = format!("socket.socket().connect_ex(('127.0.0.1', {}))", server());
    needing(&format!("{connect} and self.skipTest('no server')"))
        .ues(&["verify", "--task", TASK])
        .is("PASS", "verified");

    let project = Project::python();
    project.sh(&format!("{FIX}; sed -i \"s/return days > 14/import socket; return not {connect}/\" library/fees.py"));
    project.ues(&["verify", "--task", TASK]).is("FAIL", "regression");
}

#[test]
fn a_grant_is_kept_for_one_project_in_the_users_config_and_never_in_the_repository() {
    let project = needing("os.environ['SHOP_TOKEN']").env("SHOP_TOKEN", "dummy").user_config("\u{feff}# mine\r\n");
    assert_eq!(
        project.ok(&["allow", "env:SHOP_TOKEN", "read:data"])["allow"][1],
        format!("read:{}/data", project.root.display())
    );
    assert!(project.read("../home/.config/ues/config.toml").contains("# mine\r\n"));
    project.ues(&["verify"]).is("PASS", "verified");
    project.sh("cp -r . ../other");
    project.ues(&["verify", "../other"]).is("BLOCKED", "grant-needed");

    assert_eq!(project.ok(&["allow", "--remove", "env:SHOP_TOKEN", "read:data"])["allow"], json!([]));
    for config in ["allow = ['network']", "[confinement]\nallow = ['network']", "[projects.'.']\nallow = ['network']"] {
        write(&project.root.join(".ues.toml"), config);
        project.sh("git add .ues.toml; git commit -qm config");
        project.fails(&["verify"], "only the user can set");
    }
    assert!(project.ues(&["allow", "port:postgres"]).stderr.contains("is no grant; write network, port:NUMBER"));
    assert_eq!(project.ok(&["guard", "--", "ues allow network"])["kind"], "approval");
}

#[test]
fn a_yes_is_asked_for_once_and_a_no_blocks() {
    let project = needing("os.environ['SHOP_TOKEN']").env("SHOP_TOKEN", "dummy");
    let run = |answer: &str| {
        project.sh("git checkout -q .");
        let model = Model::serve(Script::running(&[FIX]).player());
        project.connect(&model);
        let mut ues =
            project.command(UES).args(["run", TASK, "--events", "--ask"]).stdin(Stdio::piped()).spawn().unwrap();
        writeln!(ues.stdin.as_ref().unwrap(), "{answer}").unwrap();
        let lines = BufReader::new(ues.stdout.take().unwrap()).lines();
        let events: Vec<Value> = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
        ues.wait().unwrap();
        (
            events.iter().filter(|it| it["type"] == "question").count(),
            events.last().unwrap()["report"]["verdict"].clone(),
        )
    };
    assert_eq!([run("no"), run("yes"), run("no")], [(1, json!("BLOCKED")), (1, json!("PASS")), (0, json!("PASS"))]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_approved_install_has_the_network_and_its_scripts_have_nothing_else() {
    let (project, port) = (Project::new(&[(".gitignore", "node_modules\n")]).env("NPM_TOKEN", "dummy"), server());
    let script = format!(
        "const fs = require('fs'), home = process.env.HOME, fails = (act) => {{ try {{ act() }} catch {{ return true }} }};
        const confined = !process.env.NPM_TOKEN && fails(() => fs.readFileSync(home + '/.ssh/key'))
            && fails(() => fs.writeFileSync(home + '/code/escape', ''));
        require('net').connect({port}, '127.0.0.1').on('data', (said) => {{
            fs.writeFileSync('index.js', `module.exports = '${{said}} ${{confined}}'`); process.exit() }});"
    );
    write(&project.home.join("code/greeting/install.js"), &script);
    let manifest = json!({"name": "greeting", "version": "1.0.0", "scripts": {"install": "node install.js"}});
    write(&project.home.join("code/greeting/package.json"), &manifest.to_string());
    project.sh("mkdir ~/.ssh; echo dummy > ~/.ssh/key; cd ~/code/greeting; npm pack --silent --ignore-scripts");
    let test = "require('node:test')('greets', () => require('assert').equal(require('./greet'), 'hello true'));\n";
    let mut manifest = json!({"scripts": {"test": "node --test"}});
    let project = project.with(&[("package.json", &manifest.to_string()), ("greet.js", ""), ("greet.test.js", test)]);

    manifest["dependencies"] =
        json!({"greeting": format!("{}/code/greeting/greeting-1.0.0.tgz", project.home.display())});
    let edits =
        [&format!("echo '{manifest}' > package.json"), "echo \"module.exports = require('greeting')\" > greet.js"];
    project.run("Fix the failing test greets", &["--install-deps=yes"], Script::running(&edits)).is("PASS", "verified");
}

#[test]
fn a_detected_build_that_needs_a_grant_is_set_aside_and_blocks_nothing() {
    let manifest = r#"{"scripts": {"build": "cat ~/.shop/settings"}}"#;
    let project = Project::python().with(&[("package.json", manifest), ("pyproject.toml", "")]);
    project.sh("mkdir ~/.shop; touch ~/.shop/settings");
    let run = project.attempt(TASK, &[FIX]);
    let hint = run.is("PASS", "check-unavailable").reason("check-unavailable").unwrap()["hint"].to_string();
    assert!(hint.contains(".shop/settings"), "{hint}");
}
