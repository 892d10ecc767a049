//! Takes a task apart into clauses of plain words, leaving out what is pasted or quoted.

/// Mark a file's name, an identifier, and quoted text, whose words are not the user's instructions.
pub const FILE: &str = "<file>";
pub const DOC_FILE: &str = "<doc>";
pub const TEST_FILE: &str = "<test>";
const NAME: &str = "<name>";
pub const QUOTE: &str = "<quote>";

const MAX_CLAUSES: usize = 150;

const VOWELS: [(&str, char); 7] = [
    ("àáảãạăằắẳẵặâầấẩẫậ", 'a'),
    ("èéẻẽẹêềếểễệ", 'e'),
    ("ìíỉĩị", 'i'),
    ("òóỏõọôồốổỗộơờớởỡợ", 'o'),
    ("ùúủũụưừứửữự", 'u'),
    ("ỳýỷỹỵ", 'y'),
    ("đ", 'd'),
];

/// Lower case without diacritics, composed or not.
fn fold(text: &str) -> String {
    let plain = |c: char| {
        if c.is_ascii() {
            c
        } else {
            VOWELS.iter().find(|(marked, _)| marked.contains(c)).map_or(c, |(_, plain)| *plain)
        }
    };
    text.chars().flat_map(char::to_lowercase).filter(|c| !('\u{300}'..='\u{36f}').contains(c)).map(plain).collect()
}

#[derive(Debug, Default, Clone)]
pub struct Clause {
    pub words: Vec<String>,
    /// Whether it begins a sentence.
    pub opens: bool,
    /// Whether its sentence ends in a question mark.
    pub asks: bool,
}

#[derive(Debug, Default)]
pub struct Text {
    pub clauses: Vec<Clause>,
    /// The files that the user's own words name, folded.
    pub files: Vec<String>,
    pub has_trace: bool,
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
    line.starts_with('\t')
        || (line.starts_with("  ") && !trimmed.starts_with(['-', '*']))
        || starts.iter().any(|start| trimmed.starts_with(start))
        || is_error_line
        || (first.contains(['.', '/'])
            && (first.contains('(') || first.ends_with("Exception") || trimmed[first.len()..].starts_with(':'))
            && line != first.trim_end_matches('.'))
        || trimmed.split_once(" |").is_some_and(|(number, _)| number.parse::<u32>().is_ok())
}

/// The user's own words, with each quotation replaced by a mark.
fn prose(task: &str) -> (String, bool) {
    let (mut own, mut has_trace, mut fenced) = (String::new(), false, false);
    for line in task.lines() {
        let is_fence = line.trim_start().starts_with("```");
        fenced ^= is_fence;
        if fenced || is_fence || (task.trim().contains('\n') && is_pasted(line)) {
            has_trace = true;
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
    const EXTENSIONS: &str = "c cc cfg cjs conf cpp cs css dart env gitignore go gradle h html ini java js json jsx kt less lock mjs php py rb rs scss sh sql svelte swift tf toml ts tsx vue xml yaml yml";
    let is_note = ["readme", "changelog", "license", "authors", "contributing"]
        .iter()
        .any(|note| name.split('.').next() == Some(note));
    match extension {
        Some("md" | "mdx" | "rst" | "txt" | "adoc") => Some(DOC_FILE),
        _ if is_note => Some(DOC_FILE),
        _ if matches!(name, "node.js" | "next.js" | "vue.js") => None,
        Some(extension) if EXTENSIONS.split(' ').any(|known| known == extension) => {
            Some(if name.split(['.', '_', '-']).any(|part| matches!(part, "test" | "spec")) { TEST_FILE } else { FILE })
        }
        _ => None,
    }
}

/// Splits `checkPermission` and `refund_payment` into their words.
fn push_words(token: &str, words: &mut Vec<String>) {
    let mut spaced = String::new();
    for c in token.chars() {
        if c.is_uppercase()
            && spaced.ends_with(char::is_lowercase)
            && !matches!(token, "PayPal" | "OAuth" | "MoMo" | "ZaloPay" | "OnePay" | "GitHub")
        {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    // `isEven` opens no question, and `remove_user` gives no command.
    if spaced != token || token.contains('_') {
        words.push(NAME.into());
    }
    let folded = fold(&spaced).replace('\'', "");
    words.extend(folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from));
}

impl Text {
    pub fn read(task: &str) -> Self {
        let (prose, has_trace) = prose(task);
        let mut text = Self { has_trace, length: prose.trim().chars().count(), ..Self::default() };
        let (mut clause, mut sentence) = (Clause { opens: true, ..Clause::default() }, 0);
        for token in prose.split_inclusive(char::is_whitespace) {
            let bare =
                token.trim().trim_start_matches(['(', '[']).trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']']);
            let path = fold(bare.split(':').next().unwrap_or(bare));
            let joins = matches!(path.as_str(), "and" | "then" | "but" | "roi" | "va" | "nhung" | "without" | "while");
            if joins && !clause.words.is_empty() {
                text.clauses.push(std::mem::take(&mut clause));
            }
            if bare == QUOTE {
                clause.words.push(QUOTE.into());
            } else if let Some(mark) = file_mark(&path) {
                clause.words.push(mark.into());
                text.files.push(path);
            } else {
                push_words(bare, &mut clause.words);
            }
            let ends_sentence = token.ends_with('\n') || token.trim_end().ends_with(['.', ';', '!', '?']);
            if (ends_sentence || token.trim_end().ends_with([',', ':'])) && !clause.words.is_empty() {
                text.clauses.push(std::mem::take(&mut clause));
            }
            if ends_sentence {
                text.clauses[sentence..].iter_mut().for_each(|clause| clause.asks = token.trim_end().ends_with('?'));
                (clause.opens, sentence) = (true, text.clauses.len());
            }
        }
        // Each clause costs a pass over the lexicon, so the tail of a very long task is read as one.
        if text.clauses.len() > MAX_CLAUSES {
            let words = text.clauses.drain(MAX_CLAUSES..).flat_map(|clause| clause.words).collect();
            text.clauses.push(Clause { words, opens: true, asks: false });
        }
        text
    }
}

impl Clause {
    /// Where one of the comma-separated `phrases` first stands. A `*` ends a stem, and `_` skips up to four words.
    pub fn find(&self, phrases: &'static str) -> Option<(usize, &'static str)> {
        let found = phrases.split(',').map(str::trim).filter(|phrase| !phrase.is_empty()).filter_map(|phrase| {
            let parts: Vec<&str> = phrase.split_whitespace().collect();
            (0..self.words.len()).find(|at| matches(&self.words[*at..], &parts)).map(|at| (at, phrase))
        });
        found.min()
    }

    pub fn has(&self, phrases: &'static str) -> bool {
        self.find(phrases).is_some()
    }

    /// Whether it begins with one of `phrases`, after any of `fillers`.
    pub fn begins(&self, phrases: &'static str, fillers: &'static str) -> bool {
        let mut rest = &self.words[..];
        loop {
            let here = |list: &'static str| {
                list.split(',')
                    .map(|phrase| phrase.split_whitespace().collect::<Vec<_>>())
                    .find(|parts| !parts.is_empty() && matches(rest, parts))
            };
            if here(phrases).is_some() {
                return true;
            }
            match here(fillers) {
                Some(filler) => rest = &rest[filler.len()..],
                None => return false,
            }
        }
    }
}

/// `#` stands for a number of at least twenty, and `$` for the end.
fn matches(words: &[String], parts: &[&str]) -> bool {
    let Some((part, rest)) = parts.split_first() else { return true };
    match *part {
        "_" => (0..=4.min(words.len())).any(|skip| matches(&words[skip..], rest)),
        "$" => words.is_empty(),
        _ => words.split_first().is_some_and(|(word, others)| {
            let fits = |option: &str| match option.strip_suffix('*') {
                Some(stem) => word.starts_with(stem),
                None if option == "#" => word == "000" || word.parse::<u32>().is_ok_and(|number| number >= 20),
                None => word == option,
            };
            part.split('|').any(fits) && matches(others, rest)
        }),
    }
}
