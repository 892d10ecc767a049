//! From the host's findings to a verdict, by way of the reviewers.

use anyhow::Result;
use ues_agents::{Mode, Role};
use ues_core::{Change, Review};
use ues_verify::Findings;

use super::Gate;
use crate::{Briefing, Conclusion, Crew};

impl Gate {
    /// What the reviewers say of a change that the host has not rejected.
    pub async fn review(
        &self,
        briefing: &Briefing,
        crew: &mut Crew,
        change: &Change,
        findings: &Findings,
    ) -> Result<Review> {
        let mut review = Review::Approved;
        crew.equip(self)?;
        // Without tools it cannot open a caller, and would only read the diff that the verifier has just read.
        let has_nothing_to_add = crew.mode() == Mode::Direct && self.reviewers.contains(&Role::Verifier);
        for role in self.reviewers.iter().filter(|role| **role != Role::IntegrationVerifier || !has_nothing_to_add) {
            let prompt = briefing.review_prompt(crew, *role, change, findings).await?;
            review = crew.review(*role, crew.mode(), prompt, &change.tree).await?;
            if review != Review::Approved {
                break;
            }
        }
        let look = self.sight.behind(&findings.receipts).filter(|_| self.is_whole);
        if let Some(look) = look.filter(|_| !matches!(review, Review::Objected(_))) {
            let seen = self.review_pages(briefing, crew, &look, &change.tree).await?;
            review = if seen == Review::Approved { review } else { seen };
        }
        Ok(review)
    }

    pub fn decide(&self, briefing: &Briefing, mut findings: Findings, review: &Review) -> Conclusion {
        if !findings.rejected() {
            self.weigh_pages(briefing, &mut findings);
        }
        findings.evidence.reasons.extend(self.components.sandbox.faults().into_iter().filter(|_| self.is_whole));
        Conclusion::of(findings, review)
    }

    /// If the user has saved something meanwhile, `change` is moved onto that and examined once more.
    pub async fn verdict_on(
        &mut self,
        briefing: &Briefing,
        crew: &mut Crew,
        change: &mut Change,
        mut findings: Findings,
    ) -> Result<Conclusion> {
        let mut review = Review::Missing("it was not asked".into());
        if !findings.rejected() {
            review = self.review(briefing, crew, change, &findings).await?;
            if !matches!(review, Review::Objected(_)) && (self.catch_up(change)? || !findings.evidence.fresh) {
                findings = self.examine(change).await?;
            }
        }
        Ok(self.decide(briefing, findings, &review))
    }
}
