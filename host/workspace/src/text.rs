//! Text as people save it: with a byte-order mark, in UTF-16 or a legacy code page, with any line ending.

use std::path::Path;

use anyhow::{Result, bail};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

use crate::decode::Form;
use crate::{Problem, lines};

/// A decoded file that can be written back with every untouched byte as it was.
#[derive(Debug, Clone)]
pub struct Text {
    raw: String,
    bom: Vec<u8>,
    encoding: &'static Encoding,
}

impl Text {
    /// `None` for binary data.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let is_binary = |c: char| c.is_control() && !c.is_whitespace();
        let (marked, bom) = Encoding::for_bom(bytes).unwrap_or_else(|| match Form::of(bytes) {
            form @ Form::Text(encoding) if form.is_utf16() && !form.decode(bytes).contains(is_binary) => (encoding, 0),
            _ => (UTF_8, 0),
        });
        let (bom, body) = bytes.split_at(bom);
        // Windows-1252 gives every byte a character, so any other code page survives the round trip too.
        let (raw, encoding) = [marked, WINDOWS_1252].into_iter().find_map(|encoding| {
            Some((encoding.decode_without_bom_handling_and_without_replacement(body)?.into_owned(), encoding))
        })?;
        (!raw.contains('\0')).then(|| Self { raw, bom: bom.to_vec(), encoding })
    }

    /// The text with LF line endings.
    pub fn plain(&self) -> String {
        self.raw.replace("\r\n", "\n")
    }

    /// The file's bytes once it reads as `edited`. `None` when its encoding cannot hold the new text.
    pub fn rewritten(&self, edited: &str) -> Option<Vec<u8>> {
        let hunks = lines::hunks(self.plain().as_bytes(), edited.as_bytes());
        let crlf = self.raw.matches("\r\n").count() * 2 > self.raw.matches('\n').count();
        let edited = if crlf { edited.replace('\n', "\r\n") } else { edited.to_owned() };
        let raw = String::from_utf8(lines::apply(self.raw.as_bytes(), edited.as_bytes(), &hunks)).ok()?;
        let body: Vec<u8> = if self.encoding == UTF_16LE {
            raw.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            raw.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            let (bytes, _, lossy) = self.encoding.encode(&raw);
            (!lossy).then_some(bytes)?.into_owned()
        };
        Some([&self.bom[..], &body].concat())
    }
}

/// The text of `bytes` with LF line endings, or `None` for binary data.
pub fn plain(bytes: &[u8]) -> Option<String> {
    Text::decode(bytes).map(|text| text.plain())
}

/// Reads a text file that the user supplied.
pub fn read(path: &Path, max_bytes: u64) -> Result<String> {
    use std::io::Read;
    let refuse = |why: String, hint: &str| Problem::new("unreadable-file", format!("{} {why}", path.display()), hint);
    let mut bytes = Vec::new();
    if let Err(error) = std::fs::File::open(path).and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes)) {
        bail!(refuse(format!("cannot be read: {error}"), "check the path"));
    }
    if bytes.len() as u64 > max_bytes {
        bail!(refuse(format!("is larger than the limit of {} KiB", max_bytes / 1024), "give a shorter file"));
    }
    Ok(plain(&bytes).ok_or_else(|| refuse("is not text".into(), "save it as UTF-8 text"))?)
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

    fn edit(bytes: &[u8], from: &str, to: &str) -> Option<Vec<u8>> {
        let text = Text::decode(bytes).unwrap();
        text.rewritten(&text.plain().replace(from, to))
    }

    #[test]
    fn an_edit_keeps_the_bom_and_each_untouched_line_ending() {
        let edited = edit(b"\xef\xbb\xbfa\r\nb\r\nc\nd\r\n", "b", "x\ny");
        assert_eq!(edited.unwrap(), b"\xef\xbb\xbfa\r\nx\r\ny\r\nc\nd\r\n");
    }

    #[test]
    fn an_edit_keeps_a_legacy_encoding_or_is_refused() {
        assert_eq!(edit(b"s = 'caf\xe9\x81'\nn = 1\n", "1", "2").unwrap(), b"s = 'caf\xe9\x81'\nn = 2\n");
        assert_eq!(edit(b"s = 'caf\xe9'\nn = 1\n", "1", "'\u{1ec5}'"), None);
    }

    #[test]
    fn utf16_stays_utf16() {
        assert_eq!(edit(b"\xff\xfea\0\n\0", "a", "b").unwrap(), b"\xff\xfeb\0\n\0");
    }

    #[test]
    fn utf16_needs_no_mark() {
        assert_eq!(edit(b"a\0b\0\n\0", "a", "c").unwrap(), b"c\0b\0\n\0");
    }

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
