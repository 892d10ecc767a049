//! Reads PowerShell and cmd lines, which share enough: quotes, chains, pipes, and backslashes that are only text.

use super::call::{Call, Word};
use super::{Judged, Kind, Shell, risk};

const VERBS: &[&str] = &[
    "add", "clear", "copy", "foreach", "format", "get", "invoke", "move", "new", "out", "pop", "push", "remove",
    "rename", "resolve", "select", "set", "sort", "start", "stop", "test", "where", "write",
];

/// Whether a call only makes sense in PowerShell or cmd.
pub fn is_windows_call(call: &Call) -> bool {
    let program = call.program();
    let has = |option: &str| call.args().iter().any(|word| word.text.eq_ignore_ascii_case(option));
    matches!(
        program.as_str(),
        "del" | "erase" | "rd" | "ri" | "gci" | "iex" | "cmd" | "powershell" | "pwsh" | "robocopy"
    ) || program.split_once('-').is_some_and(|(verb, noun)| VERBS.contains(&verb) && !noun.contains(['-', '.']))
        || (program == "rmdir" && has("/s"))
        || has("-recurse")
        || call
            .words
            .first()
            .is_some_and(|word| word.text.strip_prefix(Word::UNKNOWN).is_some_and(|rest| rest.starts_with(':')))
}

pub fn is_windows(text: &str) -> bool {
    let is_drive_path = |word: &Word| word.text.get(1..3) == Some(":\\") || word.text.starts_with(".\\");
    text.trim_start().starts_with("& ")
        || text.contains("$env:")
        || (!text.contains("<<")
            && calls(text).is_some_and(|calls| {
                calls.iter().any(|call| is_windows_call(call) || call.words.iter().any(is_drive_path))
            }))
}

pub fn judge(shell: &mut Shell, text: &str) -> Judged {
    let Some(calls) = calls(text) else {
        return risk(Kind::Unparsable, "a quote in it is never closed, or its pipeline is too long to judge");
    };
    shell.nested(|shell| calls.iter().try_for_each(|call| judge_call(shell, call)))
}

fn judge_call(shell: &mut Shell, call: &Call) -> Judged {
    let position = |text: &str| call.words.iter().position(|word| word.text.eq_ignore_ascii_case(text));
    let skipped = match call.program().as_str() {
        "if" => position("exist").map_or(1, |exist| exist + 2),
        "do" | "else" | "call" => 1,
        // `$result = command`, or an expression that runs nothing.
        _ if call.words.first().is_some_and(|word| word.text.starts_with(Word::UNKNOWN)) => {
            position("=").map_or(call.words.len(), |equals| equals + 1)
        }
        _ => return shell.call(call),
    };
    match call.words.get(skipped..) {
        Some(rest @ [_, ..]) => shell.nested(|shell| judge_call(shell, &call.running(rest))),
        _ => Ok(()),
    }
}

/// Every call in `text`, those in blocks and sub-expressions too. `None` when they cannot be told apart or followed.
fn calls(text: &str) -> Option<Vec<Call>> {
    read(text).filter(|reader| !reader.is_too_long).map(|reader| reader.calls)
}

/// `None` when a quote is left open.
fn read(text: &str) -> Option<Reader> {
    let mut reader = Reader::default();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\'' | '"' => {
                let mut quoted = String::new();
                loop {
                    match chars.next()? {
                        '`' if c == '"' => quoted.extend(chars.next()),
                        end if end == c => break,
                        other => quoted.push(other),
                    }
                }
                if c == '"' {
                    for inner in quoted.split("$(").skip(1).filter_map(|rest| read(rest.split(')').next()?)) {
                        reader.calls.extend(inner.calls);
                        reader.is_too_long |= inner.is_too_long;
                    }
                }
                reader.push(&if c == '"' { mark_variables(&quoted) } else { quoted });
            }
            '`' | '^' => reader.push(&chars.next().filter(|next| *next != '\n').map(String::from).unwrap_or_default()),
            '#' if reader.word.is_none() => while chars.next_if(|next| *next != '\n').is_some() {},
            '|' if chars.next_if_eq(&'|').is_none() => reader.end_call(true),
            // What a sub-expression yields is an argument that is not known.
            '(' if !reader.call.words.is_empty() && reader.call.program() != "if" => {
                reader.push(&Word::UNKNOWN.to_string());
                reader.end_word();
                reader.outer.push(std::mem::take(&mut reader.call));
            }
            ')' => {
                reader.end_call(false);
                reader.call = reader.outer.pop().unwrap_or_default();
            }
            '|' | '&' | ';' | '\n' | '(' | '{' | '}' => reader.end_call(false),
            '>' => {
                reader.word = reader.word.take().filter(|word| !matches!(word.as_str(), "1" | "2" | "*"));
                while chars.next_if(|next| matches!(next, '>' | '&' | ' ')).is_some() {}
                while chars.next_if(|next| !next.is_whitespace() && !"&|;)}".contains(*next)).is_some() {}
            }
            ',' | ' ' | '\t' | '\r' => reader.end_word(),
            '$' | '%' if chars.peek().is_some_and(|next| next.is_alphabetic() || "_%(".contains(*next)) => {
                reader.push(&Word::UNKNOWN.to_string());
            }
            other => reader.push(other.encode_utf8(&mut [0; 4])),
        }
    }
    reader.end_call(false);
    reader.calls.append(&mut reader.outer);
    Some(reader)
}

fn mark_variables(text: &str) -> String {
    text.replace(['$', '%'], &Word::UNKNOWN.to_string())
}

#[derive(Default)]
struct Reader {
    calls: Vec<Call>,
    outer: Vec<Call>,
    call: Call,
    word: Option<String>,
    is_too_long: bool,
}

impl Reader {
    fn push(&mut self, text: &str) {
        self.word.get_or_insert_default().push_str(text);
    }

    fn end_word(&mut self) {
        self.call.words.extend(self.word.take().map(Word::new));
    }

    fn end_call(&mut self, piped: bool) {
        self.end_word();
        let call = std::mem::take(&mut self.call);
        if piped {
            let input = call.piped();
            self.is_too_long |= input.is_none();
            self.call.input = input.unwrap_or_default();
        }
        if !call.words.is_empty() {
            self.calls.push(call);
        }
    }
}
