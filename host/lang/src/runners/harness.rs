//! How a new test file has to begin for a runner to find it.

use ues_core::RepoPath;

use crate::{Language, Reported};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Harness {
    Python,
    NodeTest,
    Vitest,
    /// `it` needs no import.
    Globals,
}

/// A file with one test, of some names in the source.
pub struct NewTest<'a> {
    pub source: &'a RepoPath,
    /// As an import lists them.
    pub names: &'a str,
    /// A test file of the project, and its text.
    pub beside: (&'a RepoPath, &'a str),
    /// The folder that tests run in.
    pub root: &'a RepoPath,
    /// A word for the file and its test, such as `reported`.
    pub label: &'a str,
}

impl Harness {
    /// The rest of the file after its `opening`.
    pub fn body(self, cases: &[Reported]) -> String {
        let assertion = |[call, value]: &[String; 2]| match self {
            // A report rounds, or was written on another machine.
            Self::Python if value.contains('.') && value.parse::<f64>().is_ok() => {
                format!("self.assertAlmostEqual({call}, {value})")
            }
            Self::Python => format!("self.assertEqual({call}, {value})"),
            _ => format!("assert.deepStrictEqual({call}, {value});"),
        };
        let (margin, end) = if self == Self::Python { ("        ", "") } else { ("  ", "});\n") };
        let parts = cases.iter().flat_map(|it| [it.steps.clone()].into_iter().chain(it.claim.as_ref().map(assertion)));
        let lines = |part: String| {
            String::from_iter(part.lines().map(|line| format!("{}\n", [margin, line].concat().trim_end())))
        };
        parts.map(lines).collect::<String>() + end
    }

    /// Where the file goes, and its text up to the body of its test.
    pub fn opening(self, NewTest { source, names, beside, root, label }: &NewTest) -> Option<(RepoPath, String)> {
        let (folder, stem) = (beside.0.parent(), source.stem());
        if self == Self::Python {
            let module = source.below(root)?.trim_start_matches("src/").strip_suffix(".py")?;
            let module = module.trim_end_matches("/__init__").replace('/', ".");
            let class = label.get(..1)?.to_uppercase() + label.get(1..)?;
            let import = if names.is_empty() { String::new() } else { format!("\nfrom {module} import {names}\n") };
            let opening = format!(
                "import unittest\n{import}\n\nclass {class}(unittest.TestCase):\n    def test_{label}_behaviour(self):\n"
            );
            return Some((folder.join(&format!("test_{}_{label}.py", stem.trim_matches('_'))), opening));
        }
        let (_, ending) =
            beside.0.name().split_once('.').filter(|_| Language::of(source.as_str()).is_some_and(Language::is_node))?;
        let from =
            Some(source.seen_from(&folder)).map(|it| if it.starts_with('.') { it } else { format!("./{it}") })?;
        let import = |what: &str, from: &str| match beside.1.lines().any(|line| line.starts_with("import ")) {
            true => format!("import {what} from '{from}';\n"),
            false => format!("const {what} = require('{from}');\n"),
        };
        let (runner, verb) = match self {
            Self::NodeTest => (import("{ test }", "node:test"), "test"),
            Self::Vitest => (import("{ test }", "vitest"), "test"),
            _ => (String::new(), "it"),
        };
        let opening = format!(
            "{}{runner}{}\n{verb}('does what was {label}', () => {{\n",
            import("assert", "node:assert"),
            import(&format!("{{ {names} }}"), &from)
        );
        Some((folder.join(&format!("{stem}-{label}.{ending}")), opening))
    }
}
