#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

impl Language {
    pub const ALL: [Self; 10] = [
        Self::Python,
        Self::JavaScript,
        Self::TypeScript,
        Self::Tsx,
        Self::Rust,
        Self::Go,
        Self::Java,
        Self::CSharp,
        Self::C,
        Self::Cpp,
    ];

    /// Whether its tests and assertions are read, and not only its definitions and imports.
    pub fn has_facts(self) -> bool {
        !matches!(self, Self::Java | Self::CSharp | Self::C | Self::Cpp)
    }

    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "py" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "java" => Self::Java,
            "cs" => Self::CSharp,
            "c" => Self::C,
            // The C++ grammar reads a C header too.
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::Cpp,
            _ => return None,
        })
    }

    /// The tag of a Markdown code fence.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::TypeScript | Self::Tsx => "typescript",
            Self::Rust => "rust",
            Self::Go => "go",
            Self::Java => "java",
            Self::CSharp => "csharp",
            Self::C => "c",
            Self::Cpp => "cpp",
        }
    }

    pub fn is_node(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Tsx)
    }

    pub(crate) fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
        }
        .into()
    }
}

fn split(path: &str) -> (impl Iterator<Item = &str>, &str) {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    (folder.split('/'), name)
}

fn in_test_folder(path: &str) -> bool {
    split(path)
        .0
        .any(|folder| matches!(folder.to_ascii_lowercase().as_str(), "test" | "tests" | "__tests__" | "spec" | "specs"))
}

/// Whether a runner would look for tests in this file.
pub fn is_test_file(path: &str) -> bool {
    let name = split(path).1;
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    match Language::of(path).filter(|language| language.has_facts()) {
        Some(Language::Python) => {
            matches!(stem, "test" | "tests")
                || stem.starts_with("test_")
                || stem.ends_with("_test")
                || (stem.starts_with("test") && in_test_folder(path))
        }
        Some(Language::Go) => stem.ends_with("_test"),
        Some(Language::Rust) => in_test_folder(path) || matches!(stem, "test" | "tests"),
        Some(_) => {
            let marked = |mark: &str| {
                stem == mark || ['.', '-', '_'].iter().any(|joint| stem.ends_with(&format!("{joint}{mark}")))
            };
            let is_helper =
                split(path).0.any(|folder| matches!(folder, "fixtures" | "helpers" | "support" | "__mocks__"));
            ["test", "tests", "spec"].into_iter().any(marked)
                || stem.starts_with("test-")
                || (in_test_folder(path) && !is_helper)
        }
        None => [
            "Test.java",
            "Tests.java",
            "Test.kt",
            "Tests.cs",
            "Test.cs",
            "_test.dart",
            "_spec.rb",
            "_test.rb",
            "_test.c",
            "_test.cc",
            "_test.cpp",
            "_test.sh",
        ]
        .iter()
        .any(|ending| name.ends_with(ending)),
    }
}

/// Whether a file is a test or serves tests: a helper, a fixture, a snapshot or a mock.
pub fn is_test_support(path: &str) -> bool {
    let (mut folders, name) = split(path);
    is_test_file(path)
        || in_test_folder(path)
        || name == "conftest.py"
        || name.ends_with(".snap")
        || folders.any(|folder| matches!(folder, "__snapshots__" | "__mocks__" | "__fixtures__" | "testdata"))
}

pub fn is_documentation(path: &str) -> bool {
    let name = split(path).1.to_ascii_lowercase();
    let (stem, extension) = name
        .split_once('.')
        .map_or((name.as_str(), ""), |(stem, _)| (stem, name.rsplit('.').next().unwrap_or_default()));
    const NOTES: &[&str] = &[
        "authors",
        "changelog",
        "changes",
        "contributors",
        "copying",
        "history",
        "license",
        "licence",
        "news",
        "notice",
        "readme",
    ];
    matches!(extension, "md" | "mdx" | "markdown" | "rst" | "adoc")
        || (matches!(extension, "" | "txt")
            && (NOTES.contains(&stem) || path.starts_with("docs/") || path.starts_with("doc/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_told_from_their_helpers_and_from_source() {
        for test in ["tests/test_a.py", "a_test.py", "src/a.test.ts", "test/a.js", "test.js", "a_test.go", "tests/a.rs"]
        {
            assert!(is_test_file(test), "{test}");
        }
        for helper in
            ["tests/helpers.py", "conftest.py", "test/fixtures/a.js", "tests/data.json", "a/__snapshots__/a.snap"]
        {
            assert!(!is_test_file(helper) && is_test_support(helper), "{helper}");
        }
        for source in ["shop/testimonials.py", "src/latest.js", "contest.go", "src/lib.rs"] {
            assert!(!is_test_support(source), "{source}");
        }
    }
}
