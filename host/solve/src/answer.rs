//! Tasks that change nothing: a question, a review, a plan and the like.

use anyhow::Result;
use ues_agents::reply::{self, Word};
use ues_agents::{Brief, Mode, Role, Sampling};
use ues_context::{Citation, Corpus, PackOrder, Site, citations, fenced, locate, pack, supporting_citations};
use ues_core::text::{clip, clip_middle, listed};
use ues_core::{Change, Code, Evidence, Proof, Reason, RepoPath, Review, Verdict, decide};

use crate::code_map::failure;
use crate::compaction::Reader;
use crate::request::Attachment;
use crate::{Briefing, Conclusion, Crew, Gate, Purpose, Stage, Strategy, Turn, prompts};

/// A small model reads slowly, and is lost in more than this.
const DIRECT_PACK_BYTES: usize = 2400;

/// A change to review, with what the host has found in it.
pub struct UnderReview<'a> {
    pub change: &'a Change,
    pub judged: &'a Conclusion,
}

fn place(citation: &Citation) -> String {
    format!("{}:{}", citation.path, citation.line)
}

/// Who answers, and who checks the answer.
fn answerers(purpose: Purpose) -> (Role, Role) {
    match purpose {
        Purpose::Plan => (Role::Architect, Role::PlanChecker),
        Purpose::Debug => (Role::Debugger, Role::Verifier),
        Purpose::Review | Purpose::Audit => (Role::Reviewer, Role::Verifier),
        Purpose::Research => (Role::Researcher, Role::Verifier),
        Purpose::Critique => (Role::Critic, Role::Verifier),
        _ => (Role::Executor, Role::Verifier),
    }
}

/// Adds where the task's code is, in the mapper's words, to what later roles are told.
pub async fn map(briefing: &mut Briefing, crew: &mut Crew, gate: &Gate) -> Result<()> {
    crew.reporter.stage(Stage::Map, "");
    let brief = Brief::new(
        Role::CodebaseMapper,
        Mode::Agent,
        briefing.task_prompt(crew, gate, Role::CodebaseMapper, None).await?,
    );
    let said = crew
        .consult(Turn::Open(&brief), gate.judge.base())
        .await?
        .map(|it| clip(&reply::without_verdict(&it.text), 4000));
    let note = |text| Attachment { title: "Where the code is".into(), text, stored: None };
    briefing.material.texts.extend(said.ok().filter(|text| !text.is_empty()).map(note));
    Ok(())
}

/// What the host knows of the subject: the failures to debug, or the change to review.
async fn subject(
    briefing: &mut Briefing,
    crew: &Crew,
    gate: &Gate,
    reviewed: Option<&UnderReview<'_>>,
    budget: usize,
) -> Result<String> {
    let suggest = |paths: Vec<RepoPath>| paths.into_iter().map(|path| (path, None)).take(12).collect();
    let (code, targets) = (&mut briefing.code, gate.judge.targets());
    Ok(match (briefing.purpose, reviewed) {
        (Purpose::Debug, _) if !targets.is_empty() => {
            let reader = if crew.strategy == Strategy::Direct { Reader::Toolless } else { Reader::Child };
            format!("These fail:\n{}\n", prompts::failures(&crew.readable(targets, budget / 2, reader).await?, budget))
        }
        (_, Some(UnderReview { change, judged })) => {
            let files: Vec<_> = change.files().into_iter().filter(|file| !file.path.is_secret()).take(200).collect();
            code.query.suggested = suggest(files.iter().map(|file| file.path.clone()).collect());
            let diff = fenced("diff", &clip_middle(&crew.store().diff(&files)?, budget));
            let found: String = judged.reasons.iter().map(|it| format!("- {}\n", clip(&it.message, 300))).collect();
            format!(
                "{}The change:\n{diff}\nThe host's checks:\n{}{}\n",
                ues_context::project_rules(
                    &code.corpus,
                    &Vec::from_iter(files.iter().map(|it| it.path.parent())),
                    budget
                ),
                prompts::receipts(&judged.receipts),
                clip(&found, budget / 3)
            )
        }
        (Purpose::Audit, _) if code.query.files().is_empty() || briefing.task == Purpose::Audit.default_task() => {
            let hotspots = code.corpus.graph(true).hotspots.into_iter().map(|it| it.path.clone());
            code.query.suggested = suggest(hotspots.filter(|path| !ues_lang::is_test_support(path.as_str())).collect());
            String::new()
        }
        _ => String::new(),
    })
}

/// The brief for one attempt, and the code that it shows.
async fn brief(
    briefing: &Briefing,
    crew: &Crew,
    role: Role,
    sites: &[Site],
    (subject, rest): (&str, &str),
) -> Result<(Brief, String)> {
    let (mode, attempt) = (crew.answer_mode(), crew.reporter.attempt.get());
    let most = if mode == Mode::DirectAnswer { DIRECT_PACK_BYTES * attempt as usize } else { usize::MAX };
    let budget = crew.budget(role).min(most);
    let guidance = if mode.has_tools() {
        crew.user_rules(budget) + &briefing.guidance(crew, role).await? + &briefing.notes(budget / 10)
    } else {
        String::new()
    };
    let order = PackOrder {
        budget: budget.saturating_sub(guidance.len() + subject.len() / 2),
        numbered: true,
        test_hints: false,
    };
    let code = pack(&briefing.code.corpus, &briefing.code.query, sites, &[], order).code;
    let message =
        format!("{guidance}{code}{subject}{}{rest}Question: {}", briefing.background(crew, budget / 2), briefing.task);
    let temperature = if attempt == 1 { 0.0 } else { 0.5 };
    let sampling = Sampling { temperature, max_tokens: 300, stop: Vec::new(), prefill: String::new() };
    let (images, sampling) = (briefing.material.images.clone(), (mode == Mode::DirectAnswer).then_some(sampling));
    Ok((Brief { images, sampling, ..Brief::new(role, mode, message) }, code))
}

/// What an answer rests on, and what is wrong with its citations.
fn grounds(text: &str, cited: &[Citation], has_pages: bool) -> Evidence {
    let invented: Vec<String> = cited.iter().filter(|citation| citation.text.is_none()).map(place).collect();
    let fault = match () {
        () if text.is_empty() => Some(Code::BadCitation.because("the model gave no answer")),
        () if !invented.is_empty() => {
            Some(Code::BadCitation.because(format!("the answer cites what does not exist: {}", listed(&invented))))
        }
        () => {
            (cited.is_empty() && !has_pages).then(|| Code::NoCitations.because("the answer cites no line of the code"))
        }
    };
    let basis = match cited.is_empty() {
        true => "nothing changed, and the host's browser looked at the pages".into(),
        false => format!("nothing changed, and its citations exist: {}", listed(cited.iter().map(place))),
    };
    Evidence { fresh: true, proof: Proof::Answer(basis), reasons: Vec::from_iter(fault), ..Evidence::default() }
}

/// Why a review stands in the way of its change, if it does. It has to approve in so many words.
async fn objection(crew: &mut Crew, gate: &Gate, brief: &Brief, said: &str) -> Result<Option<Reason>> {
    let mut word = reply::verdict(said);
    if word.is_none() {
        let question = format!("May the change be merged as it is? {}", prompts::ASK_FOR_VERDICT);
        word = crew
            .consult(Turn::FollowUp(brief, &question), gate.judge.base())
            .await?
            .ok()
            .and_then(|it| reply::verdict(&it.text));
    }
    Ok(match word {
        Some(Word::Pass) => None,
        Some(Word::Fail) => {
            Some(Code::Vetoed.because("the review objects to the change").with_hint("mend what it names"))
        }
        _ => Some(
            Code::NoReview.because("the review does not say whether the change may be merged").with_hint("read it"),
        ),
    })
}

pub async fn answer(
    briefing: &mut Briefing,
    crew: &mut Crew,
    gate: &Gate,
    reviewed: Option<UnderReview<'_>>,
) -> Result<Conclusion> {
    let ((role, checker), tree) = (answerers(briefing.purpose), gate.judge.base());
    if role == Role::Architect && crew.strategy == Strategy::Agent {
        map(briefing, crew, gate).await?;
    }
    let room = if crew.strategy == Strategy::Direct { 900 } else { crew.budget(role) / 2 };
    let subject = subject(briefing, crew, gate, reviewed.as_ref(), room).await?;
    let pages = gate.pages_at_start(briefing, crew.budget(role) / 3);
    let receipts = if pages.is_empty() { Vec::new() } else { gate.judge.unchanged().receipts };
    let failures: Vec<_> = gate.judge.targets().iter().map(|target| failure(&target.case)).collect();
    let corpus = &briefing.code.corpus;
    let (sites, mut rejected) = (locate(corpus, &briefing.code.query, &failures, &[]), String::new());
    loop {
        crew.reporter.attempt.update(|attempt| attempt + 1);
        crew.reporter.stage(Stage::Answer, "");
        let (brief, code) = brief(briefing, crew, role, &sites, (&subject, &format!("{pages}{rejected}"))).await?;
        let said = crew.talk(Turn::Open(&brief), tree, "").await?.text;
        let text = reply::without_verdict(&said);
        let mut cited = citations(corpus, &text);
        if cited.is_empty() {
            cited = supporting_citations(corpus, &sites[..sites.len().min(12)], &text);
        }
        let mut evidence = grounds(&text, &cited, !pages.is_empty());
        evidence.reasons.extend(gate.unseen(&receipts));
        let (mut review, mut stance) = (Review::Missing("it was not asked".into()), None);
        if !evidence.reasons.iter().any(Reason::rejects) {
            if reviewed.is_some() {
                stance = objection(crew, gate, &brief, &said).await?;
            }
            let line = |citation: &Citation| {
                format!("{}: {}\n", place(citation), citation.text.as_deref().unwrap_or_default())
            };
            let lines: String = cited.iter().map(line).collect();
            let message =
                format!("{code}{pages}Question: {}\n\nAnswer: {text}\n\nCited lines:\n{lines}", briefing.task);
            review = crew.review(checker, brief.mode, message, tree).await?;
        }
        let store = crew.store();
        let now = Corpus::new(store.workspace(), store.snapshot()?, store.contents());
        evidence.fresh = citations(&now, &text) == citations(corpus, &text);
        let mut conclusion = Conclusion::new(decide(&evidence, &review), receipts.clone());
        if conclusion.verdict != Verdict::Fail || !crew.reporter.has_attempt_left() {
            conclusion.add(stance);
            cited.retain(|it| it.text.is_some());
            return Ok(Conclusion { answer: Some(text).filter(|it| !it.is_empty()), citations: cited, ..conclusion });
        }
        rejected = format!("An earlier answer was rejected:\n{}\n", prompts::reasons(&conclusion.reasons));
    }
}
