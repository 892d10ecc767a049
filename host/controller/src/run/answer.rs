//! Runs that change nothing: a question, or a search that finds nothing to fix.

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, Sampling, reply};
use ues_context::{Citation, Corpus, PackOrder, citations, fenced, locate, pack, supporting_citations};
use ues_core::text::{clip_middle, listed};
use ues_core::{Code, Evidence, Proof, RepoPath, Review, Verdict, decide};
use ues_syntax::words;
use ues_workspace::{Author, git};

use super::roles::Turn;
use super::surroundings::failure;
use super::{Conclusion, Run, prompts};
use crate::compaction::Reader;
use crate::{Purpose, Strategy};

/// A small model reads slowly, and is lost in more than this.
const DIRECT_PACK_BYTES: usize = 2400;

fn place(citation: &Citation) -> String {
    format!("{}:{}", citation.path, citation.line)
}

impl Run<'_> {
    fn answer_mode(&self) -> Mode {
        if self.strategy == Strategy::Direct { Mode::DirectAnswer } else { Mode::Answer }
    }

    /// Who answers, and who checks the answer.
    fn answerers(&self) -> (Role, Role) {
        match self.request.purpose {
            Purpose::Plan => (Role::Architect, Role::PlanChecker),
            Purpose::Debug => (Role::Debugger, Role::Verifier),
            Purpose::Review | Purpose::Audit => (Role::Reviewer, Role::Verifier),
            Purpose::Research => (Role::Researcher, Role::Verifier),
            Purpose::Critique => (Role::Critic, Role::Verifier),
            _ => (Role::Executor, Role::Verifier),
        }
    }

    /// What the host knows of the subject: the failures to debug, or the change to review.
    async fn subject(&mut self, budget: usize) -> Result<String> {
        let workspace = self.snapshot.workspace().clone();
        let suggest = |paths: Vec<RepoPath>| paths.into_iter().map(|path| (path, None)).take(12).collect();
        Ok(match self.request.purpose {
            Purpose::Debug if !self.judge.targets().is_empty() => {
                let reader = if self.strategy == Strategy::Direct { Reader::Toolless } else { Reader::Child };
                format!(
                    "These fail:\n{}\n",
                    prompts::failures(&self.readable(self.judge.targets(), budget / 2, reader).await?, budget)
                )
            }
            Purpose::Review => {
                let (paths, diff) = git::pending_change(&workspace)?;
                self.around.query.suggested = suggest(paths);
                if diff.is_empty() {
                    diff
                } else {
                    format!("The change:\n{}\n", fenced("diff", &clip_middle(&diff, budget)))
                }
            }
            Purpose::Audit
                if self.around.query.files().is_empty() || self.request.task == Purpose::Audit.default_task() =>
            {
                let hotspots = self.around.corpus.graph(true).hotspots.into_iter().map(|it| it.path.clone());
                self.around.query.suggested =
                    suggest(hotspots.filter(|path| !ues_syntax::is_test_support(path.as_str())).collect());
                String::new()
            }
            _ => String::new(),
        })
    }

    pub(super) async fn answer(&mut self) -> Result<Conclusion> {
        let (role, checker) = self.answerers();
        if role == Role::Architect && self.strategy == Strategy::Agent {
            self.map().await?;
        }
        let subject = self.subject(if self.strategy == Strategy::Direct { 900 } else { self.budget(role) / 2 }).await?;
        let (receipts, pages) = (self.judge.unchanged().receipts, self.pages_at_start(self.budget(role) / 3));
        let receipts = if pages.is_empty() { Vec::new() } else { receipts };
        let failures: Vec<_> = self.judge.targets().iter().map(|target| failure(&target.case)).collect();
        let sites = locate(&self.around.corpus, &self.around.query, &failures, &[]);
        let mut objection = String::new();
        loop {
            self.reporter.attempt.update(|attempt| attempt + 1);
            self.reporter.stage("answer", "");
            let (mode, attempt) = (self.answer_mode(), self.reporter.attempt.get());
            let budget = if mode == Mode::DirectAnswer {
                self.budget(role).min(DIRECT_PACK_BYTES * attempt as usize)
            } else {
                self.budget(role)
            };
            let notes = crate::memory::notes(&self.recalled, budget / 10);
            let guidance = if mode.has_tools() { self.guidance(role).await? + &notes } else { String::new() };
            let order = PackOrder {
                budget: budget.saturating_sub(guidance.len() + subject.len() / 2),
                numbered: true,
                test_hints: false,
            };
            let code = pack(&self.around.corpus, &self.around.query, &sites, &[], order).code;
            let mut brief = Brief::new(
                role,
                mode,
                format!(
                    "{guidance}{code}{subject}{pages}{}{objection}Question: {}",
                    self.background(budget / 2),
                    self.request.task
                ),
            );
            brief.images = self.material.images.clone();
            brief.sampling = (mode == Mode::DirectAnswer).then(|| Sampling {
                temperature: if attempt == 1 { 0.0 } else { 0.5 },
                max_tokens: 300,
                stop: Vec::new(),
                prefill: String::new(),
            });
            let text = reply::without_verdict(&self.talk(Turn::Open(&brief), "").await?.text);

            let mut cited = citations(&self.around.corpus, &text);
            if cited.is_empty() {
                cited = supporting_citations(&self.around.corpus, &sites[..sites.len().min(12)], &text);
            }
            let invented: Vec<String> = cited.iter().filter(|citation| citation.text.is_none()).map(place).collect();
            let mut evidence = Evidence {
                fresh: true,
                proof: Proof::Answer(match cited.is_empty() {
                    true => "nothing changed, and the host's browser looked at the pages".into(),
                    false => format!("nothing changed, and its citations exist: {}", listed(cited.iter().map(place))),
                }),
                reasons: Vec::from_iter(self.unseen(&receipts)),
                ..Evidence::default()
            };
            evidence.reasons.extend(match () {
                () if text.is_empty() => Some(Code::BadCitation.because("the model gave no answer")),
                () if !invented.is_empty() => Some(
                    Code::BadCitation.because(format!("the answer cites what does not exist: {}", listed(&invented))),
                ),
                () => (cited.is_empty() && pages.is_empty())
                    .then(|| Code::NoCitations.because("the answer cites no line of the code")),
            });
            let mut review = Review::Missing("it was not asked".into());
            if !evidence.reasons.iter().any(|reason| reason.rejects()) {
                let lines: String = cited
                    .iter()
                    .map(|citation| format!("{}: {}\n", place(citation), citation.text.as_deref().unwrap_or_default()))
                    .collect();
                review = self
                    .review(
                        checker,
                        mode,
                        format!(
                            "{code}{pages}Question: {}\n\nAnswer: {text}\n\nCited lines:\n{lines}",
                            self.request.task
                        ),
                    )
                    .await?;
            }
            self.snapshot.hand_to(Author::User)?;
            let now = Corpus::new(self.snapshot.workspace(), self.snapshot.tree().clone(), self.snapshot.contents());
            evidence.fresh =
                self.snapshot.changes().is_empty() && citations(&now, &text) == citations(&self.around.corpus, &text);

            let conclusion = Conclusion::new(decide(&evidence, &review), receipts.clone());
            if conclusion.verdict != Verdict::Fail {
                return Ok(Conclusion { answer: Some(text), citations: cited, ..conclusion });
            }
            if attempt >= self.reporter.max_attempts.get() {
                return Ok(conclusion);
            }
            objection = format!("An earlier answer was rejected:\n{}\n", prompts::reasons(&conclusion.reasons));
        }
    }

    /// Says what ran, in the host's own words, since it is the host that knows.
    pub(super) async fn report_nothing_found(&mut self) -> Result<Conclusion> {
        let mut findings = self.judge.unchanged();
        let ran = listed(findings.receipts.iter().map(|receipt| format!("`{}`", receipt.claim().command)));
        let passed = findings.evidence.tests_passed;
        let answer = match (is_vietnamese(&self.request.task), passed) {
            (false, 0) => "No test ran, so nothing was found and nothing was changed.".to_owned(),
            (true, 0) => "Không có test nào chạy, nên không tìm thấy lỗi và không thay đổi gì.".to_owned(),
            (false, _) => format!(
                "Ran {ran}: no check is red, and {passed} tests pass. Nothing was found to fix, and nothing was changed."
            ),
            (true, _) => format!(
                "Đã chạy {ran}: không có kiểm tra nào lỗi, {passed} test đều qua. Không tìm thấy lỗi cần sửa và không thay đổi gì."
            ),
        };
        let mut review = Review::Approved;
        if passed > 0 {
            findings.evidence.proof = Proof::Answer("nothing changed, and every check passes".into());
            let results = prompts::receipts(&findings.receipts);
            review = self
                .review(
                    Role::Verifier,
                    self.answer_mode(),
                    format!(
                        "The host ran these checks:\n{results}\nQuestion: Is any check failing?\n\nAnswer: {answer}"
                    ),
                )
                .await?;
        }
        findings.evidence.reasons.extend(self.unseen(&findings.receipts));
        self.snapshot.hand_to(Author::User)?;
        findings.evidence.fresh = findings.is_fresh(&self.snapshot);
        Ok(Conclusion {
            answer: Some(answer),
            ..Conclusion::new(decide(&findings.evidence, &review), findings.receipts)
        })
    }
}

fn is_vietnamese(text: &str) -> bool {
    const COMMON: [&str; 12] = ["loi", "sua", "tim", "kiem", "tra", "chay", "khong", "giup", "cac", "het", "cho", "va"];
    words::identifiers(&words::fold(text)).filter(|word| COMMON.contains(word)).count() >= 2
}
