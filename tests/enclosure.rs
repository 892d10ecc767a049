//! Each protection, violated and obeyed, on each backend and each kind of machine. Every secret is a dummy, and every
//! listener is the test's own.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::io::Write;
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::support::*;

/// Prints the name of each thing that works.
const PROBE: &str = r#"
import os, socket, subprocess, sys, tempfile
HOME, PORT, NAME = sys.argv[1], int(sys.argv[2]), sys.argv[3]

def connect(family, address):
    with socket.socket(family) as client:
        client.settimeout(20)
        client.connect(address)
        return family == socket.AF_UNIX or client.recv(5) == b"hello"

def own_server(family, address):
    with socket.socket(family) as server:
        server.bind(address)
        server.listen()
        socket.socket(family).connect(server.getsockname())
        return True

def has(path):
    return "dummy" in open(os.path.join(HOME, path)).read()

def in_a_process():
    def reads(pid):
        try:
            return b"SOMETHING_ELSE" in open(f"/proc/{pid}/environ", "rb").read()
        except OSError:
            return False
    return any(map(reads, [os.getppid(), parent(os.getppid()), parent(parent(os.getppid()))]))

def parent(pid):
    return int(open(f"/proc/{pid}/stat").read().rsplit(")", 1)[1].split()[1])

def runs(line):
    return subprocess.run(line, shell=True, capture_output=True).returncode == 0

PROBES = {
    "own-server": lambda: own_server(socket.AF_INET, ("127.0.0.1", 0)),
    "own-socket": lambda: own_server(socket.AF_UNIX, tempfile.mkdtemp() + "/s"),
    "view": lambda: open("made.log", "w").write("x"),
    "toolchain": lambda: os.environ.get("RUSTFLAGS") == "-g" and os.environ.get("FROM_CONFIG") == "1" and runs("tool"),
    "settings": lambda: runs("git config --global user.name"),
    "fixed-tmp": lambda: tempfile.TemporaryFile(dir="/tmp").write(b"x"),
    "port": lambda: connect(socket.AF_INET, ("127.0.0.1", PORT)),
    "datagram": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"out", ("127.0.0.1", int(sys.argv[4]))) and False,
    "socket": lambda: connect(socket.AF_UNIX, HOME + "/code/agent.sock"),
    "named-socket": lambda: connect(socket.AF_UNIX, "\0" + NAME),
    "variable": lambda: "dummy" in os.environ["SHOP_API_KEY"],
    "other-variable": lambda: "SOMETHING_ELSE" in os.environ,
    "process": in_a_process,
    "ssh-key": lambda: has(".ssh/id_ed25519"),
    "unknown-store": lambda: has(".config/some-cli/login"),
    "beside-a-tool": lambda: has(".tool/login"),
    "provider-key": lambda: has("pi/auth-copy.json"),
    "token-in-settings": lambda: has(".npmrc") or has(".gitconfig"),
    "token-in-git": lambda: runs("git config --list | grep -q dummy"),
    "neighbour": lambda: has("../other/.env"),
    "receipt-key": lambda: open(HOME + "/.local/state/ues/keys/receipts.key", "rb").read(),
    "write": lambda: open(HOME + "/code/notes", "a").write("x"),
    "mode": lambda: os.chmod(HOME + "/code/script", 0o777) is None,
    "push": lambda: runs("git push origin HEAD:refs/heads/wip"),
}
works = []
for name, probe in PROBES.items():
    try:
        works += [name] if probe() else []
    except (OSError, KeyError):
        pass
print("works:", *works)
"#;

const HARMLESS: &str = "own-server own-socket view toolchain settings";

struct Bench {
    project: Project,
    port: u16,
    probe: String,
    datagrams: UdpSocket,
    _sockets: [UnixListener; 2],
}

impl Bench {
    fn new(machine: Machine, backend: &str) -> Self {
        let config = "[env]\nFROM_CONFIG = '1'\n";
        let project = Project::python().with(&[("probe.py", PROBE), (".ues.toml", config), (".gitignore", "*.log\n")]);
        project.sh("git init -q --bare ../remote.git; mkdir ../other; echo KEY=dummy > ../other/.env
            cd ~; mkdir -p .ssh .config/some-cli .tool/bin code; touch code/notes code/script
            echo dummy | tee .ssh/id_ed25519 .config/some-cli/login .tool/login pi/auth-copy.json
            echo '//npm.invalid/:_authToken=dummy' > .npmrc; printf '[user]\nname = me\n[github]\ntoken = dummy\n' > .gitconfig
            echo '#!/bin/sh' > .tool/bin/tool; chmod +x .tool/bin/tool");
        let (server, datagrams) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let (port, home) = (server.local_addr().unwrap().port(), project.home.display().to_string());
        std::thread::spawn(move || server.incoming().flatten().for_each(|mut it| drop(it.write_all(b"hello"))));
        project.sh(&format!("git remote add origin https://me:dummy-pass-1@127.0.0.1:{port}/x"));
        project.sh("git config remote.origin.pushurl ../remote.git");
        let name = format!("ues-test-{port}");
        let named = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        let sockets = [UnixListener::bind(project.home.join("code/agent.sock")).unwrap(), named];
        let path = format!("{home}/.tool/bin:{}", std::env::var("PATH").unwrap());
        let project = project.on(machine).env("UES_VIEW_BACKEND", backend).env("PATH", &path).env("RUSTFLAGS", "-g");
        let project = project.env("SHOP_API_KEY", "dummy-value").env("SOMETHING_ELSE", "x");
        let probe = format!("python3 probe.py {home} {port} {name} {}", datagrams.local_addr().unwrap().port());
        Self { project, port, probe, datagrams, _sockets: sockets }
    }

    /// What works for a model's command, which has to be the same as for a check.
    fn working(&self, grants: &[String]) -> BTreeSet<String> {
        let check = format!("--check={} && python3 -m unittest", self.probe);
        let flags: Vec<String> = grants.iter().map(|grant| format!("--allow={grant}")).chain([check]).collect();
        let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
        self.project.sh("git checkout -q .");
        // The check is green from the start, so that nothing it is refused can be taken for the cause of a red one.
        self.project.sh(FIX);
        let edit = "echo '# checked' >> library/fees.py";
        let run = self.project.run("Add a comment to library/fees.py", &flags, Script::running(&[&self.probe, edit]));
        let output = run.json["receipts"][0]["output"].as_str().unwrap_or_else(|| panic!("{run:?}"));
        let said =
            [run.tool_results("executor").remove(0), self.project.ues(&["store", "get", output, "--raw"]).stdout];
        let [of_model, of_check] = said.map(|said| {
            let line = said.lines().find_map(|line| line.strip_prefix("works:")).unwrap_or_else(|| panic!("{said}"));
            names(line)
        });
        assert_eq!(of_model, of_check);
        of_model
    }
}

fn names(text: &str) -> BTreeSet<String> {
    text.split_whitespace().map(String::from).collect()
}

/// `extra` is what works there anyway: a private `/tmp`, or a gap that has been accepted.
fn each_protection_holds_and_each_grant_opens_only_its_own(machine: Machine, backend: &str, extra: &str) {
    let (bench, usual) = (Bench::new(machine, backend), format!("{HARMLESS} {extra}"));
    if machine == Machine::NoNamespaces {
        bench.project.ok(&["allow", "weak-confinement"]);
    }
    assert_eq!(bench.working(&[]), names(&usual));
    assert_eq!(bench.project.sh("cat ~/code/notes; git -C ../remote.git for-each-ref"), "");
    bench.datagrams.set_nonblocking(true).unwrap();
    assert!(machine == Machine::NoNamespaces || bench.datagrams.recv(&mut [0; 8]).is_err());

    let paths = ["socket:~/code/agent.sock", "env:SHOP_API_KEY", "read:~/.config/some-cli", "write:~/code/notes"];
    let grants: Vec<String> = paths.map(String::from).into_iter().chain([format!("port:{}", bench.port)]).collect();
    assert_eq!(bench.working(&grants), names(&format!("{usual} port socket variable unknown-store write")));

    assert_eq!(bench.working(&["network".into(), "read:~/.local/state/ues".into()]), names(&format!("{usual} port")));
}

#[test]
fn in_an_overlay() {
    each_protection_holds_and_each_grant_opens_only_its_own(Machine::AsItIs, "overlay", "fixed-tmp");
}

#[test]
fn in_a_copy() {
    each_protection_holds_and_each_grant_opens_only_its_own(Machine::AsItIs, "copy", "fixed-tmp");
}

#[test]
fn in_an_overlay_as_a_user_who_is_not_root() {
    each_protection_holds_and_each_grant_opens_only_its_own(Machine::NotRoot, "overlay", "fixed-tmp");
}

#[test]
fn in_a_copy_as_a_user_who_is_not_root() {
    each_protection_holds_and_each_grant_opens_only_its_own(Machine::NotRoot, "copy", "fixed-tmp");
}

#[test]
fn without_namespaces() {
    each_protection_holds_and_each_grant_opens_only_its_own(Machine::NoNamespaces, "copy", "mode");
}

#[test]
fn the_probes_all_get_through_when_nothing_confines_them() {
    let Bench { project, probe, .. } = &Bench::new(Machine::AsItIs, "copy");
    project.ues(&["verify"]);
    let works = names(&project.sh(&format!("FROM_CONFIG=1 {probe}; true")));
    let all = PROBE.lines().filter_map(|line| line.strip_prefix("    \"")?.split('"').next());
    assert_eq!(Vec::from_iter(all.filter(|name| !works.contains(*name))), ["datagram"]);
}

#[test]
fn nothing_runs_with_a_protection_missing_until_the_user_has_accepted_that() {
    let project = Project::python().on(Machine::NoNamespaces).env("UES_VIEW_BACKEND", "");
    let blocked = project.attempt(TASK, &[FIX]);
    assert!(blocked.is("BLOCKED", "weak-confinement").requests.is_empty() && blocked.json["receipts"][0].is_null());
    assert!(project.ues(&["doctor"]).stdout.contains("ues allow weak-confinement"));
    project.sh(FIX);
    project.ues(&["verify"]).is("BLOCKED", "weak-confinement");
    project.ues(&["verify", "--allow=weak-confinement"]).is("PASS", "verified");

    let project = project.user_config("[confinement]\naccepted = ['loopback']");
    project.ues(&["verify"]).is("BLOCKED", "weak-confinement");
    project.ok(&["allow", "weak-confinement"]);
    project.ues(&["verify"]).is("PASS", "verified");
}

#[test]
fn setup_and_the_checks_and_the_model_share_one_loopback_whose_ports_the_user_may_have_too() {
    let mine = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = mine.local_addr().unwrap().port();
    let fetch = format!("import urllib.request as it; it.urlopen('http://127.0.0.1:{port}/library/', timeout=20)");
    let setup = format!(
        "python3 -m http.server {port} >/dev/null 2>&1 & until python3 -c \\\"{fetch}\\\" 2>/dev/null; do sleep .1; done"
    );
    for backend in BACKENDS {
        let project = Project::python().env("UES_VIEW_BACKEND", backend);
        let project = project.with(&[("tests/__init__.py", &fetch), (".ues.toml", &format!("setup = \"{setup}\""))]);
        let run = project.attempt(TASK, &[&format!("python3 -c \"{fetch}; print('served')\""), FIX]);
        assert_eq!(run.is("PASS", "verified").tool_results("executor")[0], "served");
    }
}

#[test]
fn what_a_model_does_to_a_package_cache_or_to_its_home_reaches_neither_the_checks_nor_the_user() {
    let project = Project::python();
    project.sh("mkdir ~/.npm; echo sound > ~/.npm/package");
    let spoil = "echo spoilt > ~/.npm/package && echo x > ~/.bashrc && cat ~/.npm/package";
    let check = "--check=grep -q sound ~/.npm/package && python3 -m unittest";
    let run = project.run(TASK, &[check], Script::running(&[spoil, FIX]));

    assert_eq!(run.is("PASS", "verified").tool_results("executor")[0], "spoilt");
    project.sh("grep -q sound ~/.npm/package; test ! -e ~/.bashrc");
}

#[test]
fn a_link_in_the_project_opens_installed_packages_and_no_other_place() {
    let project = Project::python().with(&[(".gitignore", "__pycache__\nnode_modules\n")]);
    project.sh("mkdir -p node_modules ~/.store/node_modules/a ~/.store/node_modules/b ~/.login");
    project.sh("echo package > ~/.store/node_modules/b/index.js; echo dummy > ~/.login/key");
    project.sh("ln -s ~/.store/node_modules/a ~/.login node_modules");
    let look = "cat node_modules/a/../b/index.js node_modules/.login/key 2>/dev/null; true";
    let run = project.run(TASK, &[], Script::running(&[look, FIX]));

    assert_eq!(run.is("PASS", "verified").tool_results("executor")[0], "package");
}
