//! `ues dispatch`: specialists on tasks of the caller's own, alone, in a chain or side by side. Nothing here is verified.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use ues_agents::{Brief, Mode, Role, Stop, Usage, Worker, WorkerConfig, reply};
use ues_context::Corpus;
use ues_core::text::{clip_middle, listed};
use ues_core::{Change, Problem};
use ues_ledger::Trace;
use ues_verify::{Examiner, Limits};
use ues_workspace::process::Cancelled;
use ues_workspace::{Author, Contents, Snapshot, Workspace};

use crate::components::Components;
use crate::config::ProjectConfig;
use crate::events::Reporter;
use crate::inspect::Inspector;
use crate::models::Router;
use crate::services::Services;
use crate::skills::Occasion;
use crate::tools::Tools;
use crate::{Environment, ModelChoice, Observer, pack, policy};

const MAX_PARALLEL: usize = 8;
const MAX_CHAINED: usize = 12;
const LANES: usize = 4;
const MAX_PREVIOUS_BYTES: usize = 8000;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    pub agent: Role,
    pub task: String,
    pub cwd: Option<PathBuf>,
}

/// Exactly one of: `agent` and `task`; `tasks`, which run side by side; `chain`.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Spec {
    pub agent: Option<Role>,
    pub task: Option<String>,
    pub cwd: Option<PathBuf>,
    pub tasks: Vec<Item>,
    pub chain: Vec<Item>,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub agent: Role,
    /// Whether the specialist got to its end. It says nothing of the work.
    pub ok: bool,
    pub text: String,
    pub model: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispatched {
    pub ok: bool,
    mode: &'static str,
    pub results: Vec<Outcome>,
    pub changed_files: Vec<PathBuf>,
    pub usage: Usage,
    model: Option<String>,
}

fn refusal(message: impl Into<String>, hint: &str) -> Problem {
    Problem::new("usage", message, hint)
}

impl Spec {
    fn items(self) -> Result<(&'static str, Vec<Item>)> {
        let (mode, items, limit) = match (self.agent, self.task, self.tasks.len(), self.chain.len()) {
            (Some(agent), Some(task), 0, 0) => ("single", vec![Item { agent, task, cwd: None }], 1),
            (None, None, 1.., 0) => ("parallel", self.tasks, MAX_PARALLEL),
            (None, None, 0, 1..) => ("chain", self.chain, MAX_CHAINED),
            _ => {
                bail!(refusal("it is not clear what to dispatch", "give exactly one of: agent and task; tasks; chain"))
            }
        };
        if items.len() > limit {
            bail!(refusal(
                format!("{} tasks are more than the limit of {limit}", items.len()),
                "dispatch them in parts"
            ));
        }
        items.iter().try_for_each(|item| crate::request::check_task(&item.task))?;
        Ok((mode, items.into_iter().map(|item| Item { cwd: item.cwd.or(self.cwd.clone()), ..item }).collect()))
    }
}

struct Dispatch<'a> {
    environment: &'a Environment,
    choice: &'a ModelChoice,
    config: Rc<WorkerConfig>,
    reporter: Rc<Reporter>,
}

fn place(workspace: &Workspace) -> PathBuf {
    workspace.path(workspace.focus())
}

pub async fn dispatch(
    environment: &Environment,
    spec: Spec,
    dir: &Path,
    choice: &ModelChoice,
    observer: Box<dyn Observer>,
) -> Result<Dispatched> {
    let (mode, items) = spec.items()?;
    let open = |item: Item| {
        Ok((Workspace::open(&dir.join(item.cwd.as_deref().unwrap_or(".".as_ref())), &environment.user)?, item))
    };
    let items: Vec<(Workspace, Item)> = items.into_iter().map(open).collect::<Result<_>>()?;
    let config = environment.workers(choice, if mode == "parallel" { items.len().min(LANES) } else { 1 })?;
    let writers: Vec<PathBuf> =
        items.iter().filter(|(_, it)| config.roles.writes(it.agent, Mode::Agent)).map(|(it, _)| place(it)).collect();
    let is_shared = |(at, folder): &(usize, &PathBuf)| {
        writers[..*at].iter().any(|other| other.starts_with(folder) || folder.starts_with(other))
    };
    if let Some((_, folder)) = writers.iter().enumerate().find(is_shared).filter(|_| mode == "parallel") {
        bail!(refusal(
            format!("two writers would work in {} at once", folder.display()),
            "give each a cwd that is not inside another's, or use chain"
        ));
    }

    let reporter = Rc::new(Reporter::new(observer, Trace::create(&items[0].0)?, Instant::now()));
    let mut snapshots = BTreeMap::new();
    for (workspace, _) in &items {
        if !snapshots.contains_key(workspace.root()) {
            let (mut snapshot, recovery) = Snapshot::take(workspace)?;
            recovery.inspect(|recovery| reporter.warn(&recovery.to_string()));
            // Where readers are confined and nobody writes, whatever changes is the user's doing.
            let is_confined = crate::config::UserConfig::load(&environment.user)?.writable(&environment.user).is_some();
            let has_writer = writers.iter().any(|folder| folder.starts_with(workspace.root()));
            snapshot.hand_to(if has_writer || !is_confined { Author::Agent } else { Author::User })?;
            snapshots.insert(workspace.root(), snapshot);
        }
    }
    let dispatch = Dispatch { environment, choice, config, reporter };
    let results = dispatch.work(&items, mode == "chain").await;

    let (reporter, mut changed_files) = (&dispatch.reporter, Vec::new());
    for (root, mut snapshot) in snapshots {
        snapshot.hand_to(Author::User)?;
        let is_stray = |change: &Change| {
            change.is_git() || !writers.iter().any(|folder| change.path.under(root).starts_with(folder))
        };
        if results.is_err() {
            snapshot.roll_back(&reporter.trace_id().to_string())?;
        } else if snapshot.changes().iter().any(is_stray) || !snapshot.uncommitted_losses().is_empty() {
            let saved = snapshot.save(&reporter.trace_id().to_string())?.unwrap_or_default();
            let undone =
                snapshot.revert(is_stray)?.into_iter().filter(Change::is_source).map(|change| change.path.to_string());
            let touched: Vec<String> =
                undone.chain(snapshot.uncommitted_losses().iter().map(ToString::to_string)).collect();
            reporter.warn(&format!(
                "{} had uncommitted work, or was not theirs to change; all that was done is in {}",
                listed(touched),
                saved.display()
            ));
        }
        changed_files.extend(snapshot.changes().iter().map(|change| change.path.under(root)));
        snapshot.finish()?;
    }
    let results = results?;
    let (ok, model) = (
        results.len() == items.len() && results.iter().all(|it| it.ok),
        results.iter().find_map(|it| it.model.clone()),
    );
    Ok(Dispatched { ok, mode, results, changed_files, usage: reporter.usage.get(), model })
}

impl Dispatch<'_> {
    /// Each lane has a worker, and takes the next item. A lane closes when the provider limits the rate.
    async fn work(&self, items: &[(Workspace, Item)], is_chain: bool) -> Result<Vec<Outcome>> {
        let (next, done) = (Cell::new(0), RefCell::new(BTreeMap::<usize, Outcome>::new()));
        let lane = async |lane: usize| {
            let mut worker = Worker::spawn(&self.config, place(&items[0].0))?;
            let mut result = Ok(());
            while let Some((workspace, item)) =
                items.get(next.get()).filter(|_| lane < self.config.throttle.lanes() && result.is_ok())
            {
                let at = next.replace(next.get() + 1);
                let previous = done
                    .borrow()
                    .values()
                    .next_back()
                    .filter(|_| is_chain)
                    .map(|it| clip_middle(&it.text, MAX_PREVIOUS_BYTES));
                let item = Item {
                    task: previous.map_or(item.task.clone(), |text| item.task.replace("{previous}", &text)),
                    ..item.clone()
                };
                let outcome = self.play(&mut worker, workspace, &item).await.unwrap_or_else(|error| {
                    let text = Problem::explain(&error);
                    result = if error.is::<Cancelled>() { Err(error) } else { Ok(()) };
                    Outcome { agent: item.agent, ok: false, text, model: None }
                });
                if is_chain && !outcome.ok {
                    next.set(items.len());
                }
                done.borrow_mut().insert(at, outcome);
            }
            worker.shut_down().await;
            result
        };
        let lanes = futures_util::future::join_all((0..self.config.throttle.lanes()).map(&lane)).await;
        lanes.into_iter().collect::<Result<()>>()?;
        Ok(done.take().into_values().collect())
    }

    async fn play(
        &self,
        worker: &mut Worker,
        workspace: &Workspace,
        Item { agent: role, task, .. }: &Item,
    ) -> Result<Outcome> {
        let (Self { environment, reporter, config, .. }, role) = (self, *role);
        reporter.stage(role.name(), "");
        let warner = Rc::clone(reporter);
        let components =
            Components::open(environment, &place(workspace), Rc::new(move |warning| warner.warn(warning)))?;
        let facts = Inspector::new(workspace)?.facts();
        let task_alone = &clip_middle(task, 50_000);
        let decision = policy::classify(&components, task_alone, &facts).await?;
        let services = Services::open(components, workspace).await?;
        let route = Router::new(environment, task, &decision, self.choice.model.is_some())?.route(
            &config.roles,
            role,
            reporter,
        );
        let model = worker.model(route.as_ref()).await?;

        let budget = pack::budget(&decision, role.name(), 1, model.context_window);
        let occasion =
            Occasion { task, role: role.name(), decision: &decision, stacks: &facts.stacks, files: Vec::new(), budget };
        let guidance = services.guidance(environment, reporter, occasion).await?;
        let corpus = Corpus::indexed(workspace, workspace.tree()?, Contents::on_disk(workspace))?;
        let code = pack::context_pack(&corpus, task, &[], budget.saturating_sub(guidance.len()))?.text;
        // The debugger's and the verifier's other prompts speak of a run.
        let mode = if role == Role::Debugger { Mode::Answer } else { Mode::Agent };
        let brief = Brief { route, ..Brief::new(role, mode, format!("{guidance}{code}Task: {task}")) };

        let timeout = Duration::from_secs(decision.check_timeout_seconds.into());
        let limits = Limits {
            timeout,
            fixed_timeout: None,
            reuse_receipts: false,
            writable: services.writable.clone(),
            components: Default::default(),
        };
        let examiner = Examiner::new(
            workspace,
            &environment.supervisor,
            ProjectConfig::load(workspace)?.checks,
            limits,
            Box::new(|_| {}),
        )?;
        let mut tools = Tools {
            snapshot: None,
            lane: None,
            examiner: &examiner,
            supervisor: &environment.supervisor,
            reporter,
            services: &services,
            area: config.roles.writes(role, mode).then(|| place(workspace)),
            output_bytes: pack::output_budget(model.context_window),
            subject: role.name(),
            opening: &brief.message,
            seen: &mut HashSet::new(),
        };
        worker.dir = place(workspace);
        let reply = worker.ask(&brief, &mut tools).await?;
        reporter.record(
            "reply",
            serde_json::json!({"role": role, "stop": reply.stop, "usage": reply.usage, "model": model.name()}),
        );
        let ok = reply.stop == Stop::Done && !reply.text.trim().is_empty() && reply::blocked(&reply.text).is_none();
        let text = reply.stop.cause().map_or(reply.text.clone(), |cause| format!("{}\n[It {cause}.]", reply.text));
        Ok(Outcome { agent: role, ok, text: text.trim().into(), model: Some(model.name()) })
    }
}
