//! What a file is for, by its path.

use crate::Language;

fn split(path: &str) -> (impl Iterator<Item = &str>, &str) {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    (folder.split('/'), name)
}

pub(crate) fn in_test_folder(path: &str) -> bool {
    split(path)
        .0
        .any(|folder| matches!(folder.to_ascii_lowercase().as_str(), "test" | "tests" | "__tests__" | "spec" | "specs"))
        || crate::Stack::all().any(|(_, toolchain)| (toolchain.in_test_folder)(path))
}

/// Whether a runner would look for tests in this file.
pub fn is_test_file(path: &str) -> bool {
    let name = split(path).1;
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    match Language::of(path) {
        Some(language) => language.support().is_test_file(path, stem),
        None => ["Test.kt", "_test.dart", "_test.sh"].iter().any(|ending| name.ends_with(ending)),
    }
}

/// Whether this file may be the program that a build runs as the test `name`.
pub fn is_test_program(path: &ues_core::RepoPath, name: &str) -> bool {
    let bare = |text: &str| text.to_lowercase().replace("tests", "").replace("test", "").replace(['_', '-', '.'], "");
    Language::of(path.as_str()).is_some_and(Language::has_script_tests)
        && !name.is_empty()
        && (is_test_file(path.as_str()) || path.stem() == name && name.to_lowercase().contains("test"))
        && bare(path.stem()) == bare(name)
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

/// Whether a file's name is that of a linter's or a type checker's own settings.
pub fn is_lint_settings(name: &str) -> bool {
    const STARTS: &str = "eslintrc eslintignore eslint.config. biome.json prettierignore tsconfig. ruff.toml flake8 mypy.ini \
                          pylintrc pyrightconfig. clippy.toml golangci. rubocop. phpstan. clang-tidy shellcheckrc";
    STARTS.split(' ').any(|start| name.trim_start_matches('.').starts_with(start))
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
