//! Cuts a definition that is too long to rewrite down to the statements around its likeliest lines.

use std::ops::Range;

use crate::{Query, Site};

const PART_BYTES: usize = 800;
const MAX_PARTS: usize = 3;
/// A line that starts with one of these goes on with the statement before it.
const CLAUSES: [&str; 5] = ["else", "elif", "except", "finally", "catch"];

impl Site {
    /// Best first. Without weak lines, those that have the task's words count.
    pub fn parts(&self, query: &Query) -> Vec<Self> {
        let lines: Vec<&str> = self.text.split_inclusive('\n').collect();
        let mut likely = self.weak_lines.clone();
        if likely.is_empty() {
            let fit = |line: &&str| query.overlap(line) as f64;
            likely = self.lines.clone().zip(lines.iter().map(fit)).filter(|(_, fit)| *fit > 0.0).collect();
        }
        likely.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut parts: Vec<Self> = Vec::new();
        for (line, odds) in &likely {
            if parts.len() == MAX_PARTS {
                break;
            }
            if parts.iter().any(|part| part.lines.contains(line)) {
                continue;
            }
            let Some(range) = around(&lines, line - self.lines.start) else { continue };
            let in_file = self.lines.start + range.start..self.lines.start + range.end;
            parts.push(Self {
                path: self.path.clone(),
                text: lines[range].concat(),
                score: self.score * (odds / likely[0].1).sqrt(),
                weak_lines: self.weak_lines.iter().copied().filter(|(at, _)| in_file.contains(at)).collect(),
                lines: in_file,
                ..Self::default()
            });
        }
        parts
    }
}

/// The lines around `at` that fit a part: whole statements, as their indentation shows them, wherever those do.
fn around(lines: &[&str], at: usize) -> Option<Range<usize>> {
    let fits = |range: &Range<usize>| lines[range.clone()].iter().map(|line| line.len()).sum::<usize>() <= PART_BYTES;
    let depth = |line: &str| if line.trim().is_empty() { usize::MAX } else { line.len() - line.trim_start().len() };
    let begins = |line: &str| {
        let first_word = line.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next();
        !line.trim_start().starts_with(['}', ')', ']', '.', '&', '|'])
            && !first_word.is_some_and(|word| CLAUSES.contains(&word))
    };
    let statements_from = |start: usize| {
        let margin = depth(lines[start]);
        let is_next = |line: &str| depth(line) < margin || (depth(line) == margin && begins(line));
        let is_outermost = margin < usize::MAX && lines[start..=at].iter().all(|line| depth(line) >= margin);
        let end = (at + 1..lines.len()).find(|end| is_next(lines[*end])).unwrap_or(lines.len());
        (is_outermost && begins(lines[start])).then_some(start..end)
    };
    lines.get(at)?;
    let starts = (0..=at).rev().take_while(|start| fits(&(*start..at + 1)));
    let windows = || (0..8).rev().map(|reach| at.saturating_sub(reach)..(at + reach + 1).min(lines.len()));
    starts.filter_map(statements_from).filter(fits).last().or_else(|| windows().find(fits))
}

#[cfg(test)]
mod tests {
    fn around(code: &str, word: &str) -> Option<String> {
        let lines: Vec<&str> = code.split_inclusive('\n').collect();
        super::around(&lines, lines.iter().position(|line| line.contains(word))?).map(|range| lines[range].concat())
    }

    #[test]
    fn a_part_is_whole_statements_with_all_their_branches() {
        let long = format!("  log('{}');\n", "é".repeat(400));
        let chain = "  const a = 1;\n\n  if (a) {\n    one();\n  } else {\n    two();\n  }\n";
        let code = format!("function f() {{\n{long}{chain}{long}}}\n");
        assert_eq!(around(&code, "one").unwrap(), chain);
        assert_eq!(around(&code, "else").unwrap(), chain);
        assert_eq!(around(&code, "log"), None);
    }

    #[test]
    fn the_head_of_a_block_that_does_not_fit_gets_the_lines_next_to_it() {
        let code = format!("for a in b:\n{}", "    step(a)\n".repeat(100));
        assert_eq!(around(&code, "for").unwrap(), format!("for a in b:\n{}", "    step(a)\n".repeat(7)));
    }
}
