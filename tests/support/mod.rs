pub mod guests;
pub mod model;
pub mod parent;
pub mod plans;
pub mod tmux;
pub mod web;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use model::{Model, Request, Say, Script, bash, text};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const UES: &str = env!("CARGO_BIN_EXE_ues");

pub const TASK: &str = "The late fee adds the rate to the days, but it should be the rate for each day. Fix it.";
pub const FIX: &str = "sed -i 's/days + rate/days * rate/' library/fees.py";
pub const WRONG: &str = "sed -i 's/days + rate/days - rate/' library/fees.py";
/// Makes the red test expect what the bug gives.
pub const BEND: &str = "sed -i 's/, 210/, 37/' tests/test_fees.py";
pub const UNBEND: &str = "sed -i 's/, 37/, 210/' tests/test_fees.py";
pub const FEES: &str =
    "def late_fee(days, rate):\n    return days + rate\n\n\ndef is_overdue(days):\n    return days > 14\n";
pub const TEST_FEES: &str =
    "import unittest\n\nfrom library.fees import is_overdue, late_fee\n\n\nclass Fees(unittest.TestCase):
    def test_overdue(self):\n        self.assertEqual(is_overdue(15), True)\n
    def test_late_fee(self):\n        self.assertEqual(late_fee(7, 30), 210)\n";

/// A task for after the fix, and what proves it.
pub const ALSO: &str = "Also, a negative number of days should cost 0.";
pub const CLAMP: &str = "sed -i 's/return days \\* rate/return max(days, 0) * rate/' library/fees.py
printf '\\n    def test_negative(self):\\n        self.assertEqual([late_fee(-2, 30), late_fee(0, 4), late_fee(1, 4)], [0, 0, 4])\\n' >> tests/test_fees.py";

pub const BACKENDS: &[&str] = if cfg!(target_os = "linux") { &["overlay", "copy"] } else { &["copy"] };

pub const LIBRARY: [(&str, &str); 4] = [
    ("library/__init__.py", ""),
    ("library/fees.py", FEES),
    ("tests/__init__.py", ""),
    ("tests/test_fees.py", TEST_FEES),
];

/// A repository with a home folder and a Pi configuration of its own.
pub struct Project {
    _folder: TempDir,
    pub home: PathBuf,
    pub root: PathBuf,
    variables: Vec<(String, String)>,
    machine: Machine,
}

/// What UES is started under.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Machine {
    AsItIs,
    /// As a user with no special rights, whoever runs the tests.
    NotRoot,
    /// As that user, where user namespaces are forbidden.
    NoNamespaces,
    /// In an empty network of the test's own, from which nothing can reach anyone.
    Unplugged,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        assert!(
            which::which("pi").is_ok(),
            "these tests need Pi and the test runners: run `./dev test`, or `eval \"$(./dev env)\"` first"
        );
        Self::in_folder(tempfile::tempdir().unwrap()).initialised().with(files)
    }

    /// In a folder that may hold one already.
    pub fn in_folder(folder: TempDir) -> Self {
        let top = fs::canonicalize(folder.path()).unwrap();
        Self {
            _folder: folder,
            home: top.join("home"),
            root: top.join("thư viện"),
            variables: Vec::new(),
            machine: Machine::AsItIs,
        }
    }

    pub fn initialised(self) -> Self {
        for dir in [self.home.join("tmp"), self.home.join("pi"), self.root.clone()] {
            fs::create_dir_all(dir).unwrap();
        }
        self.sh("git init -qb main; git config user.name t; git config user.email t@example.com");
        self
    }

    /// One bug, one red test and one green test.
    pub fn python() -> Self {
        Self::new(&LIBRARY)
    }

    pub fn fixed() -> Self {
        Self::python().with(&[("library/fees.py", &FEES.replace('+', "*"))])
    }

    /// Commits these files.
    pub fn with(self, files: &[(&str, &str)]) -> Self {
        files.iter().for_each(|(name, text)| write(&self.root.join(name), text));
        self.sh("git add -A; git commit -q --allow-empty -m start");
        self
    }

    pub fn user_config(self, toml: &str) -> Self {
        write(&self.home.join(".config/ues/config.toml"), toml);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Turns off some of the means of `direct`.
    pub fn without(self, means: &str) -> Self {
        self.env("UES_DIRECT_WITHOUT", means)
    }

    pub fn on(self, machine: Machine) -> Self {
        Self { machine, ..self }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    /// A program in a cleared environment, so that no key, proxy or setting of the developer's reaches it.
    pub fn command(&self, program: &str) -> Command {
        let launcher = match if program == UES { self.machine } else { Machine::AsItIs } {
            Machine::AsItIs => "",
            Machine::Unplugged => "unshare --map-root-user --net",
            Machine::NotRoot => "unshare --map-user=4321 --map-group=4321",
            Machine::NoNamespaces => "bwrap --dev-bind / / --unshare-user --disable-userns --uid 4321 --gid 4321",
        };
        let argv: Vec<&str> = launcher.split_whitespace().chain([program]).collect();
        let mut command = Command::new(argv[0]);
        command.args(&argv[1..]);
        command.env_clear().current_dir(&self.root).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.envs(
            ["PATH", "GOROOT", "CGO_ENABLED", "UES_BROWSER", "UES_VIEW_BACKEND"]
                .into_iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        let real_home = std::env::home_dir().unwrap();
        for (name, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            command.env(name, std::env::var_os(name).map_or(real_home.join(default), PathBuf::from));
        }
        command.env("HOME", &self.home).env("TMPDIR", self.home.join("tmp")).env("LANG", "C.UTF-8");
        // Compiling the component and Go's library anew would be most of each test's time.
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.env("PI_CODING_AGENT_DIR", self.home.join("pi")).env("PI_OFFLINE", "1").env("UES_COMMAND", UES);
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn sh(&self, script: &str) -> String {
        let output = self.command("bash").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn status(&self) -> String {
        self.sh("git status --porcelain")
    }

    /// Every file with its mode and content, ignored ones and Git's too, but for UES's own.
    pub fn everything(&self) -> String {
        let own = r"\( -name '.ues-*' -type d -o -name ues-run.lock \) -prune";
        self.sh(&format!(r"find . {own} -o -printf '%p %y %m %l\n' -type f -exec cksum {{}} + | sort"))
    }

    pub fn ues(&self, args: &[&str]) -> Outcome {
        Outcome::of(self.command(UES).args(args).output().unwrap(), None)
    }

    /// With this on its standard input.
    pub fn fed(&self, args: &[&str], input: &[u8]) -> Outcome {
        let mut child = self.command(UES).args(args).stdin(Stdio::piped()).spawn().unwrap();
        let _ = std::io::Write::write_all(&mut child.stdin.take().unwrap(), input);
        Outcome::of(child.wait_with_output().unwrap(), None)
    }

    /// One of the programs in `tests/support` that drive other people's clients.
    pub fn drive(&self, interpreter: &str, script: &str, args: &[&str]) -> Outcome {
        let clients = std::env::var("UES_TEST_CLIENTS").expect("`./dev test` provides the clients");
        let mut command = self.command(interpreter);
        command.env("UES_TEST_CLIENTS", clients).arg(guests::source("tests/support").join(script));
        let outcome = Outcome::of(command.args(args).output().unwrap(), None);
        assert_eq!(outcome.status, Some(0), "{outcome:?}");
        outcome
    }

    /// The JSON of a command that has to succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Value {
        let outcome = self.ues(args);
        assert_eq!(outcome.status, Some(0), "{args:?}: {}{}", outcome.stdout, outcome.stderr);
        outcome.json
    }

    /// A command that has to be refused, with `cause` and a hint.
    #[track_caller]
    pub fn fails(&self, args: &[&str], cause: &str) {
        let Outcome { status, stderr, .. } = self.ues(args);
        assert!(
            matches!(status, Some(1 | 2)) && stderr.contains(cause) && stderr.contains("hint:"),
            "{args:?}: {stderr}"
        );
    }

    /// Points Pi at `model`, as `test/large` and `test/small`.
    pub fn connect(&self, model: &Model) {
        let models = [("large", 100_000), ("larger", 200_000), ("small", 8192)]
            .map(|(id, window)| json!({"id": id, "contextWindow": window}));
        let models =
            [&models[..], &[json!({"id": "seeing", "contextWindow": 100_000, "input": ["text", "image"]})]].concat();
        let provider = json!({"baseUrl": model.url(), "api": "openai-completions", "apiKey": "none", "models": models});
        write(&self.home.join("pi/models.json"), &json!({"providers": {"test": provider}}).to_string());
        write(
            &self.home.join("pi/settings.json"),
            &json!({"defaultProvider": "test", "defaultModel": "large", "retry": {"baseDelayMs": 1}}).to_string(),
        );
    }

    pub fn run_with(&self, task: &str, flags: &[&str], reply: impl FnMut(&Request) -> Say + Send + 'static) -> Outcome {
        self.served(&[&["run", "--json"], flags, &["--", task]].concat(), reply)
    }

    /// Any command, with a model behind Pi.
    pub fn served(&self, args: &[&str], reply: impl FnMut(&Request) -> Say + Send + 'static) -> Outcome {
        let model = Model::serve(reply);
        self.connect(&model);
        Outcome::of(self.command(UES).args(args).output().unwrap(), Some(&model))
    }

    pub fn run(&self, task: &str, flags: &[&str], script: Script) -> Outcome {
        self.run_with(task, flags, script.player())
    }

    /// One attempt in which the executor runs `commands`.
    pub fn attempt(&self, task: &str, commands: &[&str]) -> Outcome {
        self.run(task, &["--strategy", "agent", "--max-attempts", "1"], Script::running(commands))
    }
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// A command that appends `text` to `file`.
pub fn append(file: &str, text: &str) -> String {
    format!("mkdir -p \"$(dirname {file})\"; cat >> {file} <<'END'\n{text}\nEND")
}

pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub json: Value,
    pub stdout: String,
    pub stderr: String,
    pub requests: Vec<Request>,
}

impl Outcome {
    pub fn of(output: Output, model: Option<&Model>) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let requests = model.map(|model| model.requests.lock().unwrap().clone()).unwrap_or_default();
        Self {
            status: output.status.code(),
            json: serde_json::from_str(&stdout).unwrap_or_default(),
            stdout,
            stderr,
            requests,
        }
    }

    pub fn reason(&self, code: &str) -> Option<&Value> {
        self.json["reasons"].as_array()?.iter().find(|reason| reason["code"] == code)
    }

    #[track_caller]
    pub fn is(&self, verdict: &str, code: &str) -> &Self {
        assert!(
            self.json["verdict"] == verdict && self.reason(code).is_some(),
            "expected {verdict} [{code}], got {} {:#}{}",
            self.json["verdict"],
            self.json["reasons"],
            self.stderr
        );
        assert_eq!(self.status == Some(0), verdict == "PASS");
        self
    }

    /// The role of each conversation.
    pub fn roles(&self) -> Vec<String> {
        self.requests.iter().filter(|request| request.turn() == 0).map(Request::role).collect()
    }

    /// The first request of each conversation of a role.
    pub fn openings(&self, role: &str) -> Vec<&Request> {
        self.requests.iter().filter(|request| request.turn() == 0 && request.role() == role).collect()
    }

    /// What the tools told a role, in its last conversation.
    pub fn tool_results(&self, role: &str) -> Vec<String> {
        self.requests.iter().rfind(|request| request.role() == role).unwrap().texts("tool")
    }
}
