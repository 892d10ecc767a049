//! Writes edited text back into a file's bytes, so that all that was not edited stays as it was.

use bstr::ByteSlice;
use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use crate::{lines, text};

/// The bytes of the file `old` once it reads as `edited`, which has LF line endings.
///
/// `None` for binary data, and where the edit would need to know a code page: UES never guesses one.
pub fn rewritten(old: &[u8], edited: &str) -> Option<Vec<u8>> {
    let plain = text::plain(old)?;
    let (encoding, mark) = Encoding::for_bom(old).unwrap_or((UTF_8, 0));
    let (mark, body) = old.split_at(mark);
    let transcoded = (encoding != UTF_8).then(|| text::decode(old));
    let body = transcoded.as_ref().map_or(body, String::as_bytes);
    let is_crlf = body.find_iter("\r\n").count() * 2 > body.find_iter("\n").count();
    let hunks = lines::hunks(plain.as_bytes(), edited.as_bytes());
    let edited = if is_crlf { edited.replace('\n', "\r\n") } else { edited.to_owned() };

    let (old_lines, mut new_lines): (Vec<&[u8]>, Vec<Vec<u8>>) =
        (body.lines_with_terminator().collect(), edited.split_inclusive('\n').map(Vec::from).collect());
    if !body.is_utf8() {
        for hunk in &hunks {
            restore_unread(&old_lines[hunk.before.clone()].concat(), &mut new_lines[hunk.after.clone()])?;
        }
    }
    let body = lines::apply(body, &new_lines.concat(), &hunks);
    if encoding == UTF_8 {
        return Some([mark, &body].concat());
    }
    let unit = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
    Some(mark.iter().copied().chain(body.to_str().ok()?.encode_utf16().flat_map(unit)).collect())
}

/// Gives the characters beyond ASCII in `new` the bytes that read as them in `old`. It must have them all, or none.
fn restore_unread(old: &[u8], new: &mut [Vec<u8>]) -> Option<()> {
    if new.iter().all(|line| line.is_ascii()) {
        return Some(());
    }
    let mut originals = old.char_indices().filter(|(.., c)| !c.is_ascii());
    for line in new {
        let mut restored = Vec::new();
        for c in line.chars() {
            match u8::try_from(c).ok().filter(u8::is_ascii) {
                Some(byte) => restored.push(byte),
                None => originals.next().filter(|(.., was)| *was == c).map(|it| restored.extend(&old[it.0..it.1]))?,
            }
        }
        *line = restored;
    }
    originals.next().is_none().then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(bytes: &[u8], from: &str, to: &str) -> Option<Vec<u8>> {
        rewritten(bytes, &text::plain(bytes).unwrap().replace(from, to))
    }

    #[test]
    fn an_edit_keeps_the_bom_and_each_untouched_line_ending() {
        let edited = edit(b"\xef\xbb\xbfa\r\nb\r\nc\nd\r\n", "b", "x\ny");
        assert_eq!(edited.unwrap(), b"\xef\xbb\xbfa\r\nx\r\ny\r\nc\nd\r\n");
    }

    #[test]
    fn an_edit_keeps_the_bytes_of_any_code_page_even_in_its_own_line() {
        assert_eq!(edit(b"s = 'caf\xe9\x81'\nn = 1\n", "1", "2").unwrap(), b"s = 'caf\xe9\x81'\nn = 2\n");
        assert_eq!(edit(b"f('\xe9', '\xfc', 1)\n", "1", "2").unwrap(), b"f('\xe9', '\xfc', 2)\n");
    }

    #[test]
    fn an_edit_that_needs_the_code_page_is_refused() {
        assert_eq!(edit(b"s = 'caf\xe9'\nn = 1\n", "1", "'\u{1ec5}'"), None);
        assert_eq!(edit(b"f('\xe9', '\xfc')\n", "f('\u{fffd}', ", "f("), None);
    }

    #[test]
    fn utf16_stays_utf16() {
        assert_eq!(edit(b"\xff\xfea\0\n\0", "a", "b").unwrap(), b"\xff\xfeb\0\n\0");
        assert_eq!(edit(b"\xfe\xff\0a\0\n", "a", "\u{e9}").unwrap(), b"\xfe\xff\0\xe9\0\n");
    }
}
