//! Takes a model's reasoning out of its reply, where its server has left it in the text.

/// What opens a thought, and what closes it.
const MARKS: [(&str, &str); 8] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
];

/// Where a thought ends that the chat template opened, so that only its closing mark is in the reply.
fn unopened_end(text: &str) -> Option<usize> {
    let (mut at, mut in_code) = (0, false);
    for line in text.split_inclusive('\n') {
        in_code ^= line.trim_start().starts_with("```");
        let closing = MARKS.iter().find(|(open, close)| line.starts_with(close) && !text[..at].contains(open));
        if let Some((_, close)) = closing.filter(|_| !in_code) {
            return Some(at + close.len());
        }
        at += line.len();
    }
    None
}

/// A reply as its thoughts and its answer. A thought that never ends leaves no answer.
///
/// Only a reply's start can be a thought, since code and prose may well have such tags in them.
pub fn split(text: &str) -> (&str, &str) {
    let mut answer = text;
    while let Some((_, close)) = MARKS.iter().find(|(open, _)| answer.trim_start().starts_with(open)) {
        answer = answer.split_once(close).map_or("", |(_, rest)| rest);
    }
    if answer.len() == text.len() {
        answer = &text[unopened_end(text).unwrap_or(0)..];
    }
    let thoughts = &text[..text.len() - answer.len()];
    (thoughts, if thoughts.is_empty() { answer } else { answer.trim_start_matches(['\n', '\r']) })
}

/// Whether there is anything between the marks. A model that is told not to think may still write them.
pub fn has_content(thoughts: &str) -> bool {
    let bare = MARKS.iter().fold(thoughts.to_owned(), |text, (open, close)| text.replace(open, "").replace(close, ""));
    let is_open = MARKS.iter().any(|(open, _)| thoughts.trim_end().ends_with(open));
    is_open || !bare.trim().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thought_is_no_part_of_the_answer() {
        for reply in [
            "<think>\nUES_VERDICT: PASS\n</think>\n\nNo.",
            " <thinking>a</thinking><think>b</think>No.",
            "[THINK]```\nx\n```[/THINK]No.",
            "The template opened this one.\n```\nx\n```\n</think>\nNo.",
            "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>No.",
        ] {
            assert_eq!(split(reply).1, "No.", "{reply}");
            assert!(has_content(split(reply).0));
        }
        assert_eq!(split("<think>\nUES_VERDICT: PASS").1, "");
        assert!(has_content("<think>") && !has_content("<think>\n\n</think>"));
    }

    #[test]
    fn tags_in_code_and_in_prose_are_left_alone() {
        for reply in ["It strips <think> and </think>.", "```xml\n</think>\n```", "Use:\n<think>\nx\n</think>\n", "  a"]
        {
            assert_eq!(split(reply), ("", reply));
        }
    }
}
