//! Runs plain Pi or UES on a copy, and reads what each says of itself.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;
use ues_agents::Pi;
use ues_api::Environment;
use ues_core::Grant;
use ues_ledger::learning::Effect;
use ues_workspace::files;
use ues_workspace::process::{Ending, Job};

use crate::copy::Workbench;
use crate::results::{Arm, Said, Settings, Telemetry};

pub struct Stage<'a> {
    pub environment: &'a Environment,
    pub settings: &'a Settings,
    pub pi: Pi,
    pub provider_extension: Option<PathBuf>,
    /// Shared by the copies, so that UES's components are compiled once at most. It is never the user's own.
    pub cache: PathBuf,
    pub hidden: Vec<PathBuf>,
}

pub struct Performance {
    pub ending: Ending,
    pub duration: Duration,
    pub telemetry: Telemetry,
    pub said: Said,
    /// The best attempt that UES did not keep.
    pub patch: Option<PathBuf>,
    /// Why the model could not be asked at all, if it could not.
    pub outage: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Usage {
    total_tokens: u64,
    first_input_tokens: u64,
    cost: f64,
    tool_calls: u64,
}

#[derive(Deserialize)]
struct Reason {
    code: String,
    message: String,
}

#[derive(Deserialize)]
struct Report {
    verdict: String,
    reasons: Vec<Reason>,
    strategy: String,
    patch: Option<PathBuf>,
    usage: Usage,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Event {
    Progress { tokens: u64 },
    Result { report: Report },
}

fn counted(tokens: u64) -> Option<u64> {
    (tokens > 0).then_some(tokens)
}

impl Performance {
    fn read_ues(&mut self, output: &str) {
        for event in output.split('\n').filter_map(|line| serde_json::from_str(line).ok()) {
            self.telemetry.controller_used = true;
            // A run that is killed gives no report, and has still spent what it spent.
            let Report { verdict, reasons, strategy, patch, usage } = match event {
                Event::Progress { tokens } => {
                    self.telemetry.tokens = counted(tokens);
                    self.telemetry.first_input_tokens = self.telemetry.first_input_tokens.or(counted(tokens));
                    continue;
                }
                Event::Result { report } => report,
            };
            let is_outage = |reason: &&Reason| match reason.code.as_str() {
                "quota-exhausted" => true,
                code => {
                    usage.total_tokens == 0
                        && (code == "provider-error"
                            || code.contains("model")
                            || code == "no-pi"
                            || code == "pi-failed")
                }
            };
            self.outage = reasons.iter().find(is_outage).map(|reason| reason.message.clone());
            self.telemetry = Telemetry {
                tokens: counted(usage.total_tokens),
                first_input_tokens: counted(usage.first_input_tokens),
                cost: usage.cost,
                tool_calls: usage.tool_calls,
                controller_used: true,
                controller_pass: verdict == "PASS",
            };
            let reasons = reasons.into_iter().map(|reason| reason.code).collect();
            (self.said, self.patch) = (Said { verdict: Some(verdict), reasons, strategy: Some(strategy) }, patch);
        }
    }

    fn read_plain(&mut self, output: &str) {
        let transcript = ues_agents::plain::read(output);
        let usage = transcript.usage;
        (self.telemetry.tokens, self.telemetry.first_input_tokens) =
            (counted(usage.total_tokens), counted(usage.first_input_tokens));
        (self.telemetry.cost, self.telemetry.tool_calls) = (usage.cost, usage.tool_calls);
        // Pi exits 0 in JSON mode even when the provider failed.
        if transcript.error.is_some() && self.ending == Ending::Exited(0) {
            self.ending = Ending::Exited(1);
        }
        self.outage = transcript.error.filter(|_| usage.total_tokens == 0 || transcript.is_out_of_quota);
    }
}

impl Stage<'_> {
    /// Gives a job the user's models and components, and nothing else of theirs.
    fn furnish(&self, copy: &Workbench) -> Result<()> {
        let (user, home) = (&self.environment.user, copy.folder.path());
        let own = [
            (user.config.join("components.toml"), "config/components.toml"),
            (user.state.join("components"), "state/ues/components"),
        ];
        own.iter().try_for_each(|(from, to)| files::copy(from, &home.join(to)))?;
        ues_agents::plain::furnish(&user.pi(), &home.join("pi"), self.provider_extension.as_deref())
    }

    fn ues(&self, copy: &Workbench, effects: &[&Effect]) -> Result<(Vec<OsString>, Option<PathBuf>)> {
        let Settings { model, thinking, strategy, components, timeout_ms, .. } = self.settings;
        let mut argv: Vec<OsString> = vec![std::env::current_exe()?.into(), "run".into(), "--events".into()];
        let flags = thinking
            .iter()
            .map(|it| format!("--thinking={it}"))
            .chain(strategy.iter().map(|it| format!("--strategy={it}")))
            .chain(copy.task.checks.iter().map(|it| format!("--check={it}")))
            // It is to end by itself, with its best result, before it would be ended.
            .chain((*timeout_ms >= 30_000).then(|| format!("--time-limit={}", timeout_ms / 1000 - 3)))
            .chain(components.iter().map(|it| format!("--component={it}")));
        argv.extend(flags.chain([format!("--model={model}"), "--".into(), copy.task.prompt.clone()]).map(Into::into));
        let file = copy.folder.path().join("learnings.json");
        files::write_atomic(&file, &serde_json::to_vec(effects)?)?;
        Ok((argv, Some(file)))
    }

    pub async fn perform(&self, arm: Arm, copy: &Workbench<'_>) -> Result<Performance> {
        let (settings, home) = (self.settings, copy.folder.path());
        let on_trial = settings.shadow.iter().filter(|_| arm == Arm::Ues).map(|shadow| &shadow.effect);
        let (argv, learnings) = match arm == Arm::Ues || settings.shadow.is_some() {
            true => self.ues(copy, &settings.learnings.iter().chain(on_trial).collect::<Vec<_>>())?,
            false => {
                (self.pi.plain(&settings.model, settings.thinking.as_deref(), self.provider_extension.as_deref()), None)
            }
        };
        let mut job = Job::new(argv, copy.root.clone(), Duration::from_millis(settings.timeout_ms));
        let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let variables = Some(inherited.filter(|name| !name.starts_with("UES_")).collect());
        (job.idle, job.split_streams) = (Some(Duration::from_millis(settings.idle_timeout_ms)), true);
        job = job.env("PI_CODING_AGENT_DIR", home.join("pi")).env("XDG_CACHE_HOME", &self.cache);
        match &learnings {
            Some(file) => {
                job = job
                    .env("UES_LEARNINGS", file)
                    .env("UES_CONFIG_DIR", home.join("config"))
                    .env("UES_PI_COMMAND", self.pi.program());
                job = job.env("UES_STATE_DIR", home.join("state/ues")).env("UES_CACHE_DIR", self.cache.join("ues"));
            }
            // Pi takes piped text for its prompt, where no word of it can be a flag or a file.
            None => files::write_atomic(job.input.insert(home.join("prompt.txt")), copy.task.prompt.as_bytes())?,
        }
        self.furnish(copy)?;
        let mut permissions = copy.permissions()?;
        permissions.hidden.extend(self.hidden.iter().cloned());
        let (job, _enclosure) = match learnings {
            // UES confines its model's commands by itself, which it could not do as well from inside our confinement.
            Some(_) => {
                let own = [&self.environment.user.state, &self.environment.user.config, &self.environment.user.pi()];
                let hidden: Vec<&PathBuf> = permissions.hidden.iter().chain(own).collect();
                let rules = json!({"hidden": hidden, "allow": permissions.grants(), "accepted": permissions.accepted});
                let config = toml::to_string(&json!({"confinement": rules}))?;
                files::write_atomic(&home.join("config/config.toml"), config.as_bytes())?;
                (job.temp(&home.join("tmp")).env("CARGO_TARGET_DIR", home.join("target")), None)
            }
            // Pi runs its model's commands itself, and needs its provider.
            None => {
                permissions.grant([Grant::Network, Grant::Write(self.cache.clone())]);
                let needed: Vec<PathBuf> =
                    self.provider_extension.iter().cloned().chain([self.pi.program().into()]).collect();
                copy.confined(job, permissions, &needed).map(|(job, enclosure)| (job, Some(enclosure)))?
            }
        };
        let finished = self.environment.supervisor.run(Job { only_variables: variables, ..job }).await;
        ues_agents::plain::keep_logins(&home.join("pi"), &self.environment.user.pi())?;
        // A copy may be kept, and handed to someone.
        let _ = std::fs::remove_file(home.join("pi/auth.json"));
        let finished = finished?;
        std::fs::write(home.join("output.jsonl"), &finished.output)?;
        let (ending, duration, output) =
            (finished.ending, finished.duration, String::from_utf8_lossy(&finished.output));
        let mut performance = Performance {
            ending,
            duration,
            telemetry: Telemetry::default(),
            said: Said::default(),
            patch: None,
            outage: None,
        };
        if learnings.is_some() {
            performance.read_ues(&output)
        } else {
            performance.read_plain(&output)
        }
        if output.trim().is_empty() && matches!(ending, Ending::Exited(_)) {
            performance.outage =
                Some(ues_core::text::clip_middle(String::from_utf8_lossy(&finished.errors).trim(), 800));
        }
        Ok(performance)
    }
}
