//! A function with its syntax as plain data, for someone who has no parser.

use std::ops::Range;

use ues_core::RepoPath;

use crate::probes::CheapEdit;
use crate::source::lines;
use crate::{DefinitionKind, Language, Source};

/// Each piece is handed over with its own text, so the whole grows faster than the function does.
const MAX_BYTES: usize = 32 << 10;
const MAX_DEPTH: usize = 100;

#[derive(Debug, Clone)]
pub struct Piece {
    pub kind: String,
    /// What it is to its parent.
    pub field: String,
    pub is_named: bool,
    pub parent: Option<usize>,
    /// In the file.
    pub bytes: Range<usize>,
    /// Counted from zero.
    pub line: usize,
}

#[derive(Debug, Clone)]
pub struct Excerpt {
    pub path: RepoPath,
    pub language: Language,
    pub name: String,
    /// In the file.
    pub bytes: Range<usize>,
    text: String,
    /// The function first, and each piece before those inside it.
    pub pieces: Vec<Piece>,
}

impl Excerpt {
    pub fn text_of(&self, bytes: Range<usize>) -> &str {
        self.text.get(bytes.start - self.bytes.start..bytes.end - self.bytes.start).unwrap_or_default()
    }

    /// The one edit that gives some pieces new texts. `None` if there is no such piece, or two overlap.
    pub fn replacing(&self, mut parts: Vec<(usize, String)>) -> Option<CheapEdit> {
        parts.sort();
        let first = self.pieces.get(parts.first()?.0)?;
        let (mut text, mut end) = (String::new(), first.bytes.start);
        for (piece, new) in parts {
            let bytes = &self.pieces.get(piece).filter(|it| it.bytes.start >= end)?.bytes;
            text.extend([self.text_of(end..bytes.start), &new]);
            end = bytes.end;
        }
        Some(CheapEdit { bytes: first.bytes.start..end, text, line: first.line })
    }
}

impl Source {
    /// Of the function at `bytes`. `None` if it is too long.
    pub fn excerpt(&self, path: &RepoPath, name: &str, bytes: Range<usize>) -> Option<Excerpt> {
        let text = self.text.get(bytes.clone()).filter(|text| text.len() <= MAX_BYTES)?.to_owned();
        let (mut cursor, mut pieces, mut above) = (self.node_at(bytes.clone())?.walk(), Vec::new(), Vec::new());
        loop {
            let (node, field) = (cursor.node(), cursor.field_name().unwrap_or_default().into());
            let (kind, parent, line) = (node.kind().into(), above.last().copied(), node.start_position().row);
            pieces.push(Piece { kind, field, is_named: node.is_named(), parent, bytes: node.byte_range(), line });
            if above.len() < MAX_DEPTH && cursor.goto_first_child() {
                above.push(pieces.len() - 1);
                continue;
            }
            while above.is_empty() || !cursor.goto_next_sibling() {
                if above.pop().is_none() {
                    return Some(Excerpt {
                        path: path.clone(),
                        language: self.language,
                        name: name.into(),
                        bytes,
                        text,
                        pieces,
                    });
                }
                cursor.goto_parent();
            }
        }
    }

    /// Of the outermost functions that have any of the `wanted` lines.
    pub fn excerpts(&self, path: &RepoPath, wanted: Range<usize>) -> Vec<Excerpt> {
        let mut functions = Vec::new();
        if let Some(probing) = self.language.probing() {
            functions.extend(probing.functions(self).into_iter().map(|it| (it.name, it.lines, it.bytes)));
        } else {
            let outline = self.outline();
            self.visit(|node, _| {
                let own = outline
                    .iter()
                    .find(|it| it.kind == DefinitionKind::Function && it.lines.contains(&lines(node).start));
                let name = own.filter(|_| self.is_function(node)).map(|it| it.name.clone());
                functions.extend(name.clone().map(|name| (name, lines(node), node.byte_range())));
                name.is_none()
            });
        }
        functions.retain(|(_, lines, _)| lines.start < wanted.end && wanted.start < lines.end);
        functions.into_iter().filter_map(|(name, _, bytes)| self.excerpt(path, &name, bytes)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_any_language_are_replaced_together_unless_they_overlap() {
        let text = "package a\n\nfunc One() int { return 1 }\n\nfunc Fee(é, b int) int {\n\treturn é + b\n}\n";
        let [excerpt] = &Source::parse("a.go", text).unwrap().excerpts(&RepoPath::new("a.go"), 5..6)[..] else {
            panic!()
        };
        let at = |wanted| excerpt.pieces.iter().rposition(|it| excerpt.text_of(it.bytes.clone()) == wanted).unwrap();
        let edit = excerpt.replacing(vec![(at("b"), "é".into()), (at("é"), "b".into())]).unwrap();
        assert_eq!((excerpt.name.as_str(), edit.line), ("Fee", 5));
        assert_eq!(edit.within(text, 0..text.len()), text.replace("é + b", "b + é"));
        assert_eq!(excerpt.replacing(vec![(0, String::new()), (at("b"), String::new())]), None);
    }
}
