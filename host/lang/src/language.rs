//! The languages, and what each one's module has to say of it.

use strum::VariantArray;
use tree_sitter::Node;
use ues_core::RepoPath;

use crate::outline::Role;
use crate::{Import, Modules, Source, c, go, javascript, namespaces, python, rust};

#[derive(Debug, Clone, Copy, PartialEq, Eq, VariantArray)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Rust,
    Go,
    Java,
    CSharp,
    C,
    Cpp,
}

/// What tells apart the languages that one module serves.
pub(crate) struct Dialect {
    /// In lower case.
    pub extensions: &'static [&'static str],
    /// That of a Markdown code fence.
    pub tag: &'static str,
    pub grammar: fn() -> tree_sitter::Language,
}

pub(crate) trait Support {
    /// The commands of its language servers, best first.
    fn servers(&self) -> &'static [&'static [&'static str]] {
        &[]
    }

    /// What the Language Server Protocol calls a file, where that is not its tag.
    fn protocol_id(&self, _extension: &str) -> Option<&'static str> {
        None
    }

    /// Whether its tests and assertions are read, and not only its definitions and imports.
    fn has_facts(&self) -> bool {
        true
    }

    /// Whether a runner would look for tests in this file. `stem` is its name without the last extension.
    fn is_test_file(&self, path: &str, stem: &str) -> bool;

    /// What a node defines, if anything.
    fn role(&self, source: &Source, node: Node, ancestors: &[Node]) -> Option<(String, Role)>;

    fn imports(&self, source: &Source) -> Vec<Import>;

    /// Whether this file says where other files' imports lead.
    fn steers_imports(&self, _path: &RepoPath) -> bool {
        false
    }

    /// Is shown each file of a tree, to note what resolving will need.
    fn survey(&self, _modules: &mut Modules, _path: &RepoPath, _text: &dyn Fn() -> String) {}

    /// The files of the project that an import loads.
    fn resolve(&self, modules: &Modules, from: &RepoPath, import: &Import) -> Vec<RepoPath>;

    /// The files that one sees without importing them.
    fn implicit(&self, _modules: &Modules, _from: &RepoPath) -> Vec<RepoPath> {
        Vec::new()
    }

    /// The package that an import would be from, if it is not the project's own.
    fn package_of(&self, modules: &Modules, import: &Import) -> Option<String>;

    /// Where the project's own module of this name would be.
    fn expected_file(&self, _modules: &Modules, _from: &RepoPath, _module: &str) -> Option<RepoPath> {
        None
    }
}

impl Language {
    pub const ALL: &[Self] = Self::VARIANTS;

    fn parts(self) -> (&'static Dialect, &'static dyn Support) {
        match self {
            Self::Python => (&python::DIALECT, &python::Python),
            Self::JavaScript => (&javascript::JAVASCRIPT, &javascript::JavaScript),
            Self::TypeScript => (&javascript::TYPESCRIPT, &javascript::JavaScript),
            Self::Tsx => (&javascript::TSX, &javascript::JavaScript),
            Self::Rust => (&rust::DIALECT, &rust::Rust),
            Self::Go => (&go::DIALECT, &go::Go),
            Self::Java => (&namespaces::JAVA, &namespaces::Namespaced),
            Self::CSharp => (&namespaces::C_SHARP, &namespaces::Namespaced),
            Self::C => (&c::C, &c::CFamily),
            Self::Cpp => (&c::CPP, &c::CFamily),
        }
    }

    pub(crate) fn support(self) -> &'static dyn Support {
        self.parts().1
    }

    /// One language of each module.
    pub(crate) fn families() -> impl Iterator<Item = &'static dyn Support> {
        let is_dialect = |language: &&Self| matches!(language, Self::TypeScript | Self::Tsx | Self::CSharp | Self::Cpp);
        Self::ALL.iter().filter(move |language| !is_dialect(language)).map(|language| language.support())
    }

    pub fn of(path: &str) -> Option<Self> {
        let extension = path.rsplit_once('.')?.1;
        Self::ALL
            .iter()
            .copied()
            .find(|it| it.parts().0.extensions.iter().any(|own| own.eq_ignore_ascii_case(extension)))
    }

    /// Whether its tests and assertions are read, and not only its definitions and imports.
    pub fn has_facts(self) -> bool {
        self.support().has_facts()
    }

    /// The tag of a Markdown code fence.
    pub fn tag(self) -> &'static str {
        self.parts().0.tag
    }

    /// The commands of its language servers, best first.
    pub fn servers(self) -> &'static [&'static [&'static str]] {
        self.support().servers()
    }

    /// What the Language Server Protocol calls a file with this extension.
    pub fn protocol_id(self, extension: &str) -> &'static str {
        self.support().protocol_id(&extension.to_ascii_lowercase()).unwrap_or(self.tag())
    }

    pub fn is_node(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Tsx)
    }

    pub(crate) fn grammar(self) -> tree_sitter::Language {
        (self.parts().0.grammar)()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_server_is_told_that_a_file_has_jsx() {
        let id = |name: &str| Language::of(name).unwrap().protocol_id(RepoPath::new(name).extension());
        assert_eq!(["a.tsx", "a.JSX", "a.ts"].map(id), ["typescriptreact", "javascriptreact", "typescript"]);
    }
}
