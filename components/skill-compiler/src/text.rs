//! Texts as words that compare equal whatever their case, diacritics and inflection.

use std::collections::HashSet;

use ues_words::fold;

/// How a clause that rules something out begins.
const RULES_OUT: &str = "dont touch, dont change, do not touch, do not change, never touch, without touching, \
    without changing, leave, nothing to do, no changes to, not related, khong can, khong sua, khong dung den, \
    khong lien quan, dung sua, dung dong, dung cham";

pub struct Words {
    /// With a space between them and at both ends.
    joined: String,
    distinct: HashSet<String>,
}

/// Light, so that `cors` does not become `core`.
fn stem(word: &str) -> &str {
    let cut = ["ing", "ies", "ied", "ed", "es", "s", "e", "y"].iter().find_map(|ending| {
        word.strip_suffix(ending).filter(|stem| stem.len() >= 4 && !(*ending == "s" && stem.ends_with('s')))
    });
    cut.unwrap_or(word)
}

/// The parts of a name such as `OrderSerializer`, if it has several.
fn humps(word: &str) -> Option<String> {
    let mut parts = String::new();
    for (before, letter) in std::iter::once(' ').chain(word.chars()).zip(word.chars()) {
        parts.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' ').into_iter().chain([letter]));
    }
    (parts.len() > word.len()).then_some(parts)
}

impl Words {
    pub fn of(text: &str) -> Self {
        let folded = fold(text).replace(['\'', '’'], "");
        let words: Vec<&str> = folded
            .split(|c: char| !c.is_alphanumeric() && c != '#')
            .filter(|word| !word.is_empty())
            .map(stem)
            .collect();
        Self { joined: format!(" {} ", words.join(" ")), distinct: words.into_iter().map(String::from).collect() }
    }

    /// What the task asks for, without the clauses that rule something out.
    pub fn of_task(task: &str) -> Self {
        let task = ues_words::ends(task).replace(". ", "\n").replace(" but ", "\n");
        let openings: Vec<String> = RULES_OUT.split(',').map(|opening| Self::of(opening).joined).collect();
        let is_wanted = |clause: &&str| {
            let words = Self::of(clause).joined;
            !openings.iter().any(|opening| words.starts_with(opening))
        };
        let wanted = task.split(['\n', ';', ',']).filter(is_wanted).collect::<Vec<_>>().join(" ");
        Self::of(&format!("{wanted} {}", wanted.split_whitespace().filter_map(humps).collect::<Vec<_>>().join(" ")))
    }

    pub fn has_phrase(&self, phrase: &str) -> bool {
        let phrase = Self::of(phrase);
        !phrase.distinct.is_empty() && phrase.distinct.is_subset(&self.distinct) && self.joined.contains(&phrase.joined)
    }

    /// The phrases by which it meets a cue. `a|b + c` asks for the phrase `c`, and either `a` or `b`.
    pub fn meeting(&self, cue: &str) -> Option<String> {
        let parts = cue.split(" + ").map(|part| part.split('|').find(|phrase| self.has_phrase(phrase)));
        Some(parts.collect::<Option<Vec<_>>>()?.join(" + "))
    }

    pub fn has(&self, word: &str) -> bool {
        self.distinct.contains(word)
    }

    /// The words of some length that both have.
    pub fn shared<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        const PLAIN: &str = "about after also befor does each ever from have into make more must need only should some \
            than that their them then ther these they this used uses using what when wher which whil with work your";
        let is_telling = |word: &&str| word.len() >= 4 && !PLAIN.split_ascii_whitespace().any(|plain| plain == *word);
        let mut shared: Vec<&str> =
            self.distinct.intersection(&other.distinct).map(String::as_str).filter(is_telling).collect();
        shared.sort_unstable();
        shared
    }
}
