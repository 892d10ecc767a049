//! A rule that a change has to obey. This one fails a change that adds a line with one of the `words` of its settings.

use ues_sdk::gate::{ChangedFile, Effect, Evidence, Finding, Guest, Spec};
use ues_sdk::settings;

pub struct Component;

impl Guest for Component {
    fn judge(_spec: Spec, change: Vec<ChangedFile>, _evidence: Evidence) -> Result<Vec<Finding>, String> {
        let (words, mut findings) = (settings::texts("words"), Vec::new());
        for file in &change {
            for line in &file.added {
                if let Some(word) = words.iter().find(|word| line.text.contains(*word)) {
                    findings.push(Finding::at(
                        &file.path,
                        Some(line.number),
                        Effect::Fail,
                        format!("take out `{word}`"),
                    ));
                }
            }
        }
        findings.truncate(1000);
        Ok(findings)
    }
}

ues_sdk::export!(gate, Component);
