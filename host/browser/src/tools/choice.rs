//! Which few of a server's tools a task gets.

use crate::{Aspect, Concerns};

const PREFIX: &str = "browser_";

/// The name under which a model sees a tool.
pub fn model_name(name: &str) -> String {
    let bare = name.trim().rsplit("__").next().unwrap_or_default();
    format!("{PREFIX}{}", bare.trim_start_matches(PREFIX).replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

/// From `UES_BROWSER_MCP_TOOL_NAMES`.
pub fn named() -> Vec<String> {
    let names = std::env::var("UES_BROWSER_MCP_TOOL_NAMES").unwrap_or_default();
    names.split([',', ' ']).filter(|name| !name.is_empty()).map(model_name).collect()
}

/// Most useful first. Those that run code, upload files or install are never among them, unless the user names them.
pub fn wanted(concerns: &Concerns, sees_images: bool) -> Vec<String> {
    let groups = [
        (true, "navigate snapshot console_messages"),
        (concerns.names(Aspect::Steps), "click type select_option press_key wait_for"),
        (concerns.names(Aspect::Network), "network_requests"),
        (concerns.names(Aspect::Layout), "resize"),
        (concerns.is_about_looks() && sees_images, "take_screenshot screenshot"),
    ];
    let ours = groups.into_iter().filter(|(is_wanted, _)| *is_wanted).flat_map(|(_, names)| names.split(' '));
    Some(named()).filter(|it| !it.is_empty()).unwrap_or_else(|| ours.map(model_name).collect())
}
