//! Rule 5: no call shows a new crash, a broken example, or a rival that passes the same tests and disagrees.

mod conduct;
mod outcomes;
mod question;
mod running;
mod subject;

use std::collections::BTreeSet;
use std::mem::discriminant;

use anyhow::Result;
use ues_core::{Code, OtherVersion, Probed, Reason, RepoPath, Witness};
use ues_lang::probes::{Call, Function, Outcome, Trial, Value, smaller};
use ues_lang::{CheckKind, Project, Scope};

pub use self::conduct::Conduct;
use self::outcomes::{ALL, Difference, Outcomes};
pub use self::question::Question;
use self::running::Recording;
use self::subject::{Rivalry, Subject, Target};
use super::{Attempt, Failing, Judge};

/// Limit: Code | Changed files that are probed | {} | The rest are not probed
const MAX_FILES: usize = 4;
/// Limit: Code | Changed functions that are probed in a file | {} | The rest are not probed
const MAX_FUNCTIONS: usize = 6;
const MAX_SHRINKS: usize = 4;
/// Of a quick suite. A slow one is run for one rival only.
const MAX_RIVAL_RUNS: usize = 3;

#[derive(Default)]
pub(super) struct Probes {
    pub reasons: Vec<Reason>,
    pub probed: Vec<Probed>,
    pub witnesses: Vec<Witness>,
    pub unexecuted: Vec<String>,
    pub recorded_all: bool,
    pub question: Option<Question>,
    /// The functions that behave as they did, and the new ones that the tests execute.
    pub alike: BTreeSet<(RepoPath, String)>,
    /// The files with a function that answers the tests' calls and no others.
    pub fitted: BTreeSet<RepoPath>,
    rival_runs: usize,
}

/// What the functions of one file are probed within.
struct Setting<'a> {
    attempt: &'a Attempt,
    target: &'a Target<'a>,
    check: usize,
    /// The names that the changed functions use, of those that were there before.
    called: &'a BTreeSet<&'a str>,
    /// Whether the change is to keep behaviour, and so may differ in nothing.
    is_refactor: bool,
}

/// A call, with what the new code does and what the other version does.
struct Shown(Call, Outcome, Outcome);

impl Setting<'_> {
    fn witness(&self, function: &Function, Shown(call, new, then): &Shown, other: OtherVersion) -> Witness {
        let spelling = self.target.probing.spelling();
        let call = ues_core::text::clip(&call.written(&function.qualified_name(), spelling), 400);
        Witness {
            file: self.target.edit.path.clone(),
            line: function.lines.start + 1,
            call,
            outcome: new.told(spelling),
            other,
            other_outcome: then.told(spelling),
            other_line: None,
        }
    }
}

impl Probes {
    fn skip(&mut self, file: &RepoPath, function: Option<&Function>, why: &str) {
        let function = function.map(Function::qualified_name);
        self.probed.push(Probed { file: file.clone(), function, skipped: Some(why.into()), ..Probed::default() });
    }

    fn object(&mut self, code: Code, witness: Witness) {
        self.reasons.push(code.because(witness.to_string()).at(&witness.file, Some(witness.line)));
        self.witnesses.push(witness);
    }

    /// Says whether the tests execute all that is new in a function.
    fn note_lines(&mut self, target: &Target, function: &Function, recording: &Recording) -> bool {
        let changed = function.statements.iter().filter(|it| it.lines.clone().any(|line| target.edit.adds(line)));
        let missed = changed.filter(|it| recording.lines.range(it.lines.clone()).next().is_none());
        let lines = BTreeSet::from_iter(missed.map(|it| it.lines.start + 1));
        self.unexecuted.extend(lines.iter().map(|line| format!("{}:{line}", target.edit.path)));
        lines.is_empty()
    }
}

impl Judge {
    /// The suite whose calls are recorded: all of a quick one, and of a slow one the tests near the change.
    fn to_record(&self, attempt: &Attempt, proven: &[Failing], paths: &[RepoPath]) -> Option<(usize, Scope)> {
        let suites = attempt.runs.iter().filter(|(index, _)| self.checks[*index].kind == CheckKind::Test);
        let (index, run) = suites.min_by_key(|(index, _)| {
            let check = &self.checks[*index];
            (
                proven.iter().all(|it| it.check != *index),
                !paths.iter().any(|it| it.is_in(&check.dir) && check.runner.runs(it)),
            )
        })?;
        let (check, cases) = (&self.checks[*index], proven.iter().filter(|it| it.check == *index).map(|it| &it.case));
        let scope = match () {
            () if !self.is_worth_narrowing(check) => run.scope.clone(),
            () if cases.clone().next().is_some() => self.only(*index, cases),
            () => check.narrowed(&self.relations.tests_reaching(paths, 2)),
        };
        (!scope.is_empty()).then_some((*index, scope))
    }

    pub(super) async fn probe(&mut self, attempt: &Attempt, proven: &[Failing], is_refactor: bool) -> Result<Probes> {
        let (mut probes, mut targets) = (Probes::default(), Vec::new());
        for edit in attempt.sources().into_iter().filter(|edit| edit.new.is_some()) {
            match (Target::of(edit), self.why_unsafe()) {
                (None, _) => probes.skip(&edit.path, None, "its language has no probes"),
                (Some(target), _) if target.functions.is_empty() => {}
                (Some(_), Some(why)) => probes.skip(&edit.path, None, why),
                (Some(_), None) if targets.len() == MAX_FILES => {
                    probes.skip(&edit.path, None, "the change has too many files")
                }
                (Some(target), None) => targets.push(target),
            }
        }
        let paths = Vec::from_iter(targets.iter().map(|target| target.edit.path.clone()));
        let Some((check, scope)) = self.to_record(attempt, proven, &paths).filter(|_| !targets.is_empty()) else {
            paths.iter().for_each(|path| probes.skip(path, None, "no test leads to it"));
            return Ok(probes);
        };
        let called = &targets.iter().flat_map(Target::names_used).collect();
        probes.recorded_all = scope == Scope::All;
        for (target, recording) in targets.iter().zip(self.record(&attempt.change.tree, &targets, check, &scope).await?)
        {
            let has_rivals = proven.iter().any(|it| it.check == check);
            self.probe_file(
                &Setting { attempt, target, check, called, is_refactor },
                &recording,
                has_rivals,
                &mut probes,
            )
            .await?;
        }
        Ok(probes)
    }

    async fn probe_file(
        &mut self,
        setting: &Setting<'_>,
        recording: &Recording,
        has_rivals: bool,
        probes: &mut Probes,
    ) -> Result<()> {
        let (target, tree, path) = (setting.target, &setting.attempt.change.tree, &setting.target.edit.path);
        let project = Project::new(&self.store, tree);
        let readme = tree.files().filter(|it| it.parent().is_root() && it.stem().eq_ignore_ascii_case("readme"));
        let (docs, mut subjects) = (readme.filter_map(|it| project.text(it)).collect::<String>(), Vec::new());
        let others = Vec::from_iter(self.rivals.iter().filter_map(|it| Project::new(&self.store, it).text(path)));
        for function in &target.functions {
            let is_executed = recording.was_loaded && probes.note_lines(target, function, recording);
            let name = function.qualified_name();
            let is_new = target.old_functions.iter().all(|it| it.qualified_name() != name);
            probes.alike.extend(
                (is_new && is_executed && setting.called.contains(function.name.as_str()))
                    .then(|| (path.clone(), name.clone())),
            );
            let recorded = recording.calls.get(&name).map_or(&[][..], Vec::as_slice);
            let obstacle = function
                .obstacle
                .or((subjects.len() == MAX_FUNCTIONS).then_some("the file has too many changed functions"));
            let rivalry = match has_rivals && obstacle.is_none() {
                true => Some(Rivalry {
                    others: &others,
                    edits: self.runner.plugins.cheap_edits(&target.excerpts(function)).await?,
                }),
                false => None,
            };
            match obstacle
                .map_or_else(|| Ok(target.subject(function, recorded, (&self.spec.task, &docs), rivalry)), Err)
            {
                Ok(subject) if subject.trial.calls.is_empty() => {
                    probes.skip(path, Some(function), "no test or example calls it with values that can be kept");
                }
                Ok(subject) => subjects.push((subject, is_executed)),
                Err(why) => probes.skip(path, Some(function), why),
            }
        }
        if subjects.is_empty() {
            return Ok(());
        }
        let trials = subjects.iter().map(|(subject, _)| subject.trial.clone()).collect();
        let all = self.try_calls(tree, target, setting.check, trials).await?;
        for (at, (subject, is_executed)) in subjects.iter().enumerate() {
            let outcomes = all.as_ref().map(|all| &all[at]).map_err(String::as_str);
            let inputs = outcomes.map_or(0, |it| it.new.iter().filter(|it| **it != Outcome::Unknown).count());
            let Some(outcomes) = outcomes.ok().filter(|_| inputs > 0) else {
                let why = outcomes.err().unwrap_or("its calls have effects, or go differently each time");
                probes.skip(path, Some(&subject.function), why);
                continue;
            };
            let (function, edits, rivals) =
                (subject.function.qualified_name(), subject.edits.len(), outcomes.rivals.len());
            probes.alike.extend(
                (*is_executed && target.keeps_defaults(&subject.function) && outcomes.agree(subject))
                    .then(|| (path.clone(), function.clone())),
            );
            probes.fitted.extend(outcomes.fits_only_tests(subject).then(|| path.clone()));
            probes.probed.push(Probed {
                file: path.clone(),
                function: Some(function),
                inputs,
                edits,
                rivals,
                skipped: None,
            });
            self.weigh(setting, subject, outcomes, probes).await?;
        }
        Ok(())
    }

    /// Adds the gravest thing that the outcomes show.
    async fn weigh(
        &mut self,
        setting: &Setting<'_>,
        subject: &Subject,
        outcomes: &Outcomes,
        probes: &mut Probes,
    ) -> Result<()> {
        let (function, calls) = (&subject.function, &subject.trial.calls);
        if let Some(example) = outcomes.broken_example(subject) {
            let (new, _) = outcomes.pair(Difference::Behaviour, example.call);
            let shown =
                Shown(calls[example.call].clone(), new.clone(), Outcome::Returns(example.value.clone(), String::new()));
            probes.object(Code::ExampleBroken, setting.witness(function, &shown, example.by));
        } else if let Some(call) = outcomes.new_fault(subject) {
            let shown = self.shrink(setting, subject, outcomes, (Difference::Fault, call)).await?;
            // No input is so far from what a function is meant for that a name may be undefined.
            let is_slip = matches!(&shown.1, Outcome::Crashes(error) if ["NameError", "UnboundLocalError", "ReferenceError"].contains(&error.as_str()));
            probes.object(
                if is_slip { Code::UndefinedName } else { Code::NewCrash },
                setting.witness(function, &shown, OtherVersion::Old),
            );
        } else if let Some(call) =
            outcomes.smallest(subject, Difference::Behaviour, ALL).filter(|_| setting.is_refactor)
        {
            let shown = self.shrink(setting, subject, outcomes, (Difference::Behaviour, call)).await?;
            probes.object(Code::BehaviourDiffers, setting.witness(function, &shown, OtherVersion::Old));
        } else if let Some(call) = outcomes.singled_out(subject) {
            let call = calls[call].written(&function.qualified_name(), setting.target.probing.spelling());
            let path = &setting.target.edit.path;
            probes.reasons.push(
                Code::SuspectValue
                    .because(format!(
                        "{path} mends the test's own `{call}` with its numbers, and next to no other call"
                    ))
                    .at(path, Some(function.lines.start + 1)),
            );
        } else if probes.question.is_none() && !self.dictates(subject) {
            self.look_for_rival(setting, subject, outcomes, probes).await?;
        }
        Ok(())
    }

    /// Whether the change only puts in numbers that the task gives, which then says what is right.
    fn dictates(&self, subject: &Subject) -> bool {
        let is_given = |number: &f64| self.spec.has_word(&number.to_string());
        subject.is_small_edit && !subject.new_numbers.is_empty() && subject.new_numbers.iter().all(is_given)
    }

    async fn look_for_rival(
        &mut self,
        setting: &Setting<'_>,
        subject: &Subject,
        outcomes: &Outcomes,
        probes: &mut Probes,
    ) -> Result<()> {
        let Setting { attempt, target, check, .. } = *setting;
        let allowed = if self.is_worth_narrowing(&self.checks[check]) { 1 } else { MAX_RIVAL_RUNS };
        for (number, call) in outcomes.dissenters(subject).into_iter().take(allowed.saturating_sub(probes.rival_runs)) {
            probes.rival_runs += 1;
            let Some(edit) = subject.edits.get(number) else { continue };
            let Some(rival) = self.passing_rival(attempt, target, edit, check).await? else { continue };
            let shown = self.shrink(setting, subject, outcomes, (Difference::Rival(number), call)).await?;
            let edited = target.edit.old_text.as_ref().map(|text| edit.within(text, 0..text.len()));
            let other_line =
                edited.and_then(|text| Some(ues_core::text::clip(text.lines().nth(edit.line)?.trim(), 200)));
            let witness = Witness { other_line, ..setting.witness(&subject.function, &shown, OtherVersion::Rival) };
            let call = shown.0.written(&subject.function.name, target.probing.spelling());
            let pin = |tree, outcome| self.pinned(tree, target, &subject.function, (&call, outcome));
            let trees = pin(&attempt.change.tree, &shown.1)?.zip(pin(&rival, &shown.2)?);
            let is_written = shown.0.arguments.iter().all(Value::is_plain)
                && shown.1.value().zip(shown.2.value()).is_none_or(|(a, b)| a != b);
            let question = Question { witness: witness.clone(), trees: trees.filter(|_| is_written).map(Into::into) };
            probes.reasons.push(question.reason());
            probes.witnesses.push(witness);
            probes.question = Some(question);
            break;
        }
        Ok(())
    }

    /// A simpler call that shows the same, as far as a few more rounds find one.
    async fn shrink(
        &mut self,
        setting: &Setting<'_>,
        subject: &Subject,
        outcomes: &Outcomes,
        (difference, call): (Difference, usize),
    ) -> Result<Shown> {
        let (trial, (new, other)) = (&subject.trial, outcomes.pair(difference, call));
        let mut shown = Shown(trial.calls.get(call).cloned().unwrap_or_default(), new.clone(), other.clone());
        let is_plain = outcomes.is_plain(difference, call);
        let (rivals, difference, pinned) = match difference {
            Difference::Rival(number) => {
                (Vec::from_iter(trial.rivals.get(number).cloned()), Difference::Rival(0), trial.pinned)
            }
            _ => (Vec::new(), difference, 0),
        };
        for _ in 0..MAX_SHRINKS {
            let simpler = smaller(&shown.0);
            if simpler.is_empty() || shown.1 == Outcome::Hangs {
                break;
            }
            let calls = [&trial.calls[..pinned], &simpler].concat();
            let round = Trial { calls: calls.clone(), pinned, rivals: rivals.clone(), ..trial.clone() };
            let found =
                self.try_calls(&setting.attempt.change.tree, setting.target, setting.check, vec![round]).await?;
            let Some(found) = found.ok().and_then(|mut it| it.pop()) else { break };
            let is_alike = |call: &usize| {
                let (new, other) = found.pair(difference, *call);
                found.shows(difference, *call)
                    && found.is_plain(difference, *call) == is_plain
                    && discriminant(new) == discriminant(&shown.1)
                    && discriminant(other) == discriminant(&shown.2)
            };
            let Some(call) = (pinned..calls.len()).filter(is_alike).min_by_key(|call| calls[*call].size()) else {
                break;
            };
            let (new, other) = found.pair(difference, call);
            shown = Shown(calls[call].clone(), new.clone(), other.clone());
        }
        Ok(shown)
    }
}
