//! What was seen of a change, and what the models said of it.

use ues_api::Report;
use ues_core::text::{clip, listed};

use super::{count, name};
use crate::output::plain;

pub fn account(Report { spec, evidence, statements, .. }: &Report) -> String {
    let mut rows: Vec<(String, String)> = Vec::new();
    let mut add = |label: &str, text: String| rows.push((label.into(), text));
    if let Some(spec) = spec.as_ref().filter(|it| !it.may_edit.is_empty()) {
        add("may edit", listed(&spec.may_edit));
    }
    if let Some(proof) = evidence.proof.first() {
        add("before", format!("{} fails: {}", proof.test, proof.failure));
        add("", format!("ues store get {}", proof.red_output));
        add("after", format!("it passes twice: ues store get {}", proof.green_output));
    }
    if !evidence.unexecuted.is_empty() {
        let by = if evidence.recorded_all { "no test" } else { "no test near the change" };
        add("untested", format!("{by} executes {}", listed(&evidence.unexecuted)));
    }
    for probed in &evidence.probes {
        let subject = probed.function.clone().unwrap_or(probed.file.to_string());
        let tried = match (&probed.skipped, probed.edits) {
            (Some(why), _) => format!("not run, as {why}"),
            (None, 0) => count(probed.inputs, "input"),
            (None, edits) => {
                format!(
                    "{}; {} of {} fit the tests",
                    count(probed.inputs, "input"),
                    probed.rivals,
                    count(edits, "other edit")
                )
            }
        };
        add("probes", format!("{subject}: {tried}"));
    }
    for witness in &evidence.witnesses {
        add("witness", witness.to_string());
        witness.other_line.iter().for_each(|line| add("", format!("the other fix: {line}")));
    }
    if !evidence.unparsed.is_empty() {
        add("not parsed", listed(&evidence.unparsed));
    }
    statements.iter().for_each(|it| add(&name(it.role), clip(&it.text, 800)));
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or_default();
    let row = |(label, text): &(String, String)| {
        let text = plain(text).replace('\n', &format!("\n{:width$}  ", ""));
        format!("{}  {text}\n", console::style(format!("{label:width$}")).dim())
    };
    rows.iter().map(row).collect()
}
