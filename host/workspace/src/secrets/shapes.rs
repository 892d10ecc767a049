//! Takes what has the shape of a secret out of what is kept on record. Text that a model will edit never passes here.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::PLACEHOLDER;

/// How the name of a field, a variable or a flag ends when its value is secret.
const SECRET_NAME: &str = r"(?:(?:api|access|secret|private|signing|account|master)[_-]?key|token|secret|passw(?:or)?d|passphrase|credentials?|_pwd|_pass|_auth)";

/// Each pattern's first group, where it has one, is the part that stays.
static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let value = r#"(?:"[^"\n]*"|'[^'\n]*'|\\"[^"\n]*"|[^\s"',;&]+)"#;
    let patterns = [
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)",
        r#"(?i)((?:authorization|cookie)["']?\s*[:=]\s*["']?(?:(?:bearer|basic|token|digest) +)?)[^"'\n]+"#,
        r"(?i)(\bbearer +)[\w.~+/=-]{8,}",
        r"(://[^\s/:@]*:)[^\s/]+@",
        r"\b(?:sk|rk)[-_][\w-]{16,}",
        r"\b(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|gsk_|xai-|xox[a-z]-|AIza|ya29\.|dop_v1_|whsec_)[\w-]{20,}",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        &format!(r#"(?i)({SECRET_NAME}\\?["']?\s*[:=]\s*){value}"#),
        &format!(r"(?i)((?:^|\s)--[\w-]*{SECRET_NAME} +){value}"),
    ];
    // ASCII classes keep these quick to compile, which every run pays for.
    let ascii = |pattern: &str| pattern.replace(r"[\w", "[0-9A-Za-z_").replace(r"\b", r"(?-u:\b)");
    patterns.iter().filter_map(|pattern| Regex::new(&ascii(pattern)).ok()).collect()
});

/// One of these is in every text that a pattern matches, so most texts need no pattern compiled.
const SIGNS: [&str; 34] = [
    "key",
    "token",
    "secret",
    "pass",
    "credential",
    "_pwd",
    "auth",
    "cookie",
    "bearer",
    "://",
    "sk-",
    "sk_",
    "rk-",
    "rk_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "npm_",
    "pypi-",
    "hf_",
    "xai-",
    "xox",
    "aiza",
    "ya29.",
    "dop_v1_",
    "whsec_",
    "akia",
    "asia",
    "eyj",
    "gsk_",
];

pub fn redact(text: &str) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    if text.len() < 8 || !SIGNS.iter().any(|sign| lower.contains(sign)) {
        return text.into();
    }
    let hide = |found: &Captures| {
        let stays = found.get(1).map_or("", |group| group.as_str());
        format!("{stays}{PLACEHOLDER}{}", if stays.starts_with("://") { "@" } else { "" })
    };
    SECRETS.iter().fold(text.to_owned(), |text, secret| secret.replace_all(&text, hide).into_owned()).into()
}

pub fn redact_json(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => {
            // In an argument list, the secret is the item after its flag.
            let mut follows_flag = false;
            for item in items {
                let is_flag = item
                    .as_str()
                    .is_some_and(|word| word.starts_with("--") && !word.contains('=') && names_secret(word));
                if follows_flag {
                    *item = PLACEHOLDER.into()
                } else {
                    redact_json(item)
                }
                follows_flag = is_flag;
            }
        }
        Value::Object(fields) => {
            for (name, mut field) in std::mem::take(fields) {
                let is_secret = !field.is_null() && !field.is_boolean() && names_secret(&name);
                if is_secret {
                    field = PLACEHOLDER.into()
                } else {
                    redact_json(&mut field)
                }
                fields.insert(redact(&name).into_owned(), field);
            }
        }
        _ => {}
    }
}

fn names_secret(name: &str) -> bool {
    redact(&format!("{name}: a-value")).ends_with(PLACEHOLDER)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `§` stands for the secret.
    const SHAPES: [&str; 21] = [
        "curl -H 'Authorization: Bearer §' host",
        "Proxy-Authorization: Basic §",
        "Cookie: session=§; theme=dark",
        "sent bearer §",
        "sk-ant-api03-§",
        "sk_live_§",
        "ghp_§",
        "github_pat_§",
        "npm_§",
        "AIza§",
        "hf_§",
        "eyJhbGciOiJI.eyJzdWIiOiIx.§",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n§\n-----END OPENSSH PRIVATE KEY-----",
        "-----BEGIN RSA PRIVATE KEY-----\n§",
        "postgres://app:p@§@db/shop",
        "AWS_SECRET_ACCESS_KEY=§ make",
        r#"{"password": "two § words"}"#,
        r#"{\"api_key\":\"§\"}"#,
        "//host/:_authToken=§",
        "deploy --api-key § --fast",
        "AccountKey=§;Endpoint=a",
    ];

    #[test]
    fn each_shape_of_secret_is_taken_out() {
        let secret = "Zq8".repeat(9);
        for shape in SHAPES {
            let redacted = redact(&shape.replace('§', &secret)).into_owned();
            assert!(!redacted.contains("Zq8") && redacted.contains(PLACEHOLDER), "{shape} became {redacted}");
        }
        assert_eq!(redact(&format!("id AKIA{}", "Q".repeat(16))), format!("id {PLACEHOLDER}"));
        assert_eq!(redact("redis://:hunter2@cache:6379/0"), format!("redis://:{PLACEHOLDER}@cache:6379/0"));
    }

    #[test]
    fn ordinary_text_stays() {
        for text in
            ["3 passed: ok", "test_token_expiry failed", "task-policy-for-the-whole-team", "http://localhost:3000/a@b"]
        {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn fields_and_arguments_are_judged_by_their_names() {
        let mut value = json!({"clientSecret": {"a": 1}, "totalTokens": 7, "argv": ["--token", "abc", "build"]});
        redact_json(&mut value);
        assert_eq!(
            value,
            json!({"clientSecret": PLACEHOLDER, "totalTokens": 7, "argv": ["--token", PLACEHOLDER, "build"]})
        );
    }
}
