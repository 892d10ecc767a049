//! Gives a model's lines the indentation of the file that they go into.

pub fn margin(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// `code` with tabs if `file` has them. If it starts at the left edge, it is moved in to `place`.
pub fn fitted(code: &str, place: &str, file: &str) -> String {
    let count = |c: char| file.lines().filter(|line| line.starts_with(c)).count();
    let filled = || code.lines().filter(|line| !line.trim().is_empty());
    let step = filled().map(|line| margin(line).len()).filter(|width| *width > 0).min().unwrap_or(4);
    let step = if step % 4 == 0 { 4 } else { step };
    let wants_tabs = count('\t') > count(' ') && !code.lines().any(|line| line.starts_with('\t'));
    let is_flush = filled().next().is_some_and(|first| margin(first).is_empty());
    // Only the first line lost its margin when the others are further in than one step below it would be.
    let is_alone = is_flush && !place.is_empty() && filled().skip(1).all(|line| margin(line).len() >= place.len()) && {
        let opens = filled().next().is_some_and(|first| first.trim_end().ends_with([':', '{', '(', '[']));
        filled().nth(1).is_some_and(|second| !opens || margin(second).len() > place.len())
    };
    let fit = |(at, line): (usize, &str)| {
        let (own, rest) = line.split_at(margin(line).len());
        let own = if wants_tabs { "\t".repeat(own.len() / step) + &" ".repeat(own.len() % step) } else { own.into() };
        let moved = is_flush && !rest.is_empty() && (at == 0 || !is_alone);
        format!("{}{own}{rest}\n", if moved { place } else { "" })
    };
    code.lines().enumerate().map(fit).collect()
}
