//! Edits in the forms that other agents have taught models: SEARCH/REPLACE blocks, and unified diffs.

use super::replace;

/// The text to find, and what takes its place.
type Pair = (String, String);

fn search_blocks(reply: &str) -> Vec<Pair> {
    let is_marked = |line: &str, mark: &str, word: &str| {
        line.trim_start().starts_with(mark) && line.trim_matches(['<', '>', '=', '-', '+', ' ', '\n']) == word
    };
    let (mut pairs, mut lines) = (Vec::new(), reply.split_inclusive('\n'));
    while lines.any(|line| is_marked(line, "<<<", "SEARCH") || is_marked(line, "---", "SEARCH")) {
        let old = lines.by_ref().take_while(|line| !is_marked(line, "====", "")).collect();
        let mut is_closed = false;
        let inside = |line: &&str| {
            is_closed = is_marked(line, ">>>", "REPLACE") || is_marked(line, "+++", "REPLACE");
            !is_closed
        };
        let new = lines.by_ref().take_while(inside).collect();
        pairs.extend(is_closed.then_some((old, new)));
    }
    pairs
}

/// Line numbers are not read, since models make them up.
fn diff_hunks(block: &str) -> Vec<Pair> {
    let lines: Vec<&str> = block.lines().collect();
    let is_header =
        |line: &str| ["@@", "--- ", "+++ ", "diff --git", "index ", "*** "].iter().any(|it| line.starts_with(it));
    let has = |sign: char| lines.iter().any(|line| line.starts_with(sign) && !is_header(line));
    let is_marked = lines.iter().any(|line| line.starts_with("@@") || line.starts_with("+++ "));
    if !(has('-') && has('+') || is_marked && (has('-') || has('+'))) {
        return Vec::new();
    }
    let side = |hunk: &[&str], own: char, other: char| {
        let kept = hunk.iter().filter(|line| !line.starts_with([other, '\\']));
        kept.map(|line| format!("{}\n", line.strip_prefix([own, ' ']).unwrap_or(line))).collect::<String>()
    };
    let hunks = lines.split(|line| is_header(line)).map(|hunk| (side(hunk, '-', '+'), side(hunk, '+', '-')));
    hunks.filter(|(old, new)| old != new).collect()
}

/// `text` after the edits in a `block` of a reply. `None` unless it is made of edits, and an error if one does not fit.
pub fn edited(text: &str, block: &str) -> Option<Result<String, String>> {
    // A list in Markdown or YAML has such signs at the start of its lines too.
    let looks_like_diff = ["\n-", "\n+"].iter().all(|sign| format!("\n{text}").contains(sign));
    let mut pairs = search_blocks(block);
    if pairs.is_empty() && (!looks_like_diff || block.contains("@@") && !text.contains("@@")) {
        pairs = diff_hunks(block);
    }
    let apply = |text: String, (old, new): &Pair| replace(&text, old, new);
    (!pairs.is_empty()).then(|| pairs.iter().try_fold(text.to_owned(), apply))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "def f(a):\n    b = a + 1\n    return b\n";

    #[test]
    fn each_form_makes_the_same_edit() {
        for block in [
            "a.py\n<<<<<<< SEARCH\n    b = a + 1\n=======\n    b = a - 1\n>>>>>>> REPLACE",
            "------- SEARCH\nb = a + 1\n=======\nb = a - 1\n+++++++ REPLACE\n",
            "--- a/a.py\n+++ b/a.py\n@@ -70,9 +70,9 @@\n def f(a):\n-    b = a + 1\n+    b = a - 1\n     return b",
            "def f(a):\n-   b = a + 1\n+   b = a - 1",
        ] {
            let edited = edited(CODE, block).unwrap().unwrap();
            assert_eq!(edited.split_whitespace().collect::<String>(), "deff(a):b=a-1returnb", "{block}");
        }
    }

    #[test]
    fn code_is_no_edit_and_an_edit_of_other_code_is_an_error() {
        assert_eq!(edited(CODE, CODE), None);
        assert_eq!(edited("- a\n- b\n", "- a\n- c\n"), None);
        assert_eq!(edited(CODE, "<<<<<<< SEARCH\n    b = a + 1\n=======\n    b ="), None);
        assert!(edited(CODE, "-x = 1\n+x = 2").unwrap().is_err());
    }
}
