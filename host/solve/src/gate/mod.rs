//! What a change has to get past: the host's checks, a plan's terms, the pages, and then the reviewers.

mod components;
mod grants;
mod installs;
mod question;
mod verdict;

use std::rc::Rc;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use ues_agents::Role;
use ues_core::{Change, Reason, RepoPath, Tree};
use ues_lang::dependencies::Install;
use ues_lang::{CheckKind, Globs};
use ues_plugins::{Profile, Risk};
use ues_verify::{CheckRunner, Commands, Findings, Judge};
use ues_workspace::{Overlap, Store};

use crate::components::{Components, Toolkit};
use crate::pages::Sight;
use crate::{Approval, Briefing, Reporter, Request, Services, Stage};

pub const OVERLAP_HINT: &str = "your edits are kept; run again";

/// What a plan asks of a change, beyond what any run does.
pub trait Terms {
    fn allows(&self, path: &RepoPath) -> bool;

    /// Adds to `findings`, or softens those that other tasks may yet mend.
    fn hold<'a>(
        &'a self,
        change: &'a Change,
        runner: &'a mut CheckRunner,
        findings: &'a mut Findings,
    ) -> LocalBoxFuture<'a, Result<()>>;

    /// Is told of each attempt after the first, and of why the last one failed.
    fn retry(&self, attempt: u32, failure: &str) -> Result<()>;
}

pub struct Gate {
    pub judge: Judge,
    /// Asked in this order, until one does not approve.
    pub reviewers: Vec<Role>,
    pub terms: Option<Box<dyn Terms>>,
    /// Whether the change is the whole of what the user gets, and not one task of a plan.
    pub is_whole: bool,
    /// The installs that have run in the checks' view.
    pub installed: Vec<Install>,
    /// What the search has against the change in hand, which no check would show.
    pub(crate) doubt: Option<Reason>,
    pub(crate) sight: Sight,
    /// Where `setup` runs.
    dir: RepoPath,
    approval: Approval,
    reporter: Rc<Reporter>,
    components: Rc<Components>,
    /// A required component that cannot be had.
    pub(crate) missing: Option<Reason>,
}

impl Gate {
    /// For changes to `briefing`'s code. `known` is a tree to take the checks from if that has no tests to run.
    pub async fn open(
        request: &Request,
        briefing: &Briefing,
        (store, known): (&Store, &Tree),
        services: &Services,
        reporter: &Rc<Reporter>,
    ) -> Result<Self> {
        let (config, base, decision) = (&services.config, briefing.code.corpus.tree(), &briefing.decision);
        let mut toolkit = Toolkit::open(&services.components, store, base).await?;
        let mut checks = toolkit.checks(&request.checks, config)?;
        if checks.iter().all(|check| check.kind != CheckKind::Test) && known != base {
            toolkit = Toolkit::open(&services.components, store, known).await?;
            checks = toolkit.checks(&request.checks, config)?;
        }
        let (supervisor, limits) = (&services.environment.supervisor, services.limits(decision, request.check_timeout));
        let mut runner =
            CheckRunner::new(Commands::new(store, supervisor, &checks, config.checks.clone(), limits)?, toolkit)?;
        let announcer = Rc::clone(reporter);
        runner.announce = Box::new(move |command: &str| announcer.detail(command));
        runner.reuses_receipts = decision.risk != Risk::High;
        runner.components = services.components.sandbox.used.clone();

        let own_tests = request.earlier.as_ref().map_or(&[][..], |it| &it.own_tests);
        let given = Globs::new(&[&request.may_edit, own_tests].concat(), store.workspace().focus())?;
        let editable = [given, Globs::new(&config.checks.may_edit, &config.dir)?]
            .into_iter()
            .filter(|it| it.texts().next().is_some());
        let mut judge =
            Judge::new(runner, checks, briefing.spec(editable.collect()), base.clone(), Rc::new(briefing.code.clone()));
        let sight = Sight::open(briefing, store, (config, &request.checks), &judge.runner.commands, reporter)?;
        sight.join(&mut judge);
        let reviewers = [
            (Role::Verifier, true),
            (Role::IntegrationVerifier, decision.profile != Profile::Fast),
            (Role::Critic, decision.risk == Risk::High),
        ];
        Ok(Self {
            judge,
            reviewers: reviewers.into_iter().filter_map(|(role, is_required)| is_required.then_some(role)).collect(),
            terms: None,
            is_whole: true,
            installed: Vec::new(),
            doubt: None,
            sight,
            dir: config.dir.clone(),
            approval: request.install,
            reporter: Rc::clone(reporter),
            components: Rc::clone(&services.components),
            missing: services.missing.first().cloned(),
        })
    }

    pub fn commands(&self) -> &Commands {
        &self.judge.runner.commands
    }

    /// Runs the project's `setup`. Returns why it failed, if it did.
    pub async fn set_up(&mut self, tree: &Tree) -> Result<Option<Reason>> {
        self.judge.runner.set_up(tree, &self.dir).await
    }

    pub async fn tear_down(&mut self) {
        self.judge.runner.tear_down(&self.dir).await;
    }

    /// Finds the targets. Returns why no change could be judged, if none could.
    pub async fn take_baseline(&mut self) -> Result<Option<Reason>> {
        if self.missing.is_some() {
            return Ok(self.missing.clone());
        }
        self.settle_gaps().await?;
        loop {
            self.reporter.stage(Stage::Baseline, "");
            let obstacle = match self.set_up(&self.judge.base().clone()).await? {
                Some(reason) => Some(reason),
                None => self.judge.take_baseline().await?,
            };
            match obstacle {
                Some(reason) if self.is_granted(&reason).await? => self.tear_down().await,
                obstacle => return Ok(obstacle),
            }
            self.judge.rebase(self.judge.base().clone());
        }
    }

    /// All the host's evidence on a change. An install may add its lock files to that.
    pub async fn examine(&mut self, change: &mut Change) -> Result<Findings> {
        self.reporter.stage(Stage::Check, "");
        change.tree = self.commands().store().unmask(change)?;
        let mut findings = self.evaluate_with_installs(change).await?;
        // A question says the same, and can be answered.
        findings.evidence.reasons.extend(self.doubt.clone().filter(|_| findings.question.is_none()));
        self.ask_gates(change, &mut findings).await?;
        if let Some(terms) = &self.terms {
            terms.hold(change, &mut self.judge.runner, &mut findings).await?;
        }
        Ok(findings)
    }

    /// Moves `change` onto whatever the user has saved since its base was taken. Says whether there was anything.
    pub fn catch_up(&mut self, change: &mut Change) -> Result<bool> {
        let store = self.commands().store();
        let Some(now) = self.is_whole.then(|| store.snapshot()).transpose()?.filter(|now| *now != change.base) else {
            return Ok(false);
        };
        let tree = store.merge(&now, &change.all(), Overlap::Merge)?.map_err(|clash| clash.problem(OVERLAP_HINT))?;
        self.judge.rebase(now.clone());
        *change = Change { base: now, tree };
        Ok(true)
    }
}
