//! A component's file, and what can be learnt from it without compiling or running it.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use ues_core::{Digest, Problem};
use wasmparser::{Parser, Payload};

use crate::Grants;

/// Room for a guest that carries a Python or JavaScript interpreter.
const MAX_BYTES: u64 = 64 << 20;
const MAX_MANIFEST_BYTES: usize = 16 << 10;
pub(crate) const MANIFEST_SECTION: &str = "ues-manifest";
const CONTRACT: &str = "ues:component/";
const CONTRACT_VERSION: &str = "1.0.0";
const HOST_INTERFACES: [&str; 5] = ["access", "log", "workspace", "environment", "programs"];
const WASI_PACKAGES: [&str; 6] = ["cli", "clocks", "filesystem", "io", "random", "sockets"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    TaskPolicy,
    Compactor,
    CapabilityProvider,
    SkillCompiler,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::TaskPolicy, Self::Compactor, Self::CapabilityProvider, Self::SkillCompiler];

    /// Also the name of its world.
    pub fn name(self) -> &'static str {
        ["task-policy", "compactor", "capability-provider", "skill-compiler"][self as usize]
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn interface(self) -> &'static str {
        ["policy", "compaction", "provider", "skills"][self as usize]
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::from_name(text).ok_or_else(|| format!("the kinds are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// An author's `component.toml`, which travels inside the component. It is the author's word, and grants nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub name: String,
    pub kind: Kind,
    pub version: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub asks: Grants,
}

impl Manifest {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_MANIFEST_BYTES, "it is larger than {} KiB", MAX_MANIFEST_BYTES >> 10);
        let manifest: Self = toml::from_str(text).map_err(|error| anyhow!("{}", error.to_string().trim_end()))?;
        check_name(&manifest.name)?;
        manifest.asks.check_names()?;
        Ok(manifest)
    }
}

pub(crate) fn is_slug(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

/// The nearest thing to `text` that can be a name.
pub(crate) fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if !is_slug(name) {
        bail!(Problem::new(
            "bad-component-name",
            format!("{name:?} cannot be a component's name"),
            "start with a letter, and use up to 64 lower-case letters, digits and dashes",
        ));
    }
    Ok(())
}

#[derive(Debug)]
pub struct Package {
    pub(crate) wasm: Cow<'static, [u8]>,
    pub sha256: Digest,
    pub kind: Kind,
    pub manifest: Option<Manifest>,
    /// The interfaces that it imports, by their full names.
    pub imports: Vec<String>,
}

impl Package {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let meta = std::fs::metadata(path).context("it cannot be read")?;
            if meta.is_dir() {
                bail!(refusal("it is a folder", "run `ues component build` there, and name the .wasm file"));
            }
            ensure!(meta.is_file(), "it is not a file");
            ensure!(meta.len() <= MAX_BYTES, "it is larger than the limit of {} MiB", MAX_BYTES >> 20);
            let mut wasm = Vec::new();
            std::fs::File::open(path)?.take(MAX_BYTES).read_to_end(&mut wasm)?;
            let sha256 = Digest::of(&wasm);
            Self::parse(wasm.into(), sha256)
        };
        read().map_err(|error| {
            let hint = error.downcast_ref::<Problem>().map_or("check the path and the file", |problem| &problem.hint);
            refusal(format!("{} is not a usable component: {error:#}", path.display()), hint).into()
        })
    }

    pub(crate) fn parse(wasm: Cow<'static, [u8]>, sha256: Digest) -> Result<Self> {
        if Parser::is_core_wasm(&wasm) {
            bail!(refusal("it is a core Wasm module", "build it with `ues component build`, which wraps a module"));
        }
        if !Parser::is_component(&wasm) {
            bail!(refusal("it is not WebAssembly", "name the .wasm file that `ues component build` writes"));
        }
        let Outline { imports, exports, manifest } = outline(&wasm).map_err(|error| {
            refusal(format!("it is cut short or damaged ({})", error.message()), "download or build it again")
        })?;
        let kind = kind_of(&exports)?;
        imports.iter().try_for_each(|import| check_import(import))?;
        let manifest = manifest.map(|text| Manifest::parse(&text).context("its manifest is invalid")).transpose()?;
        Ok(Self { wasm, sha256, kind, manifest, imports })
    }

    pub fn bytes(&self) -> usize {
        self.wasm.len()
    }

    /// What the manifest asks for. Without one, what the imports suggest.
    pub fn asks(&self) -> Grants {
        let imports = |interface: &str| self.imports.contains(&format!("{CONTRACT}{interface}@{CONTRACT_VERSION}"));
        let implied = || Grants { log: imports("log"), workspace: imports("workspace"), ..Grants::default() };
        self.manifest.as_ref().map_or_else(implied, |manifest| manifest.asks.clone())
    }

    pub fn uses_wasi(&self) -> bool {
        self.imports.iter().any(|import| import.starts_with("wasi:"))
    }
}

fn refusal(message: impl Into<String>, hint: &str) -> Problem {
    Problem::new("bad-component", message, hint)
}

#[derive(Default)]
struct Outline {
    imports: Vec<String>,
    exports: Vec<String>,
    manifest: Option<String>,
}

/// The outermost component's own sections.
fn outline(wasm: &[u8]) -> wasmparser::Result<Outline> {
    let (mut outline, mut parser, mut rest) = (Outline::default(), Parser::new(0), wasm);
    while let wasmparser::Chunk::Parsed { consumed, payload } = parser.parse(rest, true)? {
        rest = &rest[consumed..];
        match payload {
            Payload::ModuleSection { unchecked_range: range, .. }
            | Payload::ComponentSection { unchecked_range: range, .. } => {
                wasmparser::BinaryReader::new(rest, range.start).read_bytes(range.len())?;
                rest = &rest[range.len()..];
            }
            Payload::ComponentImportSection(section) => {
                for import in section {
                    outline.imports.push(import?.name.name.to_owned());
                }
            }
            Payload::ComponentExportSection(section) => {
                for export in section {
                    outline.exports.push(export?.name.name.to_owned());
                }
            }
            Payload::CustomSection(section) if section.name() == MANIFEST_SECTION => {
                outline.manifest = Some(String::from_utf8_lossy(section.data()).into_owned());
            }
            Payload::End(_) => break,
            _ => {}
        }
    }
    Ok(outline)
}

/// The interface of ours that `name` stands for, if any.
fn our_interface(name: &str) -> Result<Option<&str>> {
    let Some(rest) = name.strip_prefix(CONTRACT) else { return Ok(None) };
    let (interface, version) = rest.split_once('@').unwrap_or((rest, "no version"));
    if version != CONTRACT_VERSION {
        bail!(refusal(
            format!("it is built for ues:component {version}, and this UES serves {CONTRACT_VERSION}"),
            "update UES, or rebuild it against the WIT that `ues component new` writes",
        ));
    }
    Ok(Some(interface))
}

fn kind_of(exports: &[String]) -> Result<Kind> {
    let ours = exports.iter().map(|export| our_interface(export)).collect::<Result<Vec<_>>>()?;
    let kinds: Vec<Kind> = Kind::ALL.into_iter().filter(|kind| ours.contains(&Some(kind.interface()))).collect();
    let hint = "build it for one of the worlds that `ues component new` writes";
    match kinds[..] {
        [kind] => Ok(kind),
        [] if exports.is_empty() => bail!(refusal("it exports nothing, so it may be cut short", hint)),
        [] => bail!(refusal(format!("it is for another world: it exports {}", ues_core::text::listed(exports)), hint)),
        _ => bail!(refusal("it exports more than one of UES's worlds", hint)),
    }
}

fn check_import(import: &str) -> Result<()> {
    let is_wasi = |package: &&str| import.starts_with(&format!("wasi:{package}/")) && import.contains("@0.2.");
    if our_interface(import)?.is_some_and(|ours| HOST_INTERFACES.contains(&ours)) || WASI_PACKAGES.iter().any(is_wasi) {
        return Ok(());
    }
    bail!(refusal(
        format!("it imports {import}, which no component can be granted"),
        "rebuild it without that import; with jco, pass `--disable http fetch-event`",
    ))
}
