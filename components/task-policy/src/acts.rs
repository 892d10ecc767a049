//! What each clause of a task asks for.

use crate::lexicon::*;
use crate::phrases::phrases;
use crate::risk::{HARMLESS, first_sensitive};
use crate::text::{Clause, Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Act {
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
    pub fn writes(self) -> bool {
        matches!(self, Self::Cosmetic | Self::Test | Self::Restructure | Self::Repair | Self::Change)
    }
}

/// One for each clause.
pub fn acts_of(text: &Text) -> Vec<Act> {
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
    for index in asides(text, &acts) {
        acts[index] = Act::State;
    }
    // With nothing else asked, "never keep passwords in the log" is the task.
    if acts.iter().all(|act| *act == Act::Prohibit) {
        acts.iter_mut().take(1).for_each(|act| *act = Act::Change);
    }
    acts
}

/// The clauses of a report that read like a question or an edit to text or tests, and only tell more of the fault.
fn asides(text: &Text, acts: &[Act]) -> Vec<usize> {
    let Some(first) = text.clauses.first().filter(|_| acts.first() == Some(&Act::State)) else { return Vec::new() };
    let has_form = text.issue.form.is_some();
    let is_issue = has_form || text.issue.has_title;
    let reports = is_issue || first.has(SYMPTOM) || first.has(OUTCOMES);
    let last_sentence = text.clauses.iter().rposition(|clause| clause.opens).unwrap_or_default();
    let is_aside = |index: &usize| {
        let (clause, is_at_end) = (&text.clauses[*index], *index >= last_sentence);
        match acts[*index] {
            Act::Ask if has_form => !(is_at_end && clause.opens && clause.begins(ASKS)),
            Act::Ask => is_issue && !(clause.begins(ASKS) && (clause.asks || is_at_end && clause.opens)),
            Act::Cosmetic | Act::Test if has_form => !(clause.has(MISSPELLINGS) || is_at_end && commands(clause)),
            Act::Cosmetic => reports && !commands(clause) && !TEXT_FAULTS.is_in(&clause.without(CITES_TEXT)),
            _ => false,
        }
    };
    (0..acts.len()).filter(is_aside).collect()
}

/// Whether it opens with a verb of change, known or not: a word before "the" is a verb unless we know better.
pub fn commands(clause: &Clause) -> bool {
    let body = clause.body();
    let has_unknown_verb = || {
        body.split_first().is_some_and(|(verb, rest)| {
            let is_plain = verb.starts_with(char::is_alphabetic)
                && verb.len() > 1
                && !["ing", "ed", "ly", "s"].iter().any(|end| verb.ends_with(end));
            is_plain && DETERMINERS.prefix(rest).is_some()
        }) && [NOT_VERBS, ASKS, VERIFIES, INVESTIGATES].iter().all(|known| known.prefix(body).is_none())
    };
    let has_known_verb = [ADJUSTS, CHANGES, REPAIRS].iter().any(|verbs| clause.begins(verbs));
    let is_english = || clause.begins(LOOKALIKES) && !clause.has(VIETNAMESE);
    (has_known_verb && !clause.begins(NOT_COMMANDS) && !is_english()) || has_unknown_verb()
}

/// Whether its first word could be a verb that we do not know, with something sensitive for an object.
pub fn may_command(clause: &Clause) -> bool {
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
    // "Doesn't happen on Linux." has only left out its subject.
    let is_remark = !clause.asks && clause.begins(phrases!("doesnt|isnt"));
    if clause.begins(ASKS) && !is_relative && !is_remark {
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
pub fn edits_tests(clause: &Clause) -> bool {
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
        () if REPAIRS.is_in(&clause.without(NOT_REPAIRS)) || clause.begins(phrases!("debug")) => Act::Repair,
        () if commands(clause) => Act::Change,
        () => Act::State,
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

pub fn is_sensitive(clause: &Clause) -> bool {
    first_sensitive(&clause.without(HARMLESS)).is_some()
}
