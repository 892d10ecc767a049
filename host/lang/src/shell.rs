//! The little that we need to know of shell text.

pub fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| "''".into(), String::from)
}

/// Cuts `line` at `separator`, where that is outside quotes. `None` when the line uses more of the shell than words and `&&`.
pub fn split(line: &str, is_separator: fn(&str) -> usize) -> Option<Vec<&str>> {
    let (mut parts, mut start, mut quote, mut skip) = (Vec::new(), 0, None, 0);
    for (at, c) in line.char_indices() {
        match (quote, c) {
            _ if skip > 0 => skip -= 1,
            (Some('"') | None, '\\') => skip = 1,
            (Some(open), _) => quote = Some(open).filter(|open| *open != c),
            (None, '\'' | '"') => quote = Some(c),
            (None, _) if is_separator(&line[at..]) > 0 => {
                skip = is_separator(&line[at..]) - 1;
                parts.push(line[start..at].trim());
                start = at + skip + 1;
            }
            (None, '|' | ';' | '&' | '<' | '>' | '(' | ')' | '`' | '\n' | '#') => return None,
            _ => {}
        }
    }
    parts.push(line[start..].trim());
    parts.retain(|part| !part.is_empty());
    quote.is_none().then_some(parts)
}

/// The commands of an `&&` chain, or the whole line when it is anything more.
pub fn steps(line: &str) -> Vec<&str> {
    split(line.trim(), |rest| if rest.starts_with("&&") { 2 } else { 0 }).unwrap_or_else(|| vec![line.trim()])
}
