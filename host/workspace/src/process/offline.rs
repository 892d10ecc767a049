//! Runs a command without a network, under bubblewrap or a container engine.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Serialize;

use crate::Workspace;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Bubblewrap,
    Docker,
    Podman,
}

impl Engine {
    pub const ALL: [Engine; 3] = [Engine::Bubblewrap, Engine::Docker, Engine::Podman];

    pub fn program(self) -> &'static str {
        match self {
            Self::Bubblewrap => "bwrap",
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }

    /// Tries the engine, since an installed client says nothing of its daemon or of user namespaces.
    pub fn probe(self) -> Result<(), String> {
        let args: &[&str] = match self {
            Self::Bubblewrap => &["--unshare-all", "--ro-bind", "/", "/", "true"],
            Self::Docker | Self::Podman => &["info"],
        };
        let output = Command::new(self.program()).args(args).stdin(Stdio::null()).output();
        let output = output.map_err(|_| format!("`{}` is not on PATH", self.program()))?;
        let said = String::from_utf8_lossy(&output.stderr);
        if output.status.success() { Ok(()) } else { Err(said.lines().next().unwrap_or("it failed").to_owned()) }
    }

    /// The arguments that run `argv` with only the workspace and a fresh temp folder writable.
    pub fn args(self, workspace: &Workspace, image: &str, name: &str, argv: &[String]) -> Vec<OsString> {
        let mut args: Vec<OsString> = Vec::new();
        let mut add = |words: &str, paths: &[&Path]| {
            args.extend(words.split_whitespace().map(OsString::from));
            args.extend(paths.iter().map(OsString::from));
        };
        let (root, secrets) = (workspace.root(), workspace.user().secrets());
        if self == Self::Bubblewrap {
            add("--unshare-all --die-with-parent --cap-drop ALL --ro-bind / / --dev /dev --proc /proc", &[]);
            // Sockets in these folders lead out of any network namespace.
            add("--tmpfs /tmp --tmpfs /run --setenv TMPDIR /tmp --bind", &[root, root]);
            if secrets.exists() {
                add("--tmpfs", &[&secrets]);
            }
            add("--chdir", &[&workspace.path(workspace.focus())]);
            add("--", &[]);
        } else {
            add("run --rm --init --network none --cap-drop ALL --security-opt no-new-privileges --read-only", &[]);
            add("--tmpfs /tmp --memory 2g --cpus 2 --pids-limit 256 --env CI=true --name", &[Path::new(name)]);
            add("--volume", &[Path::new(&format!("{}:/workspace", root.display()))]);
            add("--workdir", &[&workspace.focus().under(Path::new("/workspace"))]);
            add("--", &[Path::new(image)]);
        }
        args.extend(argv.iter().map(OsString::from));
        args
    }

    /// A container outlives its client, so one that ran out of time is removed by name.
    pub fn remove(self, name: &str) {
        if self != Self::Bubblewrap {
            let _ = Command::new(self.program()).args(["rm", "--force", name]).stdin(Stdio::null()).output();
        }
    }
}
