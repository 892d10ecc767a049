//! The languages, and what each one's module has to say of it.

use strum::VariantArray;
use tree_sitter::Node;
use ues_core::RepoPath;

use crate::outline::Role;
use crate::probes::Probing;
use crate::{Import, Language, Modules, Source};

/// What tells apart the languages that one module serves.
pub(crate) struct Dialect {
    /// In lower case.
    pub extensions: &'static [&'static str],
    /// That of a Markdown code fence.
    pub tag: &'static str,
    pub grammar: fn() -> tree_sitter::Language,
}

/// More kinds of node, beside those that several grammars share.
pub(crate) struct Kinds {
    pub names: &'static [&'static str],
    pub strings: &'static [&'static str],
    pub numbers: &'static [&'static str],
    pub calls: &'static [&'static str],
    pub functions: &'static [&'static str],
    pub branches: &'static [&'static str],
    /// They only wrap what is inside them.
    pub containers: &'static [&'static str],
    /// What is inside them is matched against a value, or is all of a result.
    pub comparisons: &'static [&'static str],
    pub results: &'static [&'static str],
}

impl Kinds {
    pub const USUAL: Self = Self {
        names: &[],
        strings: &[],
        numbers: &[],
        calls: &[],
        functions: &[],
        branches: &[],
        containers: &[],
        comparisons: &[],
        results: &[],
    };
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

    /// What its grammar calls things, where that is not what most do.
    fn kinds(&self) -> &'static Kinds {
        &Kinds::USUAL
    }

    /// Whether a call is an assertion, besides those whose name starts with `assert`. Its parts are joined by dots.
    fn asserts(&self, _callee: &str) -> bool {
        false
    }

    /// Whether a test file may be one test by itself, as a program that asserts.
    fn has_script_tests(&self) -> bool {
        false
    }

    /// Whether an import names every file that code uses, so that the tests near a change can be told.
    fn imports_all(&self) -> bool {
        false
    }

    fn probing(&self) -> Option<&'static dyn Probing> {
        None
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

    pub(crate) fn support(self) -> &'static dyn Support {
        self.parts().1
    }

    pub fn of(path: &str) -> Option<Self> {
        Self::with_extension(path.rsplit_once('.')?.1)
    }

    pub fn with_extension(extension: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|it| it.parts().0.extensions.iter().any(|own| own.eq_ignore_ascii_case(extension)))
    }

    pub fn has_script_tests(self) -> bool {
        self.support().has_script_tests()
    }

    pub fn imports_all(self) -> bool {
        self.support().imports_all()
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
