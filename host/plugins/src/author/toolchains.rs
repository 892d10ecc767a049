//! Runs the author's own toolchain, as they would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, bail};
use serde::Deserialize;

use super::WIT;
use super::build::failure;
use crate::Kind;

/// The first makes the smaller component.
const RUST_TARGETS: [&str; 2] = ["wasm32-unknown-unknown", "wasm32-wasip2"];

pub(super) fn is_rust(dir: &Path) -> bool {
    dir.join("Cargo.toml").is_file()
}

/// A module or a component, from the project in `dir`.
pub(super) fn compile(dir: &Path, kind: Kind) -> Result<Vec<u8>> {
    // componentize-py looks for an interface's resources in the module of that name.
    let has = |extension| dir.join(kind.interface()).with_extension(extension).is_file();
    match () {
        () if is_rust(dir) => cargo(dir),
        () if has("py") => python(dir, kind),
        () if has("ts") => typescript(dir),
        () => bail!(failure(
            format!("{} has no Cargo.toml, {name}.py or {name}.ts", dir.display(), name = kind.interface()),
            "for another language, build the Wasm yourself and pass it with --wasm",
        )),
    }
}

/// The tool's messages go straight to the user.
fn run(command: &mut Command, how_to_install: &str) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| failure(format!("{name} cannot be started: {error}"), how_to_install))?;
    if !output.status.success() {
        // The TypeScript compiler reports on its standard output.
        let said = String::from_utf8_lossy(&output.stdout);
        said.lines().filter(|line| !line.starts_with('{')).for_each(|line| eprintln!("{line}"));
        bail!(failure(format!("{name} failed"), "see its messages above"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn cargo(dir: &Path) -> Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct Artifact {
        filenames: Vec<PathBuf>,
    }
    let install = "install Rust, and run `rustup target add wasm32-unknown-unknown`";
    let sysroot = run(Command::new("rustc").args(["--print", "sysroot"]).current_dir(dir), install)?;
    let is_installed = |target: &&str| Path::new(sysroot.trim()).join("lib/rustlib").join(target).is_dir();
    let Some(target) = RUST_TARGETS.into_iter().find(is_installed) else {
        bail!(failure("this Rust has no Wasm target", "run `rustup target add wasm32-unknown-unknown`"));
    };
    let args = ["build", "--release", "--message-format=json-render-diagnostics", "--target", target];
    let messages = run(Command::new("cargo").args(args).current_dir(dir), install)?;
    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
    let module = artifacts.flat_map(|it| it.filenames).rfind(|file| file.extension().is_some_and(|it| it == "wasm"));
    Ok(fs::read(
        module.ok_or_else(|| failure("cargo built no .wasm file", "set `crate-type = [\"cdylib\"]` under [lib]"))?,
    )?)
}

fn python(dir: &Path, kind: Kind) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    WIT.iter().try_for_each(|(name, text)| fs::write(scratch.path().join(name), text))?;
    // The project's own copy says which version of the contract it was written for.
    let wit = if dir.join("wit").is_dir() { Path::new("wit") } else { scratch.path() };
    let out = scratch.path().join("component.out");
    let mut command = Command::new("componentize-py");
    command.arg("--wit-path").arg(wit).args(["--world", kind.name(), "componentize", kind.interface()]);
    run(command.arg("--output").arg(&out).current_dir(dir), "install it with `pip install componentize-py`")?;
    Ok(fs::read(out)?)
}

fn typescript(dir: &Path) -> Result<Vec<u8>> {
    let install = "install Node.js 22 or later, with npm";
    let npm = which::which("npm").map_err(|_| failure("npm is not on PATH", install))?;
    if !dir.join("node_modules").exists() {
        run(Command::new(&npm).args(["install", "--no-audit", "--no-fund"]).current_dir(dir), install)?;
    }
    run(Command::new(npm).args(["run", "--silent", "build"]).current_dir(dir), install)?;
    let built = fs::read(dir.join("build/component.wasm"));
    Ok(built.map_err(|_| failure("the build wrote no build/component.wasm", "correct `build` in package.json"))?)
}
