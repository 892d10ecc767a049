//! Takes a task apart into clauses of plain words, leaving out what is pasted or quoted.

use ues_words::fold;

use crate::issue::Issue;
use crate::lexicon::{ALSO_NOUNS, BREAKS, DETERMINERS, FILLERS, FINITE, SUBORDINATES};
use crate::phrases::Phrases;

/// Mark a file's name, an identifier, a flag, and quoted text, whose words are not the user's instructions.
const FILE: &str = "<file>";
const DOC_FILE: &str = "<doc>";
const TEST_FILE: &str = "<test>";
const STYLE_FILE: &str = "<style>";
const SQL_FILE: &str = "<sql>";
const NAME: &str = "<name>";
const FLAG: &str = "<flag>";
const QUOTE: &str = "<quote>";

const CODE_EXTENSIONS: &str = "c cc cfg cjs conf cpp cs dart env ex gitignore go gradle h html ini java js json jsx kt \
    lock lua mjs php py rb rs scala sh svelte swift tf toml ts tsx vue xml yaml yml";

/// `fix(parser):` is no call.
const COMMIT_TYPES: &[&str] = &["chore", "docs", "feat", "fix", "perf", "refactor", "style", "test"];

/// Written like identifiers, and each one word.
const BRANDS: &[&str] = &[
    "DevTools",
    "DynamoDB",
    "GitHub",
    "MariaDB",
    "MoMo",
    "MongoDB",
    "MySQL",
    "OnePay",
    "PayPal",
    "PostgreSQL",
    "PyPI",
    "ShopeePay",
    "ZaloPay",
];

#[derive(Debug, Default, Clone)]
pub struct Clause {
    pub words: Vec<String>,
    /// Whether it begins a sentence.
    pub opens: bool,
    /// Whether its sentence ends in a question mark.
    pub asks: bool,
    /// Where its verb may stand: at the start, and after each filler.
    starts: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Text {
    pub clauses: Vec<Clause>,
    /// The files that the user's own words name, folded.
    pub files: Vec<String>,
    pub has_trace: bool,
    pub issue: Issue,
    /// What is pasted or quoted.
    pub cited: String,
    /// The length of the user's own words.
    pub length: usize,
}

fn is_pasted(line: &str) -> bool {
    let trimmed = line.trim_start();
    let first = trimmed.split([' ', ':']).next().unwrap_or_default();
    let starts = [
        "at ",
        "File \"",
        "Traceback",
        "goroutine ",
        "thread '",
        "stack backtrace",
        "Caused by",
        "-->",
        "|",
        "^",
        "E  ",
        "FAILED",
        "npm ERR",
    ];
    let is_error_line = trimmed[first.len()..].starts_with(':')
        && (first.ends_with("Error")
            || first.ends_with("Exception")
            || matches!(first, "panic" | "warning" | "error")
            || first.starts_with("error["));
    let is_item =
        trimmed.starts_with(['-', '*']) || first.strip_suffix(['.', ')']).is_some_and(|n| n.parse::<u8>().is_ok());
    let has_line_number =
        trimmed[first.len()..].strip_prefix(':').is_some_and(|rest| rest.starts_with(char::is_numeric));
    let is_path = first.contains('/') && first == trimmed.trim_end();
    line.starts_with('\t')
        || (line.starts_with("  ") && !is_item)
        || is_path
        || matches!(first, "ERROR" | "WARN" | "FATAL" | "FAIL" | "$")
        || starts.iter().any(|start| trimmed.starts_with(start))
        || is_error_line
        || (first.contains(['.', '/'])
            && (first.contains('(') || first.ends_with("Exception") || has_line_number)
            && line != first.trim_end_matches('.'))
        || trimmed.split_once(" |").is_some_and(|(number, _)| number.parse::<u32>().is_ok())
}

/// The user's own words, with each quotation replaced by a mark.
fn prose(task: &str, cited: &mut String) -> (String, bool) {
    let (mut own, mut has_trace, mut fenced) = (String::new(), false, false);
    let has_lines = task.trim().contains('\n');
    for line in task.lines() {
        let is_fence = line.trim_start().starts_with("```");
        fenced ^= is_fence;
        if fenced || is_fence || (has_lines && is_pasted(line)) {
            has_trace = true;
            cited.extend([line, "\n"]);
        } else {
            own.push_str(&line.replace(['‘', '’'], "'").replace(['“', '”'], "\""));
            own.push('\n');
        }
    }
    let (mut plain, mut rest) = (String::new(), own.as_str());
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let opens = matches!(c, '\'' | '"' | '`') && !plain.ends_with(char::is_alphanumeric);
        let closes = |(at, _): &(usize, &str)| !rest[at + 1..].starts_with(char::is_alphanumeric);
        match opens.then(|| rest.match_indices(c).take(8).find(closes)).flatten() {
            // Backticks hold names and commands, which are part of what is asked.
            Some((end, _)) if c != '`' && end < 300 => {
                plain.push_str(&format!(" {QUOTE} "));
                cited.extend([&rest[..end], "\n"]);
                rest = &rest[end + 1..];
            }
            _ => plain.push(if c == '`' { ' ' } else { c }),
        }
    }
    (plain, has_trace)
}

fn file_mark(token: &str) -> Option<&'static str> {
    let name = token.rsplit('/').next().unwrap_or(token);
    let extension = name
        .rsplit_once('.')
        .map(|(_, extension)| extension)
        .filter(|extension| extension.starts_with(char::is_alphabetic));
    let is_note = ["readme", "changelog", "license", "authors", "contributing"]
        .iter()
        .any(|note| name.split('.').next() == Some(note));
    match extension {
        Some("md" | "mdx" | "rst" | "txt" | "adoc") => Some(DOC_FILE),
        Some("css" | "scss" | "sass" | "less") => Some(STYLE_FILE),
        Some("sql" | "prisma") => Some(SQL_FILE),
        _ if is_note => Some(DOC_FILE),
        _ if matches!(name, "dockerfile" | "makefile") => Some(FILE),
        _ if matches!(name, "node.js" | "next.js" | "vue.js") => None,
        Some(extension) if CODE_EXTENSIONS.split(' ').any(|known| known == extension) => {
            Some(if name.split(['.', '_', '-']).any(|part| matches!(part, "test" | "spec")) { TEST_FILE } else { FILE })
        }
        _ => None,
    }
}

fn is_call(token: &str) -> bool {
    token.split_once('(').is_some_and(|(callee, _)| {
        callee.ends_with(char::is_alphanumeric) && !COMMIT_TYPES.iter().any(|kind| kind.eq_ignore_ascii_case(callee))
    })
}

fn is_flag(token: &str) -> bool {
    token.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic))
}

/// Splits `checkPermission` and `refund_payment` into their words.
fn push_words(token: &str, words: &mut Vec<String>) {
    if token.eq_ignore_ascii_case("end-to-end") {
        return words.push("e2e".into());
    }
    let mut spaced = String::new();
    for c in token.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) && !BRANDS.contains(&token) {
            spaced.push(' ');
        }
        spaced.push(c);
    }

    // `isEven` opens no question, and neither `remove_user` nor `sort(rows)` gives a command.
    if spaced != token || token.contains('_') || is_call(token) {
        words.push(NAME.into());
    } else if is_flag(token) {
        words.push(FLAG.into());
    }
    let folded = fold(&spaced).replace('\'', "");
    words.extend(folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from));
}

/// The words of pasted or quoted text.
pub fn words_of(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    text.split_whitespace().for_each(|token| push_words(token, &mut words));
    words
}

impl Text {
    pub fn read(task: &str) -> Self {
        // Decomposed text must measure and split as its composed form does.
        let task: String = task.chars().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).collect();
        let (issue, task) = Issue::read(&task);
        let mut cited = String::new();
        let (prose, has_trace) = prose(&task, &mut cited);
        let mut text = Self { has_trace, issue, cited, length: prose.trim().chars().count(), ..Self::default() };
        let (mut words, mut sentence, mut in_brackets, mut in_call) = (Vec::new(), 0, false, false);
        for spaced in prose.split_inclusive(char::is_whitespace).chain(["\n"]) {
            let token = spaced.trim();
            if token.starts_with('(') || matches!(token, "-" | "--" | "–" | "—") {
                in_brackets = token.starts_with('(');
                text.push_clauses(&mut words, sentence);
            }
            let bare = token.trim_start_matches(['(', '[']).trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']']);
            let path = fold(bare.split(':').next().unwrap_or(bare));
            if bare == QUOTE {
                words.push(QUOTE.into());
            } else if let Some(mark) = file_mark(&path) {
                words.push(mark.into());
                text.files.push(path);
            } else {
                push_words(bare, &mut words);
            }
            let ends_sentence = spaced.ends_with('\n') || token.ends_with(['.', ';', '!', '?']);
            // The commas of `clamp(5, 0, 3)` part no clauses.
            in_call = (in_call || bare.contains('(')) && !token.contains(')') && !ends_sentence;
            if ends_sentence || (token.ends_with([',', ':']) && !in_call) || (in_brackets && token.ends_with(')')) {
                in_brackets &= !token.contains(')');
                text.push_clauses(&mut words, sentence);
            }
            if ends_sentence {
                text.clauses[sentence..].iter_mut().for_each(|clause| clause.asks = token.ends_with('?'));
                sentence = text.clauses.len();
            }
        }
        text
    }

    /// Takes the words between two marks of punctuation. `sentence` is the index of their sentence's first clause.
    fn push_clauses(&mut self, words: &mut Vec<String>, sentence: usize) {
        let breaks: Vec<usize> = BREAKS.spans(words).map(|span| span.start).chain([words.len()]).collect();
        let (mut rest, mut taken) = (words.drain(..), 0);
        for at in breaks {
            if at > taken {
                let words = rest.by_ref().take(at - taken).collect();
                self.clauses.push(Clause::new(words, self.clauses.len() == sentence));
                taken = at;
            }
        }
    }
}

/// In "log rotation drops the newest file", the first word is no verb, since another is.
fn opens_with_subject(body: &[String]) -> bool {
    let Some((_, rest)) = body.split_first().filter(|_| ALSO_NOUNS.prefix(body).is_some()) else { return false };
    let main = SUBORDINATES.find(rest).unwrap_or(rest.len());
    DETERMINERS.prefix(rest).is_none()
        && (rest.first().is_some_and(|word| word == "of") || FINITE.find(rest).is_some_and(|at| at < main))
}

impl Clause {
    fn new(mut words: Vec<String>, opens: bool) -> Self {
        let after_filler = |at: &usize| FILLERS.prefix(&words[*at..]).map(|length| at + length);
        let starts: Vec<usize> = std::iter::successors(Some(0), after_filler).collect();
        if starts.len() == 1 && opens_with_subject(&words) {
            words.insert(0, NAME.into());
        }
        Self { words, opens, asks: false, starts }
    }

    pub fn has(&self, phrases: &Phrases) -> bool {
        phrases.is_in(&self.words)
    }

    /// The words after one of `phrases`, if it begins with one after any fillers.
    pub fn after(&self, phrases: &Phrases) -> Option<&[String]> {
        self.starts.iter().find_map(|at| phrases.prefix(&self.words[*at..]).map(|length| &self.words[at + length..]))
    }

    pub fn begins(&self, phrases: &Phrases) -> bool {
        self.after(phrases).is_some()
    }

    /// Its words after the fillers.
    pub fn body(&self) -> &[String] {
        &self.words[self.starts.last().copied().unwrap_or_default()..]
    }

    /// Its words, with `phrases` blanked.
    pub fn without(&self, phrases: &Phrases) -> Vec<String> {
        let mut words = self.words.clone();
        phrases.blank(&mut words);
        words
    }

    pub fn quote(&self) -> String {
        self.words[..self.words.len().min(16)].join(" ")
    }
}
