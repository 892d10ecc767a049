//! Lists the roles, the skills, the Pi extension and the suites for the binary to embed.

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

/// Writes `<folder>.rs`: each file below `folder` for which `name` gives one, beside its content.
fn list(folder: &str, include: &str, name: impl Fn(&str) -> Option<&str>) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={folder}");
    let (mut pending, mut files) = (vec![PathBuf::from(folder)], Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_file() {
            files.push(path);
        } else if !["__pycache__", "node_modules", "target"].iter().any(|name| path.ends_with(name)) {
            pending.extend(fs::read_dir(path)?.flatten().map(|entry| entry.path()));
        }
    }
    files.sort();
    let mut list = String::new();
    for file in files {
        if let Some(name) = name(&file.strip_prefix(folder)?.to_string_lossy().replace('\\', "/")) {
            writeln!(list, "({name:?}, {include}!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?}))),")?;
        }
    }
    Ok(fs::write(Path::new(&std::env::var("OUT_DIR")?).join(format!("{folder}.rs")), format!("&[{list}]"))?)
}

fn main() -> Result<(), Box<dyn Error>> {
    list("agents", "include_str", |path| path.strip_suffix(".md"))?;
    list("skills", "include_str", |path| path.strip_suffix("/SKILL.md"))?;
    list("pi-extension", "include_str", |path| {
        Some(path).filter(|it| it.ends_with(".ts") && !it.ends_with(".test.ts"))
    })?;
    let suites = ["live/", "long/", "polyglot/", "repo-scale/", "routing/"];
    list("evals", "include_bytes", |path| suites.iter().any(|suite| path.starts_with(suite)).then_some(path))
}
