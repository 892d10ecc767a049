//! Judges what a command line would do, without running any of it.
//!
//! A parser turns the line into calls, wrappers are peeled off each, and the rule tables judge what is left. Quoted
//! text is data until it is handed to a shell, an interpreter or a database client.

mod bash;
mod call;
mod database;
mod delete;
mod git;
mod interpreters;
mod programs;
mod windows;
mod wrappers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use call::{Call, Word};
use serde::Serialize;

use crate::view::Paths;

/// A longer command is refused unread.
///
/// Limit: Commands | A command that the shell guard reads | {bytes} | Counts as risky
pub const MAX_COMMAND_BYTES: usize = 256 * 1024;
/// Bounds on scripts within scripts, and on the statements and calls that loops and scripts expand to.
///
/// Limit: Commands | Scripts within scripts that the shell guard reads | {} | Counts as risky
const MAX_DEPTH: u32 = 12;
/// Limit: Commands | Steps that the shell guard follows | {} | Counts as risky
const MAX_STEPS: u32 = 15_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    GitPush,
    GitForce,
    HistoryRewrite,
    DiscardWork,
    DestructiveFiles,
    DatabaseDrop,
    Deployment,
    Publish,
    /// Trust that only the user can give.
    Approval,
    Unparsable,
    /// Harmless for the user, but in a run it is the host's job.
    Install,
    GitState,
}

impl Kind {
    /// What a child should do instead.
    pub fn advice(self) -> &'static str {
        match self {
            Self::GitPush | Self::GitForce | Self::Publish | Self::Deployment => {
                "Leave that to the user, and finish with the change in the working tree."
            }
            Self::HistoryRewrite | Self::GitState => "Leave Git's history, index and stash alone; only edit files.",
            Self::DiscardWork => {
                "The user may have uncommitted work there. To undo an edit of yours, edit the file back."
            }
            Self::DestructiveFiles => "Remove single files by name, or only build output.",
            Self::DatabaseDrop => "Leave the data alone, and say in your answer what the user should run.",
            Self::Approval => "Say in your answer what the user should allow.",
            Self::Unparsable => "Write it as a simple command, with the program and its paths spelled out.",
            Self::Install => {
                "Add the dependency to the project's manifest instead; it is installed once the user approves."
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Risk {
    pub kind: Kind,
    pub reason: String,
}

/// `Err` ends the judging at the first risk.
type Judged = Result<(), Risk>;

fn risk(kind: Kind, reason: impl Into<String>) -> Judged {
    Err(Risk { kind, reason: reason.into() })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    User,
    Child,
}

/// The first risk in `command`, if it were run in `cwd` of the workspace that `paths` lead to.
pub fn judge(command: &str, paths: &Paths, cwd: &Path, caller: Caller) -> Option<Risk> {
    let mut shell = Shell {
        root: paths.real_root.clone(),
        paths: paths.clone(),
        caller,
        cwd: Some(cwd.to_owned()),
        variables: HashMap::new(),
        written: HashMap::new(),
        depth: 0,
        steps: 0,
    };
    shell.script(command).err()
}

/// What is known of the shell at one point of a script.
#[derive(Clone)]
struct Shell {
    root: PathBuf,
    paths: Paths,
    caller: Caller,
    /// `None` after a `cd` that cannot be followed, and on another machine.
    cwd: Option<PathBuf>,
    variables: HashMap<String, Word>,
    /// Files that the script itself writes, which it may go on to run.
    written: HashMap<String, String>,
    depth: u32,
    steps: u32,
}

impl Shell {
    fn script(&mut self, text: &str) -> Judged {
        if text.len() > MAX_COMMAND_BYTES {
            return risk(Kind::Unparsable, format!("it is longer than {} KiB", MAX_COMMAND_BYTES / 1024));
        }
        self.nested(|shell| {
            let is_windows = windows::is_windows(text);
            if is_windows {
                windows::judge(shell, text)?;
            }
            match bash::parse(text) {
                Some(tree) => bash::judge(shell, &tree, text, is_windows),
                None if is_windows => Ok(()),
                None => risk(Kind::Unparsable, "it cannot be parsed, so what it would run is unknown"),
            }
        })
    }

    /// Judges what runs in a shell of its own, whose `cd` does not outlast it.
    fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Judged) -> Judged {
        if self.depth >= MAX_DEPTH {
            return risk(Kind::Unparsable, "it is nested too deeply to judge");
        }
        let cwd = self.cwd.clone();
        self.depth += 1;
        let judged = inner(self);
        self.depth -= 1;
        self.cwd = cwd;
        judged
    }

    /// Where the file that a word names can be opened.
    fn on_host(&self, word: &Word) -> Option<PathBuf> {
        Some(self.paths.reach(&self.paths.resolve(&self.resolve(word)?)))
    }

    fn step(&mut self) -> Judged {
        self.steps += 1;
        if self.steps > MAX_STEPS { risk(Kind::Unparsable, "it runs too many commands to judge") } else { Ok(()) }
    }

    fn call(&mut self, call: &Call) -> Judged {
        self.step()?;
        let Some(program) = call.words.first() else { return Ok(()) };
        if program.text.rsplit(['/', '\\']).next().is_some_and(|name| name.contains(Word::UNKNOWN)) {
            return risk(Kind::Unparsable, "the program that it runs is only known once it runs");
        }
        match call.program().as_str() {
            "cd" | "pushd" | "chdir" | "set-location" | "sl" | "push-location" => {
                let target = call.args().iter().find(|word| !word.is_option() && !word.text.eq_ignore_ascii_case("/d"));
                self.cwd = target.and_then(|word| self.resolve(word));
                Ok(())
            }
            "popd" | "pop-location" => {
                self.cwd = Some(self.root.clone());
                Ok(())
            }
            _ if call.asks_for_help() && !wrappers::runs_its_arguments(call) => Ok(()),
            "git" => git::judge(self, call),
            _ => {
                delete::judge(self, call)?;
                database::judge(self, call)?;
                programs::judge(self, call)?;
                wrappers::judge(self, call)
            }
        }
    }

    /// Where a path leads, when that can be known.
    fn resolve(&self, word: &Word) -> Option<PathBuf> {
        let text = word.text.replace('\\', "/");
        let has_drive = text.as_bytes().get(1) == Some(&b':');
        if !word.is_known() || text.starts_with('~') || text == "-" || (has_drive && !cfg!(windows)) {
            return None;
        }
        if text.starts_with('/') && self.cwd.is_some() {
            Some(text.into())
        } else {
            Some(self.cwd.as_ref()?.join(text))
        }
    }

    /// The text of a file that the command hands to a shell or a database client.
    fn file(&self, word: &Word) -> Option<String> {
        let written = self.written.get(word.text.trim_start_matches("./")).cloned();
        let on_disk = || {
            crate::files::read_text(&self.on_host(word).filter(|path| path.is_file())?, MAX_COMMAND_BYTES as u64).ok()
        };
        written.or_else(on_disk)
    }

    /// What a call reads from standard input, when that can be known.
    fn input(&self, call: &Call) -> Option<String> {
        match &call.input {
            call::Input::None => None,
            call::Input::Text(text) => Some(text.clone()),
            call::Input::File(word) => self.file(word),
            call::Input::Pipe(from) => self.output(from),
        }
    }

    /// What a call prints, when that can be known.
    fn output(&self, call: &Call) -> Option<String> {
        let operands: Vec<&Word> = call.args().iter().filter(|word| !word.is_option()).collect();
        match call.program().as_str() {
            "echo" | "printf" | "write-output" => {
                let texts =
                    operands.iter().map(|word| word.text.as_str()).filter(|text| !matches!(*text, "%s" | "%s\\n"));
                Some(texts.collect::<Vec<_>>().join(" ").replace("\\n", "\n"))
            }
            "tee" => self.input(call),
            "cat" | "type" | "get-content" if operands.is_empty() => self.input(call),
            "cat" | "type" | "get-content" => operands.iter().map(|word| self.file(word)).collect(),
            _ => None,
        }
    }
}
