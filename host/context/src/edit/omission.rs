//! Comments such as "... rest unchanged ...", which a model writes in the place of code that is to stay.

use std::collections::HashSet;

use ues_core::lines;

const COMMENT_MARKS: [&str; 7] = ["#", "//", "/*", "{/*", "<!--", "--", "*"];
const WORDS: [&str; 12] = [
    "rest of",
    "existing code",
    "unchanged",
    "remaining code",
    "remain the same",
    "remains the same",
    "same as before",
    "as before",
    "omitted",
    "previous code",
    "other methods",
    "other functions",
];

fn stands_for_code(line: &str) -> bool {
    let line = line.trim().to_lowercase();
    let comment = COMMENT_MARKS.iter().find_map(|mark| line.strip_prefix(mark));
    let text = comment.unwrap_or(&line).trim_start_matches([' ', '(', '[']);
    let trails_off = text.starts_with("...") || text.starts_with('…');
    // A spread such as `...rest` is code.
    let is_gap = trails_off && (comment.is_some() || text.trim_start_matches(['.', '…']).is_empty());
    let has_words = WORDS.iter().any(|words| text.contains(words));
    is_gap || has_words && (trails_off || comment.is_some() && text.split_whitespace().count() <= 10)
}

/// The lines of both texts, and whether a line of the second is a new comment of that kind.
fn read<'a>(before: &'a str, after: &'a str) -> ([Vec<&'a str>; 2], impl Fn(&str) -> bool) {
    let known: HashSet<&str> = before.lines().map(str::trim).collect();
    let lines = [before, after].map(|text| text.split_inclusive('\n').collect());
    (lines, move |line: &str| stands_for_code(line) && !known.contains(line.trim()))
}

/// The comment that `after` has where `before` had code, if there is one.
pub fn omission<'a>(before: &'a str, after: &'a str) -> Option<&'a str> {
    let ([old, new], is_gap) = read(before, after);
    let filled = |lines: &[&str]| lines.iter().filter(|line| !line.trim().is_empty() && !is_gap(line)).count();
    let hunks = lines::hunks(before.as_bytes(), after.as_bytes());
    let mut losing = hunks.into_iter().filter(|it| filled(&old[it.before.clone()]) > filled(&new[it.after.clone()]));
    losing.find_map(|hunk| new[hunk.after].iter().copied().find(|line| is_gap(line))).map(str::trim)
}

/// `after` with the code back that it leaves out. `None` where a line beside the gap has no clear place in that code.
pub fn restored(before: &str, after: &str) -> Option<String> {
    let ([old, new], is_gap) = read(before, after);
    let (mut text, mut done) = (String::new(), 0);
    for hunk in lines::hunks(before.as_bytes(), after.as_bytes()) {
        text.extend(new[done..hunk.after.start].iter().copied());
        let (mut kept, written) = (old[hunk.before].to_vec(), &new[hunk.after.clone()]);
        if kept.is_empty() || !written.iter().any(|line| is_gap(line)) {
            kept = written.iter().copied().filter(|line| !is_gap(line)).collect();
        } else {
            let mut from = 0;
            for line in written.iter().filter(|line| !is_gap(line) && !line.trim().is_empty()) {
                let likeness = |at: &usize| strsim::normalized_levenshtein(kept[*at].trim(), line.trim());
                let nearest = (from..kept.len()).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
                from = nearest.filter(|at| likeness(at) > 0.6)? + 1;
                kept[from - 1] = line;
            }
        }
        text.extend(kept);
        done = hunk.after.end;
    }
    Some(text + &new[done..].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "def f(a):\n    b = a + 1\n    c = b * 2\n    print(b, c)\n    return c\n";

    #[test]
    fn code_that_a_comment_stands_for_is_noticed_and_put_back() {
        for gap in ["# ... existing code ...", "// rest of the function unchanged", "...", "/* … */"] {
            let lazy = format!("def f(a):\n    b = a - 1\n    {gap}\n    return c\n");
            assert_eq!(omission(CODE, &lazy), Some(gap));
            assert_eq!(restored(CODE, &lazy).unwrap(), CODE.replace('+', "-"));
        }
        assert_eq!(restored(CODE, "def f(a):\n    # ...\n    while True: go()\n    # ...\n"), None);
    }

    #[test]
    fn a_comment_that_takes_no_codes_place_and_a_spread_are_no_omission() {
        assert_eq!(omission(CODE, &CODE.replace("    return", "    # The rest of it is unchanged.\n    return")), None);
        assert_eq!(omission("f(\n  a,\n  b,\n)\n", "f(\n  ...rest\n)\n"), None);
    }
}
