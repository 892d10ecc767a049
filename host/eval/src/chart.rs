//! The share of tasks that each arm solved, as bars in one SVG that reads on light and on dark.

use std::fmt::Write;

use crate::{Arm, Matrix};

const LEFT: f64 = 150.0;
const FULL: f64 = 380.0;
const ROW: usize = 22;

fn escaped(text: &str) -> String {
    text.replace(char::is_control, " ").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub fn chart(matrix: &Matrix) -> String {
    let (mut body, mut top) = (String::new(), 40);
    for (group, summary) in &matrix.groups {
        let label = escaped(&ues_core::text::clip(group, 22));
        let _ = writeln!(body, r#"<text x="{}" y="{}" text-anchor="end">{label}</text>"#, LEFT - 10.0, top + 13);
        for (arm, totals) in &summary.modes {
            let (width, fill) =
                ((totals.pass_rate * FULL).max(2.0), if *arm == Arm::Ues { "#2f81f7" } else { "#8b949e" });
            let _ = writeln!(
                body,
                r##"<rect x="{LEFT}" y="{top}" width="{FULL}" height="17" fill="#8b949e" opacity="0.15"/>"##
            );
            let _ = writeln!(body, r#"<rect x="{LEFT}" y="{top}" width="{width:.0}" height="17" fill="{fill}"/>"#);
            let (x, y, name) = (LEFT + FULL + 10.0, top + 13, escaped(&ues_core::text::clip(matrix.name_of(*arm), 22)));
            let _ = writeln!(body, r#"<text x="{x}" y="{y}">{name}: {} of {}</text>"#, totals.passed, totals.runs);
            top += ROW;
        }
        top += ROW / 2;
    }
    let title = format!("Tasks solved with {}", escaped(&matrix.settings.model));
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {top}" role="img" font-family="sans-serif" font-size="13" fill="#768390">
<title>{title}</title>
<text x="{LEFT}" y="22" font-size="15" font-weight="bold">{title}</text>
{body}</svg>
"##
    )
}
