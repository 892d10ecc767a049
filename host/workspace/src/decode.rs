//! Reads output of any size as text, in whatever encoding the tool wrote it.

use std::io::{self, Read};

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How much of a stream's start tells its encoding.
pub const SAMPLE_BYTES: usize = 8 << 10;
/// Decoding at most triples it, which keeps a piece under 1 MiB.
const READ_BYTES: usize = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Text(&'static Encoding),
    Binary,
}

impl Form {
    /// `start` is the first `SAMPLE_BYTES` of the data, or all of it.
    pub fn of(start: &[u8]) -> Self {
        let start = &start[..start.len().min(SAMPLE_BYTES)];
        if let Some((marked, _)) = Encoding::for_bom(start) {
            return Self::Text(marked);
        }
        // Without a mark, UTF-16 shows in the zero halves of its ASCII.
        let zeros = |half: usize| start.iter().skip(half).step_by(2).filter(|byte| **byte == 0).count();
        for (encoding, high, low) in [(UTF_16LE, zeros(1), zeros(0)), (UTF_16BE, zeros(0), zeros(1))] {
            if high * 4 > start.len() && low * 4 <= high {
                return Self::Text(encoding);
            }
        }
        let controls = start.iter().filter(|byte| matches!(byte, 0..=6 | 14..=26 | 28..=31)).count();
        let is_legacy = start.utf8_chunks().all(|chunk| chunk.valid().is_ascii())
            && std::str::from_utf8(start).is_err_and(|error| error.error_len().is_some())
            && start.iter().filter(|byte| !byte.is_ascii()).count() * 4 < start.len();
        match () {
            () if controls * 16 > start.len() && controls > 4 => Self::Binary,
            () if is_legacy => Self::Text(WINDOWS_1252),
            () => Self::Text(UTF_8),
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Text(encoding) => encoding.name().to_ascii_lowercase(),
            Self::Binary => "binary".into(),
        }
    }

    fn encoding(self) -> &'static Encoding {
        if let Self::Text(encoding) = self { encoding } else { UTF_8 }
    }

    pub fn is_utf16(self) -> bool {
        self == Self::Text(UTF_16LE) || self == Self::Text(UTF_16BE)
    }

    /// A part of the data as text, with `�` for what cannot be read.
    pub fn decode(self, bytes: &[u8]) -> String {
        // A stray byte at the start does not make the UTF-8 that follows it a legacy code page.
        let is_utf8 = self == Self::Text(WINDOWS_1252) && has_utf8(bytes);
        (if is_utf8 { UTF_8 } else { self.encoding() }).decode_with_bom_removal(bytes).0.into_owned()
    }
}

fn has_utf8(bytes: &[u8]) -> bool {
    !bytes.is_ascii() && bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii())
}

/// The text of a stream, in pieces of under 1 MiB.
pub struct Pieces<R> {
    /// `None` at the end.
    from: Option<R>,
    decoder: Option<Decoder>,
    buffer: Vec<u8>,
}

impl<R: Read> Pieces<R> {
    pub fn new(from: R) -> Self {
        Self { from: Some(from), decoder: None, buffer: Vec::new() }
    }
}

impl<R: Read> Iterator for Pieces<R> {
    type Item = io::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.buffer.clear();
        let read = self.from.as_mut()?.take(READ_BYTES as u64).read_to_end(&mut self.buffer);
        let is_last = !matches!(read, Ok(READ_BYTES));
        self.from.take_if(|_| is_last);
        let decoder = self.decoder.get_or_insert_with(|| Form::of(&self.buffer).encoding().new_decoder());
        if decoder.encoding() == WINDOWS_1252 && has_utf8(&self.buffer) {
            *decoder = UTF_8.new_decoder();
        }
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(self.buffer.len())?);
        let _ = decoder.decode_to_string(&self.buffer, &mut text, is_last);
        Some(read.map(|_| text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(bytes: &[u8]) -> String {
        Pieces::new(bytes).map(Result::unwrap).collect()
    }

    #[test]
    fn each_encoding_reads_like_a_clean_file_even_across_pieces() {
        let text = "lỗi: café 😀\n".repeat(40_000);
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let marked = [[b"\xff\xfe", &little[..]].concat(), [b"\xef\xbb\xbf", text.as_bytes()].concat()];
        for bytes in marked.iter().chain([&little, &big]) {
            assert!(decoded(bytes) == text);
        }
        assert_eq!(decoded(b"caf\xe9 failed\n"), "café failed\n");
    }

    #[test]
    fn a_stray_byte_spoils_only_itself() {
        let bytes = [b"\xff ", "ok\n".repeat(SAMPLE_BYTES).as_bytes(), "lỗi".as_bytes()].concat();
        assert!(decoded(&bytes).ends_with("ok\nlỗi"));
    }

    #[test]
    fn a_few_nuls_do_not_make_a_log_binary() {
        assert_eq!(Form::of(b"src/a.rs\0src/b.rs\0"), Form::Text(UTF_8));
        assert_eq!(Form::of(&(0..=255).collect::<Vec<u8>>()), Form::Binary);
    }
}
