//! What a task asks for, clause by clause.

use crate::Intent;
use crate::lexicon::*;
use crate::phrases::{Phrases, phrases};
use crate::risk::{
    CREDENTIALS, FIELDS, HARMLESS, LANGUAGE_TOOLS, SCREENS, SEEN_IN, first_sensitive, is_sensitive_file,
};
use crate::text::{Clause, Text, words_of};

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
    Verify,
    /// It describes something, and asks nothing.
    State,
}

impl Act {
    fn writes(self) -> bool {
        matches!(self, Self::Cosmetic | Self::Test | Self::Restructure | Self::Repair | Self::Change)
    }
}

pub struct Reading {
    pub text: Text,
    acts: Vec<Act>,
}

/// Whether it opens with a verb of change, known or not: a word before "the" is a verb unless we know better.
fn commands(clause: &Clause) -> bool {
    let body = clause.body();
    let has_unknown_verb = || {
        body.split_first().is_some_and(|(verb, rest)| {
            let is_plain = verb.starts_with(char::is_alphabetic)
                && !["ing", "ed", "ly", "s"].iter().any(|end| verb.ends_with(end));
            is_plain && DETERMINERS.prefix(rest).is_some()
        }) && [NOT_VERBS, ASKS, VERIFIES, INVESTIGATES].iter().all(|known| known.prefix(body).is_none())
    };
    let has_known_verb = [ADJUSTS, CHANGES, REPAIRS].iter().any(|verbs| clause.begins(verbs));
    (has_known_verb && !clause.begins(NOT_COMMANDS)) || has_unknown_verb()
}

/// Whether its first word could be a verb that we do not know, with something sensitive for an object.
fn may_command(clause: &Clause) -> bool {
    let body = clause.body();
    let is_known = [DETERMINERS, NOT_VERBS, INVESTIGATES, phrases!("<name>|<file>|<quote>|it|this")];
    is_known.iter().all(|known| known.prefix(body).is_none())
        && first_sensitive(body).is_some_and(|at| at > 0)
        && !clause.has(SYMPTOM)
}

/// The noun phrase that `words` begin with.
fn object(words: &[String]) -> &[String] {
    &words[..PREPOSITIONS.find(words).unwrap_or(words.len())]
}

fn prohibits(clause: &Clause) -> bool {
    (clause.begins(PROHIBITS) && !clause.begins(REPORTS) && !clause.begins(FORBIDS))
        || (clause.has(EXCLUDES) && !commands(clause))
}

/// Whether it can be one more item in "no schema, auth or payment changes".
fn is_list_item(clause: &Clause, is_last: bool) -> bool {
    let turns = phrases!("but|just|only|then|instead|nhung|chi|roi").prefix(&clause.words).is_some();
    let is_comma_splice = !clause.begins(phrases!("and|va")) && may_command(clause);
    let is_alternative = clause.has(phrases!("or|nor|hay|hoac"));
    !clause.opens
        && !turns
        && clause.words.len() <= 6
        && (is_alternative || !(commands(clause) || is_last && is_comma_splice))
}

fn asks(clause: &Clause) -> bool {
    let is_relative = !clause.opens
        && phrases!("which|where|who, and|but is|are|does|did|has|was|doesnt|isnt").prefix(&clause.words).is_some();
    if clause.begins(ASKS) && !is_relative {
        return true;
    }
    // "Can you look into it?" is a request, and so is "nhờ bạn xem được không?".
    let is_request = clause.has(phrases!("can|could|would|will you|u, duoc khong")) && clause.has(INVESTIGATES);
    !commands(clause) && !clause.has(REPAIRS) && !is_request && (clause.asks || clause.has(ASKS_ANYWHERE))
}

fn is_cosmetic(clause: &Clause) -> bool {
    let (words, commands) = (clause.without(NOT_COSMETIC), commands(clause));
    if clause.begins(OPERATES) && !clause.begins(NOT_COMMANDS) {
        return false;
    }
    if clause.begins(ANNOTATES) || IN_DOCUMENT.is_in(&words) {
        return true;
    }
    if clause.begins(phrases!("rename, doi ten")) {
        let is_local = clause.has(COSMETIC) || clause.has(phrases!("in|inside|within|trong _ <file>|<test>|<name>"));
        return is_local && !clause.has(SHARED_NAME);
    }
    let Some(at) = COSMETIC.find(&words) else { return false };
    // What a clause works on is named before what that thing is about: "the comment on refunds", "refunds in comments".
    let leads = first_sensitive(&words[..at]).is_none_or(|sensitive| {
        let is_verb = sensitive <= words.len() - clause.body().len();
        let modifies = !is_verb && at <= sensitive + 3 && PREPOSITIONS.find(&words[sensitive..at]).is_none();
        modifies || !commands
    });
    let is_about_text = clause.has(TEXT_FAULTS);
    // A typo in a permission's name is no mere text when fixing it changes what somebody can do.
    let has_effect = clause.has(phrases!("so _ can|cant|cannot|work|works")) && is_sensitive(clause);
    leads && !has_effect && (commands || is_about_text || !clause.has(SYMPTOM))
}

fn names_tests(words: &[String]) -> bool {
    let mut object = object(words).to_vec();
    NOT_TESTS.blank(&mut object);
    TEST_NOUNS.is_in(&object) && !phrases!("feature|mode|option|flag").is_in(&object) && !COSMETIC.is_in(&object)
}

fn works_on_tests(clause: &Clause) -> bool {
    // In "a parser, a cache and tests", the last item has no verb of its own.
    let is_bare =
        !clause.opens && clause.body().len() <= 3 && !commands(clause) && !clause.begins(phrases!("test it|the"));
    clause.has(COVERS)
        || (clause.begins(phrases!("cover")) && clause.has(TEST_NOUNS))
        || (is_bare && names_tests(clause.after(phrases!("with|kem|co")).unwrap_or(clause.body())))
        || (edits_tests(clause) && (clause.begins(EDITS_TESTS) || !commands(clause)))
}

/// In "update total so the test passes", the test is the judge, and not the thing to change.
fn edits_tests(clause: &Clause) -> bool {
    clause.has(EDITS_TESTS) && EDITS_TESTS.is_in(&clause.without(NOT_TESTS)) && !clause.has(SERVES_TESTS)
}

/// `is_last` says that the clause ends its sentence.
fn act(clause: &Clause, earlier: &[Act], is_last: bool) -> Act {
    let has_written = earlier.iter().any(|act| act.writes());
    match () {
        () if prohibits(clause) || (earlier.last() == Some(&Act::Prohibit) && is_list_item(clause, is_last)) => {
            Act::Prohibit
        }
        () if clause.begins(FORBIDS) => Act::Change,
        () if has_written && clause.begins(VERIFIES) && !clause.has(REPAIRS) => Act::Verify,
        () if asks(clause) => Act::Ask,
        () if clause.after(WRITES).is_some_and(names_tests) => Act::Test,
        () if is_cosmetic(clause) => Act::Cosmetic,
        () if works_on_tests(clause) => Act::Test,
        () if clause.begins(RESTRUCTURES) && clause.has(PURPOSE) && !clause.has(TIDIER) => Act::Change,
        () if clause.begins(RESTRUCTURES) => Act::Restructure,
        () if clause.has(REPAIRS) || clause.begins(phrases!("debug")) => Act::Repair,
        () if commands(clause) => Act::Change,
        () => Act::State,
    }
}

impl Reading {
    pub fn of(task: &str) -> Self {
        let text = Text::read(task);
        let mut acts: Vec<Act> = Vec::new();
        for (index, clause) in text.clauses.iter().enumerate() {
            let is_last = text.clauses.get(index + 1).is_none_or(|next| next.opens);
            let act = if heads_exclusion(&text.clauses[index..]) { Act::Prohibit } else { act(clause, &acts, is_last) };
            acts.push(act);
        }
        // Only like joins like: in "salt passwords and update the README", each half is a command.
        for (index, pair) in text.clauses.windows(2).enumerate() {
            let joined = !pair[1].opens && pair[1].begins(phrases!("and|then|va|roi")) && commands(&pair[1]);
            if acts[index] == Act::State && pair[0].opens && joined && may_command(&pair[0]) {
                acts[index] = Act::Change;
            }
        }
        // With nothing else asked, "never keep passwords in the log" is the task.
        if acts.iter().all(|act| *act == Act::Prohibit) {
            acts.iter_mut().take(1).for_each(|act| *act = Act::Change);
        }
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
        let sweeps = self.find(SWEEPS).is_some();
        let wants_green = sweeps && !self.says(READ_ONLY) && self.says(phrases!("pass|green|xanh"));
        let repairs = self.does(Act::Repair);
        let restructures = self.first_act() == Some(Act::Restructure)
            && !self.really(Act::Change)
            && !self.says(phrases!("breaks|breaking|column|table|cot, pha vo"));
        let opens_with_change =
            self.acts.first() == Some(&Act::Change) || self.says(phrases!("should be allowed|able"));
        match () {
            () if self.only_asks() && !wants_green => Intent::Question,
            () if self.is_cosmetic() => Intent::Preserve,
            () if sweeps => Intent::Sweep,
            () if self.only_tests() => Intent::Tests,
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

/// "Auth and billing are out of scope" and "leave auth, billing and search alone" show what they are only at the end.
fn heads_exclusion(clauses: &[Clause]) -> bool {
    let Some((first, rest)) = clauses.split_first() else { return false };
    let leaves = first.begins(phrases!("leave|keep"));
    if first.body().len() > 4 || (!leaves && commands(first)) {
        return false;
    }
    let mut items = rest.iter().take_while(|next| !next.opens).take(4);
    items.find(|next| next.words.len() > 2 || next.begins(phrases!("and|va"))).is_some_and(|last| {
        last.begins(phrases!("and|va"))
            && (last.has(EXCLUDES) || (leaves && last.has(phrases!("alone|untouched|unchanged|as"))))
    })
}

fn is_sensitive(clause: &Clause) -> bool {
    first_sensitive(&clause.without(HARMLESS)).is_some()
}
