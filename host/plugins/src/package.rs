//! A component's file, and what can be learnt from it without compiling or running it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ues_core::{Digest, Problem};
use wasmparser::{Parser, Payload};

use crate::imports::interfaces;
use crate::kind::Version;
use crate::{Grants, Kind, Manifest, Setting};

/// Room for a guest that carries a Python or JavaScript interpreter.
///
/// Limit: Components | A component's file | {bytes} | Refused
pub(crate) const MAX_BYTES: usize = 64 << 20;
pub(crate) const MANIFEST_SECTION: &str = "ues-manifest";
const WASI_PACKAGES: [&str; 6] = ["cli", "clocks", "filesystem", "io", "random", "sockets"];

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
    pub(crate) version: Version,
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
            ensure!(meta.len() <= MAX_BYTES as u64, "it is larger than the limit of {} MiB", MAX_BYTES >> 20);
            let mut wasm = Vec::new();
            std::fs::File::open(path)?.take(MAX_BYTES as u64).read_to_end(&mut wasm)?;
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
        let (kind, version) = kind_of(&exports)?;
        imports.iter().try_for_each(|import| check_import(import))?;
        let manifest = manifest.map(|text| Manifest::parse(&text).context("its manifest is invalid")).transpose()?;
        Ok(Self { wasm, sha256, kind, version, manifest, imports })
    }

    pub fn bytes(&self) -> usize {
        self.wasm.len()
    }

    /// What the manifest asks for. Without one, what the imports suggest.
    pub fn asks(&self) -> Grants {
        let imports = |interface: &str| self.imports.contains(&self.version.of(interface));
        let implied = || Grants { log: imports("log"), workspace: imports("workspace"), ..Grants::default() };
        self.manifest.as_ref().map_or_else(implied, |manifest| manifest.asks.clone())
    }

    pub fn settings(&self) -> &BTreeMap<String, Setting> {
        static NONE: BTreeMap<String, Setting> = BTreeMap::new();
        self.manifest.as_ref().map_or(&NONE, |manifest| &manifest.settings)
    }

    /// The full name of the interface that makes it of its kind.
    pub(crate) fn export(&self) -> String {
        self.version.of(self.kind.interface())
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
fn our_interface(name: &str) -> Result<Option<(&str, Version)>> {
    let Some(rest) = name.strip_prefix("ues:component/") else { return Ok(None) };
    let (interface, number) = rest.split_once('@').unwrap_or((rest, "no version"));
    let Some(version) = Version::ALL.into_iter().find(|version| version.number() == number) else {
        let served = Version::ALL.map(Version::number).join(" and ");
        bail!(refusal(
            format!("it is built for ues:component {number}, and this UES serves {served}"),
            "update UES, or rebuild it against the WIT that `ues component new` writes",
        ));
    };
    Ok(Some((interface, version)))
}

fn kind_of(exports: &[String]) -> Result<(Kind, Version)> {
    let ours = exports.iter().map(|export| our_interface(export)).collect::<Result<Vec<_>>>()?;
    let kind = |(interface, version)| Some((Kind::ALL.into_iter().find(|it| it.interface() == interface)?, version));
    let kinds = Vec::from_iter(ours.into_iter().flatten().filter_map(kind));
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
    if our_interface(import)?.is_some_and(|(ours, version)| interfaces(version).contains(&ours))
        || WASI_PACKAGES.iter().any(is_wasi)
    {
        return Ok(());
    }
    bail!(refusal(
        format!("it imports {import}, which no component can be granted"),
        "rebuild it without that import; with jco, pass `--disable http fetch-event`",
    ))
}
