//! Components that the tests build from source, with `ues component build`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use super::{Project, UES};

pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn built() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests");
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// Gives a command the Wasm toolchain, and our target folder, where its dependencies are built already.
pub fn with_toolchain(command: &mut Command) -> &mut Command {
    let bin = std::env::var("UES_TEST_WASM_BIN").expect("run `./dev test`, or `eval \"$(./dev env)\"` first");
    command.env("PATH", format!("{bin}:{}", std::env::var("PATH").unwrap()));
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap())
}

fn succeed(command: &mut Command) {
    let output = with_toolchain(command).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// One of `components/examples`.
pub fn example(name: &str) -> String {
    let out = built().join(format!("{name}.wasm"));
    let build =
        ["component", "build", &source(&format!("components/examples/{name}")).display().to_string()].map(String::from);
    succeed(Command::new(UES).args(build).arg("--out").arg(&out).env("XDG_CONFIG_HOME", built()));
    out.display().to_string()
}

/// The core module of the rule-breaker of a kind.
pub fn rogue_module(kind: &str) -> PathBuf {
    static BUILT: OnceLock<()> = OnceLock::new();
    BUILT.get_or_init(|| {
        let args = "build --locked --release --examples -p ues-rogue --target wasm32-unknown-unknown".split(' ');
        succeed(Command::new("cargo").args(args).current_dir(source("components")));
    });
    built().join(format!("../../wasm32-unknown-unknown/release/examples/rogue_{}.wasm", kind.replace('-', "_")))
}

/// The same as a component, named `rogue-KIND`.
pub fn rogue(kind: &str) -> String {
    static WRAPPED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let (dir, module, mut wrapped) = (built().join(kind), rogue_module(kind), WRAPPED.lock().unwrap());
    if !wrapped.iter().any(|done| done == kind) {
        let manifest = format!("name = 'rogue-{kind}'\nkind = '{kind}'\n[asks]\nlog = true\nenv = ['COLOUR']\n");
        let manifest = manifest + "[settings.act]\ntype = 'string'\n";
        super::write(&dir.join("component.toml"), &manifest);
        succeed(
            Command::new(UES)
                .args(["component", "build"])
                .arg(&dir)
                .arg("--wasm")
                .arg(module)
                .env("XDG_CONFIG_HOME", built()),
        );
        wrapped.push(kind.into());
    }
    dir.join(format!("rogue-{kind}.wasm")).display().to_string()
}

/// The user has chosen the rule-breaker of a kind, and set it to do this.
pub fn acting(project: Project, kind: &str, act: &str) -> Project {
    project.ok(&["component", "use", &rogue(kind), "--set", &format!("act={act}")]);
    project
}
