//! `ues visual` and `ues ui`.

use image::{Rgba, RgbaImage};
use serde_json::{Value, json};

use crate::support::*;

/// The JSON of a command whose verdict is FAIL.
fn failing(project: &Project, args: &[&str]) -> Value {
    let outcome = project.ues(args);
    assert_eq!(outcome.status, Some(1), "{outcome:?}");
    outcome.json
}

#[test]
fn images_are_compared_by_what_is_seen_and_the_difference_is_drawn() {
    let project = Project::new(&[("not.png", "text")]);
    let save = |name: &str, width, paint: fn(u32, u32) -> [u8; 4]| {
        RgbaImage::from_fn(width, 10, |x, y| Rgba(paint(x, y))).save(project.root.join(name)).unwrap()
    };
    save("white.png", 20, |_, _| [255; 4]);
    save("clear.png", 20, |x, _| if x < 10 { [0; 4] } else { [240, 255, 255, 255] });
    save("spot.png", 20, |x, y| if (3..8).contains(&x) && (2..4).contains(&y) { [0, 0, 0, 255] } else { [255; 4] });
    save("narrow.png", 5, |_, _| [255; 4]);

    assert_eq!(project.ok(&["visual", "compare", "white.png", "clear.png"])["differentPixels"], 0);
    let spot = failing(&project, &["visual", "compare", "white.png", "spot.png", "--diff", "diff.png"]);
    assert_eq!(json!([spot["differentPixels"], spot["differentRatio"]]), json!([10, 0.05]));
    assert_eq!(spot["bounds"], json!({"x": 3, "y": 2, "width": 5, "height": 2}));
    let marked = image::open(project.root.join("diff.png")).unwrap().into_rgba8();
    assert_eq!(marked.pixels().filter(|it| it.0 == [255, 0, 0, 255]).count(), 10);
    project.ok(&["visual", "compare", "white.png", "spot.png", "--max-diff-ratio", "0.05"]);

    project.fails(&["visual", "compare", "white.png", "narrow.png"], "20×10 and 5×10");
    project.fails(&["visual", "compare", "white.png", "not.png"], "not.png cannot be read");
    project.fails(
        &["visual", "crop", "spot.png", "cut.png", "--x=18", "--width=5", "--height=10"],
        "not inside the image",
    );
    project.ok(&["visual", "crop", "spot.png", "cut.png", "--x=8", "--width=5", "--height=10"]);
    project.ok(&["visual", "compare", "cut.png", "narrow.png"]);
}

#[test]
fn boxes_are_held_to_a_spec_and_to_the_rules_of_layout() {
    let spec = json!({"viewport": "mobile", "elements": [
        {"id": "bar", "x": 0, "width": [380, 390]}, {"id": "buy", "y": 100, "tolerance": {"position": 2}},
        {"id": "ad", "required": false}, {"id": "logo"},
    ]});
    let boxes = json!([
        {"id": "bar", "x": 8, "y": 0, "width": 390, "height": 120},
        {"testId": "buy", "role": "button", "box": {"x": 20, "y": 104, "width": 80, "height": 32}},
        {"id": "inner", "x": 200, "y": 10, "width": 20, "height": 20},
    ]);
    let bad = r#"{"elements": [{"id": "a", "x": [9, 1]}, {"id": "a"}]}"#;
    let project = Project::new(&[
        ("spec.json", &format!("\u{feff}{spec}")),
        ("boxes.json", &boxes.to_string()),
        ("bad.json", bad),
    ]);

    assert_eq!(project.ok(&["visual", "spec", "spec.json"])["spec"]["viewport"], json!({"width": 390, "height": 844}));
    assert_eq!(failing(&project, &["visual", "spec", "bad.json"])["errors"].as_array().unwrap().len(), 2);
    let measured = failing(&project, &["visual", "geometry", "spec.json", "boxes.json"]);
    let problems: Value = measured["elements"].as_array().unwrap().iter().map(|it| it["problems"].clone()).collect();
    assert_eq!(problems, json!([[], ["its y is 104, and should be from 98 to 102"], [], ["it is missing"]]));

    let layout = failing(&project, &["ui", "layout", "boxes.json", "--width", "390"]);
    let issues: Value = layout["issues"].as_array().unwrap().iter().map(|it| json!([it["kind"], it["ids"]])).collect();
    assert_eq!(
        issues,
        json!([["viewport-overflow", ["bar"]], ["element-overlap", ["bar", "buy"]], ["small-touch-target", ["buy"]]])
    );
    project.fails(&["ui", "layout", "bad.json"], "in box 1");
    write(&project.root.join("bad.json"), r#"{"elements": [{"id": "a", "widht": 5}]}"#);
    project.fails(&["visual", "geometry", "bad.json", "boxes.json"], "unknown field `widht`");
}

#[test]
fn tokens_come_from_declarations_and_never_from_selectors_comments_or_strings() {
    let css = r##"/* color: #111 */ :root { --Brand: #0A0; } #fed, a:hover { color: rgb(1, 2, 3) !important; margin: 0 8px }
        @media (min-width: 600px) { .red { padding: 8px calc(1rem + 2px); content: "#222;"; font: 14px/1.2 Tan;
        & b { border-radius: 4px; box-shadow: 0 1px  2px #0a0 } } }"##;
    let project = Project::new(&[("a.css", css), ("deep.css", &"a{b:c(".repeat(100_000))]);
    let used = |value: &str, count: u8| json!({"value": value, "count": count});
    assert_eq!(
        project.ok(&["ui", "tokens", "a.css"])["tokens"],
        json!({
            "variables": {"--Brand": "#0A0"}, "colors": [used("#0a0", 2), used("rgb(1, 2, 3)", 1)],
            "spacingCandidates": [used("8px", 2), used("1rem", 1), used("2px", 1)], "radii": [used("4px", 1)],
            "fontSizes": [used("14px", 1)], "shadows": [used("0 1px 2px #0a0", 1)],
        })
    );
    assert_eq!(project.ok(&["ui", "tokens", "deep.css"])["tokens"]["colors"], json!([]));
}
