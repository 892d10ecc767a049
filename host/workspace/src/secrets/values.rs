//! Which values in a file of secrets, or in a variable, are secret.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use ues_core::RepoPath;

use super::{PLACEHOLDER, redact};

/// A name and its value, as dotenv, INI, JSON, YAML and TOML write them. A value in quotes may span lines.
static PAIR: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let value = r#""((?:\\.|[^"\\])*)"|'([^']*)'|([^\s"'{\[|>][^\r\n]*)"#;
    Regex::new(&format!(r#"([A-Za-z_][0-9A-Za-z_.-]*)["']?[ \t]*(?:=|:[ \t]|":)[ \t]*(?:{value})"#)).ok()
});

/// Values that say how a program is to run, and could be nobody's secret.
const SWITCHES: &str = "true false yes no on off null none development dev test testing local staging production \
    debug info warn warning error localhost 127.0.0.1 0.0.0.0 utf-8 utc";

/// Whether the name of a variable or a field says that its value is a credential.
pub fn is_secret_name(name: &str) -> bool {
    const ENDS: [&str; 9] =
        ["token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "apikey", "cookie"];
    let lower = name.to_ascii_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let is_sign = |word: &&str| {
        matches!(*word, "key" | "pass" | "auth" | "authorization" | "pat" | "dsn" | "salt" | "jwt" | "extraheader")
            || *word == "pwd" && words.len() > 1
            || ENDS.iter().any(|end| word.ends_with(end))
    };
    words.iter().any(is_sign) || name.ends_with("Key")
}

/// The password in a URL, or the token that stands alone before its `@`.
pub fn url_credential(text: &str) -> Option<&str> {
    text.split("://").skip(1).find_map(|rest| {
        let (user, _) = rest.split(['/', ' ', '"', '\'']).next()?.rsplit_once('@')?;
        user.split_once(':').map(|(_, password)| password).or(Some(user).filter(|token| token.len() >= 16))
    })
}

/// Whether a line of a tool's settings holds a credential.
pub fn holds_credential(line: &str) -> bool {
    let name = line.trim_start().trim_start_matches('<').split(['=', '>', ' ']).next().unwrap_or_default();
    let says_so = is_secret_name(name) && line.contains(['=', ':', '>', '"']) && !line.contains("${");
    says_so || url_credential(line).is_some() || line.contains("Password\"") || line.contains("AuthIdent")
}

fn is_switch(value: &str) -> bool {
    value.is_empty()
        || value.len() <= 5 && value.bytes().all(|byte| byte.is_ascii_digit())
        || SWITCHES.split_whitespace().any(|switch| value.eq_ignore_ascii_case(switch))
}

/// The parts of a value to mask wherever they appear. A plain word is none: `postgres` is in every other line.
pub fn telling_parts<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let is_distinct =
        |part: &&str| part.len() >= 12 || part.len() >= 6 && !part.bytes().all(|it| it.is_ascii_lowercase());
    let is_random = |part: &&str| {
        let has_digit = part.bytes().any(|byte| byte.is_ascii_digit());
        part.len() >= if has_digit { 12 } else { 16 } && !part.contains([' ', '.', '/', '@'])
    };
    let mut parts: Vec<&str> = url_credential(value).into_iter().filter(is_distinct).collect();
    if value.contains("PRIVATE KEY") {
        parts
            .extend(value.split("\\n").flat_map(str::lines).filter(|line| line.len() >= 16 && !line.contains("-----")));
    } else if value.contains("://") {
        parts.extend(value.split(['/', '?', '&', '=']).skip(3).filter(|part| part.len() >= 20).filter(is_random));
    } else if !value.starts_with(['/', '$', '~']) && !is_switch(value) {
        let is_telling = is_secret_name(name) && is_distinct(&value) || is_random(&value) || redact(value) != value;
        parts.extend(is_telling.then_some(value));
    }
    parts
}

/// A file of secrets, taken apart.
pub struct Parted {
    /// The file with a mask for each value.
    pub stand_in: String,
    pub telling: Vec<String>,
}

/// `None` for a file that holds no secret, whatever its name says. `text` is `None` for a binary one.
pub fn take_apart(path: &RepoPath, text: Option<&str>) -> Option<Parted> {
    let Some(text) = text else { return Some(Parted { stand_in: format!("{PLACEHOLDER}\n"), telling: Vec::new() }) };
    if text.contains("-----BEGIN") && matches!(path.extension(), "pem" | "key") && !text.contains("PRIVATE KEY") {
        return None;
    }
    let (is_settings, mut telling) = (path.name().eq_ignore_ascii_case(".npmrc"), Vec::new());
    let mask_pair = |pair: &Captures| {
        let (whole, name) = (pair.get_match(), &pair[1]);
        let Some(found) = pair.get(2).or(pair.get(3)).or(pair.get(4)) else { return whole.as_str().to_owned() };
        let uncommented = found.as_str().split(" #").next().unwrap_or_default().trim_end_matches([' ', ',']);
        let value = if pair.get(4).is_some() { uncommented } else { found.as_str() };
        let is_harmless = value.is_empty() || is_switch(value) && !is_secret_name(name);
        if is_harmless || is_settings && !holds_credential(whole.as_str()) {
            return whole.as_str().to_owned();
        }
        telling.extend(telling_parts(name, value).into_iter().map(String::from));
        format!(
            "{}{PLACEHOLDER}{}",
            &text[whole.start()..found.start()],
            &text[found.start() + value.len()..whole.end()]
        )
    };
    let is_key =
        text.trim_start().starts_with("-----BEGIN") || text.trim().lines().count() == 1 && path.extension() == "key";
    let paired = if is_key { text.into() } else { PAIR.as_ref()?.replace_all(text, mask_pair) };
    // What is left has no name: the lines of a key, a `.netrc`, a `.pgpass`.
    let mask_line = |line: &str| {
        let bare = line.trim();
        let is_structure = !is_key && (line.contains(['[', '=']) || bare.ends_with([':', '{']));
        let is_setting =
            !is_key && bare.rsplit(' ').next().is_some_and(|last| is_switch(last.trim_matches([',', '"'])));
        if is_settings || is_structure || is_setting || bare.len() < 8 || bare.starts_with(['#', ';']) {
            return line.to_owned();
        }
        let last = url_credential(bare).or(bare.rsplit([' ', ':']).next()).filter(|_| !bare.contains("-----"));
        telling.extend(
            last.iter().flat_map(|last| telling_parts("secret", last.trim_start_matches('/'))).map(String::from),
        );
        format!("{PLACEHOLDER}\n")
    };
    let stand_in: String = paired.split_inclusive('\n').map(mask_line).collect();
    telling.dedup();
    (stand_in != text).then_some(Parted { stand_in, telling })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `§` stands for the secret.
    const FILES: [(&str, &str); 14] = [
        (".env", "DEBUG=true\nSTRIPE_KEY=§\n"),
        (".env", "export SOME_NAME='§' # rotated\r\n"),
        (".env.local", "# OLD_TOKEN=§\nURL=https://hooks.test/services/§"),
        (".env", "DATABASE_URL=postgres://app:§@localhost/shop"),
        (".env", "KEY=\"-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----\"\n"),
        (".npmrc", "save-exact=true\n//host/:_authToken=§\n"),
        (".netrc", "machine host login me password §"),
        (".pgpass", "localhost:5432:shop:app:§"),
        (".git-credentials", "https://me:§@host"),
        ("credentials.json", r#"{"type":"account","private_key":"-----BEGIN PRIVATE KEY-----\n§\n-----END"}"#),
        ("secrets.yml", "production:\n  secret_key_base: §\n"),
        ("master.key", "§\n"),
        ("server.pem", "-----BEGIN RSA PRIVATE KEY-----\n§\nabc=\n-----END RSA PRIVATE KEY-----\n"),
        ("prod.tfvars", "db_password = \"§\"\n"),
    ];

    #[test]
    fn each_kind_of_file_gives_up_its_value() {
        let secret = "Zq8".repeat(9);
        for (name, shape) in FILES {
            let parted = take_apart(&RepoPath::new(name), Some(&shape.replace('§', &secret))).unwrap();
            assert!(!parted.stand_in.contains("Zq8"), "{shape} became {}", parted.stand_in);
            assert_eq!(parted.telling, [secret.as_str()], "{shape}");
        }
    }

    #[test]
    fn a_stand_in_keeps_names_and_switches_and_a_plain_word_is_masked_only_there() {
        let text = "PORT=3000\nAPP=library # ours\nDB_PASSWORD=postgres\n";
        let parted = take_apart(&RepoPath::new(".env"), Some(text)).unwrap();
        assert_eq!(parted.stand_in.replace(PLACEHOLDER, "*"), "PORT=3000\nAPP=* # ours\nDB_PASSWORD=*\n");
        assert!(parted.telling.is_empty());
    }

    #[test]
    fn a_name_alone_makes_no_secret() {
        for (name, text) in [
            (".env", "# settings for development\nDEBUG=1\nAPI_KEY=\n"),
            (".npmrc", "registry=https://npm.test/\n//npm.test/:_authToken=${NPM_TOKEN}\n"),
            ("ca.pem", "-----BEGIN CERTIFICATE-----\nMIIB0123456789abcdefgh\n-----END CERTIFICATE-----\n"),
        ] {
            assert!(take_apart(&RepoPath::new(name), Some(text)).is_none(), "{text}");
        }
    }

    #[test]
    fn names_are_read_by_their_words() {
        for name in
            ["OPENAI_API_KEY", "PGPASSWORD", "npm_config__authToken", "MYSQL_PWD", "CARGO_REGISTRY_TOKEN", "apiKey"]
        {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["PWD", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM", "PATH", "MONKEY", "GOPRIVATE"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
