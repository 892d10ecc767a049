//! The command line. Help is made from these definitions.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use ues_controller::{Approval, Request, Strategy};
use ues_plugins::{Kind, Profile};
use ues_workspace::process::offline::Engine;

use crate::commands::{self, code, document, fabric, skills, store, trace};

/// Gets verified changes to real repositories out of small coding models.
#[derive(Parser)]
#[command(name = "ues", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON, which is also the default when the output is not a terminal
    #[arg(long, global = true)]
    pub json: bool,
    /// Swap the task-policy, compactor or skill-compiler, or add a capability-provider
    #[arg(long = "component", global = true, value_name = "KIND=NAME_OR_FILE", value_parser = component)]
    pub components: Vec<(Kind, String)>,
}

fn component(text: &str) -> Result<(Kind, String), String> {
    let (kind, name) = text.split_once('=').filter(|(_, name)| !name.is_empty()).ok_or("write KIND=NAME_OR_FILE")?;
    Ok((kind.parse()?, name.into()))
}

#[derive(Args)]
pub struct Dir {
    /// The project, or a folder in it
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

#[derive(Subcommand)]
pub enum Command {
    /// Turn a task into a verified change, or answer a question about the code
    Run(Box<RunArgs>),
    /// Show how a task would be classified
    TaskPolicy {
        #[arg(required = true)]
        text: Vec<String>,
        /// Take this project's size, stack and changes into account, as a run does
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// Say what a model must be able to do for a task
    Capabilities {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Say whether a shell command is risky, without running it
    Guard {
        #[arg(required = true)]
        command: Vec<String>,
    },
    /// Print the hash of the tracked and unignored files
    Fingerprint(Dir),
    /// Describe a project: its layout, stack and checks
    Inspect(Dir),
    /// List a project's languages and package manager
    DetectStack(Dir),
    /// List the checks that a run would use
    DetectTests(Dir),
    /// Show the branch and the uncommitted changes
    WorkingTree(Dir),
    /// Print `inspect` and `working-tree` together
    Evidence(Dir),
    /// List the files changed since a base, each with its risk
    ReviewScope {
        /// A branch, tag or commit [default: the main branch]
        base: Option<String>,
        /// The project, or a folder in it [default: .]
        dir: Option<PathBuf>,
    },
    /// Recommend the checks for the changes since a base
    VerificationPlan {
        #[command(flatten)]
        dir: Dir,
        /// A branch, tag or commit [default: the main branch]
        #[arg(long)]
        base: Option<String>,
    },
    #[command(flatten)]
    Code(code::Command),
    /// Store a command's output, and print what matters in it
    Compact(store::CompactArgs),
    /// Store and read evidence
    #[command(subcommand)]
    Store(store::Command),
    /// Store a long document, and read it in extracts
    #[command(subcommand)]
    Document(document::Command),
    /// Read and write the events of runs
    #[command(subcommand)]
    Trace(trace::Command),
    /// Install, choose, grant and write components
    #[command(subcommand)]
    Component(commands::component::Command),
    /// See which provider serves each capability
    #[command(subcommand)]
    CapabilityFabric(fabric::Command),
    /// List, check and compile skills
    #[command(subcommand)]
    Skills(skills::Command),
    /// Work with receipts
    #[command(subcommand)]
    Receipt(Receipt),
    /// Run a check without a network
    #[command(subcommand)]
    Sandbox(Sandbox),
    /// Check that this machine has what a run needs
    Doctor {
        /// The model to look for [default: Pi's default]
        #[arg(long, value_name = "PROVIDER/ID")]
        model: Option<String>,
    },
    /// Print the version
    Version,
}

impl Command {
    pub fn starts_processes(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Doctor { .. } | Self::Sandbox(Sandbox::Exec { .. }))
    }
}

#[derive(Subcommand)]
pub enum Receipt {
    /// Check that a receipt is genuine, and is for the tree as it is now
    Verify {
        /// A JSON file with one receipt
        file: PathBuf,
        #[command(flatten)]
        dir: Dir,
    },
}

#[derive(Subcommand)]
pub enum Sandbox {
    /// Say which engines work here
    Capability {
        #[arg(long)]
        engine: Option<EngineName>,
    },
    /// Run a command that can write only the project, and exit with its status
    Exec {
        #[command(flatten)]
        dir: Dir,
        /// [default: bubblewrap, or with --image the first of docker and podman that works]
        #[arg(long)]
        engine: Option<EngineName>,
        /// The container image
        #[arg(long)]
        image: Option<String>,
        #[arg(long, default_value_t = 600_000, value_name = "N")]
        timeout_ms: u64,
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
}

#[derive(Args)]
pub struct RunArgs {
    /// What to change, or what to answer
    task: String,
    #[command(flatten)]
    dir: Dir,
    /// [default: Pi's default]
    #[arg(long, value_name = "PROVIDER/ID")]
    model: Option<String>,
    /// [default: Pi's default]
    #[arg(long, value_name = "LEVEL", value_parser = ["off", "minimal", "low", "medium", "high", "xhigh", "max"])]
    thinking: Option<String>,
    #[arg(long, default_value = "auto")]
    strategy: StrategyName,
    /// [default: what the task policy says]
    #[arg(long)]
    profile: Option<ProfileName>,
    /// [default: 3, or 2 at high risk]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=20))]
    max_attempts: Option<u32>,
    /// Use this command instead of the detected checks; may be repeated
    #[arg(long = "check", value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    checks: Vec<String>,
    /// The time limit of each check
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=86_400))]
    check_timeout: Option<u64>,
    /// A text file with background, such as the conversation so far
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    /// A text file or an image for the model; may be repeated
    #[arg(long = "attach", value_name = "FILE")]
    attachments: Vec<PathBuf>,
    /// Whether to install dependencies that the change declares [default: ask on a terminal, else no]
    #[arg(long, value_name = "WHETHER")]
    install_deps: Option<ApprovalName>,
    /// Print progress and the result as one JSON object per line
    #[arg(long, conflicts_with = "json")]
    pub events: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum StrategyName {
    /// Choose by the model's window, and drop to direct if it cannot use tools
    Auto,
    /// The model works with tools
    Agent,
    /// The model only rewrites the code that it is shown
    Direct,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ProfileName {
    Fast,
    Standard,
    Deep,
}

impl From<ProfileName> for Profile {
    fn from(name: ProfileName) -> Self {
        match name {
            ProfileName::Fast => Self::Fast,
            ProfileName::Standard => Self::Standard,
            ProfileName::Deep => Self::Deep,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum ApprovalName {
    Ask,
    Yes,
    No,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum EngineName {
    #[value(alias = "bwrap")]
    Bubblewrap,
    Docker,
    Podman,
}

impl From<EngineName> for Engine {
    fn from(name: EngineName) -> Self {
        match name {
            EngineName::Bubblewrap => Self::Bubblewrap,
            EngineName::Docker => Self::Docker,
            EngineName::Podman => Self::Podman,
        }
    }
}

impl RunArgs {
    pub fn into_request(self, can_ask: bool) -> Request {
        Request {
            task: self.task,
            dir: self.dir.dir,
            model: self.model,
            thinking: self.thinking,
            strategy: match self.strategy {
                StrategyName::Auto => Strategy::Auto,
                StrategyName::Agent => Strategy::Agent,
                StrategyName::Direct => Strategy::Direct,
            },
            profile: self.profile.map(Into::into),
            max_attempts: self.max_attempts,
            checks: self.checks,
            check_timeout: self.check_timeout.map(Duration::from_secs),
            context: self.context,
            attachments: self.attachments,
            install: match self.install_deps {
                Some(ApprovalName::Yes) => Approval::Yes,
                Some(ApprovalName::Ask) => Approval::Ask,
                None if can_ask => Approval::Ask,
                Some(ApprovalName::No) | None => Approval::No,
            },
        }
    }
}
