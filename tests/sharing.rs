//! Components from a real registry, a web server and Git, all on this machine.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use serde_json::Value;

use crate::support::guests::rogue;
use crate::support::web::Running;
use crate::support::*;

/// Its `url` is its host and port.
fn registry(project: &Project, more: &str) -> Running {
    let url = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let (config, data) = (project.home.join("registry.yml"), project.home.join("registry"));
    write(
        &config,
        &format!("version: 0.1\nstorage: {{filesystem: {{rootdirectory: {data:?}}}}}\nhttp: {{addr: {url:?}}}\n{more}"),
    );
    let mut command = project.command("docker-registry");
    let child = command.arg("serve").arg(config).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let running = Running { child, url };
    wait_until("the registry listens", || TcpStream::connect(&running.url).is_ok());
    running
}

/// The same repository, for a user who has installed nothing.
fn clone_of(project: &Project) -> Project {
    let clone = Project::python();
    clone.sh(&format!("git fetch -q '{}'; git reset -q --hard FETCH_HEAD; {FIX}", project.root.display()));
    clone
}

fn installed(project: &Project) -> Vec<Value> {
    let mut all = project.ok(&["component", "list"])["components"].as_array().unwrap().clone();
    all.retain(|it| it["source"] == "installed");
    all
}

/// Answers each request with these bytes, and says that there are `length` of them.
fn serving(body: Vec<u8>, length: usize) -> String {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/gate.wasm", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]);
            let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    url
}

#[test]
fn a_fresh_clone_gets_a_published_gate_with_one_command_even_after_its_tag_has_moved() {
    let project = Project::python();
    let registry = registry(&project, "");
    let tag = format!("oci://{}/team/gate:1", registry.url);
    project.ok(&["component", "publish", &rogue("gate"), &tag]);
    project.ok(&["component", "use", "rogue-gate", "--project", "--set", "act=hello"]);
    project.sh("git add -A; git commit -qm gate");
    project.ok(&["component", "publish", &rogue("proposer"), &tag]);
    let manifests = project.sh("grep -rah layers ~/registry");
    assert!(manifests.contains("application/vnd.wasm.config.v0+json") && manifests.contains("application/wasm"));

    let clone = clone_of(&project);
    let blocked = clone.ues(&["verify", "--task", TASK]);
    assert!(blocked.is("BLOCKED", "component-missing").stdout.contains("ues component sync"));
    assert!(clone.ok(&["component", "sync"])["components"][0]["fetchedFrom"].is_string());
    let passed = clone.ues(&["verify", "--task", TASK]);
    assert_eq!(passed.is("PASS", "verified").json["evidence"]["findings"][0]["message"], "hello");
    assert_eq!(clone.ok(&["component", "inspect", "rogue-gate"])["grants"]["log"], false);

    drop(registry);
    assert!(clone.ok(&["component", "sync"])["components"][0]["fetchedFrom"].is_null());
    let offline = clone_of(&project).ues(&["component", "sync"]);
    assert!(offline.status == Some(1) && offline.stdout.contains("no component could be fetched"), "{offline:?}");
}

#[test]
fn a_registry_that_lacks_the_component_or_has_damaged_it_installs_nothing() {
    let (author, project) = (Project::python(), Project::python());
    let registry = registry(&author, "");
    let tag = format!("{}/team/gate:1", registry.url);
    project.fails(&["component", "add", &tag], "no component could be fetched");
    let sha256 = author.ok(&["component", "publish", &rogue("gate"), &tag])["sha256"].take();
    author.sh(&format!(
        "sed -i s/rogue-gate/other-gate/ ~/registry/docker/registry/v2/blobs/*/*/{}/data",
        sha256.as_str().unwrap()
    ));
    project.fails(&["component", "add", &tag], "damaged");
    assert!(installed(&project).is_empty());
}

#[test]
fn a_private_registry_takes_the_login_that_docker_has_stored() {
    let project = Project::python();
    // The bcrypt of `dummy`.
    write(&project.home.join("users"), "team:$2b$04$goh0DwJsVjAJxKEoykeFhuJSniuSj4s0UJcfi2kdKh4YqV40j3xYu\n");
    let registry =
        registry(&project, &format!("auth: {{htpasswd: {{realm: test, path: {:?}}}}}", project.home.join("users")));
    let publish = ["component", "publish", &rogue("gate"), &format!("oci://{}/gate:1", registry.url)];
    project.fails(&publish, "docker login");
    let login = serde_json::json!({"auths": {&registry.url: {"auth": "dGVhbTpkdW1teQ=="}}});
    write(&project.home.join(".docker/config.json"), &login.to_string());
    project.ok(&publish);
}

#[test]
fn a_download_that_is_wrong_cut_or_too_large_changes_nothing() {
    let (project, good) = (Project::python(), std::fs::read(rogue("gate")).unwrap());
    let (whole, half) = (serving(good.clone(), good.len()), good[..good.len() / 2].to_vec());
    project.fails(&["component", "add", &whole, "--sha256", &"0".repeat(64)], "not the one given");
    for (url, cause) in [
        (serving(half.clone(), good.len()), "cut short"),
        (serving(half.clone(), half.len()), "cut short"),
        (serving(half, 1 << 30), "larger than the limit of 64 MiB"),
        (serving(b"<html>".into(), 6), "not WebAssembly"),
    ] {
        project.fails(&["component", "add", &url], cause);
    }
    assert!(installed(&project).is_empty());

    project.ok(&["component", "add", &whole]);
    project.ok(&["component", "use", "rogue-gate", "--project"]);
    let pinned = project.read(".ues.toml");
    let clone = Project::python()
        .with(&[(".ues.toml", &pinned.replace(&whole, &serving([&good, &[0, 1, 0][..]].concat(), good.len() + 3)))]);
    assert!(clone.ues(&["component", "sync"]).status == Some(1) && installed(&clone).is_empty());
}

#[test]
fn a_git_url_is_pinned_to_its_commit() {
    let (author, project) = (Project::python(), Project::python());
    author.sh(&format!("mkdir out; cp '{}' out/gate.wasm; git add -A; git commit -qm gate", rogue("gate")));
    let url = format!("git+file://{}#out/gate.wasm", author.root.display());
    project.fails(&["component", "add", &url.replace("out/gate", "gate")], "gate.wasm");
    project.ok(&["component", "add", &url]);
    project.ok(&["component", "use", "rogue-gate", "--project"]);
    project.sh("git add -A; git commit -qm gate");
    author.sh("git rm -q out/gate.wasm; git commit -qm gone");
    let clone = clone_of(&project);
    clone.ok(&["component", "sync"]);
    clone.ues(&["verify", "--task", TASK]).is("PASS", "verified");
}
