//! `ues hook`.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use strum::VariantNames;
use ues_api::Observer;
use ues_api::hook::{self, Caller, Hook, MAX_EVENT_BYTES, MAX_ROUNDS, Pushed, Reply, Scope};
use ues_core::{Problem, Verdict};

use super::Context;
use crate::output::{self, line, plain};
use crate::progress::Spinner;
use crate::render;

#[derive(Subcommand)]
pub enum Command {
    /// Have each turn of an agent verified when it stops, or each push before it goes
    Install(Which),
    /// Take that out again, and leave the rest of the settings as they are
    Remove(Which),
    /// What an installed hook calls, with its event on standard input
    Run {
        /// Whose event it is
        #[arg(value_parser = caller())]
        agent: Caller,
    },
}

#[derive(Args)]
pub struct Which {
    /// Whose work to verify
    #[arg(value_parser = caller())]
    agent: Caller,
    /// The folder in which you start the agent
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// For all your projects
    #[arg(long, conflicts_with = "dir")]
    user: bool,
}

fn caller() -> impl TypedValueParser<Value = Caller> {
    PossibleValuesParser::new(Caller::VARIANTS).try_map(|name| name.parse::<Caller>())
}

impl Which {
    fn find(&self, context: &Context) -> Result<Hook> {
        Hook::find(context.environment, self.agent, if self.user { Scope::User } else { Scope::Project(&self.dir) })
    }
}

fn installed(hook: &Hook) -> String {
    let does = match hook.hook {
        Caller::Git => "Each push is verified, and a FAIL stops it.".into(),
        _ => format!("Each turn's change is verified, and a FAIL sends the agent back, at most {MAX_ROUNDS} times."),
    };
    let next = hook.next.map(|next| format!("\nnext: {next}")).unwrap_or_default();
    format!("The hook is in {}.\n{does}{next}", line(&hook.file.to_string_lossy()))
}

fn removed(hook: &Hook) -> String {
    let file = line(&hook.file.to_string_lossy());
    if hook.changed { format!("Took the hook out of {file}.") } else { format!("There is no hook of UES in {file}.") }
}

fn input() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_EVENT_BYTES + 1).read_to_end(&mut bytes)?;
    let message = format!("the hook's input is larger than the limit of {} MiB", MAX_EVENT_BYTES >> 20);
    ensure!(bytes.len() as u64 <= MAX_EVENT_BYTES, Problem::new("bad-event", message, "run `ues verify`"));
    Ok(bytes)
}

fn spinner() -> Box<dyn Observer> {
    Box::new(Spinner::new())
}

/// Only a FAIL stops the push, or the user's Ctrl-C.
async fn before_push(context: &Context<'_>) -> Result<i32> {
    let not_verified = |what: &str, error: &anyhow::Error| {
        output::note(format_args!("UES: {} is NOT verified: {}", line(what), plain(&Problem::explain(error))));
    };
    let pushed = async {
        hook::before_push(context.environment, ".".as_ref(), &ues_core::text::decode(&input()?), spinner).await
    };
    let mut is_stopped = false;
    for Pushed { branch, report } in pushed.await.inspect_err(|it| not_verified("this push", it)).unwrap_or_default() {
        let Ok(report) = report.inspect_err(|error| not_verified(&branch, error)) else { continue };
        output::note(format_args!("UES, on what is pushed to {}:\n{}", line(&branch), render::verification(&report)));
        is_stopped |= report.verdict == Verdict::Fail;
    }
    if is_stopped {
        output::note("UES has stopped the push. `git push --no-verify` pushes all the same.");
    }
    Ok(i32::from(is_stopped || context.environment.supervisor.check_cancelled().is_err()))
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    match command {
        Command::Install(which) => {
            context.output.show(&which.find(context)?.install(context.environment)?, installed)?
        }
        Command::Remove(which) => context.output.show(&which.find(context)?.remove()?, removed)?,
        Command::Run { agent: Caller::Git } => return before_push(context).await,
        Command::Run { agent } => {
            let reply = async { hook::on_event(context.environment, agent, &input()?, spinner()).await };
            let reply = reply.await.unwrap_or_else(|error| Reply::not_verified(&error));
            if !reply.is_silent() {
                output::write(format!("{}\n", serde_json::to_string(&reply)?).as_bytes())?;
            }
        }
    }
    Ok(0)
}
