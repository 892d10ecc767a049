//! `ues visual` and `ues ui`. A FAIL exits with 1.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Subcommand, value_parser};
use serde_json::json;
use ues_browser::ui::{self, Rules, Sheet, Used};
use ues_browser::visual::{Element, Picture, Spec, THRESHOLD, Viewport, verdict};

use super::memory::share;
use crate::output::{Output, line, plain};
use crate::render::count;

/// Limit: Web pages | A style sheet for `ues ui tokens` | {bytes} | Refused
const MAX_CSS_BYTES: u64 = 8 << 20;

#[derive(Subcommand)]
pub enum Command {
    /// Check a visual spec
    Spec {
        /// The spec
        file: PathBuf,
    },
    /// Hold the boxes of a page to a spec
    Geometry {
        /// The spec
        spec: PathBuf,
        /// From `ues browser inspect --full`
        boxes: PathBuf,
    },
    /// Count the pixels in which two images differ
    Compare {
        /// The image as it should be
        expected: PathBuf,
        /// The image as it is
        actual: PathBuf,
        /// By how much a colour channel may differ, of 255
        #[arg(long, default_value_t = THRESHOLD)]
        threshold: u8,
        /// The share of pixels that may differ, from 0 to 1
        #[arg(long, default_value_t = 0.0, value_name = "SHARE", value_parser = share)]
        max_diff_ratio: f64,
        /// Write an image with the differences in red
        #[arg(long, value_name = "FILE")]
        diff: Option<PathBuf>,
    },
    /// Cut a part out of an image
    Crop {
        /// The image
        input: PathBuf,
        /// Where the part goes
        output: PathBuf,
        /// The part's left edge
        #[arg(long, default_value_t = 0)]
        x: u32,
        /// The part's top edge
        #[arg(long, default_value_t = 0)]
        y: u32,
        /// The part's width
        #[arg(long)]
        width: u32,
        /// The part's height
        #[arg(long)]
        height: u32,
    },
    /// List the named viewports
    Viewports,
}

#[derive(Subcommand)]
pub enum UiCommand {
    /// List the variables, colours, spacing, radii, font sizes and shadows of a style sheet
    Tokens {
        /// The style sheet
        css: PathBuf,
    },
    /// Find overflow, small touch targets and overlaps among boxes
    Layout {
        /// From `ues browser inspect --full`
        boxes: PathBuf,
        /// The viewport's width
        #[arg(long, default_value_t = 1440, value_parser = value_parser!(u32).range(1..))]
        width: u32,
        /// The viewport's height
        #[arg(long, default_value_t = 900)]
        height: u32,
        /// The least size of a control
        #[arg(long, default_value_t = 44, value_name = "PX")]
        min_touch: u32,
        /// The share of the smaller box that may be covered, from 0 to 1
        #[arg(long, default_value_t = 0.15, value_name = "SHARE", value_parser = share)]
        overlap_ratio: f64,
    },
}

pub fn execute(command: Command, output: &Output) -> Result<i32> {
    let passes = match command {
        Command::Spec { file } => {
            let checked = Spec::check(&file)?;
            let (spec, errors) = (checked.as_ref().ok(), checked.as_ref().err().cloned().unwrap_or_default());
            let said = if spec.is_some() { "valid".into() } else { format!("invalid:\n  {}", errors.join("\n  ")) };
            output.show(&json!({"valid": spec.is_some(), "errors": errors, "spec": spec}), |_| plain(&said))?;
            spec.is_some()
        }
        Command::Geometry { spec, boxes } => {
            let geometry = Spec::read(&spec)?.measure(&Element::read_all(&boxes)?);
            output.show(&geometry, |it| {
                let complaints = plain(&it.complaints().unwrap_or_default());
                format!("{complaints}{}: {} of {} in place", it.verdict, it.passed, count(it.total, "element"))
            })?;
            geometry.failed == 0
        }
        Command::Compare { expected, actual, threshold, max_diff_ratio, diff } => {
            let (expected, actual) = (Picture::read(&expected)?, Picture::read(&actual)?);
            let comparison = expected.compare(&actual, threshold)?;
            diff.iter().try_for_each(|file| expected.marking(&actual, threshold).write(file))?;
            let (passes, mut value) = (comparison.different_ratio <= max_diff_ratio, json!(comparison));
            (value["verdict"], value["diff"]) =
                (json!(verdict(passes)), json!(diff.as_ref().map(|it| it.to_string_lossy())));
            let place = comparison.bounds.map(|it| format!(", within {}×{} at {},{}", it.width, it.height, it.x, it.y));
            let (pixels, percent) =
                (count(comparison.different_pixels, "different pixel"), comparison.different_ratio * 100.0);
            output.show(&value, |_| {
                format!("{}: {pixels} ({percent:.2}%){}", verdict(passes), place.unwrap_or_default())
            })?;
            passes
        }
        Command::Crop { input, output: file, x, y, width, height } => {
            Picture::read(&input)?.crop(x, y, width, height)?.write(&file)?;
            let value = json!({"file": file.to_string_lossy(), "width": width, "height": height});
            output.show(&value, |_| format!("Wrote {width}×{height} to {}.", file.display())).map(|()| true)?
        }
        Command::Viewports => {
            let named = Viewport::NAMED.map(|(id, it)| json!({"id": id, "width": it.width, "height": it.height}));
            let rows = Viewport::NAMED.map(|(id, it)| format!("{id:<9}{}×{}\n", it.width, it.height));
            output.show(&json!({"viewports": named}), |_| rows.concat()).map(|()| true)?
        }
    };
    Ok(i32::from(!passes))
}

fn tokens(Sheet { tokens: it, .. }: &Sheet) -> String {
    let values = |used: &[Used]| used.iter().map(|it| format!("{} ({})", it.value, it.count)).collect::<Vec<_>>();
    let rows = [
        ("variables", it.variables.iter().map(|(name, value)| format!("{name}: {value}")).collect()),
        ("colours", values(&it.colors)),
        ("spacing", values(&it.spacing_candidates)),
        ("radii", values(&it.radii)),
        ("font sizes", values(&it.font_sizes)),
        ("shadows", values(&it.shadows)),
    ];
    rows.iter().map(|(name, values)| format!("{name:<12}{}\n", line(&values.join("; ")))).collect()
}

pub fn execute_ui(command: UiCommand, output: &Output) -> Result<i32> {
    match command {
        UiCommand::Tokens { css } => {
            output.show(&ui::tokens(&ues_workspace::files::read_text(&css, MAX_CSS_BYTES)?), tokens).map(|()| 0)
        }
        UiCommand::Layout { boxes, width, height, min_touch, overlap_ratio } => {
            let rules = Rules { width: width.into(), min_touch: min_touch.into(), overlap_ratio };
            let issues = ui::layout(&Element::read_all(&boxes)?, &rules);
            let rows =
                issues.iter().map(|it| line(&format!("{} {}: {}", it.kind, it.ids.join(" and "), it.message)) + "\n");
            let value = json!({"verdict": verdict(issues.is_empty()), "viewport": Viewport { width, height }, "issues": issues});
            output.show(&value, |_| format!("{}{}", rows.collect::<String>(), verdict(issues.is_empty())))?;
            Ok(i32::from(!issues.is_empty()))
        }
    }
}
