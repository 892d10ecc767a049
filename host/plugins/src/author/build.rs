//! `ues component build`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ues_core::{Digest, Problem};
use ues_workspace::{UserDirs, files};
use wasm_encoder::{ComponentSection, CustomSection};

use super::{MANIFEST_FILE, stamp, toolchains};
use crate::package::MANIFEST_SECTION;
use crate::{Manifest, Package};

pub(super) fn failure(message: impl Into<String>, hint: &str) -> Problem {
    Problem::new("build-failed", message, hint)
}

/// With its text.
fn manifest(dir: &Path) -> Result<(Manifest, String)> {
    let path = dir.join(MANIFEST_FILE);
    if !path.is_file() {
        bail!(failure(format!("there is no {}", path.display()), "start a project with `ues component new`"));
    }
    let source = files::read_text(&path, 64 << 10)?;
    let manifest = Manifest::parse(&source)
        .map_err(|error| failure(format!("{} is invalid: {error:#}", path.display()), "correct it and build again"))?;
    Ok((manifest, source))
}

/// Cargo is always asked, since it knows best what has changed, and gives the same bytes for the same sources.
pub fn build_if_changed(user: &UserDirs, dir: &Path) -> Result<PathBuf> {
    let out = dir.join(format!("{}.wasm", manifest(dir)?.0.name));
    if !toolchains::is_rust(dir) && stamp::is_current(user, dir, &out) { Ok(out) } else { build(user, dir, None, None) }
}

/// Builds the project in `dir`, or takes the `built` Wasm of any other toolchain, and writes the component.
pub fn build(user: &UserDirs, dir: &Path, built: Option<&Path>, out: Option<&Path>) -> Result<PathBuf> {
    let (manifest, source) = manifest(dir)?;
    let mut wasm = match built {
        Some(file) => fs::read(file).with_context(|| format!("cannot read {}", file.display()))?,
        None => toolchains::compile(dir, manifest.kind)?,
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
    if built.is_none() {
        stamp::record(user, dir, &package.wasm);
    }
    Ok(out)
}
