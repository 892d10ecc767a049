//! A parent Pi with the package installed, driven over RPC as an editor would.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::{Model, Project};

pub struct Parent {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Parent {
    pub fn start(project: &Project, model: &Model) -> Self {
        project.connect(model);
        project.sh(&format!("pi install '{}'", env!("CARGO_MANIFEST_DIR")));
        let mut command = project.command("pi");
        command.args(["--mode", "rpc", "--no-session"]).stdin(Stdio::piped()).stderr(Stdio::inherit());
        let mut process = command.spawn().unwrap();
        Self { lines: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    pub fn send(&mut self, command: &Value) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{command}").unwrap();
    }

    pub fn say(&mut self, message: &str) {
        self.send(&json!({"type": "prompt", "message": message}));
    }

    pub fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let mut events = self.lines.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        events.find(wanted).expect("Pi ended first")
    }

    pub fn ask(&mut self, command: &str) -> Value {
        self.send(&json!({"type": command}));
        self.until(|event| event["command"] == command)["data"].take()
    }

    /// The message with which a slash command ends.
    pub fn result(&mut self) -> Value {
        let mut event = self.until(|event| {
            event["notifyType"] == "error"
                || event["type"] == "message_end" && event["message"]["customType"] == "ues-result"
        });
        assert!(event["notifyType"].is_null(), "{event}");
        event["message"].take()
    }
}

impl Drop for Parent {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
