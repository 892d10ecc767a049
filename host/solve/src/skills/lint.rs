//! What would keep a skill from loading in Pi, or from being of use to a small model.

use std::collections::HashMap;

use serde::Serialize;

use super::Catalog;

const MAX_POINT_CHARS: usize = 300;

#[derive(Serialize)]
pub struct Finding {
    pub skill: String,
    pub message: String,
}

#[derive(Serialize)]
pub struct Lint {
    pub ok: bool,
    pub skills: usize,
    pub errors: Vec<Finding>,
    pub warnings: Vec<Finding>,
}

fn is_valid_name(name: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    name.len() <= 64 && name.split('-').all(is_part)
}

pub fn lint(catalog: &Catalog) -> Lint {
    let unreadable = catalog
        .unreadable
        .iter()
        .map(|(file, why)| Finding { skill: file.display().to_string(), message: why.clone() });
    let (mut errors, mut warnings) = (unreadable.collect::<Vec<_>>(), Vec::new());
    let mut owners: HashMap<&str, &str> = HashMap::new();
    for entry in &catalog.entries {
        let points: Vec<&str> = entry.skill.body.lines().filter_map(|line| line.strip_prefix("- ")).collect();
        let shared = points.iter().filter_map(|point| owners.insert(point, &entry.name)).last();
        let has_triggers = entry.skill.metadata.iter().any(|(key, value)| key == "triggers" && !value.is_empty());
        let faults = [
            (!is_valid_name(&entry.name), "its name must be up to 64 lower-case letters, digits and single hyphens"),
            (entry.description.chars().count() > 1024, "its description is longer than 1,024 characters"),
            (entry.skill.body.is_empty(), "it has no text"),
        ];
        let weaknesses = [
            (!entry.is_hidden, "without `disable-model-invocation: true`, Pi lists it in every system prompt"),
            (!has_triggers, "without `metadata.triggers`, only its name and description can select it"),
            (
                points.iter().any(|point| point.chars().count() > MAX_POINT_CHARS),
                "a bullet is longer than 300 characters",
            ),
            (shared.is_some(), &format!("it repeats a bullet of {}", shared.unwrap_or_default())),
        ];
        let found = |(holds, message): &(bool, &str)| {
            holds.then(|| Finding { skill: entry.name.clone(), message: message.to_string() })
        };
        errors.extend(faults.iter().filter_map(found));
        warnings.extend(weaknesses.iter().filter_map(found));
    }
    Lint { ok: errors.is_empty(), skills: catalog.entries.len(), errors, warnings }
}
