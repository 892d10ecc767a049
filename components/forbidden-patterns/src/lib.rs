//! Fails a change that adds a line which matches one of a team's patterns. Lines that were there already do not count.

use regex_lite::Regex;
use ues_rules::{MAX_FINDINGS, Rule};
use ues_sdk::gate::{Action, ChangedFile, Content, Effect, Evidence, Finding, Guest, Spec};
use ues_sdk::settings;

pub struct ForbiddenPatterns;

impl Guest for ForbiddenPatterns {
    fn judge(_: Spec, mut change: Vec<ChangedFile>, _: Evidence) -> Result<Vec<Finding>, String> {
        let compile =
            |text: &String| Regex::new(text).map_err(|why| format!("`{text}` is no regular expression: {why}"));
        let patterns: Vec<Regex> = settings::texts("patterns").iter().map(compile).collect::<Result<_, _>>()?;
        let (rule, spares_tests, mut findings) = (Rule::from_settings()?, settings::flag("allow-in-tests"), Vec::new());
        change.retain(|it| it.action != Action::Removed && rule.covers(&it.path) && !(spares_tests && it.is_test));
        for file in &change {
            for line in &file.added {
                let matching = patterns.iter().find(|pattern| pattern.is_match(&line.text));
                let fault = matching.map(|pattern| format!("this line matches `{pattern}`, which is forbidden"));
                findings.extend(fault.map(|fault| rule.finding(&file.path, Some(line.number), &fault)));
            }
        }
        let unread = change.iter().filter(|file| file.content == Content::TooLarge);
        findings
            .extend(unread.map(|it| Finding::at(&it.path, None, Effect::Withhold, "it is too large to be searched")));
        findings.truncate(MAX_FINDINGS);
        Ok(findings)
    }
}

ues_sdk::export!(gate, ForbiddenPatterns);
