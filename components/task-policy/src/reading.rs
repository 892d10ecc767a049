//! What a task asks for, clause by clause.

use crate::Intent;
use crate::lexicon::*;
use crate::text::{Clause, Text};

/// What one clause asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Act {
    Prohibit,
    Ask,
    Cosmetic,
    Test,
    Restructure,
    Repair,
    Change,
    /// It describes something, and asks nothing.
    State,
}

pub struct Reading {
    pub text: Text,
    acts: Vec<Act>,
}

fn act(clause: &Clause, previous: Option<Act>) -> Act {
    let begins = |phrases| clause.begins(phrases, FILLERS);
    let commands = begins(CHANGES) || begins(REPAIRS);
    if (begins(PROHIBITS) && !begins(REPORTS)) || clause.has(EXCLUDES) {
        return Act::Prohibit;
    }
    // In "no schema, auth or payment changes" and "leave auth and payments alone", a list carries on.
    let carries_on = !clause.opens && !commands && !clause.begins("but, just, only, then, nhung, chi, roi", "");
    if previous == Some(Act::Prohibit) && carries_on && clause.words.len() <= 6 {
        return Act::Prohibit;
    }
    let asks_anywhere = clause.has(ASKS_ANYWHERE) && !commands && !clause.has(REPAIRS);
    let is_subordinate = !clause.opens && clause.begins("which|where|is|are|does|did|has|who", "and, but");
    if (begins(ASKS) && !is_subordinate) || asks_anywhere || (clause.asks && !commands && !clause.has(REPAIRS)) {
        return Act::Ask;
    }
    // What a clause works on is named before what that thing is about: "the comment on refunds", "refunds in comments".
    let sensitive = SENSITIVE.iter().filter_map(|(_, words)| clause.find(words)).map(|(at, _)| at).min();
    let leads =
        |phrases| clause.find(phrases).is_some_and(|(at, _)| sensitive.is_none_or(|sensitive| at <= sensitive + 2));
    // Comments and docs can also be what a program works on.
    let is_product = clause.has("comment|comments _ system|section|thread*|form|feature|box|endpoint*|api|parser, strip*|pars*|skip*|ignor*|handl* _ comments|whitespace|indent*") || clause.has("docs|documentation site|frontend|generator|server|builder|search, allowed|able to _ comments, covering|including|with|post _ comments, docs $");
    let has_symptom = !commands && clause.has(SYMPTOM) && !clause.has("<doc>|typo*|misspel*|spelling, chinh ta");
    match () {
        () if (leads(COSMETIC) || clause.has("in|to|of|trong|vao|cua _ <doc>")) && !is_product && !has_symptom => {
            Act::Cosmetic
        }
        () if leads(WRITES_TESTS) && !clause.has("with _ tests $, feature|mode|option|flag")
            || clause.has("with one _ test") =>
        {
            Act::Test
        }
        () if edits_tests(clause) && (begins(EDITS_TESTS) || !commands) => Act::Test,
        () if begins("cover") && clause.has("test|tests|spec|specs") => Act::Test,
        () if begins(RESTRUCTURES) && clause.has(PURPOSE) && !clause.has(TIDIER) => Act::Change,
        () if begins(RESTRUCTURES) => Act::Restructure,
        () if clause.has(REPAIRS) || begins("debug") => Act::Repair,
        () if commands => Act::Change,
        () => Act::State,
    }
}

impl Reading {
    pub fn of(task: &str) -> Self {
        let text = Text::read(task);
        let mut acts: Vec<Act> = Vec::new();
        for (index, clause) in text.clauses.iter().enumerate() {
            // "Auth and billing are out of scope" and "leave auth and billing alone" show what they are only at the end.
            let next = text.clauses.get(index + 1).filter(|next| !next.opens && clause.words.len() <= 3);
            let heads_list = next.is_some_and(|next| {
                (next.has(EXCLUDES) && next.words[0] == "and")
                    || (clause.begins("leave|keep", FILLERS) && next.has("alone|untouched|unchanged"))
            });
            acts.push(if heads_list { Act::Prohibit } else { act(clause, acts.last().copied()) });
        }
        Self { text, acts }
    }

    /// The clauses that say what is wanted.
    fn wanted(&self) -> impl Iterator<Item = (&Clause, Act)> {
        self.text.clauses.iter().zip(self.acts.iter().copied()).filter(|(_, act)| *act != Act::Prohibit)
    }

    pub fn find(&self, phrases: &'static str) -> Option<String> {
        self.wanted().find(|(clause, _)| clause.has(phrases)).map(|(clause, _)| quote(clause))
    }

    fn says(&self, phrases: &'static str) -> bool {
        self.text.clauses.iter().any(|clause| clause.has(phrases))
    }

    fn does(&self, act: Act) -> bool {
        self.acts.contains(&act)
    }

    /// A repair that only points back, as in "the README has a typo; fix it", is of the kind that it points at.
    fn does_real_repair(&self) -> bool {
        self.wanted().any(|(clause, act)| {
            act == Act::Repair && !(self.is_cosmetic_first() && clause.has("it|them|that|this|thanh|lai|<quote>"))
        })
    }

    fn is_cosmetic_first(&self) -> bool {
        self.wanted().map(|(_, act)| act).find(|act| *act != Act::State) == Some(Act::Cosmetic)
    }

    fn does_real_change(&self) -> bool {
        let only_follows = |clause: &Clause| {
            clause.begins("run|chay, update _ link|callers|imports|references|it|them, cap nhat _ noi|link", FILLERS)
                || (self.is_cosmetic_first() && clause.has("<quote>|it, them $") && !is_sensitive(clause))
        };
        self.wanted().any(|(clause, act)| act == Act::Change && !only_follows(clause))
    }

    pub fn is_cosmetic(&self) -> bool {
        // A command in words that we do not know still counts, when it is about something sensitive.
        let follows_on = |(clause, act): (&Clause, Act)| {
            act == Act::State && clause.begins("then|also|roi, and then|also", "") && is_sensitive(clause)
        };
        self.does(Act::Cosmetic)
            && !self.wanted().any(follows_on)
            && !self.does_real_repair()
            && !self.does_real_change()
            && !self.does(Act::Restructure)
    }

    pub fn intent(&self) -> Intent {
        let writes = [Act::Cosmetic, Act::Test, Act::Restructure, Act::Repair, Act::Change]
            .into_iter()
            .any(|act| self.does(act));
        let opens_with = self.wanted().map(|(_, act)| act).find(|act| *act != Act::State);
        let only_asks = opens_with == Some(Act::Ask)
            && !self
                .wanted()
                .any(|(clause, act)| act != Act::Ask && (act == Act::Repair || clause.begins(CHANGES, FILLERS)));
        let has_symptom = self.text.has_trace
            || self.wanted().any(|(clause, act)| matches!(act, Act::State | Act::Ask) && clause.has(SYMPTOM));
        let opens_with_symptom =
            self.wanted().next().is_some_and(|(clause, act)| act == Act::State && clause.has(SYMPTOM));
        let sweeps = self.find(SWEEPS).is_some() && !self.is_cosmetic();
        match () {
            () if only_asks
                && (!sweeps || self.says(READ_ONLY) || opens_with.is_some() && !self.says("pass|green|xanh")) =>
            {
                Intent::Question
            }
            () if self.says(READ_ONLY) && !writes => Intent::Question,
            () if sweeps => Intent::Sweep,
            () if self.is_cosmetic() => Intent::Preserve,
            () if opens_with == Some(Act::Test)
                && self.says("only _ tests, tests only, chi _ test, e2e, end to end") =>
            {
                Intent::Tests
            }
            () if opens_with == Some(Act::Test)
                && (!opens_with_symptom || self.edits_tests())
                && !self.wanted().any(|(clause, act)| act == Act::Repair && !clause.has("it|them|test|tests"))
                && !self.does_real_change() =>
            {
                Intent::Tests
            }
            () if self.does(Act::Repair) && (has_symptom || opens_with == Some(Act::Repair)) => Intent::Fix,
            () if self.says(SAME_BEHAVIOUR)
                || (opens_with == Some(Act::Restructure)
                    && !self.does_real_change()
                    && !self.says("breaks|breaking, pha vo")) =>
            {
                Intent::Preserve
            }
            () if (self.acts.first() == Some(&Act::Change) || self.says("should be allowed|able"))
                && !self.does(Act::Repair)
                && !self.text.has_trace =>
            {
                Intent::Change
            }
            () if has_symptom || self.does(Act::Repair) || !writes => Intent::Fix,
            () => Intent::Change,
        }
    }

    pub fn edits_tests(&self) -> bool {
        // "Remove count and its test"
        let removes_with_code = self.find("remove|delete|drop, xoa|go").is_some()
            && self.find("and|with its|their _ test|tests, va _ test cua").is_some();
        removes_with_code || self.wanted().any(|(clause, _)| edits_tests(clause))
    }

    /// The sensitive fields that the task mentions at all.
    pub fn domains(&self) -> Vec<&'static str> {
        SENSITIVE.iter().filter(|(_, words)| self.find(words).is_some()).map(|(name, _)| *name).collect()
    }

    /// The words with which the task changes something sensitive, as opposed to mentioning it.
    pub fn sensitive_change(&self) -> Option<String> {
        if matches!(self.intent(), Intent::Question | Intent::Tests) || self.is_cosmetic() {
            return None;
        }
        let mut acting = self.wanted().filter(|(_, act)| !matches!(act, Act::Cosmetic | Act::Test));
        let by_words = acting.find(|(clause, _)| is_sensitive(clause)).map(|(clause, _)| quote(clause));
        let is_sensitive_file = |file: &&String| {
            !file.contains("test")
                && !file.ends_with(".md")
                && file.split(['/', '.', '_', '-']).any(|part| {
                    SENSITIVE_PATHS.contains(&part.trim_end_matches('s')) || SENSITIVE_PATHS.contains(&part)
                })
        };
        by_words.or_else(|| self.text.files.iter().find(is_sensitive_file).cloned())
    }

    pub fn wanted_clauses(&self) -> usize {
        self.wanted().count()
    }

    pub fn repairs_and_tests(&self) -> bool {
        self.does(Act::Test) && (self.does(Act::Repair) || self.does_real_change())
    }
}

fn quote(clause: &Clause) -> String {
    clause.words.iter().take(16).map(String::as_str).collect::<Vec<_>>().join(" ")
}

fn is_sensitive(clause: &Clause) -> bool {
    SENSITIVE.iter().any(|(_, words)| clause.has(words))
}

/// In "update total so the test passes", the test is the judge, and not the thing to change.
fn edits_tests(clause: &Clause) -> bool {
    clause.has(EDITS_TESTS) && !clause.has(SERVES_TESTS)
}
