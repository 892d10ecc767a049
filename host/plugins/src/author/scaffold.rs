//! `ues component new`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use ues_core::Problem;
use ues_workspace::files;

use super::{MANIFEST_FILE, WIT};
use crate::Kind;
use crate::package::{check_name, slug};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
}

macro_rules! templates {
    ($($rust:literal $python:literal),*) => {
        [$((
            include_str!(concat!("../../../../components/templates/rust/", $rust, ".rs")),
            include_str!(concat!("../../../../components/templates/python/", $python, ".py")),
        )),*]
    };
}

/// In the order of `Kind::ALL`.
const TEMPLATES: [(&str, &str); 4] = templates!["task-policy" "policy", "compactor" "compaction", "capability-provider" "provider", "skill-compiler" "skills"];

const CARGO_TOML: &str = r#"version = "0.1.0"
edition = "2024"

[lib]
crate-type = ["cdylib"]

[dependencies]
wit-bindgen = { version = "0.61", default-features = false, features = ["macros", "realloc", "std"] }

[profile.release]
lto = true
strip = true

# A workspace of its own, so that it builds inside any repository.
[workspace]
"#;

/// Writes a project into `dir`, and returns the component's name and the files.
pub fn scaffold(kind: Kind, language: Language, dir: &Path) -> Result<(String, Vec<String>)> {
    let real = files::resolve_links(&std::path::absolute(dir)?);
    let mut name = slug(&real.file_name().unwrap_or_default().to_string_lossy());
    if check_name(&name).is_err() || Kind::from_name(&name).is_some() {
        name = format!("my-{kind}");
    }
    let manifest = format!(
        "name = \"{name}\"\nkind = \"{kind}\"\nversion = \"0.1.0\"\ndescription = \"Say here what it does\"\n\n\
         # What it asks the user to grant.\n[asks]\nlog = false\nworkspace = {}\nenv = []\nprograms = []\n",
        kind == Kind::CapabilityProvider
    );
    let (rust, python) = TEMPLATES[kind as usize];
    let mut written = match language {
        Language::Rust => vec![
            ("src/lib.rs".into(), rust.replace("../../../wit", "wit")),
            ("Cargo.toml".into(), format!("[package]\nname = \"{name}\"\n{CARGO_TOML}")),
        ],
        Language::Python => vec![(format!("{}.py", kind.interface()), python.into())],
    };
    written.push((MANIFEST_FILE.into(), manifest));
    written.extend(WIT.map(|(file, text)| (format!("wit/{file}"), text.into())));
    if let Some((taken, _)) = written.iter().find(|(file, _)| dir.join(file).symlink_metadata().is_ok()) {
        let message = format!("{} exists already, so nothing was written", dir.join(taken).display());
        bail!(Problem::new("folder-taken", message, "name a new or empty folder"));
    }
    if !dir.join(".gitignore").exists() {
        written.push((".gitignore".into(), "/target\n/*.wasm\n__pycache__/\n".into()));
    }
    for (file, text) in &written {
        let path = dir.join(file);
        let write = fs::create_dir_all(path.parent().unwrap_or(dir)).and_then(|()| fs::write(&path, text));
        write.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok((name, written.into_iter().map(|(file, _)| file).collect()))
}
