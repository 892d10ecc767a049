//! The commonest cure for a crash or for a missing error, which takes a model a few words: an `if` that leaves early.

use ues_context::Site;
use ues_lang::words::identifiers;

use super::locate::Scene;
use super::splice::indent;

/// What runners say of an error that a test has waited for in vain.
const NOT_RAISED: [&str; 4] = ["DID NOT RAISE", " not raised", "Missing expected exception", "did not throw"];

/// The statement of `site` at which the first red test says that the code crashed, or its first if it was to refuse.
pub fn exit_line(scene: &Scene, site: &Site) -> Option<usize> {
    // A page is only seen to have no error, which leaving early would achieve without mending anything.
    let (corpus, message) = (&scene.code.corpus, &scene.red.first().filter(|_| scene.is_tested)?.case.message);
    let begins_statement = |at: &usize| {
        let before = site.text.lines().take(at - site.lines.start).filter(|line| !line.trim().is_empty()).last();
        before.is_some_and(|line| !line.trim_end().ends_with([',', '(', '[', '\\']))
    };
    let mut statements = site.weak_lines.iter().map(|(at, _)| *at).filter(begins_statement);
    if NOT_RAISED.iter().any(|sign| message.contains(sign)) {
        return statements.next().filter(|_| site.name.is_some() && !site.whole_file);
    }
    let errors: Vec<&str> = identifiers(message).filter(|word| word.ends_with("Error")).collect();
    if errors.is_empty() || errors.iter().any(|error| error.contains("Assertion")) {
        return None;
    }
    let frames = corpus.frames_in(&site.path, message);
    statements.find(|at| frames.contains(at))
}

/// The statement that a `reply` makes of an `if` that was shown at one indentation, moved to another.
/// `None` unless it leaves, since one that bends a value and goes on tends to fit only the test.
pub fn statement(reply: &str, shown_at: &str, wanted_at: &str) -> Option<String> {
    let mut lines = reply.trim().lines();
    let condition = lines.next()?.trim_end();
    let body = lines.map_while(|line| line.strip_prefix(shown_at).filter(|rest| !indent(rest).is_empty()));
    let head = format!("if {condition}");
    let all = [head.as_str()].into_iter().chain(body).chain(condition.ends_with('{').then_some("}"));
    let text: String = all.map(|line| format!("{wanted_at}{line}\n")).collect();
    let leaves = identifiers(&text).any(|word| matches!(word, "return" | "raise" | "throw" | "continue"));
    leaves.then_some(text)
}

#[cfg(test)]
mod tests {
    use super::statement;

    #[test]
    fn only_the_if_is_taken_and_only_one_that_leaves() {
        let python = statement(" not items:\n        return 0\n    total = 1\n", "    ", "\t");
        assert_eq!(python.unwrap(), "\tif not items:\n\t    return 0\n");
        let script = statement(" (!user) {\n    return null;\n  }\n  go();", "  ", "  ");
        assert_eq!(script.unwrap(), "  if (!user) {\n    return null;\n  }\n");
        assert_eq!(statement(" day > 30:\n        day = 30\n    return day\n", "    ", "    "), None);
    }
}
