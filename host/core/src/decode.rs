//! Reads output of any size as text: UTF-8, or what its byte-order mark says.

use std::io::{self, Read};

use encoding_rs::{Decoder, Encoding, UTF_8};

/// How much of a stream's start tells whether it is text.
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
        // A log may hold a few NULs, as the output of `find -print0` does.
        let controls = start.iter().filter(|byte| matches!(byte, 0..=6 | 14..=26 | 28..=31)).count();
        match Encoding::for_bom(start) {
            Some((marked, _)) => Self::Text(marked),
            None if controls * 16 > start.len() && controls > 4 => Self::Binary,
            None => Self::Text(UTF_8),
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
        self.encoding() != UTF_8
    }

    /// A part of the data as text, with `�` for what cannot be read.
    pub fn decode(self, bytes: &[u8]) -> String {
        self.encoding().decode_with_bom_removal(bytes).0.into_owned()
    }
}

/// The text of a stream, in pieces of under 1 MiB.
pub struct Pieces<R> {
    /// `None` at the end.
    from: Option<R>,
    decoder: Decoder,
    buffer: Vec<u8>,
}

impl<R: Read> Pieces<R> {
    pub fn new(from: R) -> Self {
        Self { from: Some(from), decoder: UTF_8.new_decoder(), buffer: Vec::new() }
    }
}

impl<R: Read> Iterator for Pieces<R> {
    type Item = io::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.buffer.clear();
        let read = self.from.as_mut()?.take(READ_BYTES as u64).read_to_end(&mut self.buffer);
        let is_last = !matches!(read, Ok(READ_BYTES));
        self.from.take_if(|_| is_last);
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(self.buffer.len())?);
        let _ = self.decoder.decode_to_string(&self.buffer, &mut text, is_last);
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
        let marked = [[b"\xff\xfe", &little[..]].concat(), [b"\xef\xbb\xbf", text.as_bytes()].concat()];
        for bytes in &marked {
            assert!(decoded(bytes) == text);
        }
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
