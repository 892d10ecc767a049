//! One Pi process in RPC mode: a JSON object per line, each way.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use ues_core::Problem;
use ues_workspace::process::{self, Cancelled, Supervisor};

use super::Pi;
use super::wire::Event;

/// How long Pi may take over a command that involves no model.
const COMMAND_TIME: Duration = Duration::from_secs(90);

pub struct Rpc {
    supervisor: Supervisor,
    child: Child,
    stdin: ChildStdin,
    events: mpsc::UnboundedReceiver<Event>,
    stderr: JoinHandle<String>,
    sent: u64,
}

impl Rpc {
    pub fn spawn(supervisor: &Supervisor, argv: &[OsString], dir: &Path) -> Result<Self> {
        let mut command = supervisor.command(argv, dir)?;
        command.env("UES_CHILD", "1").env("PI_SKIP_VERSION_CHECK", "1").env("PI_TELEMETRY", "0");
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot start Pi")?;
        let (Some(stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            bail!("Pi was started without its pipes");
        };
        let (sender, events) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut lines = BufReader::new(stdout).split(b'\n');
            while let Ok(Some(line)) = lines.next_segment().await {
                let _ = sender.send(parse(&line));
            }
        });
        let stderr = tokio::spawn(async move {
            let mut start = Vec::new();
            let _ = (&mut stderr).take(16 * 1024).read_to_end(&mut start).await;
            let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
            String::from_utf8_lossy(&start).into_owned()
        });
        Ok(Self { supervisor: supervisor.clone(), child, stdin, events, stderr, sent: 0 })
    }

    /// A Pi that has died shows when its output ends, so a failed write needs no error of its own.
    pub async fn send(&mut self, message: &Value) {
        let _ = self.stdin.write_all(format!("{message}\n").as_bytes()).await;
    }

    /// The next event, or `None` after `patience` without one.
    pub async fn next(&mut self, patience: Duration) -> Result<Option<Event>> {
        tokio::select! {
            biased;
            () = self.supervisor.cancelled() => bail!(Cancelled),
            event = self.events.recv() => match event {
                Some(event) => Ok(Some(event)),
                None => bail!(Pi::failed(&self.last_words().await)),
            },
            () = tokio::time::sleep(patience) => Ok(None),
        }
    }

    async fn last_words(&mut self) -> String {
        let stderr = std::mem::replace(&mut self.stderr, tokio::spawn(async { String::new() }));
        tokio::time::timeout(Duration::from_secs(2), stderr).await.ok().and_then(Result::ok).unwrap_or_default()
    }

    /// Sends a command and returns its data.
    pub async fn call(&mut self, mut command: Value) -> Result<Value> {
        self.sent += 1;
        let ours = self.sent.to_string();
        command["id"] = json!(ours);
        self.send(&command).await;
        loop {
            match self.next(COMMAND_TIME).await? {
                Some(Event::Response { id, success: true, data, .. }) if id.as_ref() == Some(&ours) => return Ok(data),
                Some(Event::Response { id, error, .. }) if id.as_ref() == Some(&ours) => {
                    let message = format!(
                        "Pi refused `{}`: {}",
                        command["type"].as_str().unwrap_or_default(),
                        error.unwrap_or_default()
                    );
                    bail!(Problem::new("pi-failed", message, "check that `pi -p hello` works with this model"));
                }
                Some(Event::ExtensionUiRequest { id, .. }) => self.dismiss(&id).await,
                Some(_) => {}
                None => bail!(Pi::failed("it did not answer")),
            }
        }
    }

    /// Nobody is there to answer a dialog, and an open one would block Pi.
    pub async fn dismiss(&mut self, dialog: &str) {
        self.send(&json!({"type": "extension_ui_response", "id": dialog, "cancelled": true})).await;
    }

    pub fn ask_to_end(&self) {
        process::ask_to_end(&self.child);
    }

    pub async fn end(&mut self) {
        process::end(&mut self.child).await;
    }
}

fn parse(line: &[u8]) -> Event {
    ues_core::text::lossy_json(&String::from_utf8_lossy(line)).unwrap_or(Event::Other)
}
