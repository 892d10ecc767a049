//! Where a design wants its elements, and whether a page has them there.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use ues_core::{Problem, text};
use ues_workspace::files;

use super::{Element, MAX_ELEMENTS, MAX_JSON_BYTES, Rect, Viewport, verdict};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spec {
    pub viewport: Option<Viewport>,
    elements: Vec<Wanted>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    /// An element's `id` or `data-testid`.
    id: String,
    /// For people.
    #[serde(alias = "name", alias = "description", skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    x: Option<Measure>,
    y: Option<Measure>,
    width: Option<Measure>,
    height: Option<Measure>,
    #[serde(default)]
    tolerance: Tolerance,
    #[serde(default = "yes")]
    required: bool,
}

fn yes() -> bool {
    true
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(untagged, expecting = "a measure is a number, or [min, max]")]
enum Measure {
    Near(f64),
    Between([f64; 2]),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tolerance {
    position: f64,
    size: f64,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self { position: 8.0, size: 8.0 }
    }
}

#[derive(Debug, Serialize)]
pub struct Measured {
    pub id: String,
    pub passed: bool,
    pub actual: Option<Rect>,
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Geometry {
    pub verdict: &'static str,
    pub total: usize,
    pub passed: usize,
    pub failed: usize,
    pub elements: Vec<Measured>,
}

impl Wanted {
    /// Each measure that is given: its name, its range, and what `actual` has.
    fn ranges(&self, actual: Rect) -> impl Iterator<Item = (&'static str, [f64; 2], f64)> {
        let Tolerance { position, size } = self.tolerance;
        let all = [
            ("x", self.x, position, actual.x),
            ("y", self.y, position, actual.y),
            ("width", self.width, size, actual.width),
            ("height", self.height, size, actual.height),
        ];
        all.into_iter().filter_map(|(name, measure, slack, actual)| match measure? {
            Measure::Near(value) => Some((name, [value - slack, value + slack], actual)),
            Measure::Between(range) => Some((name, range, actual)),
        })
    }

    fn measure(&self, elements: &[Element]) -> Measured {
        let is_it =
            |it: &&Element| it.is_shown() && [&it.id, &it.test_id].iter().any(|id| id.as_ref() == Some(&self.id));
        let actual = elements.iter().find(is_it).map(|it| it.r#box);
        let outside = actual.iter().flat_map(|it| self.ranges(*it)).filter(|(_, [min, max], it)| it < min || it > max);
        let mut problems: Vec<String> = outside
            .map(|(name, [min, max], it)| format!("its {name} is {it:.0}, and should be from {min} to {max}"))
            .collect();
        problems.extend((actual.is_none() && self.required).then(|| "it is missing".into()));
        Measured { id: self.id.clone(), passed: problems.is_empty(), actual, problems }
    }
}

impl Spec {
    /// The spec, or all that is wrong with it.
    pub fn check(file: &Path) -> Result<Result<Self, Vec<String>>> {
        let spec: Self = match serde_json::from_str(&files::read_text(file, MAX_JSON_BYTES)?) {
            Ok(spec) => spec,
            Err(error) => return Ok(Err(vec![error.to_string()])),
        };
        let (mut errors, mut ids) = (Vec::new(), HashSet::new());
        if !(1..=MAX_ELEMENTS).contains(&spec.elements.len()) {
            errors.push(format!("a spec has from 1 to {MAX_ELEMENTS} elements"));
        }
        for it in &spec.elements {
            if it.id.trim().is_empty() || !ids.insert(&it.id) {
                errors.push(format!("the id {:?} is empty or repeated", it.id));
            }
            let empty = it.ranges(Rect::default()).filter(|(_, [min, max], _)| min > max);
            errors.extend(empty.map(|(name, ..)| format!("{}: no {name} lies in its range or tolerance", it.id)));
        }
        Ok(if errors.is_empty() { Ok(spec) } else { Err(errors) })
    }

    pub fn read(file: &Path) -> Result<Self> {
        Ok(Self::check(file)?.map_err(|errors| {
            let message = format!("{} is invalid: {}", file.display(), text::listed(errors));
            Problem::new("bad-spec", message, "correct it; docs/browser.md gives the format")
        })?)
    }

    pub fn measure(&self, elements: &[Element]) -> Geometry {
        let elements: Vec<Measured> = self.elements.iter().map(|it| it.measure(elements)).collect();
        let (total, passed) = (elements.len(), elements.iter().filter(|it| it.passed).count());
        Geometry { verdict: verdict(passed == total), total, passed, failed: total - passed, elements }
    }
}

impl Geometry {
    /// A line for each element that is out of place, if any is.
    pub fn complaints(&self) -> Option<String> {
        let failed = self.elements.iter().filter(|it| !it.passed);
        (self.failed > 0).then(|| failed.map(|it| format!("{}: {}\n", it.id, it.problems.join("; "))).collect())
    }
}
