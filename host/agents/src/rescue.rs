//! Reads the tool calls that a small model wrote as text, or with the wrong names. What comes out goes back into Pi
//! as ordinary calls, and so through every gate.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const MAX_CALLS: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    name: String,
    #[serde(default)]
    arguments: Value,
}

/// Each tool, and what other agents call it, in lower case without separators.
const TOOL_NAMES: [(&str, &str); 4] = [
    ("bash", "shell sh run runcommand execute executecommand executebash exec terminal runshellcommand"),
    ("read", "readfile view viewfile open openfile cat"),
    ("write", "writefile create createfile writetofile savefile"),
    ("edit", "editfile replace strreplace replaceinfile searchreplace"),
];

/// The same for each tool's fields.
const FIELD_NAMES: [(&str, &str, &str); 7] = [
    ("bash", "command", "cmd script commandline code input"),
    ("read write edit", "path", "file filepath filename targetfile"),
    ("ues_code ues_code_edit", "file", "path filepath filename"),
    ("write", "content", "contents text filetext code data body"),
    ("edit", "oldText", "old oldtext oldstring oldstr search find original"),
    ("edit", "newText", "new newtext newstring newstr replace replacement"),
    ("ues_code_edit", "replacement", "newtext text content"),
];

fn is_among(name: &str, names: &str) -> bool {
    let plain = name.to_lowercase().replace(['_', '-', ' '], "");
    names.split(' ').any(|known| known == plain)
}

fn tool<'a>(name: &str, tools: &'a [String]) -> Option<&'a String> {
    let name = name.rsplit('.').next().unwrap_or(name).trim();
    let is_alias = |tool: &str| TOOL_NAMES.iter().any(|(real, aliases)| *real == tool && is_among(name, aliases));
    tools.iter().find(|tool| is_among(name, &tool.replace('_', "")) || is_alias(tool))
}

fn renamed(tool: &str, fields: Map<String, Value>) -> Map<String, Value> {
    let real = |name: &str| {
        FIELD_NAMES.iter().find(|(tools, _, aliases)| tools.split(' ').any(|it| it == tool) && is_among(name, aliases))
    };
    let mut renamed = Map::new();
    for (name, value) in &fields {
        let name = real(name).map(|(_, real, _)| *real).filter(|real| !fields.contains_key(*real)).unwrap_or(name);
        renamed.insert(name.into(), value.clone());
    }
    renamed
}

/// JSON that was sent as a string stands for itself.
fn unwrapped(value: Value) -> Value {
    value
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).ok())
        .filter(|it| it.is_object() || it.is_array())
        .unwrap_or(value)
}

fn mend(call: Call, tools: &[String]) -> Call {
    let Some(name) = tool(&call.name, tools).cloned() else { return call };
    let mut fields = match unwrapped(call.arguments) {
        Value::Object(fields) => renamed(&name, fields),
        Value::String(command) if name == "bash" => Map::from_iter([("command".into(), command.into())]),
        _ => Map::new(),
    };
    if let Some(content) = fields.get_mut("content").filter(|it| name == "write" && (it.is_object() || it.is_array())) {
        *content = format!("{content:#}\n").into();
    }
    if matches!(name.as_str(), "edit" | "ues_code_edit") {
        let parts = ["oldText", "newText", "anchor", "endAnchor", "replacement", "insert"];
        let loose: Map<_, _> = parts.iter().filter_map(|part| fields.shift_remove_entry(*part)).collect();
        let mut edits = match fields.get("edits").cloned().map(unwrapped) {
            Some(Value::Array(edits)) => edits,
            other => Vec::from_iter(other),
        };
        edits.extend((!loose.is_empty()).then_some(Value::Object(loose)));
        let edit = |edit: Value| if let Value::Object(fields) = edit { renamed(&name, fields).into() } else { edit };
        fields.insert("edits".into(), edits.into_iter().map(edit).collect());
    }
    Call { name, arguments: fields.into() }
}

fn from_json(value: &Value) -> Option<Call> {
    let value = value.get("function").filter(|it| it.is_object()).unwrap_or(value);
    let field = |names: &[&str]| names.iter().find_map(|name| value.get(name));
    let arguments = field(&["arguments", "parameters", "args", "input", "params"])?.clone();
    Some(Call { name: field(&["name", "tool", "function", "tool_name"])?.as_str()?.into(), arguments })
}

/// `<function=read><parameter=path>a.py</parameter></function>`
fn from_tags(text: &str) -> Vec<Call> {
    let parameter = |part: &str| {
        let (name, value) = part.split_once('>')?;
        let value = value.split_once("</parameter>")?.0;
        let value = value.strip_prefix('\n').unwrap_or(value);
        Some((name.to_owned(), json!(value.strip_suffix('\n').unwrap_or(value))))
    };
    let call = |part: &str| {
        let (name, body) = part.split_once('>')?;
        let fields: Map<_, _> = body.split("<parameter=").skip(1).filter_map(parameter).collect();
        let inline = || serde_json::Deserializer::from_str(body).into_iter().next()?.ok();
        Some(Call { name: name.into(), arguments: if fields.is_empty() { inline()? } else { fields.into() } })
    };
    text.split("<function=").skip(1).filter_map(call).collect()
}

/// Only a reply that ends with its calls makes them. One that goes on is talking about them.
fn written(text: &str) -> Vec<Call> {
    if text.contains("<function=") {
        return from_tags(text);
    }
    let (mut calls, mut rest, mut after) = (Vec::new(), text, "");
    for _ in 0..50 {
        let Some(start) = rest.find('{') else { break };
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let call = values.next().and_then(Result::ok).and_then(|value| from_json(&value));
        rest = &rest[start + if call.is_some() { values.byte_offset() } else { 1 }..];
        after = if call.is_some() { rest } else { after };
        calls.extend(call);
    }
    calls.retain(|_| after.split_whitespace().count() <= 3 && !after.contains("UES_"));
    calls
}

/// The calls that a reply should have made. `None` when it is right as it is.
pub fn mended(text: &str, calls: Vec<Call>, tools: &[String]) -> Option<Vec<Call>> {
    let meant = if calls.is_empty() {
        written(text).into_iter().filter(|it| tool(&it.name, tools).is_some()).take(MAX_CALLS).collect()
    } else {
        calls.clone()
    };
    Some(meant.into_iter().map(|call| mend(call, tools)).collect()).filter(|mended| *mended != calls)
}

/// Whether a reply tried to call a tool, though no call could be read from it.
pub fn looks_like_call(text: &str, tools: &[String]) -> bool {
    let tight = text
        .trim()
        .trim_start_matches("```json")
        .trim_start_matches(['`', '\n', '['])
        .replace([' ', '\n', '"', '\''], "");
    let opens = |tool: &String| tight.starts_with(&format!("{{name:{tool},")) || tight.starts_with(&format!("{tool}("));
    (["<tool_call>", "<function=", "[TOOL_CALLS]"].iter().any(|mark| text.contains(mark)) || tools.iter().any(opens))
        && !text.contains("UES_")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tools() -> Vec<String> {
        ["read", "bash", "edit"].map(String::from).into()
    }

    #[test]
    fn a_call_is_read_from_each_form_that_models_write() {
        for text in [
            "<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\": \"a.py\"}}\n</tool_call>",
            "I will look {first}.\n```json\n{\"tool\": \"read_file\", \"parameters\": {\"file_path\": \"a.py\"}}\n```",
            "[TOOL_CALLS] [{\"function\": {\"name\": \"functions.Read\", \"arguments\": \"{\\\"path\\\": \\\"a.py\\\"}\"}}]",
            "<function=read>\n<parameter=path>\na.py\n</parameter>\n</function>",
            "<function=read>{\"path\": \"a.py\"}</function>",
        ] {
            assert_eq!(
                mended(text, Vec::new(), &tools()),
                Some(vec![Call { name: "read".into(), arguments: json!({"path": "a.py"}) }]),
                "{text}"
            );
        }
    }

    #[test]
    fn prose_about_a_call_and_a_tool_that_the_role_lacks_are_left_alone() {
        let call = r#"{"name": "bash", "arguments": {"command": "ls"}}"#;
        for text in [
            format!("The parser reads {call} and then runs it for the user."),
            call.replace("bash", "write"),
            "```bash\nls\n```".into(),
        ] {
            assert_eq!(mended(&text, Vec::new(), &tools()), None, "{text}");
            assert!(!looks_like_call(&text, &tools()));
        }
        let right =
            Call { name: "edit".into(), arguments: json!({"path": "a", "edits": [{"oldText": "a", "newText": "b"}]}) };
        assert_eq!(mended("", vec![right], &tools()), None);
    }
}
