//! `ues component build`. It runs the author's own toolchain, as they would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use ues_core::{Digest, Problem};
use ues_workspace::files;
use wasm_encoder::{ComponentSection, CustomSection};

use super::{MANIFEST_FILE, WIT};
use crate::package::MANIFEST_SECTION;
use crate::{Manifest, Package};

/// The first makes the smaller component.
const RUST_TARGETS: [&str; 2] = ["wasm32-unknown-unknown", "wasm32-wasip2"];

fn failure(message: impl Into<String>, hint: &str) -> Problem {
    Problem::new("build-failed", message, hint)
}

/// Builds the project in `dir`, or takes the `built` Wasm of any other toolchain, and writes the component.
pub fn build(dir: &Path, built: Option<&Path>, out: Option<&Path>) -> Result<PathBuf> {
    let path = dir.join(MANIFEST_FILE);
    if !path.is_file() {
        bail!(failure(format!("there is no {}", path.display()), "start a project with `ues component new`"));
    }
    let source = files::read_text(&path, 64 << 10)?;
    let manifest = Manifest::parse(&source)
        .map_err(|error| failure(format!("{} is invalid: {error:#}", path.display()), "correct it and build again"))?;
    let mut wasm = match built {
        Some(file) => fs::read(file).with_context(|| format!("cannot read {}", file.display()))?,
        None if dir.join("Cargo.toml").is_file() => cargo(dir)?,
        None => python(dir, &manifest)?,
    };
    if wasmparser::Parser::is_core_wasm(&wasm) {
        let wrapped =
            wit_component::ComponentEncoder::default().validate(true).module(&wasm).and_then(|mut it| it.encode());
        wasm = wrapped.map_err(|error| {
            failure(format!("the module cannot be wrapped: {error:#}"), "build it with wit-bindgen")
        })?;
    }
    CustomSection { name: MANIFEST_SECTION.into(), data: source.as_bytes().into() }.append_to_component(&mut wasm);
    let package = Package::parse(wasm.into(), Digest::default()).map_err(|error| {
        failure(format!("the build gave no usable component: {error:#}"), "check the world and `export!`")
    })?;
    if package.kind != manifest.kind {
        let message = format!("{MANIFEST_FILE} says {}, but the code is a {}", manifest.kind, package.kind);
        bail!(failure(message, "make the two agree"));
    }
    let out = out.map_or_else(|| dir.join(format!("{}.wasm", manifest.name)), Path::to_owned);
    fs::write(&out, &package.wasm).with_context(|| format!("cannot write {}", out.display()))?;
    Ok(out)
}

/// The tool's messages go straight to the user.
fn run(command: &mut Command, how_to_install: &str) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| failure(format!("{name} cannot be started: {error}"), how_to_install))?;
    if !output.status.success() {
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

fn python(dir: &Path, manifest: &Manifest) -> Result<Vec<u8>> {
    // componentize-py looks for an interface's resources in the module of that name.
    let module = manifest.kind.interface();
    if !dir.join(format!("{module}.py")).is_file() {
        let message = format!("{} has neither Cargo.toml nor {module}.py", dir.display());
        bail!(failure(message, "for another language, build the Wasm yourself and pass it with --wasm"));
    }
    let scratch = tempfile::tempdir()?;
    WIT.iter().try_for_each(|(name, text)| fs::write(scratch.path().join(name), text))?;
    let out = scratch.path().join("component.out");
    let mut command = Command::new("componentize-py");
    command.arg("--wit-path").arg(scratch.path()).args(["--world", manifest.kind.name(), "componentize", module]);
    run(command.arg("--output").arg(&out).current_dir(dir), "install it with `pip install componentize-py`")?;
    Ok(fs::read(out)?)
}
