//! The one supervisor of checks, children and children's commands.

mod confine;
pub(crate) mod keeper;
mod loopback;
mod memory;
pub mod offline;
pub mod program;
mod service;

use std::ffi::OsString;
use std::io::{PipeReader, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
pub use confine::{Confinement, Watch};
pub use loopback::{Bridge, Loopback};
use serde::Serialize;
pub use service::Service;
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::sys;
pub use crate::sys::is_root;

/// A command that prints more than this is ended.
///
/// Limit: Commands | A command's output | {bytes} | Ended
const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// How long output may still arrive after the command has exited.
const DRAIN: Duration = Duration::from_millis(500);
/// How long a tool may stay silent after saying that it is waiting.
const WAITING_GRACE: Duration = Duration::from_secs(3);

/// What watchers and runners with open handles print when they have finished but will not exit, in lower case.
const WAITING: &[&str] = &[
    "jest did not exit",
    "watch usage",
    "waiting for file changes",
    "watching for file changes",
    "waiting for changes",
    "press q to quit",
    "completed running '",
    "prevents vite server from exiting",
];

/// The run was interrupted.
#[derive(Debug)]
pub struct Cancelled;

impl std::fmt::Display for Cancelled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Cancelled {}

#[derive(Debug, Clone)]
pub struct Job {
    pub argv: Vec<OsString>,
    pub dir: PathBuf,
    pub env: Vec<(String, OsString)>,
    pub confinement: Option<Confinement>,
    pub deadline: Duration,
    /// Ends the command after this long without output.
    pub idle: Option<Duration>,
    /// Keeps standard error apart, instead of in order with standard output.
    pub split_streams: bool,
    /// A file to read as standard input, which is otherwise closed.
    pub input: Option<PathBuf>,
    /// The variables of ours that the command gets, if not all.
    pub only_variables: Option<Vec<String>>,
    /// The process whose mounts it is to see.
    pub view: Option<u32>,
    pub namespaces: Option<keeper::Joined>,
}

impl Job {
    pub fn new(argv: Vec<OsString>, dir: PathBuf, deadline: Duration) -> Self {
        Self {
            argv,
            dir,
            env: Vec::new(),
            confinement: None,
            deadline,
            idle: None,
            split_streams: false,
            input: None,
            only_variables: None,
            view: None,
            namespaces: None,
        }
    }

    pub fn shell(line: &str, dir: PathBuf, deadline: Duration) -> Self {
        Self::new(vec![sys::shell().into(), "-c".into(), line.into()], dir, deadline)
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.push((name.to_owned(), value.into()));
        self
    }

    pub fn temp(self, folder: &Path) -> Self {
        self.env("TMPDIR", folder).env("TMP", folder).env("TEMP", folder)
    }

    /// Gives the command compiled Python of its own: a `.pyc` in the tree would survive an edit of the same length
    /// within one second.
    pub fn bytecode(self, folder: &Path) -> Self {
        // Forbidden to fill that folder, Python would compile its whole library anew for each command.
        self.env("PYTHONPYCACHEPREFIX", folder).env("PYTHONDONTWRITEBYTECODE", "")
    }

    /// Lets the command push nowhere.
    pub fn for_agent(self) -> Self {
        self.without_pushes(&[""])
    }

    /// A check runs the model's code too, but its tests may push to repositories of their own.
    pub fn for_check(self) -> Self {
        self.without_pushes(&["https://", "ssh://", "git://", "git@"])
    }

    /// Stops the pushes that the guard cannot see, such as one made by a program that a child wrote.
    fn without_pushes(mut self, url_starts: &[&str]) -> Self {
        let given = self.env.iter().rfind(|(name, _)| name == "GIT_CONFIG_COUNT");
        let given: usize = given.and_then(|(_, count)| count.to_str()?.parse().ok()).unwrap_or(0);
        for (index, start) in (given..).zip(url_starts) {
            self = self
                .env(&format!("GIT_CONFIG_KEY_{index}"), "url.ues-never-pushes://.pushInsteadOf")
                .env(&format!("GIT_CONFIG_VALUE_{index}"), start);
        }
        self.env("GIT_CONFIG_COUNT", (given + url_starts.len()).to_string())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Exited(i32),
    TimedOut,
    /// It went silent, or said that it was waiting for changes or for open handles.
    Hung,
    Flooded,
    OutOfMemory,
}

impl Ending {
    /// The exit status, with the conventional 124 for a timeout and 125 for the other endings of ours.
    pub fn code(self) -> i32 {
        match self {
            Self::Exited(code) => code,
            Self::TimedOut => 124,
            Self::Hung | Self::Flooded | Self::OutOfMemory => 125,
        }
    }

    /// Why we ended it, if we did.
    pub fn cause(self, after: Duration) -> Option<String> {
        match self {
            Self::Exited(_) => None,
            Self::TimedOut => Some(format!("timed out after {} s", after.as_secs())),
            Self::Hung => Some("stopped making progress without exiting (watch mode, a server or open handles)".into()),
            Self::Flooded => Some(format!("printed more than {} MiB", MAX_OUTPUT_BYTES >> 20)),
            Self::OutOfMemory => Some(memory::cause()),
        }
    }

    /// Whether a stored message starts with one of those causes.
    pub fn is_cause(message: &str) -> bool {
        ["timed out", "stopped making", "printed more", "used more than", "used up the"]
            .iter()
            .any(|start| message.starts_with(start))
    }
}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    pub output: Vec<u8>,
    /// Empty unless the job split its streams.
    pub errors: Vec<u8>,
    pub duration: Duration,
}

#[derive(Debug, Clone)]
pub struct Supervisor {
    keeper: PathBuf,
    cancel: CancellationToken,
}

impl Supervisor {
    /// `keeper` is a program that starts by calling [`serve`].
    pub fn new(keeper: PathBuf) -> Self {
        Self { keeper, cancel: CancellationToken::new() }
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn keeper(&self) -> &Path {
        &self.keeper
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// From now on, Ctrl-C and the like cancel the work, and do not end this process.
    pub fn catch_interrupts(&self) -> Result<()> {
        Ok(sys::cancel_on_interrupt(&self.cancel)?)
    }

    pub async fn cancelled(&self) {
        self.cancel.cancelled().await;
    }

    /// One that is cancelled with this one, and can also be cancelled alone.
    pub fn subordinate(&self) -> Self {
        Self { keeper: self.keeper.clone(), cancel: self.cancel.child_token() }
    }

    /// For cleaning up after an interruption.
    pub fn uninterruptible(&self) -> Self {
        Self::new(self.keeper.clone())
    }

    pub async fn pause(&self, duration: Duration) -> Result<()> {
        let _ = tokio::time::timeout(duration, self.cancelled()).await;
        self.check_cancelled()
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(Cancelled.into()) } else { Ok(()) }
    }

    /// A command under a keeper, for a caller that talks to it. End it with [`end`].
    pub fn command(&self, argv: &[OsString], dir: &Path) -> Result<Command> {
        self.kept(argv, dir, &keeper::Orders { parent: Some(std::process::id()), ..keeper::Orders::default() })
    }

    fn kept(&self, argv: &[OsString], dir: &Path, orders: &keeper::Orders) -> Result<Command> {
        let mut command = Command::new(&self.keeper);
        command.arg(keeper::ARGUMENT).args(argv).current_dir(dir).env(keeper::VARIABLE, serde_json::to_string(orders)?);
        sys::detach(&mut command);
        for name in crate::git::HOOK_VARIABLES {
            command.env_remove(name);
        }
        Ok(command)
    }

    /// The same for a job, whose deadline is then the caller's to keep.
    pub fn unattended(&self, job: &Job) -> Result<Command> {
        // The job's folder may exist only in its view.
        let dir = if job.view.is_some() { Path::new("/") } else { &job.dir };
        let orders = keeper::Orders {
            parent: Some(std::process::id()),
            confinement: job.confinement.clone(),
            namespaces: job.namespaces,
            view: job.view,
            dir: (job.namespaces.is_some() || job.view.is_some()).then(|| job.dir.clone()),
        };
        let mut command = self.kept(&job.argv, dir, &orders)?;
        if let Some(kept) = &job.only_variables {
            for (name, _) in std::env::vars_os().filter(|(name, _)| !kept.iter().any(|kept| name == kept.as_str())) {
                if name != keeper::VARIABLE {
                    command.env_remove(name);
                }
            }
        }
        command.envs([
            ("CI", "true"),
            ("NO_COLOR", "1"),
            ("PAGER", "cat"),
            ("GIT_PAGER", "cat"),
            ("PYTHONUNBUFFERED", "1"),
        ]);
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_EDITOR", "true"), ("npm_config_update_notifier", "false")]);
        command
            .env_remove("FORCE_COLOR")
            .env_remove("NODE_TEST_CONTEXT")
            .envs(job.env.iter().cloned())
            .stdin(job.input.as_ref().map(std::fs::File::open).transpose()?.map_or(Stdio::null(), Stdio::from));
        Ok(command)
    }

    /// Runs a job with closed stdin and in CI mode. When this returns, nothing that it started is still running.
    pub async fn run(&self, job: Job) -> Result<Finished> {
        self.run_until(job, std::future::pending()).await
    }

    /// The same, but takes the job for hung once `stuck` is ready.
    pub async fn run_until(&self, job: Job, stuck: impl Future<Output = ()>) -> Result<Finished> {
        self.check_cancelled()?;
        let (sender, mut chunks) = mpsc::channel(16);
        let started = Instant::now();
        let mut child = {
            let mut command = self.unattended(&job)?;
            let (reader, output) = std::io::pipe()?;
            forward(reader, false, sender.clone());
            let errors = if job.split_streams {
                let (reader, errors) = std::io::pipe()?;
                forward(reader, true, sender);
                errors
            } else {
                drop(sender);
                output.try_clone()?
            };
            let spawned = command.stdout(output).stderr(errors).spawn();
            spawned.with_context(|| format!("cannot start a command in {}", job.dir.display()))?
        };

        let mut streams = [Vec::new(), Vec::new()];
        let mut patience = job.idle;
        let deadline = tokio::time::sleep(job.deadline);
        let out_of_memory = memory::exhausted_by(child.id());
        tokio::pin!(deadline, out_of_memory, stuck);
        let ending = loop {
            tokio::select! {
                status = child.wait() => break Some(Ending::Exited(sys::exit_code(status?))),
                Some((is_error, chunk)) = chunks.recv() => {
                    let stream = &mut streams[usize::from(is_error)];
                    stream.extend(chunk);
                    if stream.len() > MAX_OUTPUT_BYTES {
                        break Some(Ending::Flooded);
                    }
                    patience = if is_waiting(stream) { Some(WAITING_GRACE) } else { job.idle };
                }
                () = tokio::time::sleep(patience.unwrap_or_default()), if patience.is_some() => break Some(Ending::Hung),
                () = &mut stuck => break Some(Ending::Hung),
                () = &mut deadline => break Some(Ending::TimedOut),
                () = &mut out_of_memory => break Some(Ending::OutOfMemory),
                () = self.cancel.cancelled() => break None,
            }
        };
        let duration = started.elapsed();
        end(&mut child).await;
        let drain = async {
            while let Some((is_error, chunk)) = chunks.recv().await {
                streams[usize::from(is_error)].extend(chunk);
            }
        };
        let _ = tokio::time::timeout(DRAIN, drain).await;
        let (Some(ending), [output, errors]) = (ending, streams) else { bail!(Cancelled) };
        Ok(Finished { ending, output, errors, duration })
    }
}

/// Does the work of a keeper, or of the holder of a view, if `argv` asks for one, and returns its exit status. Call it
/// before the process has a second thread.
pub fn serve(argv: &[OsString]) -> Option<i32> {
    match argv.get(1)?.to_str()? {
        keeper::ARGUMENT => Some(keeper::main(&argv[2..])),
        #[cfg(target_os = "linux")]
        crate::view::overlay::ARGUMENT => Some(crate::view::overlay::hold(argv.get(2)?.to_str()?.parse().ok()?)),
        #[cfg(target_os = "linux")]
        sys::namespaces::ARGUMENT => Some(sys::namespaces::hold()),
        _ => None,
    }
}

/// Lets a kept command begin to end, so that `end` has less to wait for.
pub fn ask_to_end(keeper: &Child) {
    keeper.id().into_iter().for_each(sys::ask_to_end);
}

/// Ends a kept command and its whole tree, and waits until they are gone.
pub async fn end(keeper: &mut Child) {
    if let Some(pid) = keeper.id() {
        sys::ask_to_end(pid);
        if tokio::time::timeout(Duration::from_secs(6), keeper.wait()).await.is_err() {
            let _ = keeper.kill().await;
        }
    }
}

fn forward(mut pipe: PipeReader, is_error: bool, chunks: mpsc::Sender<(bool, Vec<u8>)>) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            if chunks.blocking_send((is_error, buffer[..length].to_vec())).is_err() {
                break;
            }
        }
    });
}

/// Whether the last lines say that the tool is waiting. A test's name may hold the same words, but a runner puts a
/// mark or a path before a name.
fn is_waiting(output: &[u8]) -> bool {
    let tail = String::from_utf8_lossy(&output[output.len().saturating_sub(600)..]).to_lowercase();
    let names_a_test =
        |line: &str| line.contains("::") || line.trim_start().starts_with(['✓', '✔', '#', '▶']) || line.contains("ok ");
    tail.lines().any(|line| !names_a_test(line) && WAITING.iter().any(|sign| line.contains(sign)))
}
