//! A verdict in the formats that CI systems read. What comes from the change or its tests stays text in each.

pub mod github;
pub mod junit;
pub mod markdown;
pub mod sarif;

use ues_api::Report;
use ues_core::{Effect, Place, Reason, RepoPath, Verdict};

const UNTESTED: &str = "untested-line";

#[derive(Clone, Copy)]
enum Level {
    Error,
    Warning,
    Note,
}

/// One thing to say of one place, or of the change as a whole.
struct Remark<'a> {
    code: &'a str,
    level: Level,
    message: &'a str,
    hint: &'a str,
    place: Option<Place>,
}

/// One for each place of each reason, and for each changed line that no test executes.
fn remarks(report: &Report) -> Vec<Remark<'_>> {
    let mut all = Vec::new();
    for Reason { code, message, hint, effect, places } in &report.reasons {
        let level = match effect {
            Effect::Blocks | Effect::Fails => Level::Error,
            Effect::Withholds => Level::Warning,
            Effect::Notes => Level::Note,
            Effect::Passes => continue,
        };
        let places = places.iter().cloned().map(Some).chain(places.is_empty().then_some(None));
        all.extend(places.map(|place| Remark { code, level, message, hint, place }));
    }
    let message = match report.evidence.recorded_all {
        true => "no test executes this line",
        false => "no test near the change executes this line",
    };
    for (file, line) in report.evidence.unexecuted.iter().filter_map(|it| it.rsplit_once(':')) {
        let place = Some(Place { file: RepoPath::new(file), line: line.parse().ok() });
        all.push(Remark { code: UNTESTED, level: Level::Note, message, hint: "add a test that does", place });
    }
    all
}

pub fn outcome(report: &Report) -> &'static str {
    match report.verdict {
        _ if report.changed_files.is_empty() => "no change",
        Verdict::Pass => "the change is proven",
        Verdict::Partial => "nothing is shown wrong, but the change is not proven",
        Verdict::Fail => "the change is rejected",
        Verdict::Blocked => "the change could not be judged",
    }
}
