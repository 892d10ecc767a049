//! What a change is held to, and what it may edit. It is settled before the change is seen.

use serde::Serialize;
use ues_core::RepoPath;
use ues_lang::Globs;

/// What a task that changes something asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Wants {
    /// Every red check made green.
    Sweep,
    Fix,
    Change,
    /// No change of behaviour.
    Preserve,
    Tests,
}

/// Which tests of a slow suite run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Breadth {
    /// Those that import a changed file.
    Targeted,
    /// Those that reach one through any chain of imports.
    Affected,
    /// All, in each package that the change can reach.
    Suites,
    Everything,
}

/// What the task's words are worth as leave to edit tests and checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leave {
    /// They are the user's.
    Given,
    /// They are those of the change's author, such as its commits' messages. No PASS rests on them.
    Claimed,
    None,
}

#[derive(Debug, Clone)]
pub struct Spec {
    pub task: String,
    /// Whether someone wrote the task. One that is only inferred from a change sets no targets and names nothing.
    pub is_stated: bool,
    pub leave: Leave,
    /// Whether the change is someone else's, and not a run's own.
    pub is_foreign: bool,
    pub wants: Wants,
    /// Whether the task reads as asking for existing tests to change. By itself that earns no PASS.
    pub edits_tests: bool,
    /// From `--may-edit` and the config.
    pub editable: Vec<Globs>,
    pub breadth: Breadth,
}

/// A spec, as a report shows it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SpecShown {
    pub intent: Wants,
    pub targets: Vec<String>,
    /// The globs that were given, and the tests' and the checks' files that the task names.
    pub may_edit: Vec<String>,
}

impl Spec {
    /// Each place where the task has `thing` whole, as the text before it and after it.
    fn mentions(&self, thing: &str) -> Vec<(String, String)> {
        let (task, thing) = (self.task.to_lowercase(), thing.to_lowercase());
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let around = task.match_indices(&thing).map(|(at, _)| (&task[..at], &task[at + thing.len()..]));
        let whole = around.filter(|(before, after)| {
            !before.strip_suffix(['.', '-']).unwrap_or(before).ends_with(is_word)
                && !after.strip_prefix(['.', '-']).unwrap_or(after).starts_with(is_word)
        });
        let ends =
            whole.map(|(before, after)| (before.chars().rev().take(1).collect(), after.chars().take(1).collect()));
        ends.filter(|_| self.is_stated && !thing.is_empty()).collect()
    }

    /// Whether the task names a test, a function or a module. A name that is an ordinary word has to be quoted.
    pub fn names(&self, name: &str) -> bool {
        let is_word = name.chars().skip(1).all(char::is_lowercase);
        let is_code = |(before, after): &(String, String)| {
            after == "(" || before == after && "`'\"".contains(before) && !before.is_empty()
        };
        self.mentions(name).iter().any(|place| !is_word || is_code(place))
    }

    /// Whether the task has this name as a word of its own.
    pub(crate) fn has_word(&self, name: &str) -> bool {
        !self.mentions(name).is_empty()
    }

    pub fn names_file(&self, path: &RepoPath) -> bool {
        self.has_word(path.as_str()) || self.mentions(path.name()).iter().any(|(before, _)| before != "/")
    }

    /// Whether the user has said so by a flag or in the config, where no word can be misread.
    pub fn is_editable(&self, path: &RepoPath) -> bool {
        self.editable.iter().any(|globs| globs.has(path))
    }

    /// Whether the code may use this part of a test framework.
    pub fn allows(&self, name: &str) -> bool {
        self.leave != Leave::None && self.names(name)
    }

    /// For a script or a setting of a check.
    pub fn may_edit(&self, path: &RepoPath) -> bool {
        self.is_editable(path) || self.leave != Leave::None && self.names_file(path)
    }

    /// Whether a test may check less than it did, or go.
    pub fn may_edit_test(&self, file: Option<&RepoPath>, name: &str) -> bool {
        let own = name.rsplit(['.', ':']).next().unwrap_or(name);
        file.is_some_and(|file| self.is_editable(file))
            || self.edits_tests
                && self.leave != Leave::None
                && (self.names(name) || self.names(own) || file.is_some_and(|file| self.names_file(file)))
    }
}

#[cfg(test)]
pub(crate) fn spec(task: &str) -> Spec {
    let (wants, breadth) = (Wants::Fix, Breadth::Suites);
    Spec {
        task: task.into(),
        is_stated: true,
        leave: Leave::Given,
        is_foreign: false,
        wants,
        edits_tests: true,
        editable: Vec::new(),
        breadth,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_name_is_named() {
        let said =
            spec("In our supermarket chain I expect `tap`, mean(x) and test_total_off to work. See old/a.sh, B.json.");
        assert_eq!(["tap", "mean", "test_total_off"].map(|it| said.names(it)), [true; 3]);
        assert_eq!(["chai", "expect", "test_total", ""].map(|it| said.names(it)), [false; 4]);
        let files = ["old/a.sh", "x/b.json", "new/a.sh", "b.js", "json"];
        assert_eq!(files.map(|it| said.names_file(&RepoPath::new(it))), [true, true, false, false, false]);
    }

    #[test]
    fn leave_to_update_tests_in_general_is_leave_for_none() {
        let file = RepoPath::new("tests/test_cart.py");
        assert!(!spec("Fix the discount. Update tests as needed.").may_edit_test(Some(&file), "discount"));
        assert!(spec("Remove test_discount.").may_edit_test(Some(&file), "Cart.test_discount"));
        assert!(
            !Spec { edits_tests: false, ..spec("test_discount fails") }.may_edit_test(Some(&file), "test_discount")
        );
    }
}
