//! Our entries in the JSON settings of Claude Code and Codex. The rest of the file stays as it was written.

use jsonc_parser::cst::{CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::turn::TIME_LIMIT;

const EVENTS: [&str; 2] = ["UserPromptSubmit", "Stop"];

/// `sign` is a part of every command of ours.
fn is_ours(handler: &CstNode, sign: &str) -> bool {
    handler.to_serde_value().is_some_and(|it| it["command"].as_str().is_some_and(|command| command.contains(sign)))
}

fn parse(text: &str) -> Result<(CstRootNode, CstObject), String> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).map_err(|error| error.to_string())?;
    let top = root.object_value_or_create().ok_or("it is no JSON object")?;
    Ok((root, top))
}

/// Also takes out what is empty without our entries.
pub fn without(text: &str, sign: &str) -> Result<String, String> {
    let (root, top) = parse(text)?;
    let (Some(hooks), mut has_removed) = (top.object_value("hooks"), false) else { return Ok(text.into()) };
    for (event, groups) in EVENTS.into_iter().filter_map(|event| Some((event, hooks.array_value(event)?))) {
        for group in groups.elements() {
            let all = group.as_object().and_then(|it| it.array_value("hooks")).map(|it| it.elements());
            let (ours, others): (Vec<_>, Vec<_>) = all.into_iter().flatten().partition(|it| is_ours(it, sign));
            has_removed |= !ours.is_empty();
            match (ours.is_empty(), others.is_empty()) {
                (false, true) if groups.elements().len() == 1 => {
                    hooks.get(event).into_iter().for_each(|it| it.remove())
                }
                (false, true) => group.remove(),
                _ => ours.into_iter().for_each(CstNode::remove),
            }
        }
    }
    top.get("hooks").filter(|_| hooks.properties().is_empty()).into_iter().for_each(|it| it.remove());
    Ok(if has_removed { root.to_string() } else { text.into() })
}

pub fn with(text: &str, sign: &str, command: &str) -> Result<String, String> {
    let (root, top) = parse(&without(text, sign)?)?;
    let hooks = top.object_value_or_create("hooks").ok_or("its `hooks` is no object")?;
    let seconds = TIME_LIMIT.as_secs() + 300;
    for event in EVENTS {
        let handler = match event {
            "Stop" => {
                json!({"type": "command", "command": command, "timeout": seconds, "statusMessage": "UES is verifying this turn"})
            }
            _ => json!({"type": "command", "command": command, "timeout": 120}),
        };
        let groups = hooks.array_value_or_create(event).ok_or(format!("its `hooks.{event}` is no list"))?;
        groups.append(json!({"hooks": [handler]}));
    }
    Ok(root.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const THEIRS: &str = r#"{
    "model": "x",
    "hooks": {
        "Stop": [
            {"hooks": [{"type": "command", "command": "say done"}]}
        ]
    },
    "z": 1.50
}
"#;

    #[test]
    fn adding_twice_is_adding_once_and_removing_leaves_the_file_as_it_was() {
        let added = with(THEIRS, "hook run", "/old/ues hook run").unwrap();
        let again = with(&added, "hook run", "/new/ues hook run").unwrap();
        assert_eq!(again, added.replace("/old/", "/new/"));
        let hooks = &serde_json::from_str::<serde_json::Value>(&again).unwrap()["hooks"];
        assert_eq!(
            (hooks["Stop"].as_array().unwrap().len(), hooks["UserPromptSubmit"].as_array().unwrap().len()),
            (2, 1)
        );
        assert_eq!(without(&again, "hook run").unwrap(), THEIRS);
    }

    #[test]
    fn settings_of_another_shape_are_refused() {
        for text in ["{", "[]", r#"{"hooks": []}"#, r#"{"hooks": {"Stop": {}}}"#] {
            assert!(with(text, "hook run", "ues hook run").is_err(), "{text}");
        }
    }
}
