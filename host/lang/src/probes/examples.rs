//! The calls that documentation or a task spells out, with what it says that they return.

use super::{Call, Value};

const MAX_DEPTH: usize = 20;
const MAX_EXAMPLES: usize = 40;

#[derive(Debug, Clone, PartialEq)]
pub struct Example {
    pub call: Call,
    pub expected: Option<Value>,
}

/// Reads literals from the start of a text, as Python or JavaScript writes them.
struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn take(&mut self, sign: &str) -> bool {
        self.0.trim_start().strip_prefix(sign).map(|rest| self.0 = rest).is_some()
    }

    fn take_while(&mut self, holds: impl Fn(char) -> bool) -> &str {
        let text = self.0.trim_start();
        let (taken, rest) = text.split_at(text.find(|c| !holds(c)).unwrap_or(text.len()));
        self.0 = rest;
        taken
    }

    fn until<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self)?);
            if !self.take(",") {
                return self.take(end).then_some(items);
            }
        }
        Some(items)
    }

    fn text(&mut self, quote: char) -> Option<Value> {
        let (mut text, mut chars) = (String::new(), self.0.chars());
        loop {
            text.push(match chars.next().filter(|c| *c != '\n')? {
                c if c == quote => break,
                '\\' => match chars.next()? {
                    'n' => '\n',
                    't' => '\t',
                    c @ ('\\' | '\'' | '"') => c,
                    _ => return None,
                },
                c => c,
            });
        }
        self.0 = chars.as_str();
        Some(Value::Text(text))
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        let inner = |reader: &mut Self| reader.value(depth.checked_sub(1)?);
        if let Some(quote) = ['"', '\''].into_iter().find(|quote| self.take(&quote.to_string())) {
            return self.text(quote);
        }
        if self.take("[") {
            return self.until("]", inner).map(Value::List);
        }
        if self.take("(") {
            return self.until(")", inner).map(Value::Tuple);
        }
        if self.take("{") {
            return self.until("}", |it| inner(it).filter(|_| it.take(":")).zip(inner(it))).map(Value::Map);
        }
        let word = self.take_while(|c| c.is_alphanumeric() || "-._".contains(c)).trim_end_matches('.');
        Some(match word {
            "None" | "null" => Value::Null,
            "True" | "true" => Value::Bool(true),
            "False" | "false" => Value::Bool(false),
            _ if word.contains('.') => Value::Float(word.parse().ok().filter(|it: &f64| it.is_finite())?),
            _ => Value::Int(word.parse().ok()?),
        })
    }
}

/// The literal that `text` starts with, and the rest.
pub(crate) fn literal(text: &str) -> Option<(&str, &str)> {
    let mut reader = Reader(text);
    reader.value(MAX_DEPTH)?;
    // A number takes the sentence's full stop with it.
    Some(text.split_at(text[..text.len() - reader.0.len()].trim_end_matches('.').len()))
}

/// Each call of `name` with literals for arguments, and the text after it.
fn calls<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = (Call, &'a str)> {
    let starts =
        text.match_indices(name).filter(|(at, _)| !text[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_'));
    let call = |(at, _): (usize, &str)| {
        let mut reader = Reader(text[at + name.len()..].strip_prefix('(')?);
        let arguments = reader.until(")", |it| it.value(MAX_DEPTH))?;
        Some((Call { arguments, names: Vec::new() }, reader.0))
    };
    starts.filter_map(call).take(MAX_EXAMPLES)
}

/// As in `f(1) == 2`, `f(1) // => 2`, or a doctest.
pub fn documented(text: &str, name: &str) -> Vec<Example> {
    let expected = |rest: &str| {
        let mut reader = Reader(rest);
        let is_below = rest.trim_start_matches([' ', ';']).starts_with('\n');
        let is_comment = [";", "#", "//"].map(|sign| reader.take(sign))[1..].contains(&true);
        let signs = ["===", "==>", "==", "=>", "=", "->", "→", "➞", "returns", "should return"];
        let is_announced = signs.iter().any(|sign| reader.take(sign));
        let value = reader.value(MAX_DEPTH).filter(|_| is_below || is_comment || is_announced)?;
        // More on its line, and it is the start of a sentence or of a sum.
        let line = reader.0.lines().next().unwrap_or_default().trim_start_matches([' ', ';', '.', ',', '`']);
        (line.is_empty() || line.starts_with('#') || line.starts_with("//")).then_some(value)
    };
    calls(text, name).map(|(call, rest)| Example { call, expected: expected(rest) }).collect()
}

/// A task also tells what the code does wrong, so only a value that it plainly asks for is expected.
pub fn requested(task: &str, name: &str) -> Vec<Example> {
    let expected = |rest: &str| {
        let sentence = rest.lines().next()?.split(". ").next()?.split(&format!("{name}(")).next()?;
        let asked =
            ["should return ", "must return ", ", expected "].iter().find_map(|sign| sentence.split_once(sign))?.1;
        let mut reader = Reader(asked.trim_start_matches('`'));
        reader.value(MAX_DEPTH).filter(|_| reader.0.trim_start_matches(['`', '.', ' ']).is_empty())
    };
    calls(task, name).map(|(call, rest)| Example { call, expected: expected(rest) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;

    fn told(examples: Vec<Example>) -> Vec<String> {
        let spelling = Language::Python.probing().unwrap().spelling();
        let told = |it: &Example| {
            format!(
                "{} {}",
                it.call.written("f", spelling),
                it.expected.as_ref().map_or("?".into(), |it| it.written(spelling))
            )
        };
        examples.iter().map(told).collect()
    }

    #[test]
    fn documentation_gives_its_calls_and_only_plain_results() {
        let text = ">>> f([1, -2.5], 'a')\n  {'k': (1, None)}\nf(2); // => true\nf(3) == 1 + 2\nf(x) = 4, elf(1) = 2\nf(4) is odd";
        assert_eq!(
            told(documented(text, "f")),
            [r#"f([1, -2.5], "a") {"k": (1, None)}"#, "f(2) True", "f(3) ?", "f(4) ?"]
        );
        assert!(documented(&format!("f({}", "[".repeat(100_000)), "f").is_empty());
    }

    #[test]
    fn what_a_task_reports_is_not_what_it_asks_for() {
        let task = "`f(1)` returns `9`, but it should return `8`. f(2) returns 7. It should return 3 more. f(3) is 1, expected 2.";
        assert_eq!(told(requested(task, "f")), ["f(1) 8", "f(2) ?", "f(3) 2"]);
    }
}
