//! Bytes as text, and text cut to size.

use encoding_rs::UTF_8;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

/// UTF-8, or what a byte-order mark says, with `�` for what cannot be read.
pub fn decode(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.into_owned()
}

/// The same with LF line endings, or `None` for binary data.
pub fn plain(bytes: &[u8]) -> Option<String> {
    Some(decode(bytes)).filter(|text| !text.contains('\0')).map(|text| text.replace("\r\n", "\n"))
}

/// At most `max_bytes` from the start of `text`, with `…` where it was cut.
pub fn clip(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()))])
}

/// At most about `max_bytes` of `text`: its start, and more of its end, where tools put their conclusions.
pub fn clip_middle(text: &str, max_bytes: usize) -> String {
    without_middle(text, max_bytes, |bytes| format!("\n[{bytes} bytes left out]\n"))
}

/// The same with no words of ours in it, for a text whose words are counted.
pub fn ends(text: &str, max_bytes: usize) -> String {
    without_middle(text, max_bytes, |_| "\n".into())
}

fn without_middle(text: &str, max_bytes: usize, mark: impl FnOnce(usize) -> String) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(max_bytes / 3);
    let tail = text.ceil_char_boundary(text.len() - max_bytes * 2 / 3);
    [&text[..head], &mark(tail - head), &text[tail..]].concat()
}

/// Names the first few of `items`, and counts the rest.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.len() {
        0..=4 => items.join(", "),
        all => format!("{} and {} more", items[..3].join(", "), all - 3),
    }
}

/// A number with its noun, as in "1,200 tokens".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let digits: Vec<char> = number.to_string().chars().collect();
    let groups: Vec<String> = digits.rchunks(3).rev().map(String::from_iter).collect();
    format!("{} {noun}{}", groups.join(","), if number == 1 { "" } else { "s" })
}

/// A variant as JSON names it.
pub fn word(variant: impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|it| it.as_str().map(String::from)).unwrap_or_default()
}

/// Reads a lower-case variant in whatever case a person wrote it.
pub fn any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    T::deserialize(String::deserialize(from)?.trim().to_lowercase().into_deserializer())
}

/// Parses JSON from JavaScript or Python, which can write half of a surrogate pair. No Rust string holds one.
pub fn lossy_json<T: serde::de::DeserializeOwned>(json: &str) -> Option<T> {
    let mended = || {
        let escapes = regex::Regex::new(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.").ok()?;
        let mend = |found: &regex::Captures| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned();
        serde_json::from_str(&escapes.replace_all(json, mend)).ok()
    };
    serde_json::from_str(json).ok().or_else(|| json.contains(r"\u").then(mended)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_spoils_only_itself() {
        let read: String = lossy_json(r#""\udb40 \ud83d\ude00 \\ud800 \uDE00""#).unwrap();
        assert_eq!(read, "\u{fffd} 😀 \\ud800 \u{fffd}");
    }

    #[test]
    fn binary_data_is_not_text() {
        assert_eq!(plain(b"\x89PNG\0\0"), None);
    }
}
