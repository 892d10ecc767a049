//! What was seen of a change, and what the models said of it.

use ues_core::text::{clip, listed};
use ues_core::{Account, Statement};

use super::count;
use crate::output::plain;

pub fn account(may_edit: &[String], evidence: &Account, statements: &[Statement]) -> String {
    let mut rows: Vec<(String, String)> = Vec::new();
    let mut add = |label: &str, text: String| rows.push((label.into(), text));
    if !may_edit.is_empty() {
        add("may edit", listed(may_edit));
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
        let is_clean = evidence.witnesses.iter().all(|it| it.file != probed.file);
        let tried = match (&probed.skipped, probed.edits) {
            (Some(why), _) => format!("not run, as {why}"),
            (None, 0) => {
                format!("{} tried{}", count(probed.inputs, "input"), if is_clean { "; nothing found" } else { "" })
            }
            (None, edits) => {
                let (inputs, edits) = (count(probed.inputs, "input"), count(edits, "possible edit"));
                format!("{inputs} tried, and compared with {edits}{}", if is_clean { "; nothing found" } else { "" })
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
    statements.iter().for_each(|it| add(&it.role, clip(&it.text, 800)));
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or_default();
    let row = |(label, text): &(String, String)| {
        let text = plain(text).replace('\n', &format!("\n{:width$}  ", ""));
        format!("{}  {text}\n", console::style(format!("{label:width$}")).dim())
    };
    rows.iter().map(row).collect()
}
