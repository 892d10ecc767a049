//! Which red test a bug report is about, when the two share no name.

use crate::support::*;

const CORE: &str = "def build(first, second, third):\n    return [[first, second], third]\n";
const TEST_CORE: &str = "import unittest\n\nfrom library.core import build\n\n\nclass Core(unittest.TestCase):
    def test_multi(self):\n        self.assertEqual(build('a', 'b', 'c'), ['a', 'b', 'c'])\n";
const FLATTEN: &str = "sed -i 's/\\[first, second\\]/first, second/' library/core.py";

/// `decoy` is a file that the red test does not reach, and whose name is a word of the task.
fn nesting(decoy: &str) -> Project {
    Project::fixed().with(&[
        ("library/core.py", CORE),
        ("tests/test_core.py", TEST_CORE),
        (decoy, "print('listing')\n"),
    ])
}

#[test]
fn a_test_that_prints_the_values_of_a_report_is_its_target() {
    let task = r#"Bug: the listing comes back as [["a","b"],"c"] instead of [ "a", "b", "c" ]."#;
    let project = nesting("library/listing.py");
    project.attempt(task, &[&append("library/listing.py", "print('flat')")]).is("FAIL", "target-red");
    project.attempt(task, &[FLATTEN]).is("PASS", "verified");
}

#[test]
fn the_values_of_a_report_count_though_it_describes_another_function() {
    let task = "An odd listing comes back: [['a', 'b'], 'c'] for ['a', 'b', 'c'].";
    let project = nesting("library/show.py").with(&[("library/show.py", "def listing(rows):\n    return rows\n")]);
    project.attempt(task, &[FLATTEN]).is("PASS", "verified");
}

#[test]
fn one_value_in_common_is_chance() {
    let task = "Bug: the listing of ['a', 'b', 'c'] comes back as ['c', 'a'].";
    let run = nesting("library/listing.py").attempt(task, &[&append("library/listing.py", "print('all')")]);
    run.is("PARTIAL", "pre-existing-failure");
}

#[test]
fn an_example_that_shares_a_word_with_a_report_does_not_hide_the_red_test() {
    nesting("examples/listing.py").attempt("Bug: the listing comes back nested.", &[FLATTEN]).is("PASS", "verified");
}
