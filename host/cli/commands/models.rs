//! `ues models` and `ues model-policy`.

use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use ues_agents::Role;
use ues_agents::routing::{ModelPolicy, Record, THINKING_LEVELS, Tier};
use ues_api::models::{Router, TASK_CLASSES};
use ues_api::policy;
use ues_core::text::listed;

use super::Context;
use crate::output::{self, plain};

#[derive(Subcommand)]
pub enum Command {
    /// Show the tiers, the roles' tiers and each model's record
    Status,
    /// Route roles to the tiers' models
    On,
    /// Use one model for every role
    Off,
    /// Give a tier its model, and turn routing on
    Set {
        /// light, standard or heavy
        #[arg(value_parser = tier)]
        tier: Tier,
        /// With #LEVEL, it thinks at least that much
        #[arg(value_name = "PROVIDER/ID", value_parser = model)]
        model: String,
    },
    /// Give a role its least tier
    Role {
        /// The role, such as verifier
        role: Role,
        /// light, standard or heavy
        #[arg(value_parser = tier)]
        tier: Tier,
    },
    /// Declare what a model can do; what is not declared is assumed
    Capability(Box<Capabilities>),
    /// Add an outcome to a model's record, as each run does
    Observe {
        /// The model, as PROVIDER/ID
        #[arg(value_parser = model)]
        model: String,
        /// The kind of task
        #[arg(long, default_value = "general", value_parser = TASK_CLASSES)]
        task_class: String,
        /// Whether it passed
        #[arg(long, num_args = 0..=1, default_value = "false", default_missing_value = "true", value_parser = BoolishValueParser::new(), action = clap::ArgAction::Set)]
        passed: bool,
        /// How many retries it took
        #[arg(long, default_value_t = 0)]
        retries: u64,
        /// How many tokens it took
        #[arg(long, default_value_t = 0)]
        tokens: u64,
        /// How long it took
        #[arg(long, default_value_t = 0)]
        latency_ms: u64,
    },
}

macro_rules! capabilities {
    ($($field:ident $key:literal),*) => {
        #[derive(Args)]
        pub struct Capabilities {
            /// The model, as PROVIDER/ID
            #[arg(value_parser = model)]
            model: String,
            $(
                /// Whether it has this ability: on or off
                #[arg(long, value_name = "on|off", num_args = 0..=1, default_missing_value = "on", value_parser = BoolishValueParser::new())]
                $field: Option<bool>,
            )*
            /// Kept as a note, as the next two are
            #[arg(long, value_parser = ["free", "low", "medium", "high"])]
            cost: Option<String>,
            /// How fast it is
            #[arg(long, value_parser = ["fast", "medium", "slow"])]
            latency: Option<String>,
            /// How good it is
            #[arg(long)]
            quality: Option<f64>,
        }

        impl Capabilities {
            fn declared(&self) -> impl Iterator<Item = (String, Value)> + use<> {
                let notes = [("costClass", json!(self.cost)), ("latencyClass", json!(self.latency)), ("quality", json!(self.quality))];
                let all = [$(($key, json!(self.$field))),*].into_iter().chain(notes);
                all.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.into(), value))
            }
        }
    };
}

capabilities!(coding "coding", reasoning "reasoning", tool_calling "toolCalling", vision "vision", browser "browser", long_context "longContext");

#[derive(Args)]
pub struct PolicyArgs {
    /// The role, such as executor
    role: Role,
    /// Which attempt
    #[arg(long, default_value_t = 1, value_name = "N")]
    attempt: u32,
    /// The task
    #[arg(long, default_value = "Fix the typo in README.md", hide_default_value = true)]
    text: String,
}

fn tier(text: &str) -> Result<Tier, &'static str> {
    text.to_owned().try_into()
}

fn model(text: &str) -> Result<String, String> {
    match text.split_once('#').map_or((text, None), |(name, level)| (name, Some(level))) {
        (name, _) if !name.split_once('/').is_some_and(|(provider, id)| !provider.is_empty() && !id.is_empty()) => {
            Err("write provider/id, as `pi --list-models` shows them".into())
        }
        (_, Some(level)) if !THINKING_LEVELS.contains(&level) => {
            Err(format!("after # comes one of {}", THINKING_LEVELS.join(", ")))
        }
        _ => Ok(text.into()),
    }
}

fn bare(model: &str) -> &str {
    model.split('#').next().unwrap_or(model)
}

pub fn execute(command: Command, context: &Context) -> Result<()> {
    let user = &context.environment.user;
    let policy = match command {
        Command::Status => ModelPolicy::load(user)?,
        change => ModelPolicy::update(user, |policy| match change {
            Command::Status => {}
            Command::On => policy.enabled = true,
            Command::Off => policy.enabled = false,
            Command::Set { tier, model } => {
                policy.enabled = true;
                policy.tiers.insert(tier, Some(model));
            }
            Command::Role { role, tier } => {
                policy.role_tiers.retain(|name, _| name.parse() != Ok(role));
                policy.role_tiers.insert(role.name().into(), tier);
            }
            Command::Capability(it) => {
                policy.capabilities.entry(bare(&it.model).into()).or_default().extend(it.declared())
            }
            Command::Observe { model, task_class, passed, retries, tokens, latency_ms } => {
                policy.observe(
                    bare(&model),
                    &task_class,
                    Record { samples: 1, passed: passed.into(), retries, tokens, latency_ms },
                );
            }
        })?,
    };
    if policy.unused_keys().next().is_some() {
        output::warn(&format!("model-policy.json has keys that change nothing: {}", listed(policy.unused_keys())));
    }
    context.output.show(&policy, status)
}

fn status(policy: &ModelPolicy) -> String {
    let mut lines =
        vec![format!("Routing is {}.", if policy.enabled { "on" } else { "off, so one model plays every role" })];
    for tier in Tier::ALL {
        let roles: Vec<&str> =
            policy.role_tiers.iter().filter(|(_, its)| **its == tier).map(|(role, _)| role.as_str()).collect();
        let model = policy.tiers.get(&tier).cloned().flatten().unwrap_or("your own model".into());
        lines.push(format!("  {:<10}{model}  {}", tier.name(), roles.join(", ")).trim_end().into());
    }
    for (model, declared) in &policy.capabilities {
        lines.push(format!(
            "{model}: {}",
            declared.iter().map(|(name, value)| format!("{name} {value}")).collect::<Vec<_>>().join(", ")
        ));
    }
    for (model, class, record) in
        policy.performance.iter().flat_map(|(model, classes)| classes.iter().map(move |(class, it)| (model, class, it)))
    {
        let (least, most) = record.bounds(policy.performance_min_samples);
        let bounds = if most - least < 1.0 {
            format!("likely {:.0}% to {:.0}%", least * 100.0, most * 100.0)
        } else {
            "too few to count".into()
        };
        lines.push(format!("{model}, {class}: {} of {}, {bounds}", record.passed, record.samples));
    }
    plain(&lines.join("\n"))
}

pub async fn explain(PolicyArgs { role, attempt, text }: PolicyArgs, context: &Context<'_>) -> Result<()> {
    let decision = policy::classify(&context.components(".".as_ref())?, &text, &policy::NO_REPOSITORY).await?;
    let routing = Router::new(context.environment, &text, &decision, false)?.explain(
        &context.environment.roles()?,
        role,
        attempt,
    );
    context.output.show(&routing, |it| {
        plain(&format!(
            "{}: {} tier, {}",
            it.role.name(),
            it.tier.name(),
            it.model.as_deref().unwrap_or("your own model")
        ))
    })
}
