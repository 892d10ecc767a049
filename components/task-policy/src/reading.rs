//! What a task asks for as a whole, from what its clauses do.

use crate::Intent;
use crate::acts::{Act, acts_of, commands, edits_tests, is_sensitive, may_command};
use crate::lexicon::*;
use crate::phrases::{Phrases, phrases};
use crate::risk::{
    CREDENTIALS, FIELDS, HARMLESS, LANGUAGE_TOOLS, SCREENS, SEEN_IN, first_sensitive, is_sensitive_file,
};
use crate::text::{Clause, Text, words_of};

pub struct Reading {
    pub text: Text,
    acts: Vec<Act>,
}

impl Reading {
    pub fn of(task: &str) -> Self {
        let text = Text::read(task);
        let acts = acts_of(&text);
        Self { text, acts }
    }

    /// The clauses that say what is wanted.
    fn wanted(&self) -> impl Iterator<Item = (&Clause, Act)> {
        self.text.clauses.iter().zip(self.acts.iter().copied()).filter(|(_, act)| *act != Act::Prohibit)
    }

    pub fn find(&self, phrases: &Phrases) -> Option<String> {
        self.wanted().find(|(clause, _)| clause.has(phrases)).map(|(clause, _)| clause.quote())
    }

    /// Like `find`, but not in a clause that only describes something.
    pub fn find_requested(&self, phrases: &Phrases) -> Option<String> {
        self.wanted().find(|(clause, act)| *act != Act::State && clause.has(phrases)).map(|(clause, _)| clause.quote())
    }

    fn says(&self, phrases: &Phrases) -> bool {
        self.text.clauses.iter().any(|clause| clause.has(phrases))
    }

    fn does(&self, act: Act) -> bool {
        self.acts.contains(&act)
    }

    fn first_act(&self) -> Option<Act> {
        self.acts.iter().copied().find(|act| !matches!(act, Act::State | Act::Prohibit))
    }

    /// An edit that only points back, as in "the README has a typo; fix it", is of the kind that it points at.
    fn really(&self, kind: Act) -> bool {
        let after_cosmetic = self.first_act() == Some(Act::Cosmetic);
        let only_follows = |clause: &Clause| {
            let points_back =
                after_cosmetic && clause.has(POINTS_BACK) && (kind == Act::Repair || clause.body().len() <= 6);
            (clause.begins(FOLLOWS) || points_back) && !is_sensitive(clause)
        };
        self.wanted().any(|(clause, act)| act == kind && !only_follows(clause))
    }

    pub fn is_cosmetic(&self) -> bool {
        let renames = self.says(phrases!("rename, doi ten")) && self.says(SHARED_NAME);
        // A command in words that we do not know still counts, when it is about something sensitive.
        let follows_on = |(clause, act): (&Clause, Act)| {
            act == Act::State
                && (clause.begins(ADDS) || clause.begins(phrases!("and|va")) && (renames || may_command(clause)))
                && is_sensitive(clause)
        };
        self.does(Act::Cosmetic)
            && !self.does(Act::Restructure)
            && !self.really(Act::Repair)
            && !self.really(Act::Change)
            && !self.wanted().any(follows_on)
            && (self.find(INVESTIGATES).is_none() || !self.does(Act::Repair))
            && (!self.does(Act::Test) || self.first_act() == Some(Act::Cosmetic) && !self.says(phrases!("tests")))
    }

    /// Whether it pastes a complaint that names its own remedy, such as an unused import.
    pub fn cites_lint(&self) -> bool {
        self.text.has_trace && LINTS.is_in(&words_of(&self.text.cited))
    }

    /// Whether all that it asks is to set a value or a look.
    pub fn is_tweak(&self) -> bool {
        let mut edits = self.wanted().filter(|(_, act)| act.writes()).peekable();
        // A symptom has to be traced to its place first, however small the edit turns out to be.
        let traces = self.text.clauses.first().is_some_and(|clause| clause.has(SYMPTOM))
            && self.acts.first() == Some(&Act::State);
        !traces
            && edits.peek().is_some()
            && edits.all(|(clause, _)| {
                clause.begins(ADJUSTS)
                    && (clause.has(LOOKS) || clause.has(SETTINGS))
                    && !clause.begins(phrases!("add|them, sua loi"))
            })
    }

    fn only_asks(&self) -> bool {
        let edits = self.wanted().any(|(clause, act)| match act {
            Act::Cosmetic | Act::Test => commands(clause),
            _ => act.writes(),
        });
        // "Search drops results. Why?" asks, but "Search drops results, can you look into it?" does not.
        !edits && (self.does(Act::Ask) || (self.says(READ_ONLY) && !self.acts.iter().any(|act| act.writes())))
    }

    fn only_tests(&self) -> bool {
        let opens_with_symptom =
            self.wanted().next().is_some_and(|(clause, act)| act == Act::State && clause.has(SYMPTOM));
        let repairs_code =
            self.wanted().any(|(clause, act)| act == Act::Repair && !clause.has(phrases!("it|them|test|tests")));
        let has_other_work = ((opens_with_symptom
            || self.find(phrases!("find|track|tim _ cause|bug|loi|nhan")).is_some())
            && !self.edits_tests())
            || repairs_code
            || self.really(Act::Change);
        let leads = self
            .wanted()
            .any(|(clause, act)| act == Act::Test && (clause.opens || commands(clause) || edits_tests(clause)));
        let changes_sensitive =
            || self.wanted().any(|(clause, act)| act != Act::Test && act.writes() && is_sensitive(clause));
        self.first_act() == Some(Act::Test)
            && leads
            && (!has_other_work || (self.says(ONLY_TESTS) && !changes_sensitive()))
    }

    pub fn intent(&self) -> Intent {
        let has_symptom = self.text.has_trace
            || self.wanted().any(|(clause, act)| matches!(act, Act::State | Act::Ask) && clause.has(SYMPTOM));
        let form = self.text.issue.form;
        let sweeps = if form.is_some() { self.find_requested(SWEEPS) } else { self.find(SWEEPS) }.is_some();
        let wants_green = sweeps && !self.says(READ_ONLY) && self.says(phrases!("pass|green|xanh"));
        let names_its_tests = self.says(phrases!("<name> test|tests, these|those|following test*|specs"))
            && !self.says(phrases!("all|every|any|whatever|everything|anything|other|rest|het|moi, tat ca"));
        let repairs = self.does(Act::Repair);
        let restructures = self.first_act() == Some(Act::Restructure)
            && !self.really(Act::Change)
            && !self.says(phrases!("breaks|breaking|column|table|cot, pha vo"));
        let opens_with_change = self.acts.first() == Some(&Act::Change)
            || self.text.clauses.first().is_some_and(|clause| clause.begins(WISHES))
            || self.says(phrases!("should be allowed|able, should also be able"));
        match () {
            () if self.only_asks() && !wants_green => Intent::Question,
            () if self.is_cosmetic() => Intent::Preserve,
            () if sweeps && names_its_tests => Intent::Fix,
            () if sweeps => Intent::Sweep,
            () if self.only_tests() => Intent::Tests,
            () if form == Some(Intent::Fix) => Intent::Fix,
            () if form == Some(Intent::Change) => Intent::Change,
            () if repairs && (has_symptom || self.first_act() == Some(Act::Repair)) => Intent::Fix,
            () if self.says(SAME_BEHAVIOUR) || restructures => Intent::Preserve,
            () if opens_with_change && !repairs && !self.text.has_trace => Intent::Change,
            () if has_symptom || repairs || !self.acts.iter().any(|act| act.writes()) => Intent::Fix,
            () => Intent::Change,
        }
    }

    pub fn edits_tests(&self) -> bool {
        // "Remove count and its test"
        let removes_with_code = self.find(phrases!("remove|delete|drop|xoa|go")).is_some()
            && self.find(phrases!("and|with its|their _ test|tests, va _ test cua")).is_some();
        removes_with_code || self.wanted().any(|(clause, _)| edits_tests(clause))
    }

    /// The sensitive fields that the task mentions at all.
    pub fn domains(&self) -> Vec<&'static str> {
        let clauses: Vec<_> = self.wanted().map(|(clause, _)| clause.without(HARMLESS)).collect();
        let mentioned = FIELDS.iter().filter(|field| clauses.iter().any(|words| field.find(words).is_some()));
        mentioned.map(|field| field.name).collect()
    }

    /// The words with which the task changes something sensitive, as opposed to mentioning it.
    pub fn sensitive_change(&self, intent: Intent) -> Option<String> {
        if matches!(intent, Intent::Question | Intent::Tests) || self.is_cosmetic() {
            return None;
        }
        let is_about_looks = self.find(LOOKS).is_some();
        let only_looks = is_about_looks && self.wanted().all(|(clause, act)| !act.writes() || clause.has(LOOKS));
        let is_about_language = self.says(LANGUAGE_TOOLS) && !self.says(CREDENTIALS);
        let changes = |(clause, act): &(&Clause, Act)| {
            let mut words = clause.without(HARMLESS);
            if is_about_language {
                phrases!("token|tokens").blank(&mut words);
            }
            if *act == Act::State && intent == Intent::Fix {
                SEEN_IN.blank(&mut words);
            }
            if is_about_looks && (clause.has(LOOKS) || !act.writes()) {
                SCREENS.blank(&mut words);
            }
            !matches!(act, Act::Cosmetic | Act::Test) && first_sensitive(&words).is_some()
        };
        let by_words = self.wanted().find(changes).map(|(clause, _)| clause.quote());
        by_words
            .or_else(|| self.text.files.iter().find(|file| !only_looks && is_sensitive_file(file)).cloned())
            .or_else(|| self.runs_sensitive_text())
    }

    /// Pasted and quoted text counts when it is the thing to run.
    fn runs_sensitive_text(&self) -> Option<String> {
        let runs = phrases!("run|execute|apply|chay this|these|<quote>|lenh|cau|doan, run|execute|apply the following");
        let (clause, _) = self.wanted().find(|(clause, _)| clause.begins(runs))?;
        first_sensitive(&words_of(&self.text.cited)).map(|_| clause.quote())
    }

    pub fn needs_browser(&self, intent: Intent) -> Option<String> {
        // In an edit to text or in a question, a browser is only a topic, unless a clause says to go and look.
        let looks = |clause: &Clause, act| match act {
            _ if clause.begins(LOOKS_AT) && clause.has(IN_BROWSER) => true,
            Act::Cosmetic => false,
            _ if intent == Intent::Question || self.is_cosmetic() => act != Act::Ask && clause.begins(VERIFIES),
            _ => true,
        };
        self.wanted()
            .find(|(clause, act)| {
                clause.has(BROWSER) && BROWSER.is_in(&clause.without(NOT_BROWSER)) && looks(clause, *act)
            })
            .map(|(clause, _)| clause.quote())
    }

    /// How many clauses say something of the work, leaving out how to check it.
    pub fn wanted_clauses(&self) -> usize {
        self.wanted().filter(|(clause, act)| *act != Act::Verify && !clause.body().is_empty()).count()
    }

    pub fn requests(&self) -> usize {
        self.acts.iter().filter(|act| act.writes()).count()
    }

    pub fn changes_and_tests(&self) -> bool {
        self.does(Act::Test) && (self.does(Act::Repair) || self.really(Act::Change))
    }
}
