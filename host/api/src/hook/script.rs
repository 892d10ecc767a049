//! Our lines in Git's pre-push script, which may be the user's own.

const FIRST: &str = "# Added by `ues hook install git`, down to the line that says so.\n";
const LAST: &str = "# The end of what UES added.\n";
pub const EMPTY: &str = "#!/bin/sh\n";

pub fn without(text: &str) -> String {
    let around = text.split_once(FIRST).and_then(|(before, rest)| Some([before, rest.split_once(LAST)?.1]));
    around.map_or_else(|| text.into(), |parts| parts.concat())
}

/// Ours go first, since the rest may `exec` or `exit`, and hand on the input that they have read.
pub fn with(text: &str, command: &str) -> Result<String, String> {
    let text = if text.trim().is_empty() { EMPTY.into() } else { without(text) };
    let (first, rest) = match text.split_once('\n').unwrap_or((&text, "")) {
        (first, rest) if first.starts_with("#!") => (format!("{first}\n"), rest),
        _ => (String::new(), text.as_str()),
    };
    let is_shell = |word: &str| matches!(word, "sh" | "bash" | "dash" | "zsh" | "ksh");
    if !first.is_empty() && !first.split(['/', ' ', '\n']).any(is_shell) {
        return Err("it is no shell script".into());
    }
    // Only the status of a FAIL stops the push. A UES that is gone or has crashed has another.
    Ok(format!(
        r#"{first}{FIRST}ues_refs=$(cat)
printf '%s\n' "$ues_refs" | {command} || {{
  [ $? != 1 ] || exit 1
  echo 'UES: this push is NOT verified' >&2
}}
[ -z "$ues_refs" ] || exec <<UES_REFS
$ues_refs
UES_REFS
{LAST}{rest}"#
    ))
}
