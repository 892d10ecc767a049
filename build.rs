//! Lists the roles, the skills and the suites for the binary to embed.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for (folder, inner) in [("agents", None), ("skills", Some("SKILL.md"))] {
        println!("cargo::rerun-if-changed={folder}");
        let mut paths: Vec<PathBuf> = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        let mut list = String::new();
        for path in paths {
            let file = inner.map_or(path.clone(), |inner| path.join(inner));
            if let Some(name) = path.file_stem().filter(|_| file.is_file() && file.extension() == Some("md".as_ref())) {
                writeln!(list, "({name:?}, include_str!({:?})),", std::path::absolute(&file)?)?;
            }
        }
        fs::write(Path::new(&std::env::var("OUT_DIR")?).join(format!("{folder}.rs")), format!("&[{list}]"))?;
    }
    let mut list = String::new();
    let mut pending: Vec<PathBuf> =
        ["live", "long", "polyglot", "repo-scale", "routing"].map(|it| Path::new("evals").join(it)).into();
    pending.iter().for_each(|suite| println!("cargo::rerun-if-changed={}", suite.display()));
    while let Some(path) = pending.pop() {
        if path.is_file() {
            let name = path.strip_prefix("evals")?.to_string_lossy().replace('\\', "/");
            writeln!(list, "({name:?}, include_bytes!({:?})),", std::path::absolute(&path)?)?;
        } else if !["__pycache__", "node_modules", "target"].iter().any(|name| path.ends_with(name)) {
            pending.extend(fs::read_dir(path)?.flatten().map(|entry| entry.path()));
        }
    }
    Ok(fs::write(Path::new(&std::env::var("OUT_DIR")?).join("suites.rs"), format!("&[{list}]"))?)
}
