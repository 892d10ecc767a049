//! The accessibility tree as indented text, which is what a model without vision reads of a page.

use std::collections::HashMap;

use serde_json::Value;
use ues_core::text::clip;

const MAX_LINES: usize = 300;
const SILENT: [&str; 7] = ["none", "generic", "InlineTextBox", "LineBreak", "ListMarker", "RootWebArea", "LabelText"];

pub(crate) fn outline(tree: &Value) -> String {
    let nodes = tree["nodes"].as_array().map_or(&[][..], Vec::as_slice);
    let by_id: HashMap<&Value, &Value> = nodes.iter().map(|node| (&node["nodeId"], node)).collect();
    let (mut lines, mut pending) = (Vec::new(), Vec::from_iter(nodes.first().map(|root| (root, 0, ""))));
    while let Some((node, depth, above)) = pending.pop().filter(|_| lines.len() < MAX_LINES) {
        let [role, name] = ["role", "name"].map(|field| node[field]["value"].as_str().unwrap_or_default().trim());
        let is_shown =
            node["ignored"] != true && !SILENT.contains(&role) && !(role == "StaticText" && above.contains(name));
        if is_shown {
            let quoted = if name.is_empty() { String::new() } else { format!(" {:?}", clip(name, 160)) };
            lines.push(format!("{}{}{quoted}", " ".repeat(depth.min(20)), role.replace("StaticText", "text")));
        }
        let children = node["childIds"].as_array().into_iter().flatten().rev().filter_map(|id| by_id.get(id));
        pending.extend(children.map(|child| if is_shown { (*child, depth + 1, name) } else { (*child, depth, above) }));
    }
    lines.join("\n")
}
