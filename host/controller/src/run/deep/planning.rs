//! A DEEP run's plan: mapped, written, checked, and revised once.

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, reply};
use ues_core::Review;
use ues_core::text::clip;
use ues_ledger::work::Word;

use crate::Strategy;
use crate::plan::{self, Plan};
use crate::request::Attachment;
use crate::run::Run;
use crate::run::roles::Turn;
use crate::work::{Attestation, Item};

impl Run<'_> {
    /// Adds where the task's code is, in the mapper's words, to what later roles are told.
    pub(in crate::run) async fn map(&mut self) -> Result<()> {
        self.reporter.stage("map", "");
        let brief = Brief::new(Role::CodebaseMapper, Mode::Agent, self.task_prompt(Role::CodebaseMapper, None).await?);
        let said = self.consult(Turn::Open(&brief)).await?.map(|it| clip(&reply::without_verdict(&it.text), 4000));
        let note = |text| Attachment { title: "Where the code is".into(), text, stored: None };
        self.material.texts.extend(said.ok().filter(|text| !text.is_empty()).map(note));
        Ok(())
    }

    async fn check_plan(&mut self, plan: &Plan) -> Result<Review> {
        if let Err(why) = crate::work::require_harmless(self.snapshot.workspace(), plan) {
            return Ok(Review::Objected(why.to_string()));
        }
        let shown = plan.tasks.iter().map(|task| {
            let after: String = task.depends_on.iter().map(|on| format!(", after {}", plan.tasks[*on].id)).collect();
            format!("{}{after}: {}\n\n", task.id, task.brief(self.snapshot.workspace().focus()))
        });
        let shown = clip(&shown.collect::<String>(), self.budget(Role::PlanChecker));
        self.review(Role::PlanChecker, self.mode(), format!("Task: {}\n\nPlan:\n{shown}", self.request.task)).await
    }

    /// A plan that its checker has passed, or why there is none.
    async fn write_plan(&mut self) -> Result<Result<Plan, String>> {
        if self.strategy == Strategy::Direct {
            return Ok(Err("a model that works without tools cannot plan".into()));
        }
        self.map().await?;
        let (mut objection, mut why) = (String::new(), String::new());
        for _ in 0..2 {
            self.reporter.stage("plan", "");
            let brief =
                Brief::new(Role::Architect, Mode::Agent, self.task_prompt(Role::Architect, None).await? + &objection);
            let said = self.talk(Turn::Open(&brief), "").await?.text;
            why = match plan::from_reply(&said, &self.request.task, self.snapshot.workspace().focus()) {
                Ok(plan) => match self.check_plan(&plan).await? {
                    Review::Approved => return Ok(Ok(plan)),
                    Review::Objected(why) => why,
                    Review::Missing(why) => return Ok(Err(format!("the plan could not be checked: {why}"))),
                },
                Err(errors) => errors.join("; "),
            };
            objection = format!(
                "\n\nYour plan was:\n{}\n\nIt is rejected: {}\nWrite it again.",
                clip(&said, 4000),
                clip(&why, 1200)
            );
        }
        Ok(Err(format!("the architect gave no usable plan: {}", clip(&why, 300))))
    }

    /// The item's approved plan. It is written if there is none, and checked if it is the user's and not yet approved.
    pub(super) async fn settle_plan(&mut self, item: &Item, given: Option<Plan>, is_approved: bool) -> Result<Plan> {
        let (plan, checker, evidence) = match given {
            Some(plan) if is_approved => return Ok(plan),
            Some(plan) => match self.check_plan(&plan).await? {
                Review::Approved => (plan, Role::PlanChecker.name(), "it has no objection".into()),
                Review::Objected(why) | Review::Missing(why) => {
                    let hint =
                        format!("edit the plan, or approve it yourself: `{}`", item.look()?.standing.next_action);
                    let message = format!("the plan did not get past its checker: {why}");
                    anyhow::bail!(ues_core::Problem::new("plan-not-approved", message, hint));
                }
            },
            None => match self.write_plan().await? {
                Ok(plan) => (plan, Role::PlanChecker.name(), "it has no objection".into()),
                Err(why) => {
                    self.reporter.notice(&format!("{why}, so the work is done as one task, under the same gates"));
                    (Plan::single(&self.request.task)?, "host", why)
                }
            },
        };
        item.adopt_approved(&plan, &Attestation::new(Word::Pass, checker, &evidence), self.snapshot.fingerprint())?;
        Ok(plan)
    }
}
