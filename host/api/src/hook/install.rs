//! `ues hook install` and `remove`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use ues_core::{Problem, RepoPath, text};
use ues_solve::Environment;
use ues_workspace::{Workspace, files, git};

use super::{Caller, script, settings};

const MAX_BYTES: u64 = 4 << 20;
/// What `pi-extension/hook.ts` has in the place of the binary's path.
const PI_BINARY: &str = r#"const UES = "ues";"#;

#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    /// The project around this folder.
    Project(&'a Path),
    User,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    pub hook: Caller,
    pub file: PathBuf,
    /// Whether the file is now other than it was.
    pub changed: bool,
    /// What the user has yet to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<&'static str>,
    /// For a file in a working tree.
    #[serde(skip)]
    place: Option<(Workspace, RepoPath)>,
}

/// This binary by its name on PATH, if it has one there, since that outlasts an update.
fn binary() -> Result<String> {
    let own = std::env::current_exe()?;
    let is_own = |found: &PathBuf| found.is_absolute() && files::resolve_links(found) == files::resolve_links(&own);
    let path = which::which("ues").ok().filter(is_own).unwrap_or(own);
    let path = path.to_str().context("the path of the `ues` binary is not valid UTF-8")?;
    Ok(if cfg!(windows) { path.replace('\\', "/") } else { path.into() })
}

impl Hook {
    pub fn find(environment: &Environment, caller: Caller, scope: Scope) -> Result<Self> {
        let user = &environment.user;
        let home = |variable: &str, folder: &str| {
            std::env::var_os(variable).filter(|it| !it.is_empty()).map_or(user.home.join(folder), PathBuf::from)
        };
        let (file, place) = match scope {
            Scope::User => match caller {
                Caller::ClaudeCode => (home("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"), None),
                Caller::Codex => (home("CODEX_HOME", ".codex").join("hooks.json"), None),
                Caller::Pi => (user.pi().join("extensions/ues-hook.ts"), None),
                Caller::Git => bail!(Problem::new("usage", "Git's hooks belong to a repository", "leave out --user")),
            },
            Scope::Project(dir) => {
                let workspace = Workspace::open(dir, user)?;
                let here = workspace.path(workspace.focus());
                let file = match caller {
                    Caller::ClaudeCode => here.join(".claude/settings.local.json"),
                    Caller::Codex => here.join(".codex/hooks.json"),
                    Caller::Pi => here.join(".pi/extensions/ues-hook.ts"),
                    Caller::Git => git::own_file(&workspace, "hooks/pre-push")?,
                };
                let path = RepoPath::within(workspace.root(), &file).filter(|it| !it.is_in(&RepoPath::new(".git")));
                (file, path.map(|path| (workspace, path)))
            }
        };
        Ok(Self { hook: caller, file, changed: false, next: None, place })
    }

    fn sign(&self) -> String {
        format!(" hook run {}", self.hook)
    }

    /// `edit` gives the file's new text, or why it cannot. With `None`, the file goes.
    fn edit(&mut self, edit: impl FnOnce(&str) -> Result<Option<String>, String>) -> Result<()> {
        let exists = self.file.exists();
        let old = if exists { files::read_text(&self.file, MAX_BYTES)? } else { String::new() };
        let hint = match self.hook {
            Caller::Git => "have it pass its standard input to `ues hook run git`, and stop if that exits with 1",
            _ => "correct it, and try again; it was left as it is",
        };
        let refused =
            |why| Problem::new("bad-settings", format!("{} cannot be edited: {why}", self.file.display()), hint);
        match edit(&old).map_err(refused)? {
            Some(new) if new == old => return Ok(()),
            None if !exists => return Ok(()),
            Some(new) => {
                let bytes = ues_core::rewritten(&std::fs::read(&self.file).unwrap_or_default(), &new);
                files::rewrite(&self.file, &bytes.context("the file's encoding cannot hold the binary's path")?)?;
            }
            None => std::fs::remove_file(&self.file)?,
        }
        self.changed = true;
        Ok(())
    }

    pub fn install(mut self, environment: &Environment) -> Result<Self> {
        let (binary, sign, caller, is_new) = (binary()?, self.sign(), self.hook, !self.file.exists());
        // A shared file must not name a path of this machine.
        let is_shared = self.place.as_ref().is_some_and(|(workspace, path)| git::tracks(workspace.root(), path));
        let binary = if is_shared { "ues" } else { &binary };
        let command = format!("{}{sign}", shlex::try_quote(binary)?);
        let extension = environment.assets.extension.iter().find(|(name, _)| *name == "hook.ts").map_or("", |it| it.1);
        let extension = extension.replace(PI_BINARY, &format!("const UES = {};", serde_json::to_string(binary)?));
        self.edit(|old| match caller {
            // To both, the status 2 means that the agent is to go on, and it is also that of an unknown command.
            Caller::ClaudeCode | Caller::Codex => settings::with(old, &sign, &format!("{command} || exit 1")).map(Some),
            Caller::Pi if old.is_empty() || old.contains("const UES = ") => Ok(Some(extension)),
            Caller::Pi => Err("it is not the one that UES wrote".into()),
            Caller::Git => script::with(old, &command).map(Some),
        })?;
        if caller == Caller::Git {
            files::make_executable(&self.file)?;
        }
        if let Some((workspace, path)) = self.place.as_ref().filter(|_| is_new) {
            exclude(workspace, path, true)?;
        }
        self.next = match (caller, &self.place) {
            (Caller::Codex, _) => Some("start Codex, and trust the two new hooks when it asks, or under /hooks"),
            (Caller::Pi, Some(_)) => Some("start Pi anew, and trust this project when it asks"),
            (Caller::Pi, None) => Some("start Pi anew, or run /reload"),
            _ => None,
        };
        Ok(self)
    }

    pub fn remove(mut self) -> Result<Self> {
        let (sign, caller, is_link) = (self.sign(), self.hook, self.file.is_symlink());
        self.edit(|old| {
            let (new, empty) = match caller {
                Caller::ClaudeCode | Caller::Codex => (settings::without(old, &sign)?, "{}"),
                Caller::Pi => (if old.contains("const UES = ") { String::new() } else { old.into() }, ""),
                Caller::Git => (script::without(old), script::EMPTY.trim()),
            };
            let is_empty = new.split_whitespace().collect::<String>() == empty;
            Ok((new == old || !is_empty || is_link).then_some(new))
        })?;
        if let Some((workspace, path)) = self.place.as_ref().filter(|_| self.changed && !self.file.exists()) {
            exclude(workspace, path, false)?;
        }
        Ok(self)
    }
}

/// Keeps a file that we made out of this clone's `git status`, or stops doing so.
fn exclude(workspace: &Workspace, path: &RepoPath, is_excluded: bool) -> Result<()> {
    let file = git::own_file(workspace, "info/exclude")?;
    let escaped = path.as_str().chars().flat_map(|c| "*?[\\".contains(c).then_some('\\').into_iter().chain([c]));
    let entry = format!("# UES's hook\n/{}\n", String::from_iter(escaped));
    let old = std::fs::read(&file).unwrap_or_default();
    let mut new = text::plain(&old).unwrap_or_default().replace(&entry, "");
    if is_excluded {
        new = format!("{new}{}{entry}", if new.is_empty() || new.ends_with('\n') { "" } else { "\n" });
    }
    files::rewrite(&file, &ues_core::rewritten(&old, &new).context("Git's exclude file cannot hold that path")?)
}
