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
    TypeScript,
}

macro_rules! templates {
    ($($world:literal $interface:literal),*) => {
        [$([
            include_str!(concat!("../../../../components/templates/rust/", $world, ".rs")),
            include_str!(concat!("../../../../components/templates/python/", $interface, ".py")),
            include_str!(concat!("../../../../components/templates/typescript/", $interface, ".ts")),
        ]),*]
    };
}

/// In the order of `Kind::ALL`, and of `Language`.
const TEMPLATES: [[&str; 3]; 7] = templates![
    "task-policy" "policy", "compactor" "compaction", "capability-provider" "provider", "skill-compiler" "skills",
    "gate" "review", "test-runner" "runner", "proposer" "repair"
];

const SDK: [(&str, &str); 2] = [
    ("sdk/Cargo.toml", include_str!("../../../../components/sdk/Cargo.toml")),
    ("sdk/src/lib.rs", include_str!("../../../../components/sdk/src/lib.rs")),
];

/// Each is written for a gate.
const NODE_FILES: [(&str, &str); 2] = [
    ("package.json", include_str!("../../../../components/templates/typescript/package.json")),
    ("tsconfig.json", include_str!("../../../../components/templates/typescript/tsconfig.json")),
];

const GATE_SETTINGS: &str = r#"
# What a config can set. The types are string, integer, boolean and list.
[settings.words]
type = "list"
default = ["FIXME"]
description = "What no added line may hold"
"#;

const CARGO_TOML: &str = r#"version = "0.1.0"
edition = "2024"

[lib]
crate-type = ["cdylib"]

[dependencies]
ues-sdk = { path = "sdk" }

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
         # What it asks the user to grant.\n[asks]\nlog = false\nworkspace = {}\nenv = []\nprograms = []\nhttp = []\n{}{}",
        kind == Kind::CapabilityProvider,
        if kind == Kind::Proposer { "model = false\n" } else { "" },
        if kind == Kind::Gate { GATE_SETTINGS } else { "" },
    );
    let (code, interface) = (TEMPLATES[kind as usize][language as usize].to_owned(), kind.interface());
    let mut written: Vec<(String, String)> = match language {
        Language::Rust => [("src/lib.rs", code), ("Cargo.toml", format!("[package]\nname = \"{name}\"\n{CARGO_TOML}"))]
            .into_iter()
            .chain(SDK.map(|(file, text)| (file, text.replace("../../wit/2.0.0", "../wit"))))
            .map(|(file, text)| (file.into(), text))
            .collect(),
        Language::Python => vec![(format!("{interface}.py"), code)],
        Language::TypeScript => {
            let own = |text: &str| {
                text.replace("-n gate", &format!("-n {kind}")).replace("review.", &format!("{interface}."))
            };
            let others = NODE_FILES.map(|(file, text)| (file.into(), own(text)));
            [(format!("{interface}.ts"), code)].into_iter().chain(others).collect()
        }
    };
    written.push((MANIFEST_FILE.into(), manifest));
    written.extend(WIT.map(|(file, text)| (format!("wit/{file}"), text.into())));
    if let Some((taken, _)) = written.iter().find(|(file, _)| dir.join(file).symlink_metadata().is_ok()) {
        let message = format!("{} exists already, so nothing was written", dir.join(taken).display());
        bail!(Problem::new("folder-taken", message, "name a new or empty folder"));
    }
    if !dir.join(".gitignore").exists() {
        written.push((".gitignore".into(), "/build\n/node_modules\n/target\n/*.wasm\n__pycache__/\n".into()));
    }
    for (file, text) in &written {
        let path = dir.join(file);
        let write = fs::create_dir_all(path.parent().unwrap_or(dir)).and_then(|()| fs::write(&path, text));
        write.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok((name, written.into_iter().map(|(file, _)| file).collect()))
}
