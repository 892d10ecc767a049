//! Sizes, boxes and pixels.

mod picture;
mod spec;

use std::path::Path;

use anyhow::Result;
pub use picture::{Comparison, Picture, THRESHOLD};
use serde::{Deserialize, Serialize};
pub use spec::{Geometry, Spec};
use ues_core::{Problem, text};
use ues_workspace::files;

/// Limit: Web pages | A file of a spec or of boxes | {bytes} | Refused
const MAX_JSON_BYTES: u64 = 8 << 20;
/// Limit: Web pages | Elements in a spec or in boxes | {} | Refused
const MAX_ELEMENTS: usize = 5000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a viewport is a name, `WIDTHxHEIGHT`, or has `width` and `height`")]
enum Written {
    Name(String),
    Size { width: u32, height: u32 },
}

impl Viewport {
    const MOBILE: Self = Self { width: 390, height: 844 };
    const DESKTOP: Self = Self { width: 1440, height: 900 };
    pub const USUAL: [Self; 2] = [Self::MOBILE, Self::DESKTOP];
    pub const NAMED: [(&str, Self); 4] = [
        ("mobile", Self::MOBILE),
        ("tablet", Self { width: 768, height: 1024 }),
        ("desktop", Self::DESKTOP),
        ("wide", Self { width: 1920, height: 1080 }),
    ];

    pub fn new(width: u32, height: u32) -> Result<Self, String> {
        let fits = [width, height].iter().all(|side| (100..=8000).contains(side));
        fits.then_some(Self { width, height }).ok_or("a viewport's sides are from 100 to 8000 px".into())
    }
}

impl TryFrom<Written> for Viewport {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let name = match written {
            Written::Size { width, height } => return Self::new(width, height),
            Written::Name(name) => name.to_lowercase(),
        };
        let sides = name.split_once(['x', '×']).and_then(|(a, b)| a.trim().parse().ok().zip(b.trim().parse().ok()));
        match (Self::NAMED.iter().find(|(its, _)| *its == name), sides) {
            (Some((_, viewport)), _) => Ok(*viewport),
            (_, Some((width, height))) => Self::new(width, height),
            _ => Err(format!("`{}` is not mobile, tablet, desktop, wide or WIDTHxHEIGHT", text::clip(&name, 40))),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Element {
    #[serde(default)]
    pub role: String,
    #[serde(default)]
    pub name: String,
    pub id: Option<String>,
    pub test_id: Option<String>,
    pub r#box: Rect,
    pub visible: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub href: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interactive: Option<bool>,
}

impl Element {
    pub fn label(&self) -> String {
        self.id.clone().or(self.test_id.clone()).unwrap_or_else(|| format!("{} {:?}", self.role, self.name))
    }

    pub(crate) fn is_shown(&self) -> bool {
        self.visible != Some(false) && self.r#box.width > 0.0 && self.r#box.height > 0.0
    }

    /// Reads what `ues browser inspect` prints, a list of boxes, or boxes by their ids.
    pub fn read_all(file: &Path) -> Result<Vec<Self>> {
        use serde_json::{Value, json};
        let invalid = |why: String| {
            let hint = "give the output of `ues browser inspect --full`, or a list of {id, x, y, width, height}";
            Problem::new("bad-boxes", format!("{} holds no boxes: {why}", file.display()), hint)
        };
        let whole: Value =
            serde_json::from_str(&files::read_text(file, MAX_JSON_BYTES)?).map_err(|it| invalid(it.to_string()))?;
        let items: Vec<(Option<&String>, &Value)> = match whole.get("elements").or(whole.get("boxes")).unwrap_or(&whole)
        {
            Value::Array(items) => items.iter().map(|item| (None, item)).collect(),
            Value::Object(items) => items.iter().map(|(id, item)| (Some(id), item)).collect(),
            _ => return Err(invalid("it is no list".into()).into()),
        };
        anyhow::ensure!(
            (1..=MAX_ELEMENTS).contains(&items.len()),
            invalid(format!("it must have from 1 to {MAX_ELEMENTS}"))
        );
        let element = |((id, item), number): ((Option<&String>, &Value), usize)| {
            let mut fields = item.as_object().cloned().unwrap_or_default();
            fields.entry("box").or_insert(item.clone());
            fields.entry("id").or_insert(json!(id));
            serde_json::from_value(fields.into()).map_err(|error| invalid(format!("in box {number}, {error}")).into())
        };
        items.into_iter().zip(1..).map(element).collect()
    }
}

/// `PASS` or `FAIL`.
pub fn verdict(passes: bool) -> &'static str {
    if passes { "PASS" } else { "FAIL" }
}
