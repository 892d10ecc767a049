//! What the host does for a component that has the grant.

mod http;
mod link;
mod model;
mod tree;

use std::ffi::OsString;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cap_std::fs::Dir;
use tokio::sync::mpsc::UnboundedSender;
use ues_core::RepoPath;
use ues_core::text::clip;
use ues_workspace::guard::{self, Caller};
use ues_workspace::process::{Confinement, Job, Supervisor};
use ues_workspace::{UserDirs, Workspace};

pub(crate) use self::link::{interfaces, link};
pub use self::model::Prompt;
pub(crate) use self::tree::MAX_FILE_BYTES;
pub use self::tree::Shown;
use crate::bindings::ues::component::access::Refusal;
use crate::bindings::ues::component::{log, programs};
use crate::manifest::Values;
use crate::{Component, Grants, Sandbox};

/// Limit: Components | One answer, file read, response or program's output | {bytes} | It fails
pub(crate) const MAX_TRANSFER_BYTES: usize = 16 << 20;
/// Limit: Components | The log of one use | {bytes} | Cut
pub(crate) const MAX_LOG_BYTES: usize = 16 << 10;
/// Limit: Components | Lines in the log of one use | {} | Cut
const MAX_LOG_LINES: usize = 100;
const MAX_REFUSALS_TOLD: usize = 8;
/// What a program gets of our environment, besides the granted variables.
const PASSED_VARIABLES: [&str; 9] =
    ["PATH", "HOME", "LANG", "LC_ALL", "Path", "PATHEXT", "SystemRoot", "ComSpec", "USERPROFILE"];

/// Something to tell the user when the call is over.
pub(crate) enum Message {
    Logged(&'static str, String),
    LogFull,
    Ungranted(Grants),
}

impl Message {
    pub fn about(&self, component: &Component) -> String {
        match self {
            Self::Logged(verb, line) => format!("{verb}: {line}"),
            Self::LogFull => {
                format!("logs over {MAX_LOG_LINES} lines or {} KiB; the rest is dropped", MAX_LOG_BYTES >> 10)
            }
            Self::Ungranted(needed) => {
                format!("was refused a call that is not granted; `{}` allows it", component.grant_command(needed))
            }
        }
    }
}

pub(crate) struct Imports {
    grants: Grants,
    user: UserDirs,
    supervisor: Supervisor,
    dir: PathBuf,
    workspace: Option<Workspace>,
    pub deadline: Instant,
    pub messages: Vec<Message>,
    /// The lines and bytes logged so far. `None` once the log is full.
    logged: Option<(usize, usize)>,
    refused: Vec<Grants>,
    settings: Values,
    shown: Option<Shown>,
    /// Why it is about to trap.
    pub last_words: Option<String>,
    pub asker: Option<UnboundedSender<model::Asked>>,
    completions: usize,
}

impl Imports {
    pub fn new(sandbox: &Sandbox, component: &Component, shown: Option<Shown>) -> Self {
        Self {
            grants: component.grants.clone(),
            user: sandbox.user.clone(),
            supervisor: sandbox.supervisor.clone(),
            dir: sandbox.dir.clone(),
            workspace: None,
            deadline: Instant::now(),
            messages: Vec::new(),
            logged: Some((0, 0)),
            refused: Vec::new(),
            settings: component.settings.clone(),
            shown,
            last_words: None,
            asker: None,
            completions: 0,
        }
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub fn log(&mut self, verb: &'static str, message: &str) {
        let Some((lines, bytes)) = self.logged else { return };
        // One line each, so that a component cannot pass its words off as the host's.
        let line = clip(message, 1000).replace(char::is_control, " ");
        self.logged = Some((lines + 1, bytes + line.len()))
            .filter(|(lines, bytes)| *lines <= MAX_LOG_LINES && *bytes <= MAX_LOG_BYTES);
        self.messages.push(if self.logged.is_some() { Message::Logged(verb, line) } else { Message::LogFull });
    }

    fn require(&mut self, needed: Grants) -> Result<(), Refusal> {
        if needed.check_names().is_err() {
            return Err(Refusal::Denied("only a bare name can be granted".into()));
        }
        if needed.without(&self.grants).is_empty() {
            return Ok(());
        }
        let refusal = Refusal::Denied(format!("the user has not granted {}", needed.flags()));
        if self.refused.len() < MAX_REFUSALS_TOLD && !self.refused.contains(&needed) {
            self.refused.push(needed.clone());
            self.messages.push(Message::Ungranted(needed));
        }
        Err(refusal)
    }

    fn workspace(&mut self) -> Result<&Workspace, Refusal> {
        let workspace = self.workspace.take().map_or_else(|| Workspace::open(&self.dir, &self.user), Ok);
        Ok(self.workspace.insert(workspace.map_err(failed)?))
    }
}

fn failed(error: impl std::fmt::Display) -> Refusal {
    Refusal::Failed(format!("{error:#}"))
}

fn refused(error: io::Error) -> Refusal {
    match error.kind() {
        io::ErrorKind::NotFound => Refusal::NotFound,
        io::ErrorKind::PermissionDenied => Refusal::Denied("the path leads outside the project, or is closed".into()),
        _ => failed(error),
    }
}

fn is_closed(path: &RepoPath) -> bool {
    path.is_secret() || path.is_state()
}

impl Imports {
    fn write(&mut self, level: log::Level, message: &str) {
        if self.require(Grants { log: true, ..Grants::default() }).is_ok() {
            self.log(["notes", "says", "warns"][level as usize], message);
        }
    }

    fn variable(&mut self, name: String) -> Result<Option<String>, Refusal> {
        self.require(Grants { env: [name.clone()].into(), ..Grants::default() })?;
        Ok(std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }

    fn files(&mut self) -> Result<Vec<String>, Refusal> {
        self.require(Grants { workspace: true, ..Grants::default() })?;
        let tree = self.workspace()?.tree().map_err(failed)?;
        Ok(tree.files().filter(|path| !is_closed(path)).map(ToString::to_string).collect())
    }

    fn read(&mut self, path: &str, offset: u64, max_bytes: u32) -> Result<Vec<u8>, Refusal> {
        self.require(Grants { workspace: true, ..Grants::default() })?;
        let root = self.workspace()?.root().to_owned();
        let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).map_err(refused)?;
        let real = dir.canonicalize(path).map_err(refused)?;
        // The user's own folders lie in the project when their home is a repository.
        if RepoPath::within(&root, &real).is_none_or(|path| is_closed(&path))
            || root.join(&real).starts_with(&self.user.state)
        {
            return Err(Refusal::Denied("Git's folder, UES's state and secrets stay closed".into()));
        }
        // Opening a pipe would wait for ever.
        if !dir.metadata(&real).map_err(refused)?.is_file() {
            return Err(Refusal::Failed("it is not a regular file".into()));
        }
        let (mut file, mut bytes) = (dir.open(real).map_err(refused)?, Vec::new());
        file.seek(SeekFrom::Start(offset)).map_err(failed)?;
        file.take((max_bytes as usize).min(MAX_TRANSFER_BYTES) as u64).read_to_end(&mut bytes).map_err(failed)?;
        Ok(bytes)
    }
}

/// Where a program is installed. The project's own folders do not count, or a repository could supply what was granted.
pub(crate) fn find_program(name: &str, user: &UserDirs, project: &Path) -> Option<PathBuf> {
    let mut found = which::which_all_global(name).ok()?;
    found.find(|path| path.is_absolute() && !user.is_in_project(path, project))
}

impl Imports {
    async fn run(&mut self, name: String, args: Vec<String>, stdin: Vec<u8>) -> Result<programs::Finished, Refusal> {
        self.require(Grants { programs: [name.clone()].into(), ..Grants::default() })?;
        let program = find_program(&name, &self.user, &self.dir).ok_or(Refusal::NotFound)?;
        let workspace = self.workspace()?.clone();
        let line = shlex::try_join([&name].into_iter().chain(&args).map(String::as_str)).map_err(failed)?;
        if let Some(risk) =
            guard::judge(&line, &ues_workspace::view::Paths::real(workspace.root()), workspace.root(), Caller::Child)
        {
            return Err(Refusal::Denied(risk.reason));
        }

        let scratch = tempfile::Builder::new().prefix("ues-program-").tempdir().map_err(failed)?;
        let input = scratch.path().join("stdin");
        std::fs::write(&input, stdin).map_err(failed)?;
        let argv = [program.into_os_string()].into_iter().chain(args.into_iter().map(OsString::from)).collect();
        let job = Job {
            input: Some(input),
            only_variables: Some(
                PASSED_VARIABLES.map(String::from).into_iter().chain(self.grants.env.clone()).collect(),
            ),
            confinement: Confinement::writing_only(&self.user, scratch.path()),
            split_streams: true,
            ..Job::new(argv, workspace.root().to_owned(), self.time_left())
        };
        let finished = self.supervisor.run(job.temp(scratch.path()).bytecode(scratch.path())).await.map_err(failed)?;
        if let Some(cause) = finished.ending.cause(finished.duration) {
            return Err(failed(format_args!("{name} {cause}")));
        }
        if finished.output.len() + finished.errors.len() > MAX_TRANSFER_BYTES {
            return Err(failed(format_args!("{name} printed more than {} MiB", MAX_TRANSFER_BYTES >> 20)));
        }
        Ok(programs::Finished { exit_code: finished.ending.code(), stdout: finished.output, stderr: finished.errors })
    }
}
