//! The built-in skills, and the user's and the project's own.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use ues_plugins::skills::Skill;
use ues_workspace::files;
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

use crate::Environment;

/// Limit: Input | A skill | {bytes} | Left out, with a warning
const MAX_SKILL_BYTES: u64 = 64 << 10;
/// Limit: Input | Your own skills | {} | Left out, with a warning
const MAX_OWN_SKILLS: usize = 200;
/// Skills may be grouped in folders.
const MAX_DEPTH: usize = 3;
const MAX_NESTING: u32 = 16;

#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    pub name: String,
    pub description: String,
    /// `None` for a built-in.
    pub file: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) skill: Skill,
    /// Whether it adds nothing to the system prompt of a Pi that has it installed.
    #[serde(skip)]
    pub(crate) is_hidden: bool,
}

#[derive(Debug, Default)]
pub struct Catalog {
    pub entries: Vec<Entry>,
    /// Each file that is no skill, and why.
    pub unreadable: Vec<(PathBuf, String)>,
}

fn flat(value: &Yaml) -> String {
    match value {
        Yaml::String(text) | Yaml::Real(text) => text.clone(),
        Yaml::Integer(number) => number.to_string(),
        Yaml::Boolean(flag) => flag.to_string(),
        Yaml::Array(items) => items.iter().map(flat).collect::<Vec<_>>().join(", "),
        _ => String::new(),
    }
}

/// Aliases can make a small text expand without bound, the loader recurses for each level, and no skill needs either.
fn is_tame(yaml: &str) -> bool {
    let (mut parser, mut depth) = (Parser::new_from_str(yaml), 0_u32);
    while depth < MAX_NESTING {
        match parser.next_token() {
            Ok((Event::Alias(_), _)) => return false,
            Ok((Event::SequenceStart(..) | Event::MappingStart(..), _)) => depth += 1,
            Ok((Event::SequenceEnd | Event::MappingEnd, _)) => depth = depth.saturating_sub(1),
            Ok((Event::StreamEnd, _)) | Err(_) => return true,
            Ok(_) => {}
        }
    }
    false
}

fn parse(folder: &str, text: &str, file: Option<PathBuf>) -> Result<Entry> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let rest = text.trim_start().strip_prefix("---").context("it has no front matter between two `---` lines")?;
    let (front, body) = rest.split_once("\n---").context("its front matter has no closing `---`")?;
    anyhow::ensure!(is_tame(front), "its front matter has an alias, or is nested too deeply");
    let front = YamlLoader::load_from_str(front).context("its front matter is not YAML")?.pop().unwrap_or(Yaml::Null);
    let description =
        Some(flat(&front["description"])).filter(|it| !it.trim().is_empty()).context("it has no description")?;
    let name = front["name"].as_str().unwrap_or(folder).to_owned();
    let metadata =
        front["metadata"].as_hash().into_iter().flatten().map(|(key, value)| (flat(key), flat(value))).collect();
    let skill = Skill { name: name.clone(), description: description.clone(), metadata, body: body.trim().to_owned() };
    Ok(Entry { name, description, file, skill, is_hidden: front["disable-model-invocation"].as_bool() == Some(true) })
}

fn find(folder: &Path, depth: usize, seen: &mut HashSet<PathBuf>, found: &mut Vec<PathBuf>) {
    if !seen.insert(files::resolve_links(folder)) {
        return;
    }
    let entries = files::entries(folder);
    match entries.iter().find(|path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))) {
        Some(skill) => found.extend(skill.is_file().then(|| skill.clone())),
        None if depth < MAX_DEPTH => entries.iter().for_each(|inner| find(inner, depth + 1, seen, found)),
        None => {}
    }
}

impl Catalog {
    /// Of two skills with one name, the project's wins over the user's, and that over the built-in.
    pub fn load(environment: &Environment, dir: &Path) -> Result<Self> {
        let user = &environment.user;
        let mut folders = vec![user.home.join(".agents/skills"), user.pi().join("skills"), user.config.join("skills")];
        folders.extend(
            ues_workspace::root_of(dir).iter().flat_map(|root| [root.join(".agents/skills"), root.join(".pi/skills")]),
        );
        let built_in = environment.assets.skills.iter().map(|(name, text)| parse(name, text, None));
        let own = Self::in_folders(&folders);
        let all =
            built_in.chain(own.entries.into_iter().map(Ok)).map(|entry| entry.map(|entry| (entry.name.clone(), entry)));
        Ok(Self {
            entries: all.collect::<Result<BTreeMap<_, _>>>()?.into_values().collect(),
            unreadable: own.unreadable,
        })
    }

    pub fn in_folders(folders: &[PathBuf]) -> Self {
        let (mut catalog, mut found) = (Self::default(), Vec::new());
        folders.iter().for_each(|folder| find(folder, 0, &mut HashSet::new(), &mut found));
        let kept = found.split_off(found.len().saturating_sub(MAX_OWN_SKILLS));
        let too_many =
            format!("it and {} more are past the limit of {MAX_OWN_SKILLS} skills", found.len().saturating_sub(1));
        catalog.unreadable.extend(found.into_iter().next().map(|file| (file, too_many)));
        for file in kept {
            let folder = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
            match files::read_text(&file, MAX_SKILL_BYTES).and_then(|text| parse(&folder, &text, Some(file.clone()))) {
                Ok(entry) => catalog.entries.push(entry),
                Err(error) => catalog.unreadable.push((file, format!("{error:#}"))),
            }
        }
        catalog
    }
}
