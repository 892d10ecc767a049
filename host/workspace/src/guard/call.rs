//! One program with its arguments, as far as they are known without running anything.

use std::rc::Rc;

/// Limit: Commands | Commands in a pipeline that the shell guard follows | {} | Counts as risky
const MAX_STAGES: usize = 64;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Word {
    pub text: String,
}

impl Word {
    /// Stands for a part that only the running shell knows.
    pub const UNKNOWN: char = '\u{fffc}';
    /// Stands for a temp folder that the script or the host made.
    pub const SCRATCH: char = '\u{fff9}';

    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into() }
    }

    pub fn unknown() -> Self {
        Self::new(Self::UNKNOWN)
    }

    pub fn is_known(&self) -> bool {
        !self.text.contains([Self::UNKNOWN, Self::SCRATCH])
    }

    pub fn is_option(&self) -> bool {
        self.text.starts_with('-') && self.text.len() > 1
    }

    pub fn shown(&self) -> String {
        ues_core::text::clip(&self.text.replace([Self::UNKNOWN, Self::SCRATCH], "$…"), 80)
    }
}

#[derive(Debug, Clone, Default)]
pub enum Input {
    #[default]
    None,
    Text(String),
    File(Word),
    Pipe(Rc<Call>),
}

#[derive(Debug, Clone, Default)]
pub struct Call {
    pub words: Vec<Word>,
    pub input: Input,
}

impl Call {
    /// The call that `words` make when this one runs them, with the same input.
    pub fn running(&self, words: &[Word]) -> Call {
        Call { words: words.to_vec(), input: self.input.clone() }
    }

    /// This call as the input of the next. `None` past the length of pipeline that is followed.
    pub fn piped(&self) -> Option<Input> {
        let stages = std::iter::successors(Some(self), |call| match &call.input {
            Input::Pipe(from) => Some(from),
            _ => None,
        });
        (stages.count() < MAX_STAGES).then(|| Input::Pipe(Rc::new(self.clone())))
    }

    /// The program's bare name: no folder, version or Windows extension, in lower case.
    pub fn program(&self) -> String {
        let word = self.words.first().map_or("", |word| &word.text).to_lowercase();
        let name = word.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = name.split_once('@').filter(|(name, _)| !name.is_empty()).map_or(name, |(name, _)| name);
        let name = [".exe", ".cmd", ".bat"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name);
        let versioned = ["python", "pip", "pypy"].into_iter().find(|base| {
            name.strip_prefix(base).is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
        });
        versioned.unwrap_or(name).to_owned()
    }

    pub fn args(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    /// Whether any of the space-separated `options` is given, alone or as `option=value`.
    pub fn has(&self, options: &str) -> bool {
        let given = self.args().iter().take_while(|word| word.text != "--");
        given.map(|word| word.text.split_once('=').unwrap_or((&word.text, ""))).any(|(name, value)| {
            !matches!(value, "false" | "none") && options.split_whitespace().any(|option| option == name)
        })
    }

    /// Whether `--help` comes with nothing but subcommands before it. Further on, it may be a value or a file's name.
    pub fn asks_for_help(&self) -> bool {
        let mut after_subcommands = self.args().iter().skip_while(|word| {
            word.text.chars().all(|c| c.is_ascii_alphanumeric() || c == ':' || c == '-') && !word.is_option()
        });
        after_subcommands.next().is_some_and(|word| word.text == "--help")
    }

    /// Whether a one-letter option is given, alone or in a cluster such as `-rf`.
    pub fn has_letter(&self, letter: char) -> bool {
        let clusters =
            self.args().iter().take_while(|word| word.text != "--").filter_map(|word| word.text.strip_prefix('-'));
        clusters
            .filter(|cluster| cluster.chars().all(|c| c.is_ascii_alphanumeric()))
            .any(|cluster| cluster.contains(letter))
    }

    /// The values given to any of `options`, as `-x value` or `--option=value`.
    pub fn values(&self, options: &str) -> Vec<Word> {
        let is_option = |name: &str| options.split_whitespace().any(|option| option == name);
        let spaced = self.args().windows(2).filter(|pair| is_option(&pair[0].text)).map(|pair| pair[1].clone());
        let joined =
            self.args().iter().filter_map(|word| word.text.split_once('=')).filter(|(name, _)| is_option(name));
        spaced.chain(joined.map(|(_, value)| Word::new(value))).collect()
    }

    /// The arguments that are not options or the values of the options in `valued`.
    pub fn operands(&self, valued: &str) -> Vec<&Word> {
        let (mut operands, mut rest) = (Vec::new(), self.args());
        while let Some((word, after)) = rest.split_first() {
            rest = after;
            if word.text == "--" {
                operands.extend(after);
                break;
            } else if !word.is_option() {
                operands.push(word);
            } else if valued.split_whitespace().any(|option| option == word.text) {
                rest = after.get(1..).unwrap_or_default();
            }
        }
        operands
    }

    pub fn shown(&self) -> String {
        let words: Vec<String> = self.words.iter().map(Word::shown).collect();
        format!("`{}`", ues_core::text::clip(&words.join(" "), 100))
    }
}

/// `words` from the first that is not an option, or the value of an option in `valued`.
pub fn after_options<'a>(mut words: &'a [Word], valued: &str) -> &'a [Word] {
    while let Some((word, rest)) = words.split_first().filter(|(word, _)| word.is_option()) {
        if word.text == "--" {
            return rest;
        }
        let skip = usize::from(valued.split_whitespace().any(|option| option == word.text));
        words = rest.get(skip..).unwrap_or_default();
    }
    words
}
