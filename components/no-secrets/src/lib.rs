//! Fails a change that adds a secret. It never repeats the value.

use regex_lite::Regex;
use ues_sdk::gate::{Action, ChangedFile, Content, Effect, Evidence, Finding, Guest, Spec};
use ues_sdk::settings;

/// In two parts, so that this file does not read as masked.
const MASK: &str = concat!("[UES-", "REDACTED]");

/// Each has what a line must hold to be worth its pattern. Only shapes that nothing else has are listed.
const SHAPES: [(&str, &[&str], &str); 7] = [
    ("a private key", &["PRIVATE KEY"], r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----($|\\n[\w+/]{20})"),
    ("an AWS access key", &["AKIA", "ASIA"], r"\b(AKIA|ASIA)[A-Z2-7]{16}\b"),
    ("a GitHub or GitLab token", &["gh", "_pat_", "glpat"], r"\b(gh[pousr]_\w{36}|github_pat_\w{40}|glpat-[\w-]{20})"),
    (
        "a package registry's token",
        &["npm_", "pypi-", "hf_"],
        r"\b(npm_[[:alnum:]]{36}|pypi-Ag[\w-]{50}|hf_[[:alnum:]]{34})",
    ),
    ("a Slack token", &["xox"], r"\bxox[abprs]-\d{8,}-[\w-]{10}"),
    ("a Google API key", &["AIza"], r"\bAIza[\w-]{35}"),
    ("an API key", &["sk-", "k_live_"], r"\b([sr]k_live_\w{20}|sk-(ant|proj|or)-[\w-]{32}|sk-[[:alnum:]]{32})"),
];

fn secret_in(line: &str, patterns: &[Regex]) -> Option<&'static str> {
    let is_real = |found: &str| !["EXAMPLE", "XXXXXX", "xxxxxx", "000000"].iter().any(|sign| found.contains(sign));
    let mut shapes = SHAPES.iter().zip(patterns).filter(|(shape, _)| shape.1.iter().any(|sign| line.contains(sign)));
    let shaped = shapes.find(|(_, pattern)| pattern.find_iter(line.trim()).any(|it| is_real(it.as_str())));
    shaped.map(|(shape, _)| shape.0).or(line.contains(MASK).then_some("the value of one of your own secrets"))
}

fn patterns() -> Result<Vec<Regex>, String> {
    SHAPES.iter().map(|shape| Regex::new(shape.2).map_err(|error| error.to_string())).collect()
}

pub struct NoSecrets;

impl Guest for NoSecrets {
    fn judge(_: Spec, change: Vec<ChangedFile>, _: Evidence) -> Result<Vec<Finding>, String> {
        let (allowed, patterns, mut findings) = (settings::texts("allow"), patterns()?, Vec::new());
        for file in change.iter().filter(|file| file.action != Action::Removed) {
            let whole = match file.content {
                Content::Secret if file.action == Action::Added => {
                    Some((Effect::Fail, "it is a file of secrets; have Git ignore it"))
                }
                Content::Secret => Some((Effect::Withhold, "it is a file of secrets; see that none was added")),
                Content::TooLarge => Some((Effect::Withhold, "it is too large to be searched for secrets")),
                Content::Text | Content::Binary => None,
            };
            findings.extend(whole.map(|(effect, message)| Finding::at(&file.path, None, effect, message)));
            for line in file.added.iter().filter(|line| !allowed.iter().any(|it| line.text.contains(it))) {
                let message = |what| format!("this line has {what}; read it from the environment instead");
                let found = secret_in(&line.text, &patterns).map(message);
                findings.extend(found.map(|message| Finding::at(&file.path, Some(line.number), Effect::Fail, message)));
            }
        }
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.effect));
        findings.truncate(1000);
        Ok(findings)
    }
}

ues_sdk::export!(gate, NoSecrets);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_and_a_mention_or_a_placeholder_is_not() {
        let (patterns, tail) = (patterns().unwrap(), "Ab3".repeat(14));
        let header = ["-----BEGIN RSA", "PRIVATE KEY-----"].join(" ");
        for line in
            [format!("t = 'ghp_{tail}'"), format!("AKIA{}", "Q2".repeat(8)), format!("sk-{tail}"), header.clone()]
        {
            assert!(secret_in(&line, &patterns).is_some(), "{line}");
        }
        let placeholder = format!("ghp_{}", "x".repeat(36));
        for line in ["password = read()", "task-sk-runner-for-the-nightly-build-of-everything", &placeholder] {
            assert_eq!(secret_in(line, &patterns), None);
        }
        assert_eq!(secret_in(&format!("if text.startswith('{header}'):"), &patterns), None);
    }
}
