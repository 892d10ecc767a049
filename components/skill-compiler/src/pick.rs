//! Weighs the evidence that a task needs each skill.

use crate::text::Words;
use crate::{Request, Skill};

/// The project's stack alone stays under this: a skill that the task does not need only costs tokens.
const ENOUGH: f64 = 3.0;

fn listed<'a>(skill: &'a Skill, key: &str) -> Vec<&'a str> {
    let values = skill.metadata.iter().filter(|(name, _)| name == key).flat_map(|(_, value)| value.split(','));
    values.map(str::trim).filter(|value| !value.is_empty()).collect()
}

/// `pattern` is a file's name, `*.ext` or `folder/`.
fn marks(pattern: &str, path: &str) -> bool {
    let (pattern, path) = (pattern.to_lowercase(), format!("/{}", path.to_lowercase()));
    match pattern.strip_prefix('*') {
        Some(ending) => path.ends_with(ending),
        None if pattern.ends_with('/') => path.contains(&format!("/{pattern}")),
        None => path.ends_with(&format!("/{pattern}")),
    }
}

/// The skills with enough evidence, best first, each with its reason.
pub fn rank<'a>(request: &Request, task: &Words, catalog: &'a [Skill]) -> Vec<(&'a Skill, String)> {
    let descriptions: Vec<Words> =
        catalog.iter().map(|it| Words::of(&format!("{} {}", it.name, it.description))).collect();
    let is_rare = |word: &&str| descriptions.iter().filter(|description| description.has(word)).count() <= 3;
    let mut ranked = Vec::new();
    for (skill, description) in catalog.iter().zip(&descriptions) {
        let found = |key, holds: &dyn Fn(&str) -> bool| {
            listed(skill, key).into_iter().filter(|it| holds(it)).map(String::from).collect::<Vec<_>>()
        };
        let met = |key| listed(skill, key).into_iter().filter_map(|cue| task.meeting(cue)).collect::<Vec<_>>();
        let among = |known: &[String], value: &str| known.iter().any(|known| known.eq_ignore_ascii_case(value));
        let named = Vec::from_iter(task.has_phrase(&skill.name).then(|| skill.name.clone()));
        let (triggers, stacks) = (met("triggers"), found("stacks", &|it| among(&request.stacks, it)));
        let is_foreign = stacks.is_empty() && !request.stacks.is_empty() && !listed(skill, "stacks").is_empty();
        if is_foreign && named.is_empty() && found("stacks", &|it| task.has_phrase(it)).is_empty() {
            continue;
        }
        // A skill that was not written for UES has only its description to go by.
        let mut described = if listed(skill, "triggers").is_empty() { description.shared(task) } else { Vec::new() };
        described.retain(is_rare);
        // What it rests on, the weight of the first, and that of each of the next two.
        let evidence = [
            ("named", named, 6.0, 0.0),
            ("task", triggers, 3.5, 1.0),
            ("description", described.into_iter().map(String::from).collect(), 1.6, 1.6),
            ("role", found("roles", &|role| role == request.role), 3.0, 0.0),
            ("field", found("domains", &|it| among(&request.domains, it)), 2.4, 0.0),
            ("stack", stacks, 1.7, 0.0),
            ("files", found("files", &|it| request.files.iter().any(|path| marks(it, path))), 0.7, 0.0),
            ("hints", met("hints"), 1.4, 0.8),
        ];
        let evidence = evidence.iter().filter(|(_, found, ..)| !found.is_empty());
        let score: f64 =
            evidence.clone().map(|(_, found, first, next)| first + next * (found.len().min(3) - 1) as f64).sum();
        if score >= ENOUGH {
            let reasons =
                evidence.map(|(kind, found, ..)| format!("{kind}: {}", found[..found.len().min(3)].join(", ")));
            ranked.push((score, skill, reasons.collect::<Vec<_>>().join("; ")));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().map(|(_, skill, reason)| (skill, reason)).collect()
}
