//! The build tools, and what each one's module has to say of it.

use strum::VariantArray;
use ues_core::RepoPath;

use crate::runners::Tool;
use crate::{Check, Habitat, Package, Project, Stack};

/// The other packages of the same stack.
pub(crate) struct Neighbours {
    /// Whether one lies above this one.
    pub is_nested: bool,
    /// The folders of those inside it.
    pub members: Vec<RepoPath>,
}

pub(crate) struct Toolchain {
    /// The files that show it. One that starts with a dot is the end of a name.
    pub manifests: &'static [&'static str],
    /// The extensions of its scripts, which can have tests without any manifest.
    pub loose: &'static [&'static str],
    /// The programs that run a script, and the extensions of the files that one imports by their bare names.
    pub interpreters: &'static [&'static str],
    pub modules: &'static [&'static str],
    /// Whether a path is in a folder of tests, beside those that every stack has.
    pub in_test_folder: fn(&str) -> bool,
    /// Whether its manifests make a test of a file, wherever that lies.
    pub builds_as_test: fn(&Project, &RepoPath) -> bool,
    /// Words in a manifest, in lower case, each with what it shows. The empty word gives the stack another name.
    pub frameworks: &'static [(&'static str, &'static str)],
    pub checks: fn(&Project, &Package, &Neighbours) -> Vec<Check>,
    /// The text before a missing package's name, and the character that ends the name.
    pub missing: &'static [(&'static str, char)],
    /// Given a file's name and its text, the outside packages that it declares. `None` for a file that is not its own.
    pub declared: fn(&str, &str) -> Option<Vec<String>>,
    /// The command that installs what a manifest has gained.
    pub install: fn(&Project, &RepoPath, &[String]) -> String,
    /// Whether its checks fetch packages without asking.
    pub checks_fetch: bool,
    /// A command that succeeds if what a manifest has gained is installed already, in the versions that it asks for.
    pub has_installed: fn(&Project, &RepoPath, &[String]) -> Option<String>,
    pub habitat: Habitat,
    pub tools: &'static [Tool],
    /// The commands behind one that calls a script or a rule of the project's, in the folder given.
    pub expand: fn(&Project, &RepoPath, &str) -> Option<Vec<String>>,
    /// The check for a command that gates the project's merges, given as its words, if it can run here.
    pub gate: fn(&Project, &Package, &[&str]) -> Option<Check>,
    /// Given a file's name and its text, the part of it that decides how tests run. `None` for a file not its own.
    pub test_settings: fn(&str, &str) -> Option<String>,
    /// Whether it mostly wraps another stack's commands, and so only fills in for tests that no other finds.
    pub is_wrapper: bool,
}

impl Toolchain {
    pub const PLAIN: Self = Self {
        manifests: &[],
        loose: &[],
        interpreters: &[],
        modules: &[],
        in_test_folder: |_| false,
        builds_as_test: |_, _| false,
        frameworks: &[],
        checks: |_, _, _| Vec::new(),
        missing: &[],
        declared: |_, _| None,
        install: |_, _, _| String::new(),
        checks_fetch: false,
        has_installed: |_, _, _| None,
        habitat: Habitat::NONE,
        tools: &[],
        expand: |_, _, _| None,
        gate: |_, _, _| None,
        test_settings: |_, _| None,
        is_wrapper: false,
    };
}

impl Stack {
    pub(crate) fn all() -> impl Iterator<Item = (Self, &'static Toolchain)> {
        Self::VARIANTS.iter().map(|stack| (*stack, stack.toolchain()))
    }
}

/// The parts of a file that decide how tests run, by every stack that reads it.
pub fn test_settings(name: &str, text: &str) -> String {
    Stack::all().filter_map(|(_, toolchain)| (toolchain.test_settings)(name, text)).collect()
}

/// Whether a program runs the script that is its first argument.
pub fn is_interpreter(program: &str) -> bool {
    matches!(program, "sh" | "bash") || Stack::all().any(|(_, toolchain)| toolchain.interpreters.contains(&program))
}

/// All of a file whose name has one of these starts, since it is about nothing but tests.
pub(crate) fn whole(name: &str, text: &str, starts: &[&str]) -> Option<String> {
    starts.iter().any(|start| name.starts_with(start)).then(|| format!("{name}\n{text}"))
}

/// The values at these places of a manifest.
pub(crate) fn picked(manifest: &serde_json::Value, pointers: &[&str]) -> String {
    pointers.iter().filter_map(|pointer| Some(format!("{pointer} {}", manifest.pointer(pointer)?))).collect()
}

/// Each block of lines that `opens` picks by its first. A line that `continues` belongs to the block before it.
pub(crate) fn blocks(text: &str, opens: impl Fn(&str) -> bool, continues: impl Fn(&str) -> bool) -> String {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines.chunk_by(|_, next| continues(next)).filter(|block| opens(block[0])).map(|block| block.join("\n")).collect()
}
