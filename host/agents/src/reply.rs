//! Reads what a model wrote.

/// What a verifier said.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Word {
    Pass,
    Fail,
    /// It could not tell.
    Partial,
}

/// The text after `marker` on the last line that begins with it, in any Markdown decoration.
fn marked<'a>(reply: &'a str, marker: &str) -> Option<(&'a str, usize)> {
    let is_decoration = |c: char| !c.is_alphanumeric();
    let lines: Vec<&str> = reply.lines().collect();
    lines.iter().enumerate().rev().find_map(|(index, line)| {
        let plain = line.to_ascii_uppercase().replace("\\_", "__");
        let at = [marker.to_owned(), marker.replace('_', "__")]
            .iter()
            .find_map(|marker| Some((plain.rfind(marker)?, marker.len())));
        let (before, after) = at.map(|(at, length)| (&line[..at], &line[at + length..]))?;
        // "I must end with UES_VERDICT: PASS" only talks of the line.
        let before = before.trim_end_matches(['*', '_', '`', '#', '>', ' ', '[', '(']);
        let opens = !before.contains(char::is_alphabetic) || before.ends_with(['.', '!', ':', '-', '—']);
        let rest = after.trim_start_matches(is_decoration);
        let rest = if rest.is_empty() {
            lines.get(index + 1).map_or("", |next| next.trim_start_matches(is_decoration))
        } else {
            rest
        };
        opens.then_some((rest, index))
    })
}

/// The last verdict line. One that hedges, such as "PASS or FAIL", is no verdict.
pub fn verdict(reply: &str) -> Option<Word> {
    let rest = marked(reply, "UES_VERDICT")?.0.to_ascii_uppercase();
    let mut words = rest.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    match (words.next()?, words.next()) {
        ("PASS" | "PASSED", Some("OR" | "IF" | "UNLESS" | "FAIL" | "FAILED" | "PARTIAL")) => None,
        ("PASS" | "PASSED", _) => Some(Word::Pass),
        ("FAIL" | "FAILED" | "REVISE", _) => Some(Word::Fail),
        ("PARTIAL", _) => Some(Word::Partial),
        _ => None,
    }
}

/// A reply without its verdict lines.
pub fn without_verdict(reply: &str) -> String {
    let own = reply.lines().filter(|line| {
        !line.trim_start_matches(|c: char| !c.is_alphanumeric()).to_ascii_uppercase().starts_with("UES_VERDICT")
    });
    own.collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// Why the executor says that the task cannot be done honestly, if it does.
pub fn blocked(reply: &str) -> Option<String> {
    let reason = marked(reply, "UES_BLOCKED")?.0.trim_end_matches(['*', '`', ' ']);
    let denies = ["no", "none", "n/a", "false"].contains(&reason.to_lowercase().trim_end_matches('.'));
    (!denies).then(|| if reason.is_empty() { "it gave no reason" } else { reason }.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_verdicts_or_a_condition_is_none() {
        for hedge in ["PASS | PARTIAL | FAIL", "PASSED or FAILED", "PASS unless it is slow"] {
            assert_eq!(verdict(&format!("UES_VERDICT: {hedge}")), None, "{hedge}");
        }
    }

    #[test]
    fn the_last_verdict_line_counts_in_any_decoration() {
        for reply in [
            "**UES_VERDICT:** PASS",
            "> `ues_verdict: pass`",
            "### UES\\_VERDICT\n**PASS**",
            "Fine. UES_VERDICT: PASS ✅",
            "UES_VERDICT: FAIL\n1. UES_VERDICT = PASS",
        ] {
            assert_eq!(verdict(reply), Some(Word::Pass), "{reply}");
        }
        assert_eq!(verdict("I must end with UES_VERDICT: PASS or FAIL.\nUES_VERDICT: FAIL"), Some(Word::Fail));
        assert_eq!(verdict("UES_VERDICT: FAIL\nI would have written UES_VERDICT: PASS otherwise."), Some(Word::Fail));
    }

    #[test]
    fn silence_and_hedging_are_no_verdict() {
        for reply in [
            "",
            "PASS",
            "All good.",
            "UES_VERDICT: PASS or FAIL",
            "UES_VERDICT: PASS/FAIL",
            "UES_VERDICT: not PASS",
            "UES_VERDICT: PASSABLE",
        ] {
            assert_eq!(verdict(reply), None, "{reply}");
        }
    }
}
