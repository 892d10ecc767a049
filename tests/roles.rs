//! Where the specialists stand in a run, and users' own role files.

use crate::support::*;

const RISKY: &str = "Fix the late fee in the payment code, so that late_fee charges the rate for each day.";

#[test]
fn the_integration_verifier_and_at_high_risk_the_critic_can_veto() {
    for (task, profile, role) in [(TASK, "standard", "integration-verifier"), (RISKY, "standard", "critic")] {
        let script = Script::running(&[FIX]).then(role, [text("A caller passes weeks.\nUES_VERDICT: FAIL")]);
        let run = Project::python().run(task, &["--profile", profile, "--max-attempts", "1"], script);
        assert!(run.is("FAIL", "vetoed").reason("vetoed").unwrap()["message"].as_str().unwrap().contains(role));
    }
}

#[test]
fn a_user_can_override_a_role_but_not_let_a_reader_write() {
    let project = Project::python();
    let file = project.home.join(".config/ues/agents/Verifier.md");
    write(&file, "\u{feff}+++\r\ntools = [\"read\"]\r\n+++\r\nBe strict about rounding.\r\n");
    let run = project.run(TASK, &[], Script::running(&[FIX]));
    let verifier = run.is("PASS", "verified").openings("verifier")[0];
    assert_eq!(verifier.texts("system").concat(), "UES role: verifier\nBe strict about rounding.");
    assert_eq!(verifier.tools(), ["read"]);

    write(&file, "+++\ntools = [\"write\"]\n+++\n");
    project.run(TASK, &[], Script::default()).is("BLOCKED", "bad-config");
}
