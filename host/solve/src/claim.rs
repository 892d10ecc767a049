//! Claims about the code as it stands. The host's checks can refute one, and so can the verifier.

use anyhow::Result;
use ues_agents::Role;
use ues_core::text::listed;
use ues_core::{Code, Proof, Review, Verdict};
use ues_lang::words;
use ues_verify::{Failing, Findings};

use crate::pack::code_pack;
use crate::{Briefing, Conclusion, Crew, Gate, Strategy, prompts};

fn conclude(gate: &Gate, mut findings: Findings, review: &Review) -> Result<Conclusion> {
    findings.evidence.reasons.extend(gate.unseen(&findings.receipts));
    findings.evidence.fresh &= !gate.is_whole || gate.commands().store().snapshot()? == *gate.judge.base();
    Ok(Conclusion::of(findings, review))
}

/// Whether the task, which is a claim, holds.
pub async fn verify(briefing: &Briefing, crew: &mut Crew, gate: &Gate) -> Result<Conclusion> {
    let mut findings = gate.judge.unchanged();
    let (results, mut review) = (prompts::receipts(&findings.receipts), Review::Missing("it was not asked".into()));
    if !findings.red.is_empty() {
        let message = format!("the claim does not hold, since these fail: {}", Failing::describe(&findings.red));
        findings.evidence.reasons.push(Code::TargetRed.because(message).with_hint("have them fixed with `ues run`"));
    } else {
        let budget = if crew.strategy == Strategy::Direct { 1600 } else { crew.budget(Role::Verifier) };
        let code = code_pack(&briefing.code.corpus, &briefing.code.query, &[], budget).0.code;
        let message = format!(
            "{code}{}The host ran these checks:\n{results}\nQuestion: Is this true of the project? {}\n\nAnswer: Yes.",
            briefing.background(crew, budget / 4) + &gate.pages_at_start(briefing, budget / 3),
            briefing.task
        );
        review = crew.review(Role::Verifier, crew.answer_mode(), message, gate.judge.base()).await?;
    }
    if findings.evidence.is_tested() {
        findings.evidence.proof =
            Proof::Answer("nothing changed, the checks on it pass, and the verifier agrees".into());
    }
    let conclusion = conclude(gate, findings, &review)?;
    Ok(Conclusion { answer: (conclusion.verdict == Verdict::Pass).then(|| "The claim holds.".into()), ..conclusion })
}

/// Says that nothing is red in the host's own words, since it is the host that knows.
pub async fn nothing_found(briefing: &Briefing, crew: &mut Crew, gate: &Gate) -> Result<Conclusion> {
    let mut findings = gate.judge.unchanged();
    let ran = listed(findings.receipts.iter().map(|receipt| format!("`{}`", receipt.claim().command)));
    let (passed, is_tested) = (findings.evidence.tests_passed, findings.evidence.is_tested());
    let answer = match (is_vietnamese(&briefing.task), passed) {
        (false, 0) if is_tested => {
            format!("Ran {ran}: no check is red. Nothing was found to fix, and nothing was changed.")
        }
        (true, 0) if is_tested => {
            format!("Đã chạy {ran}: không có kiểm tra nào lỗi. Không tìm thấy lỗi cần sửa và không thay đổi gì.")
        }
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
    if is_tested {
        findings.evidence.proof = Proof::Answer("nothing changed, and every check passes".into());
        let results = prompts::receipts(&findings.receipts);
        let message =
            format!("The host ran these checks:\n{results}\nQuestion: Is any check failing?\n\nAnswer: {answer}");
        review = crew.review(Role::Verifier, crew.answer_mode(), message, gate.judge.base()).await?;
    }
    Ok(Conclusion { answer: Some(answer), ..conclude(gate, findings, &review)? })
}

fn is_vietnamese(text: &str) -> bool {
    const COMMON: [&str; 12] = ["loi", "sua", "tim", "kiem", "tra", "chay", "khong", "giup", "cac", "het", "cho", "va"];
    words::identifiers(&words::fold(text)).filter(|word| COMMON.contains(word)).count() >= 2
}
