//! Structural search, by ast-grep's rules.

use std::borrow::Cow;

use ast_grep_core::matcher::PatternBuilder;
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc, TSLanguage};
use ast_grep_core::{AstGrep, Pattern, PatternError};

use crate::Language;

/// A letter that every grammar takes in a name, as most do not take `$`.
const STAND_IN: char = 'µ';

#[derive(Clone)]
struct Grammar(Language);

impl ast_grep_core::Language for Grammar {
    fn pre_process_pattern<'q>(&self, pattern: &'q str) -> Cow<'q, str> {
        pattern.replace('$', &STAND_IN.to_string()).into()
    }

    fn expando_char(&self) -> char {
        STAND_IN
    }

    fn kind_to_id(&self, kind: &str) -> u16 {
        self.0.grammar().id_for_node_kind(kind, true)
    }

    fn field_to_id(&self, field: &str) -> Option<u16> {
        self.0.grammar().field_id_for_name(field).map(Into::into)
    }

    fn build_pattern(&self, builder: &PatternBuilder) -> Result<Pattern, PatternError> {
        builder.build(|source| StrDoc::try_new(source, self.clone()))
    }
}

impl LanguageExt for Grammar {
    fn get_ts_language(&self) -> TSLanguage {
        self.0.grammar()
    }
}

pub struct Shape(Pattern, Grammar);

impl Shape {
    /// `None` unless `pattern` is one piece of code in the language.
    pub fn new(pattern: &str, language: Language) -> Option<Self> {
        let pattern = Pattern::try_new(pattern, Grammar(language)).ok().filter(|pattern| !pattern.has_error())?;
        Some(Self(pattern, Grammar(language)))
    }

    /// The line, counted from zero, and the first line of the code of each match.
    pub fn lines_in(&self, text: &str) -> Vec<(usize, String)> {
        let parsed =
            text.contains(&*self.0.fixed_string()).then(|| AstGrep::try_new(text, self.1.clone()).ok()).flatten();
        let Some(parsed) = parsed else { return Vec::new() };
        let root = parsed.root();
        root.find_all(&self.0)
            .map(|found| (found.start_pos().line(), found.text().lines().next().unwrap_or_default().into()))
            .collect()
    }
}
