//! Run by `./dev components`, with the folder that holds the guests' core modules.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use wasm_encoder::{ComponentSection, CustomSection};

const BUILT_INS: [&str; 10] = [
    "task-policy",
    "compactor",
    "cli-adapter",
    "skill-compiler",
    "tap",
    "junit",
    "slips",
    "no-secrets",
    "protected-paths",
    "forbidden-patterns",
];
const SHARED: [&str; 6] = ["../wit", "Cargo.toml", "Cargo.lock", "rules", "sdk", "words"];

fn components() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn main() -> Result<()> {
    let modules = PathBuf::from(std::env::args_os().nth(1).context("usage: prebuild <folder of core modules>")?);
    for name in BUILT_INS {
        let module = modules.join(format!("ues_builtin_{}.wasm", name.replace('-', "_")));
        let module = fs::read(&module).with_context(|| format!("cannot read {}", module.display()))?;
        let mut component = wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()?;
        if let Ok(manifest) = fs::read(components().join(name).join("component.toml")) {
            CustomSection { name: "ues-manifest".into(), data: manifest.into() }.append_to_component(&mut component);
        }
        fs::write(components().join(format!("prebuilt/{name}.wasm")), &component)?;
        fs::write(components().join(format!("prebuilt/{name}.sha256")), format!("{:x}", Sha256::digest(&component)))?;
        println!("{name}.wasm: {} KiB", component.len() / 1024);
    }
    Ok(fs::write(components().join("prebuilt/SOURCES"), record()?)?)
}

/// A line for each built-in: the hash of its sources, the hash of its prebuilt file, and its name.
fn record() -> Result<String> {
    let mut record = String::new();
    for name in BUILT_INS {
        let mut sources = Sha256::new();
        for input in SHARED.into_iter().chain([name]) {
            hash(input, &mut sources)?;
        }
        let built = Sha256::digest(fs::read(components().join(format!("prebuilt/{name}.wasm")))?);
        let embedded = fs::read_to_string(components().join(format!("prebuilt/{name}.sha256")))?;
        anyhow::ensure!(embedded == format!("{built:x}"), "prebuilt/{name}.sha256 is not the hash of its component");
        record += &format!("{:x} {built:x} {name}\n", sources.finalize());
    }
    Ok(record)
}

fn hash(path: &str, hasher: &mut Sha256) -> Result<()> {
    let full = components().join(path);
    if full.is_file() {
        // A checkout may have changed the line endings.
        hasher.update(format!("{path}\0{}\0", fs::read_to_string(full)?.replace("\r\n", "\n")));
        return Ok(());
    }
    let mut names: Vec<String> =
        fs::read_dir(full)?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
        .iter()
        .filter(|name| !name.starts_with('.') && *name != "tests")
        .try_for_each(|name| hash(&format!("{path}/{name}"), hasher))
}

#[test]
fn the_prebuilt_components_were_built_from_these_sources() {
    let recorded = fs::read_to_string(components().join("prebuilt/SOURCES")).unwrap().replace("\r\n", "\n");
    assert_eq!(recorded, record().unwrap(), "run `./dev components` and commit the result");
}
