//! Cuts a skill down to the points that one role needs for one task.

use crate::Skill;
use crate::text::Words;

/// A small model follows a few rules, and none of many.
const MAX_POINTS: usize = 8;

/// How much a role needs a section. Zero leaves it out.
fn need(role: &str, heading: &str) -> f64 {
    let (rules, pitfalls, verify) = match role {
        _ if role.ends_with("verifier") => (0.0, 0.6, 1.0),
        "debugger" => (0.6, 1.0, 0.0),
        "reviewer" | "critic" => (0.8, 1.0, 0.6),
        "architect" | "plan-checker" => (1.0, 0.7, 0.6),
        _ => (1.0, 0.85, 0.0),
    };
    match heading.to_lowercase().as_str() {
        "rules" => rules,
        "pitfalls" => pitfalls,
        "verify" => verify,
        _ => 0.8,
    }
}

/// Each list item and paragraph on one line, with its heading. Code blocks are left out.
fn points(body: &str) -> Vec<(&str, String)> {
    let (mut points, mut heading, mut fenced, mut open) = (Vec::<(&str, String)>::new(), "", false, false);
    for line in body.lines().map(str::trim) {
        let is_fence = line.starts_with("```");
        fenced ^= is_fence;
        let numbered = line.split_once(". ").filter(|(number, _)| number.parse::<u8>().is_ok()).map(|(_, item)| item);
        let item = line.strip_prefix("- ").or(line.strip_prefix("* ")).or(numbered);
        let is_text = !(fenced || is_fence || line.is_empty() || line.starts_with('#'));
        match (item, points.last_mut()) {
            _ if !is_text && !fenced && line.starts_with('#') => heading = line.trim_start_matches('#').trim(),
            _ if !is_text => {}
            (None, Some((_, text))) if open => *text += &format!(" {line}"),
            _ => points.push((heading, item.unwrap_or(line).to_owned())),
        }
        open = is_text;
    }
    points
}

/// `None` when nothing of it fits.
pub fn cut(skill: &Skill, role: &str, task: &Words, max_bytes: usize) -> Option<String> {
    let points = points(&skill.body);
    // Every point has the words of the skill's own subject, so those show nothing.
    let subject = Words::of(&format!("{} {}", skill.name, skill.description));
    let is_beside_the_task = |heading: &str, text: &str| {
        let is_met = Words::of(text).shared(task).iter().any(|word| !subject.has(word));
        role.ends_with("verifier") && heading.eq_ignore_ascii_case("pitfalls") && !is_met
    };
    let worth = |(index, (heading, text)): (usize, &(&str, String))| {
        // An author puts the most valuable point of a section first.
        let place = points[..index].iter().rev().take(20).take_while(|(above, _)| above == heading).count();
        (index, need(role, heading) * (0.85_f64.powi(place as i32) + 0.6 * Words::of(text).shared(task).len() as f64))
    };
    let mut ranked: Vec<(usize, f64)> = points
        .iter()
        .enumerate()
        .filter(|(_, (heading, text))| !is_beside_the_task(heading, text))
        .map(worth)
        .filter(|(_, worth)| *worth > 0.0)
        .collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));

    let title = format!("{}:", skill.name);
    let (mut kept, mut bytes) = (Vec::new(), title.len());
    for (index, _) in ranked {
        let cost = "\n- ".len() + points[index].1.len();
        if kept.len() < MAX_POINTS && bytes + cost <= max_bytes {
            kept.push(index);
            bytes += cost;
        }
    }
    kept.sort_unstable();
    (!kept.is_empty()).then(|| kept.iter().fold(title, |text, index| text + "\n- " + &points[*index].1))
}
