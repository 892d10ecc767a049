//! Finding and starting Pi.

mod packages;
pub mod rpc;
pub mod wire;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, bail};
pub use packages::Package;
use serde::Deserialize;
use ues_core::Problem;
use ues_workspace::UserDirs;
use ues_workspace::process::program;

const INSTALL_HINT: &str = "install it with `npm install -g @earendil-works/pi-coding-agent` (it needs Node 22.19 or later), or set UES_PI_COMMAND to its path";

/// How to start Pi, without a shell.
#[derive(Debug, Clone)]
pub struct Pi {
    pub(crate) argv: Vec<OsString>,
}

impl Pi {
    pub fn find() -> Result<Self> {
        Self::at(std::env::var_os("UES_PI_COMMAND").filter(|command| !command.is_empty()))
    }

    /// The program or script of this name, or else the one on PATH.
    pub fn at(named: Option<OsString>) -> Result<Self> {
        let is_script = |path: &&OsString| {
            Path::new(path).is_file() && Path::new(path).extension().is_some_and(|extension| extension == "js")
        };
        if let Some(script) = named.as_ref().filter(is_script) {
            return Ok(Self { argv: vec!["node".into(), std::path::absolute(script)?.into()] });
        }
        match (which::which(named.as_deref().unwrap_or("pi".as_ref())), named) {
            (Ok(program), _) => Ok(Self { argv: vec![std::path::absolute(program)?.into()] }),
            (Err(_), Some(named)) => bail!(Problem::new(
                "no-pi",
                format!("UES_PI_COMMAND is {}, which is not a program", named.display()),
                INSTALL_HINT
            )),
            (Err(_), None) => bail!(Problem::new("no-pi", "Pi is not on PATH", INSTALL_HINT)),
        }
    }

    pub fn version(&self) -> Result<String> {
        self.output(&["--version".as_ref()]).map(|version| version.trim().to_owned())
    }

    /// What a command of Pi's that needs no model prints.
    fn output(&self, args: &[&OsStr]) -> Result<String> {
        let mut pi = program::command(&self.argv[0]);
        let output = pi.args(&self.argv[1..]).args(args).env("FORCE_COLOR", "0").stdin(Stdio::null()).output()?;
        if !output.status.success() {
            bail!(Self::failed(&String::from_utf8_lossy(&output.stderr)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    pub(crate) fn failed(stderr: &str) -> Problem {
        let said = ues_core::text::clip_middle(stderr.trim(), 600);
        Problem::new(
            "pi-failed",
            format!("Pi stopped unexpectedly: {said}"),
            "check that `pi --version` works, with Node 22.19 or later",
        )
    }
}

/// The model that the user's Pi settings name. When Pi lacks it, Pi takes another without a word.
pub fn default_model(user: &UserDirs) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Settings {
        default_provider: String,
        default_model: String,
    }
    let settings: Settings =
        serde_json::from_str(&ues_workspace::files::read_text(&user.pi().join("settings.json"), 1 << 20).ok()?).ok()?;
    Some(format!("{}/{}", settings.default_provider, settings.default_model))
}
