//! The command line. Help is made from these definitions.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use ues_core::Grant;
use ues_plugins::{Kind, Profile};

use crate::commands::{
    self, browser, code, dashboard, document, eval, fabric, history, hook, install, learn, memory, models, plan, run,
    sandbox, skills, store, text, trace, verify, visual, work,
};

/// Gets verified changes to real repositories out of small coding models.
#[derive(Parser)]
#[command(name = "ues", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON, which is also the default when the output is not a terminal
    #[arg(long, global = true)]
    pub json: bool,
    /// Use a component for this command, such as gate=./rules.wasm; may be repeated
    #[arg(long = "component", global = true, value_name = "KIND=NAME_OR_FILE", value_parser = component)]
    pub components: Vec<(Kind, String)>,
    /// Let the project's commands use network, port:N, socket:PATH, env:NAME, read:PATH or write:PATH this once
    #[arg(long = "allow", global = true, value_name = "GRANT")]
    pub allowed: Vec<Grant>,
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
    Run(Box<run::RunArgs>),
    /// Judge a change that is already made: your own, a branch, or any agent's
    Verify(verify::VerifyArgs),
    /// Verify each turn of Claude Code, Codex or Pi, or each push
    #[command(subcommand)]
    Hook(hook::Command),
    /// Serve verify, run, search, context_pack and evidence to an MCP client, on standard input and output
    Mcp(Dir),
    /// Find the project's checks, try them, and write them into .ues.toml
    Init {
        #[command(flatten)]
        dir: Dir,
        /// Files that are tests although their names do not say so; repeat for more
        #[arg(long, value_name = "GLOB")]
        tests: Vec<String>,
        /// Write nothing
        #[arg(long)]
        dry_run: bool,
    },
    #[command(flatten)]
    History(history::Command),
    /// Let this project's commands use the network, a port, a variable or a path from now on
    Allow {
        /// network, port:N, socket:PATH, env:NAME, read:PATH, write:PATH or weak-confinement; with none, list them
        #[arg(value_name = "GRANT")]
        grants: Vec<Grant>,
        /// Take them away
        #[arg(long, requires = "grants")]
        remove: bool,
        /// The project, or a folder in it
        #[arg(long, default_value = ".")]
        dir: PathBuf,
    },
    /// Remove old runs, evidence and caches, as the end of each run does when they pass their limits
    Gc {
        #[command(flatten)]
        dir: Dir,
        /// Remove all that is not needed, however new or small it is
        #[arg(long)]
        all: bool,
    },
    /// Keep long work durable: its plan, its tasks and their receipts
    #[command(subcommand)]
    Work(Box<work::Command>),
    #[command(flatten)]
    Plan(plan::Command),
    /// Give specialists tasks of your own, alone, in a chain or side by side; their work is not verified
    Dispatch(run::DispatchArgs),
    /// Say which models play which roles
    #[command(subcommand)]
    Models(models::Command),
    /// Show which model a role would get
    ModelPolicy(models::PolicyArgs),
    /// Show how a task would be classified
    TaskPolicy {
        /// The task
        #[arg(required = true)]
        text: Vec<String>,
        /// Take this project's size, stack and changes into account, as a run does
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// Say what a model must be able to do for a task
    Capabilities {
        /// The task
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Say whether a shell command is risky, without running it
    Guard {
        /// The command, after `--`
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
    #[command(flatten)]
    Text(text::Command),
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
    /// Propose, verify and retrieve what is remembered of a project
    #[command(subcommand)]
    Memory(memory::Command),
    #[command(flatten)]
    Eval(eval::Command),
    /// Turn failures that recur into changes that must prove themselves
    #[command(subcommand)]
    Learn(learn::Command),
    /// Look at a page in Chromium
    #[command(subcommand)]
    Browser(browser::Command),
    /// Compare a page with a spec or an image
    #[command(subcommand)]
    Visual(visual::Command),
    /// Read a design's values, and find faults of layout
    #[command(subcommand)]
    Ui(visual::UiCommand),
    /// Write or serve the Control Center: runs, work, receipts and results on one page
    Dashboard(dashboard::DashboardArgs),
    /// Work with receipts
    #[command(subcommand)]
    Receipt(Receipt),
    /// Work in a worktree apart from your tree, or run a check without a network
    #[command(subcommand)]
    Sandbox(sandbox::Command),
    #[command(flatten)]
    Install(install::Command),
    /// Check that this machine has what a run needs
    Doctor {
        /// The model to look for [default: Pi's default]
        #[arg(long, value_name = "PROVIDER/ID")]
        model: Option<String>,
        /// Instead, print the Pi entry for the Ollama, llama.cpp or LM Studio server at this address
        #[arg(long, value_name = "ADDRESS", conflicts_with = "model")]
        server: Option<String>,
    },
    /// Print the version
    Version,
}

impl Command {
    pub fn starts_processes(&self) -> bool {
        // Those that write the tree are among them, since they must not be stopped halfway either.
        matches!(self, Self::Run(_) | Self::Dispatch(_) | Self::Doctor { .. } | Self::Sandbox(_) | Self::History(_))
            || matches!(self, Self::Verify(_) | Self::Browser(_) | Self::Dashboard(_))
            || matches!(self, Self::Mcp(_) | Self::Hook(hook::Command::Run { .. }))
            || matches!(self, Self::Eval(eval::Command::EvalPi(_) | eval::Command::Eval(_)))
            || matches!(self, Self::Work(command) if command.runs_checks())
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

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    fn argument(arg: &clap::Arg) -> String {
        let name = arg.get_long().map_or(arg.get_id().as_str().to_uppercase(), |long| format!("--{long}"));
        let choices: Vec<String> = arg.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
        let value = match arg.get_action().takes_values() {
            true if !choices.is_empty() => format!("={}", choices.join("|")),
            true if !arg.is_positional() => "=_".into(),
            _ => String::new(),
        };
        let default = arg.get_default_values().iter().map(|it| format!("({})", it.display())).collect::<String>();
        if arg.is_required_set() { format!(" {name}{value}") } else { format!(" [{name}{value}{default}]") }
    }

    fn reference(path: &str, command: &clap::Command) -> String {
        let names: Vec<&str> = [command.get_name()].into_iter().chain(command.get_all_aliases()).collect();
        let path = format!("{path}{} ", names.join("|"));
        let own = format!("{}{}\n", path.trim_end(), command.get_arguments().map(argument).collect::<String>());
        own + &command.get_subcommands().map(|inner| reference(&path, inner)).collect::<String>()
    }

    /// The snapshot may gain a command or a flag, and loses one only with its upgrade step in CHANGELOG.md.
    #[test]
    fn every_command_keeps_its_arguments() {
        super::Cli::command().debug_assert();
        insta::assert_snapshot!(reference("", &super::Cli::command()));
    }
}
