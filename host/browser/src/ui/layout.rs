//! Faults of layout that boxes alone can show.

use serde::Serialize;

use crate::visual::{Element, Rect};

const MAX_ISSUES: usize = 500;
const CONTROLS: [&str; 9] = ["button", "link", "textbox", "checkbox", "radio", "combobox", "switch", "tab", "menuitem"];

pub struct Rules {
    pub width: f64,
    pub min_touch: f64,
    /// The share of the smaller box that may be covered.
    pub overlap_ratio: f64,
}

#[derive(Debug, Serialize)]
pub struct Issue {
    pub kind: &'static str,
    pub ids: Vec<String>,
    pub message: String,
}

fn area(it: Rect) -> f64 {
    it.width * it.height
}

fn shared(a: Rect, b: Rect) -> f64 {
    let along = |a: f64, a_length: f64, b: f64, b_length: f64| ((a + a_length).min(b + b_length) - a.max(b)).max(0.0);
    along(a.x, a.width, b.x, b.width) * along(a.y, a.height, b.y, b.height)
}

/// A page may be as long as it likes, so only its width can overflow.
pub fn layout(elements: &[Element], rules: &Rules) -> Vec<Issue> {
    let shown: Vec<&Element> = elements.iter().filter(|it| it.is_shown()).collect();
    let is_control = |it: &Element| it.interactive.unwrap_or(CONTROLS.contains(&it.role.as_str()));
    let mut issues = Vec::new();
    for (at, it) in shown.iter().enumerate() {
        let mut add = |kind, others: &[&Element], message| {
            let ids = || [*it].iter().chain(others).map(|it| it.label()).collect();
            issues.extend((issues.len() < MAX_ISSUES).then(|| Issue { kind, ids: ids(), message }));
        };
        let Rect { x, width, height, .. } = it.r#box;
        if x < -1.0 || x + width > rules.width + 1.0 {
            add("viewport-overflow", &[], format!("it runs from {x:.0} to {:.0} px, in {} px", x + width, rules.width));
        }
        if is_control(it) && width.min(height) < rules.min_touch {
            add("small-touch-target", &[], format!("it is {width:.0}×{height:.0} px, under {} px", rules.min_touch));
        }
        for other in &shown[at + 1..] {
            let share = shared(it.r#box, other.r#box) / area(it.r#box).min(area(other.r#box));
            // A box within another is its child, unless both are controls.
            if share > rules.overlap_ratio && (share < 0.999 || is_control(it) && is_control(other)) {
                add("element-overlap", &[other], format!("they share {:.0}% of the smaller one", share * 100.0));
            }
        }
    }
    issues
}
