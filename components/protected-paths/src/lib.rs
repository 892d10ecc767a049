//! Fails a change that touches the files which a team has put off limits.

use ues_rules::{MAX_FINDINGS, Rule};
use ues_sdk::gate::{Action, ChangedFile, Evidence, Finding, Guest, Spec};
use ues_sdk::settings;

pub struct ProtectedPaths;

impl Guest for ProtectedPaths {
    fn judge(_: Spec, change: Vec<ChangedFile>, _: Evidence) -> Result<Vec<Finding>, String> {
        let (rule, allows_new) = (Rule::from_settings()?, settings::flag("allow-new"));
        let touched = change.iter().filter(|it| rule.covers(&it.path) && !(allows_new && it.action == Action::Added));
        let finding = |file: &ChangedFile| {
            let line = file.added.first().map(|line| line.number);
            rule.finding(&file.path, line, "this file is protected, and has to stay as it was")
        };
        Ok(touched.map(finding).take(MAX_FINDINGS).collect())
    }
}

ues_sdk::export!(gate, ProtectedPaths);
