//! The Test Anything Protocol, as tape, node-tap, AVA, Bats, Perl and others print it.

use ues_sdk::test_runner::{Guest, Results, Run, Status, Survey, Test};

const MAX_DETAIL_LINES: usize = 40;

/// Whether the line's test is ok, and what follows its number.
fn point(line: &str) -> Option<(bool, &str)> {
    let line = line.trim_start();
    let (ok, rest) =
        line.strip_prefix("ok ").map(|rest| (true, rest)).or_else(|| Some((false, line.strip_prefix("not ok ")?)))?;
    rest.starts_with(|c: char| c.is_ascii_digit())
        .then(|| (ok, rest.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start_matches([' ', '-'])))
}

fn plan(line: &str) -> Option<usize> {
    line.strip_prefix("1..")?.split(' ').next()?.parse().ok()
}

fn is_tap(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("TAP version"))
        || text.lines().any(|line| plan(line).is_some()) && text.lines().any(|line| point(line).is_some())
}

fn read(text: &str) -> Results {
    let (lines, mut tests) = (Vec::from_iter(text.lines()), Vec::<Test>::new());
    // In tape a comment names the test and each point is one assertion, whose text may change when it fails.
    let (is_tape, mut group) = (text.contains("\n# tests ") && !text.contains("# Subtest"), None);
    for (index, line) in lines.iter().enumerate() {
        group = line.strip_prefix("# ").filter(|_| is_tape).or(group);
        let Some((ok, title)) = point(line) else { continue };
        let (title, directive) =
            title.strip_prefix("# ").map(|it| ("", it)).or(title.split_once(" # ")).unwrap_or((title, ""));
        let status = match ok {
            _ if ["SKIP", "TODO"].iter().any(|word| directive.to_ascii_uppercase().starts_with(word)) => {
                Status::Skipped
            }
            true => Status::Passed,
            false => Status::Failed,
        };
        let details = lines[index + 1..].iter().take_while(|it| it.starts_with([' ', '#']) && point(it).is_none());
        let said = [&title].into_iter().chain(details.take(MAX_DETAIL_LINES)).filter(|_| !ok);
        let name = group.or(Some(title).filter(|title| !title.is_empty())).unwrap_or("untitled").to_owned();
        let test = Test { file: None, class: None, name, status, message: Vec::from_iter(said.copied()).join("\n") };
        match tests.last_mut().filter(|last| group.is_some() && last.name == test.name) {
            Some(last) if last.status < status => *last = test,
            Some(_) => {}
            None => tests.push(test),
        }
    }
    let planned = lines.iter().filter_map(|line| plan(line)).reduce(usize::saturating_add);
    let reported = lines.iter().filter(|line| !line.starts_with(' ') && point(line).is_some()).count();
    Results { tests, is_complete: planned == Some(reported) && !text.contains("Bail out!") }
}

pub struct Tap;

impl Guest for Tap {
    fn detect() -> Survey {
        Survey { checks: Vec::new(), test_files: Vec::new(), report_files: Vec::new() }
    }

    fn read(run: Run) -> Option<Results> {
        run.reports.first().map(|report| &report.text).or(Some(&run.output).filter(|it| is_tap(it))).map(|it| read(it))
    }
}

ues_sdk::export!(test_runner, Tap);

#[cfg(test)]
mod tests {
    use super::*;

    fn outcomes(text: &str) -> (String, bool) {
        let Results { tests, is_complete } = read(text);
        let mark = |test: &Test| format!("{}{}", ["+", "~", "-"][test.status as usize], test.name);
        (Vec::from_iter(tests.iter().map(mark)).join(" "), is_complete)
    }

    #[test]
    fn a_run_is_complete_only_with_all_that_it_planned() {
        assert_eq!(outcomes("1..3\nok 1 - a\nnot ok 2 b # TODO\nnot ok 3 c\n"), ("+a ~b -c".into(), true));
        assert_eq!(outcomes("1..2\nok 1 a\n"), ("+a".into(), false));
        assert!(!is_tap("ok 200 from the server\n"));
    }

    #[test]
    fn in_tape_a_test_is_as_bad_as_its_worst_assertion() {
        let text = "TAP version 13\n# adds\nok 1 equal\nnot ok 2 equal\nok 3 equal\n# cuts\nok 4 x\n1..4\n# tests 4\n";
        assert_eq!(outcomes(text), ("-adds +cuts".into(), true));
    }
}
