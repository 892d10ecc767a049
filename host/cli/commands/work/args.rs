//! The actions of `ues work`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum, value_parser};
use ues_api::work::DEFAULT_LEASE_MS;
use ues_ledger::work::{Slug, Word};

use crate::args::Dir;

#[derive(Args)]
pub struct Named {
    /// The work item: lowercase letters and digits, joined by dashes
    pub slug: Slug,
    #[command(flatten)]
    pub dir: Dir,
}

#[derive(Args)]
pub struct OfTask {
    /// The work item's name
    pub slug: Slug,
    /// The task's id in the plan
    pub task: String,
    #[command(flatten)]
    pub dir: Dir,
}

#[derive(Args)]
pub struct Leased {
    #[command(flatten)]
    pub of: OfTask,
    /// What `start` gave
    #[arg(long, value_name = "ID")]
    pub run_id: String,
}

#[derive(Args)]
pub struct Evidence {
    /// What was done or seen, in words
    #[arg(long = "evidence", value_name = "TEXT")]
    pub text: String,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum WordName {
    Pass,
    Fail,
    Partial,
}

impl From<WordName> for Word {
    fn from(name: WordName) -> Self {
        match name {
            WordName::Pass => Self::Pass,
            WordName::Fail => Self::Fail,
            WordName::Partial => Self::Partial,
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Begin a work item
    Init {
        #[command(flatten)]
        work: Named,
        /// What the work is to achieve
        #[arg(long)]
        goal: String,
    },
    /// Give it a PLAN.json, which then needs approval
    Plan {
        /// The work item's name
        slug: Slug,
        /// The PLAN.json
        file: PathBuf,
        #[command(flatten)]
        dir: Dir,
    },
    /// Bind a reviewer's word on the plan or on the integration to both as they are
    GateReceipt {
        /// The work item's name
        slug: String,
        /// plan or integration
        gate: String,
        #[command(flatten)]
        dir: Dir,
        #[command(flatten)]
        evidence: Evidence,
        /// The reviewer's word
        #[arg(long, default_value = "PASS", ignore_case = true)]
        verdict: WordName,
        /// Who gives it
        #[arg(long, default_value = "user")]
        verifier: String,
        /// The reviewer's session
        #[arg(long)]
        session_id: Option<String>,
        /// The reviewer's report
        #[arg(long, value_name = "FILE")]
        report_file: Option<PathBuf>,
        /// Write the receipt here too
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Approve the plan as it is
    ApprovePlan {
        #[command(flatten)]
        work: Named,
        #[command(flatten)]
        evidence: Evidence,
        /// From `gate-receipt`; a strict plan needs it
        #[arg(long, value_name = "FILE")]
        receipt_file: Option<PathBuf>,
    },
    /// Lease a task that is ready, and print its context
    Start {
        #[command(flatten)]
        of: OfTask,
        /// How long the lease lasts
        #[arg(long, default_value_t = DEFAULT_LEASE_MS, value_name = "N", value_parser = value_parser!(u64).range(1..=604_800_000))]
        lease_ms: u64,
    },
    /// Run a task's check for a receipt, and exit with its status
    #[command(name = "verify-command")]
    Verify {
        #[command(flatten)]
        lease: Leased,
        /// The command, after `--`
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Record an agent's word on a task, which can veto it
    AgentReceipt {
        #[command(flatten)]
        lease: Leased,
        #[command(flatten)]
        evidence: Evidence,
        /// The agent's word
        #[arg(long, ignore_case = true)]
        verdict: WordName,
        /// Who gives it
        #[arg(long, default_value = "verifier")]
        verifier: String,
    },
    /// End a task as done; a strict one needs fresh receipts for its checks
    Complete {
        #[command(flatten)]
        lease: Leased,
        #[command(flatten)]
        evidence: Evidence,
        /// A report on the task
        #[arg(long, value_name = "FILE")]
        report_file: Option<PathBuf>,
    },
    /// End a task as failed; it can be started again
    Fail {
        #[command(flatten)]
        lease: Leased,
        /// Why it failed
        #[arg(long)]
        reason: String,
    },
    /// Give the verdict on the whole; for PASS, the host runs every task's checks
    VerifyIntegration {
        #[command(flatten)]
        work: Named,
        #[command(flatten)]
        evidence: Evidence,
        /// The verdict
        #[arg(long, ignore_case = true)]
        verdict: WordName,
        /// From `gate-receipt`; a strict plan needs it for PASS
        #[arg(long, value_name = "FILE")]
        receipt_file: Option<PathBuf>,
        /// A report on the whole
        #[arg(long, value_name = "FILE")]
        report_file: Option<PathBuf>,
    },
    /// End the work, if the tree is as it was verified
    Finalize {
        #[command(flatten)]
        work: Named,
        #[command(flatten)]
        evidence: Evidence,
    },
    /// Say where a work item stands, or list them all
    Status {
        /// The work item's name [default: all of them]
        slug: Option<String>,
        /// The project, or a folder in it [default: .]
        dir: Option<PathBuf>,
    },
    /// Free the leases that have run out, and print what a newcomer needs to go on
    Resume(Named),
    /// Print the last events
    Events {
        #[command(flatten)]
        work: Named,
        /// How many
        #[arg(long, default_value_t = 200)]
        limit: usize,
    },
    /// Renew a lease
    Heartbeat(Leased),
    /// Note where a task stands, before an agent loses its context
    Checkpoint(Leased),
    /// Note that the agent has gone on from its checkpoint
    CheckpointResumed(Leased),
    /// Note which session works on a task
    AttachSession {
        #[command(flatten)]
        lease: Leased,
        /// The session
        #[arg(long)]
        session_id: String,
    },
    /// Free the tasks whose leases have run out
    Recover {
        #[command(flatten)]
        work: Named,
        /// Free all that are running
        #[arg(long)]
        force: bool,
    },
    /// Free one task whose lease has run out
    RecoverTask {
        #[command(flatten)]
        of: OfTask,
        /// Even if it has not
        #[arg(long)]
        force: bool,
        /// Why it is freed
        #[arg(long)]
        reason: Option<String>,
    },
    /// Record a decision
    Decision {
        #[command(flatten)]
        work: Named,
        /// The decision
        #[arg(long)]
        text: String,
    },
    /// Record what stops the work; no task starts until it is lifted
    Block {
        #[command(flatten)]
        work: Named,
        /// What stops the work
        #[arg(long)]
        text: String,
    },
    /// Lift a blocker
    Unblock {
        #[command(flatten)]
        work: Named,
        /// The blocker's text [default: all of them]
        #[arg(long)]
        text: Option<String>,
    },
}

impl Command {
    pub fn runs_checks(&self) -> bool {
        matches!(self, Self::Verify { .. } | Self::VerifyIntegration { .. })
    }
}
