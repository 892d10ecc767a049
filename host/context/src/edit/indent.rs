//! Gives a model's lines the indentation of the file that they go into.

pub fn margin(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The lines of `code`, indented with tabs or with spaces as `file` is.
fn restyled(code: &str, file: &str) -> Vec<String> {
    let count = |c: char| file.lines().filter(|line| line.starts_with(c)).count();
    let widths = code.lines().filter(|line| !line.trim().is_empty()).map(|line| margin(line).len());
    let step = widths.filter(|width| *width > 0).min().filter(|step| step % 4 != 0).unwrap_or(4);
    let wants_tabs = count('\t') > count(' ') && !code.lines().any(|line| line.starts_with('\t'));
    let spaces = file.lines().map(margin).find(|margin| margin.starts_with("  ")).filter(|_| count('\t') == 0);
    let restyle = |line: &str| {
        let (own, rest) = line.split_at(margin(line).len());
        match spaces {
            Some(spaces) => own.replace('\t', spaces) + rest,
            None if wants_tabs => "\t".repeat(own.len() / step) + &" ".repeat(own.len() % step) + rest,
            None => line.into(),
        }
    };
    code.lines().map(restyle).collect()
}

/// `code` in the style of `file`. If it starts at the left edge, it is moved in to `place`.
pub fn fitted(code: &str, place: &str, file: &str) -> String {
    let lines = restyled(code, file);
    let filled = || lines.iter().filter(|line| !line.trim().is_empty());
    let is_flush = filled().next().is_some_and(|first| margin(first).is_empty());
    // Only the first line lost its margin when the others are further in than one step below it would be.
    let is_alone = is_flush && !place.is_empty() && filled().skip(1).all(|line| margin(line).len() >= place.len()) && {
        let opens = filled().next().is_some_and(|first| first.trim_end().ends_with([':', '{', '(', '[']));
        filled().nth(1).is_some_and(|second| !opens || margin(second).len() > place.len())
    };
    let fit = |(at, line): (usize, &String)| {
        let moved = is_flush && line != margin(line) && (at == 0 || !is_alone);
        format!("{}{line}\n", if moved { place } else { "" })
    };
    lines.iter().enumerate().map(fit).collect()
}
