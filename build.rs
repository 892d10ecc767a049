//! Lists the roles and the skills for the binary to embed.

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
    Ok(())
}
