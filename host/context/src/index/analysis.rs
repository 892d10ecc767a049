//! Reads one file for the index.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use ues_core::RepoPath;
use ues_lang::words::{self, Analyzer};
use ues_lang::{DefinitionKind, Import, Language, Source};

use super::Oddity;
use crate::Corpus;

/// BM25 has long stopped counting by then.
const MAX_REPEATS: u32 = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Symbol {
    /// With its owners, as in `Cart.total`.
    pub name: String,
    pub kind: DefinitionKind,
    /// Counted from zero, with its decorators.
    pub lines: std::ops::Range<usize>,
}

impl Symbol {
    pub fn own_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}

/// Each text is terms with spaces between them.
#[derive(Default)]
pub struct Analysis {
    pub oddity: Option<Oddity>,
    pub text: String,
    pub length: u32,
    pub branches: u32,
    pub code_percent: u8,
    pub path: String,
    /// The terms of its definitions' names.
    pub names: String,
    /// Those names whole, each also behind its owner's.
    pub defines: String,
    pub symbols: Vec<Symbol>,
    pub imports: Vec<Import>,
    pub has_inline_tests: bool,
}

fn spelled(analyzer: &mut Analyzer, text: &str) -> (String, u32) {
    let (mut spelled, mut length) = (String::new(), 0);
    for (term, times) in analyzer.count(text) {
        length += times;
        (0..times.min(MAX_REPEATS)).for_each(|_| spelled.extend([term, " "]));
    }
    (spelled, length)
}

/// Its branches, and the share of it that is not comments, by a look that suits any language.
fn substance(text: &str, is_python: bool) -> (u32, u8) {
    let (mut branches, mut code, mut all, mut in_docstring) = (0, 0, 1, false);
    for line in text.lines().map(str::trim) {
        let quotes = if is_python { line.matches("\"\"\"").count() } else { 0 };
        let is_comment =
            in_docstring || quotes > 0 || ["//", "/*", "* ", "# "].iter().any(|mark| line.starts_with(mark));
        in_docstring ^= quotes % 2 == 1;
        all += line.len();
        if !is_comment {
            code += line.len();
            let is_branch =
                |word: &&str| matches!(*word, "if" | "elif" | "for" | "while" | "match" | "case" | "except" | "catch");
            branches += line.split([' ', '(']).filter(is_branch).count();
        }
    }
    (branches.try_into().unwrap_or(u32::MAX), (code * 100 / all) as u8)
}

pub fn analyse(corpus: &Corpus, path: &RepoPath, analyzer: &mut Analyzer) -> Analysis {
    let (text, oddity) = match corpus.read(path) {
        Ok((text, is_utf8)) => (text, (!is_utf8).then_some(Oddity::NotUtf8)),
        Err(oddity) => return Analysis { oddity: Some(oddity), ..Analysis::default() },
    };
    let (terms, length) = spelled(analyzer, &text);
    let bare = path.as_str().strip_suffix(path.extension()).unwrap_or(path.as_str());
    let mut analysis = Analysis { oddity, text: terms, length, path: spelled(analyzer, bare).0, ..Analysis::default() };
    if ues_workspace::is_code(path.extension()) {
        (analysis.branches, analysis.code_percent) = substance(&text, path.extension() == "py");
    }
    if Language::of(path.as_str()).is_none() {
        return analysis;
    }
    let Some(source) = Source::parse(path.as_str(), &text) else {
        return Analysis { oddity: Some(Oddity::StallsParser), ..analysis };
    };
    let (definitions, inline_tests) = (source.outline(), source.inline_tests());
    let (mut names, mut defines) = (String::new(), BTreeSet::new());
    for definition in &definitions {
        if definition.kind != DefinitionKind::Test
            && !inline_tests.iter().any(|lines| lines.contains(&definition.lines.start))
        {
            let name = words::key(&definition.name);
            names.extend([&definition.name, " "]);
            defines.extend(definition.owners.last().map(|owner| format!("{}.{name}", words::key(owner))));
            defines.extend((!definition.nested).then_some(name));
        }
    }
    analysis.names = spelled(analyzer, &names).0;
    analysis.defines = Vec::from_iter(defines).join(" ");
    analysis.symbols = definitions
        .iter()
        .map(|it| Symbol { name: it.qualified_name(), kind: it.kind, lines: it.lines.clone() })
        .collect();
    Analysis { imports: source.imports(), has_inline_tests: !inline_tests.is_empty(), ..analysis }
}
