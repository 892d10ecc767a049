//! What a bug report says that some code should do, in a form that a test can be made of.

use crate::probes::literal;
use crate::source::named_children;
use crate::{Language, Source};

/// The words after which a report gives the right value.
const CUES: [&str; 13] = [
    "should return",
    "should give",
    "should equal",
    "should print",
    "should be",
    "must return",
    "must be",
    "expected result",
    "expected output",
    "expected",
    "instead of",
    "rather than",
    ", not",
];
/// How far behind the code its value is looked for.
const REACH: usize = 400;
const MAX_CODE_BYTES: usize = 2000;
const MAX_CASES: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reported {
    /// Statements, at the margin.
    pub steps: String,
    /// An expression to evaluate after them, and the value that it is to have. Without one, they are only not to fail.
    pub claim: Option<[String; 2]>,
}

fn parse(language: Language, code: &str) -> Option<Source> {
    let name = if language == Language::Python { "a.py" } else { "a.js" };
    Source::parse(name, code).filter(|it| it.errors() == 0 && code.len() <= MAX_CODE_BYTES)
}

impl Source {
    /// The two sides of the first thing in it that asserts an equality.
    pub fn compared(&self) -> Option<[&str; 2]> {
        let mut sides = None;
        self.visit(|node, _| {
            let arguments = |call: tree_sitter::Node<'_>| {
                let given = call.child_by_field_name("arguments").map(named_children).unwrap_or_default();
                Vec::from_iter(given.into_iter().map(|it| self.of(it)))
            };
            let callee = self.field(node, "function").unwrap_or_default();
            let callee = callee.rsplit('.').next().unwrap_or_default().to_lowercase();
            let is_equality = (callee.contains("equal") || callee == "tobe") && !callee.contains("not");
            let subject = node.child_by_field_name("function").and_then(|it| it.child_by_field_name("object"));
            let found = match (&arguments(node)[..], &named_children(node)[..]) {
                ([first, second, ..], _) if is_equality => Some([*first, *second]),
                ([expected], _) if is_equality => subject.and_then(|it| Some([*arguments(it).first()?, *expected])),
                (_, [left, right]) => {
                    let operator = self.text.get(left.end_byte()..right.start_byte()).unwrap_or_default().trim();
                    matches!(operator, "==" | "===").then(|| [self.of(*left), self.of(*right)])
                }
                _ => None,
            };
            sides = sides.or(found);
            sides.is_none()
        });
        sides
    }

    /// Its statements but the last, and the last if that is a call, without a `print` around it.
    fn last_call(&self) -> Option<(&str, &str)> {
        let mut found = None;
        self.visit(|root, _| {
            let last = named_children(root).into_iter().rfind(|it| !it.is_extra());
            let mut value = last.filter(|it| it.kind() == "expression_statement").and_then(|it| it.named_child(0));
            if value.and_then(|it| self.field(it, "function")).is_some_and(|it| it == "print" || it == "console.log") {
                value = value.and_then(|it| it.child_by_field_name("arguments")?.named_child(0));
            }
            found = last.zip(value).map(|(last, value)| (&self.text[..last.start_byte()], self.of(value)));
            false
        });
        found
    }
}

/// The value that `text` asks for, as it is written there.
fn wanted(language: Language, text: &str) -> Option<String> {
    let text = &text[..text.floor_char_boundary(REACH)];
    let lower = text.to_ascii_lowercase();
    let value_at = |end: usize| {
        let rest = text[end..].trim_start_matches([':', ' ', '\n']);
        let rest =
            ["to be ", "to return ", "to get ", "is "].iter().find_map(|it| rest.strip_prefix(it)).unwrap_or(rest);
        let (value, after) = match rest.strip_prefix('`') {
            Some(quoted) => quoted.split_once('`')?,
            None => literal(rest)?,
        };
        // More words, and it counts something: "should give 2 statements".
        let is_whole = !after.trim_start_matches(' ').starts_with(char::is_alphanumeric)
            || [" but ", " instead", " and ", " because "].iter().any(|word| after.starts_with(word));
        (is_whole && parse(language, value).is_some() && !value.trim().is_empty()).then(|| value.trim().to_owned())
    };
    let mut ends = Vec::from_iter(CUES.iter().filter_map(|cue| Some(lower.find(cue)? + cue.len())));
    ends.sort_unstable();
    ends.into_iter().find_map(value_at)
}

/// The code that a report quotes, in a fence or after `>>>`, and the text that follows it.
fn snippet(language: Language, report: &str) -> Option<(Source, &str)> {
    let typed = report.lines().filter_map(|line| line.trim_start().strip_prefix(">>> ").or(line.strip_prefix("... ")));
    if let Some(at) = report.rfind(">>> ") {
        let code: String = typed.map(|line| format!("{line}\n")).collect();
        return Some((parse(language, &code)?, report[at..].split_once('\n').map_or("", |it| it.1)));
    }
    let mut rest = report;
    loop {
        let (code, after) = rest.split_once("```")?.1.split_once('\n')?.1.split_once("```")?;
        match parse(language, code).filter(|_| code.contains('(')) {
            Some(source) => return Some((source, after)),
            None => rest = after,
        }
    }
}

/// Each call in a sentence, and the text up to the next call of the same function.
fn calls(language: Language, report: &str) -> Vec<(&str, &str)> {
    let (mut found, mut done) = (Vec::new(), 0);
    for (open, _) in report.match_indices('(').take(200) {
        let is_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.');
        let start = report[..open].trim_end_matches(is_name).len();
        if start == open || start < done {
            continue;
        }
        let ends = report[open..].match_indices(')').take(40).map(|(at, _)| open + at + 1);
        let mut whole =
            ends.filter(|end| !report[*end..].strip_prefix('.').is_some_and(|it| it.starts_with(char::is_lowercase)));
        let Some(end) = whole.find(|end| parse(language, &report[start..*end]).is_some()) else { continue };
        let again = &report[report[..open].rfind('.').map_or(start, |dot| start.max(dot + 1))..=open];
        found.push((&report[start..end], report[end..].split(again).next().unwrap_or_default()));
        done = end;
    }
    found
}

/// What `report` claims of code in `language`. A test of it may yet show that it names what does not exist.
pub fn reported(language: Language, report: &str) -> Vec<Reported> {
    let names_error =
        crate::words::identifiers(report).any(|word| word.ends_with("Error") || word.ends_with("Exception"));
    if let Some((source, after)) = snippet(language, report) {
        let comment = source.text.trim_end().lines().last().unwrap_or_default();
        let claimed = source.last_call().and_then(|(steps, call)| {
            let value = wanted(language, comment).or_else(|| wanted(language, after))?;
            Some(Reported { steps: steps.into(), claim: Some([call.into(), value]) })
        });
        let is_enough = names_error || source.text.contains("assert");
        if let Some(found) = claimed.or(is_enough.then(|| Reported { steps: source.text.clone(), claim: None })) {
            return vec![found];
        }
    }
    let calls = calls(language, report);
    let claim = |(call, after): &(&str, &str)| {
        Some(Reported { steps: String::new(), claim: Some([(*call).into(), wanted(language, after)?]) })
    };
    let claims = Vec::from_iter(calls.iter().filter_map(claim).take(MAX_CASES));
    let crash = calls.first().filter(|_| names_error && claims.is_empty());
    crash.map_or(claims, |(call, _)| vec![Reported { steps: format!("{call}\n"), claim: None }])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(report: &str) -> Vec<String> {
        let told = |it: Reported| it.steps + &it.claim.map(|claim| claim.join(" is ")).unwrap_or_default();
        reported(Language::Python, report).into_iter().map(told).collect()
    }

    #[test]
    fn a_call_and_its_right_value_are_read_from_a_sentence() {
        for (report, claim) in [
            ("`fee(7, rate=30)` returns `37`, but it should return `210`.", "fee(7, rate=30) is 210"),
            ("Add text.cut(s, n). cut('a (b', 2) should be 'a...'.", "cut('a (b', 2) is 'a...'"),
            ("Cart([1]).total() gives [] instead of [1, 2].", "Cart([1]).total() is [1, 2]"),
            ("`mean([])` raises ZeroDivisionError.", "mean([])\n"),
        ] {
            assert_eq!(told(report), [claim], "{report}");
        }
        assert_eq!(told("f(1) is 9, expected 2. f(2) should be 4."), ["f(1) is 2", "f(2) is 4"]);
    }

    #[test]
    fn a_snippet_keeps_its_steps() {
        let steps = "import shop\ncart = shop.Cart()\n";
        assert_eq!(
            told(&format!("```py\n{steps}print(cart.size())\n```\nExpected: 0")),
            [format!("{steps}cart.size() is 0")]
        );
        assert_eq!(told(">>> a = 1\n>>> f(a)\n3\n\nI expected \"x\"."), ["a = 1\nf(a) is \"x\""]);
        assert_eq!(
            told(&format!("```\n{steps}```\n```\nTraceback (most recent call last):\nKeyError: 1\n```")),
            [steps]
        );
    }

    #[test]
    fn a_count_or_a_wish_is_no_value() {
        for report in ["split('a;b') should give 2 statements.", "total() should be faster.", "It (the sum) is é wrong"]
        {
            assert!(told(report).is_empty(), "{report}");
        }
    }

    #[test]
    fn each_way_to_assert_an_equality_has_two_sides() {
        for (path, line) in [
            ("a.py", "self.assertEqual(f(1), [2])"),
            ("a.py", "assert f(1) == [2], 'no'"),
            ("a.js", "expect(f(1)).toEqual([2]);"),
            ("a.js", "assert.ok(f(1) === [2])"),
        ] {
            assert_eq!(Source::parse(path, line).unwrap().compared(), Some(["f(1)", "[2]"]), "{line}");
        }
    }
}
