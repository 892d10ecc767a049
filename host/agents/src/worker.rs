//! A warm Pi process that plays one role after another, each in a fresh conversation.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Result, bail};
use serde_json::json;
use tempfile::{NamedTempFile, TempDir};
use ues_core::{Digest, Problem};
use ues_workspace::process::{Cancelled, Supervisor};
use ues_workspace::{UserDirs, files, setting};

use crate::pi::rpc::Rpc;
use crate::routing::{Route, stronger_thinking};
use crate::server::Server;
use crate::{Brief, Host, Model, Notebook, Pi, Reply, Roles, Sampling, Stop, Throttle, Usage, blocks, model, outage};

/// Every tool that any role can have. Pi takes it as a ceiling for the whole process.
pub(crate) const TOOLS: [&str; 7] = ["read", "bash", "edit", "write", "ues_code", "ues_code_edit", "ues_evidence_get"];

/// What all the workers of one command share.
pub struct WorkerConfig {
    pub pi: Pi,
    pub supervisor: Supervisor,
    pub user: UserDirs,
    pub roles: Roles,
    /// Tools that are turned off, whatever a role lists.
    pub withheld_tools: &'static [&'static str],
    /// The source of the extension that each child loads.
    pub extension: &'static str,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub throttle: Throttle,
    pub notebook: Notebook,
    /// The models whose server has been asked about them.
    pub asked: RefCell<HashSet<String>>,
}

impl WorkerConfig {
    /// `model` with all that is known of it.
    async fn known(&self, mut model: Model) -> Result<Model> {
        let name = model.name();
        if self.asked.borrow_mut().insert(name.clone()) {
            let ask = async {
                let server = Server::at(&model.base_url).await?;
                Some((server.kind, server.model(&model.id).await?))
            };
            let said = tokio::select! {
                said = Box::pin(ask) => said,
                () = self.supervisor.cancelled() => bail!(Cancelled),
            };
            self.notebook.learn(&name, |known| {
                let (kind, served) = said.unzip();
                let served = served.unwrap_or_default();
                (known.server, known.window, known.billion_parameters) =
                    (kind, served.window, served.billion_parameters);
                known.tools = served.tools.or(known.tools);
            });
        }
        model.abilities = self.notebook.of(&name);
        Ok(model)
    }
}

pub struct Worker {
    pub(crate) config: Rc<WorkerConfig>,
    /// Where the next conversation works.
    pub dir: PathBuf,
    pub(crate) rpc: Rpc,
    pub(crate) extension: PathBuf,
    has_user_extensions: bool,
    /// The conversations that this process has had.
    served: u64,
    /// Whether the last one ended in a way that may have left Pi busy.
    is_spoilt: bool,
    /// The models that Pi has, the one that it started with, and its thinking level.
    offered: Option<(Vec<Model>, Option<Model>, Option<String>)>,
    /// What the conversation's requests are sent with.
    sampling: Option<Sampling>,
    /// Past this many tokens, the server would cut the conversation without telling Pi.
    pub(crate) silent_limit: Option<u64>,
    sessions: TempDir,
    /// Pi appends the transcript to this file, so it is deleted when the next conversation starts.
    session: Option<NamedTempFile>,
    pub(crate) tools: Vec<String>,
}

fn launch(config: &WorkerConfig, extension: &Path, dir: &Path, with_user_extensions: bool) -> Result<Rpc> {
    let flags = format!(
        "--mode rpc --no-session -ns -np --no-themes -nc -na --tools {},browser_* --append-system-prompt",
        TOOLS.join(",")
    );
    let mut argv = config.pi.argv.clone();
    argv.extend(flags.split(' ').chain([""]).chain((!with_user_extensions).then_some("-ne")).map(OsString::from));
    argv.extend(["-e".into(), extension.into()]);
    Rpc::spawn(&config.supervisor, &argv, dir)
}

/// Pi grows with each conversation, so a process serves only so many.
fn lifespan() -> u64 {
    let is_cold = std::env::var("UES_CHILD_RUNTIME").is_ok_and(|runtime| runtime.trim().eq_ignore_ascii_case("cli"));
    if is_cold { 1 } else { setting("UES_RPC_MAX_CONVERSATIONS", 40).max(1) }
}

impl Worker {
    /// Starts Pi, which gets ready while the caller does other work.
    pub fn spawn(config: &Rc<WorkerConfig>, dir: PathBuf) -> Result<Self> {
        let extension = config.user.cache.join("extension").join(Digest::of(config.extension).short()).join("child.ts");
        if std::fs::read_to_string(&extension).ok().as_deref() != Some(config.extension) {
            files::write_atomic(&extension, config.extension.as_bytes())?;
        }
        Ok(Self {
            rpc: launch(config, &extension, &dir, false)?,
            config: Rc::clone(config),
            dir,
            extension,
            has_user_extensions: false,
            served: 0,
            is_spoilt: false,
            offered: None,
            sampling: None,
            silent_limit: None,
            sessions: tempfile::Builder::new().prefix("ues-sessions-").tempdir()?,
            session: None,
            tools: Vec::new(),
        })
    }

    async fn relaunch(&mut self) -> Result<()> {
        self.rpc.end().await;
        self.rpc = launch(&self.config, &self.extension, &self.dir, self.has_user_extensions)?;
        (self.served, self.is_spoilt) = (0, false);
        Ok(())
    }

    pub fn config(&self) -> Rc<WorkerConfig> {
        Rc::clone(&self.config)
    }

    pub fn roles(&self) -> &Roles {
        &self.config.roles
    }

    /// Waits until Pi is ready, and settles which model a route means.
    pub async fn model(&mut self, route: Option<&Route>) -> Result<Model> {
        let own = || self.config.model.clone().or_else(|| crate::pi::default_model(&self.config.user));
        let wanted = route.map(|route| route.model.clone()).or_else(own);
        let chosen = self.choose(wanted.as_deref()).await?;
        if chosen.is_ok() || self.has_user_extensions {
            return self.config.known(chosen?).await;
        }
        // The provider may be one that an extension registers, and a clean child loads none.
        (self.has_user_extensions, self.offered) = (true, None);
        self.relaunch().await?;
        let chosen = self.choose(wanted.as_deref()).await??;
        self.config.known(chosen).await
    }

    async fn choose(&mut self, wanted: Option<&str>) -> Result<Result<Model, Problem>> {
        let (available, current, _) = match &self.offered {
            Some(offered) => offered,
            None => {
                let available = serde_json::from_value(
                    self.rpc.call(json!({"type": "get_available_models"})).await?["models"].take(),
                )?;
                let mut state = self.rpc.call(json!({"type": "get_state"})).await?;
                let thinking = state["thinkingLevel"].as_str().map(String::from);
                self.offered.insert((available, serde_json::from_value(state["model"].take()).ok(), thinking))
            }
        };
        Ok(model::choose(available, wanted, current.as_ref()))
    }

    /// Starts a fresh conversation and runs it until the model stops. What that shows of the model is remembered.
    pub async fn ask(&mut self, brief: &Brief, host: &mut impl Host) -> Result<Reply> {
        let (name, config) = (self.model(brief.route.as_ref()).await?.name(), self.config());
        let mut reply = match self.ask_once(brief, host).await {
            Err(error) if error.downcast_ref().is_some_and(outage::refuses_tools) && !self.tools.is_empty() => {
                config.notebook.learn(&name, |known| known.tools = Some(false));
                return Ok(Reply::none(Stop::NoTools));
            }
            // Some providers refuse a temperature, a stop string or a prefill. They can still be asked plainly.
            Err(error) if error.downcast_ref().is_some_and(outage::is_refusal) && self.sampling.is_some() => {
                let reply = self.ask_once(&Brief { sampling: None, ..brief.clone() }, host).await?;
                config.notebook.learn(&name, |known| known.sampling = Some(false));
                reply
            }
            reply => reply?,
        };
        let prefill = self.sampling.as_ref().map_or("", |it| &it.prefill);
        let (begun, is_code) = (prefill.lines().next().unwrap_or_default(), prefill.contains("```"));
        let starts_afresh = reply.has_thought
            || reply.text.trim_start().starts_with(begun)
            || is_code && blocks::opens_its_own(&reply.text);
        reply.continues = !starts_afresh;
        config.notebook.learn(&name, |known| {
            known.thinks = known.thinks.max(Some(reply.has_thought).filter(|has| *has || begun.is_empty()));
            known.sampling = known.sampling.or(self.sampling.as_ref().map(|_| true));
            if reply.has_thought && !begun.is_empty() {
                known.prefill = Some(false);
            } else if is_code && !reply.text.trim().is_empty() {
                known.saw_prefill(reply.continues);
            }
        });
        let was_cut = reply.stop == Stop::Length || reply.stop == Stop::Done && reply.text.trim().is_empty();
        if reply.has_thought && was_cut && self.sampling.is_some() {
            let spent = reply.usage;
            reply = self.ask_once(&Brief { sampling: None, ..brief.clone() }, host).await?;
            reply.usage += spent;
            reply.has_thought = true;
        }
        Ok(reply)
    }

    /// If Pi dies, another takes over, once.
    async fn ask_once(&mut self, brief: &Brief, host: &mut impl Host) -> Result<Reply> {
        let mut has_died = false;
        loop {
            if brief.until.is_some_and(|until| until <= Instant::now()) {
                return Ok(Reply::none(Stop::Exhausted));
            }
            if self.is_spoilt || self.served >= lifespan() {
                self.relaunch().await?;
            }
            let reply = match self.open(brief).await {
                Ok(()) => self.converse(brief, None, host).await,
                Err(error) => Err(error),
            };
            let code = reply.as_ref().err().and_then(Problem::code_of);
            self.is_spoilt = code.is_some_and(|code| code != "provider-error");
            if code != Some("pi-failed") || std::mem::replace(&mut has_died, true) {
                return reply;
            }
            host.progress("Pi stopped, so another takes over", Usage::default());
        }
    }

    /// Continues the last conversation. If its process has died, a new one starts with both messages.
    pub async fn follow_up(&mut self, brief: &Brief, message: &str, host: &mut impl Host) -> Result<Reply> {
        let reply = self.converse(brief, Some(message), host).await;
        let code = reply.as_ref().err().and_then(Problem::code_of);
        self.is_spoilt = code.is_some_and(|code| code != "provider-error");
        if code != Some("pi-failed") {
            return reply;
        }
        self.ask(&Brief { message: format!("{}\n\n{message}", brief.message), ..brief.clone() }, host).await
    }

    pub(crate) async fn open(&mut self, brief: &Brief) -> Result<()> {
        let model = self.model(brief.route.as_ref()).await?;
        let (sampling, window) = (brief.sampling.as_ref().and_then(|wanted| model.fitted(wanted)), model.window());
        let (system_prompt, mut tools) = self.config.roles.cast(brief.role, brief.mode)?;
        tools.retain(|tool| !self.config.withheld_tools.contains(&tool.as_str()));
        tools.extend(brief.browser_tools.iter().map(|tool| tool.name.clone()));
        let session = tempfile::Builder::new().suffix(".jsonl").tempfile_in(self.sessions.path())?;
        let (now, id) =
            (jiff::Timestamp::now().to_string(), Digest::of(session.path().as_os_str().as_encoded_bytes()).short());
        let header = json!({"type": "session", "version": 3, "id": id, "timestamp": now, "cwd": self.dir});
        let data = json!({"systemPrompt": system_prompt, "tools": tools, "browserTools": brief.browser_tools, "sampling": sampling, "window": window});
        let role = json!({"type": "custom", "id": "00000001", "parentId": null, "timestamp": now, "customType": "ues", "data": data});
        std::fs::write(session.path(), format!("{header}\n{role}\n"))?;

        // `new_session` would be saved among the user's own sessions, and a switch resets the model.
        self.rpc.call(json!({"type": "switch_session", "sessionPath": session.path()})).await?;
        self.rpc.call(json!({"type": "set_model", "provider": model.provider, "modelId": model.id})).await?;
        let variant = brief.route.as_ref().and_then(|route| route.thinking.as_deref());
        let pis_own = variant.and_then(|_| self.offered.as_ref()?.2.as_deref());
        if let Some(level) = stronger_thinking(self.config.thinking.as_deref().or(pis_own), variant) {
            self.rpc.call(json!({"type": "set_thinking_level", "level": level})).await?;
        }
        // The rest is for the result of one more tool call.
        self.silent_limit = (window < model.declared_window).then_some(window as u64 * 7 / 8);
        (self.session, self.tools, self.sampling) = (Some(session), tools, sampling);
        self.served += 1;
        Ok(())
    }

    /// Lets Pi begin to end, which takes it a while.
    pub fn ask_to_end(&self) {
        self.rpc.ask_to_end();
    }

    pub async fn shut_down(mut self) {
        self.rpc.end().await;
    }
}
