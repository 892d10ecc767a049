//! `ues dispatch`: specialists on tasks of the caller's own, alone, in a chain or side by side. Nothing here is verified.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use ues_agents::{Brief, Mode, Role, Stop, Usage, Worker, WorkerConfig, reply};
use ues_context::Corpus;
use ues_core::text::{clip_middle, listed};
use ues_core::{Change, Problem};
use ues_ledger::Trace;
use ues_solve::config::ProjectConfig;
use ues_solve::events::Reporter;
use ues_solve::learnt::Learnt;
use ues_solve::models::Router;
use ues_solve::services::Services;
use ues_solve::skills::Occasion;
use ues_solve::{Crew, Environment, ModelChoice, Observer, Stage, Turn, pack, policy};
use ues_verify::Commands;
use ues_workspace::process::Cancelled;
use ues_workspace::{Lock, Overlap, Store, Workspace};

use crate::inspect::Inspector;

/// Limit: Models | The `tasks` of a dispatch | {} | Refused
const MAX_PARALLEL: usize = 8;
/// Limit: Models | The `chain` of a dispatch | {} | Refused
const MAX_CHAINED: usize = 12;
const LANES: usize = 4;
/// Limit: Models | The reply that a chain passes on | {bytes} | Cut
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
    mode: Order,
    pub results: Vec<Outcome>,
    pub changed_files: Vec<PathBuf>,
    pub usage: Usage,
    model: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    Single,
    Parallel,
    Chain,
}

fn refusal(message: impl Into<String>, hint: &str) -> Problem {
    Problem::new("usage", message, hint)
}

impl Spec {
    fn items(self) -> Result<(Order, Vec<Item>)> {
        let (mode, items, limit) = match (self.agent, self.task, self.tasks.len(), self.chain.len()) {
            (Some(agent), Some(task), 0, 0) => (Order::Single, vec![Item { agent, task, cwd: None }], 1),
            (None, None, 1.., 0) => (Order::Parallel, self.tasks, MAX_PARALLEL),
            (None, None, 0, 1..) => (Order::Chain, self.chain, MAX_CHAINED),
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
        items.iter().try_for_each(|item| ues_solve::request::check_task(&item.task))?;
        Ok((mode, items.into_iter().map(|item| Item { cwd: item.cwd.or(self.cwd.clone()), ..item }).collect()))
    }
}

struct Dispatch<'a> {
    environment: &'a Environment,
    choice: &'a ModelChoice,
    config: Rc<WorkerConfig>,
    reporter: Rc<Reporter>,
    /// By their roots.
    places: BTreeMap<PathBuf, Place>,
}

/// A repository in which specialists work.
struct Place {
    store: Store,
    lock: Lock,
    /// What those that have ended have done.
    change: RefCell<Change>,
}

fn folder_of(workspace: &Workspace) -> PathBuf {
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
    let config = environment.workers(choice, if mode == Order::Parallel { items.len().min(LANES) } else { 1 })?;
    let writers: Vec<PathBuf> = items
        .iter()
        .filter(|(_, it)| config.roles.writes(it.agent, Mode::Agent))
        .map(|(it, _)| folder_of(it))
        .collect();
    let is_shared = |(at, folder): &(usize, &PathBuf)| {
        writers[..*at].iter().any(|other| other.starts_with(folder) || folder.starts_with(other))
    };
    if let Some((_, folder)) = writers.iter().enumerate().find(is_shared).filter(|_| mode == Order::Parallel) {
        bail!(refusal(
            format!("two writers would work in {} at once", folder.display()),
            "give each a cwd that is not inside another's, or use chain"
        ));
    }

    crate::gc::tidy(environment, items[0].0.root());
    let reporter = Rc::new(Reporter::new(observer, Trace::create(&items[0].0)?, Instant::now()));
    let mut places = BTreeMap::new();
    for (workspace, _) in &items {
        if !places.contains_key(workspace.root()) {
            let store = Store::open(workspace)?;
            let (lock, recovery) = Lock::take(&store)?;
            recovery.inspect(|recovery| reporter.warn(&recovery.to_string()));
            let change = RefCell::new(Change::starting_at(store.snapshot()?));
            places.insert(workspace.root().to_owned(), Place { store, lock, change });
        }
    }
    let dispatch = Dispatch { environment, choice, config, reporter, places };
    let results = dispatch.work(&items, mode == Order::Chain).await;
    let (reporter, mut changed_files) = (&dispatch.reporter, Vec::new());
    for (root, Place { store, lock, change }) in &dispatch.places {
        let (change, name) = (change.take(), reporter.trace_id().to_string());
        let set_aside = || Ok::<_, anyhow::Error>(store.set_aside(&change.files(), &name)?.unwrap_or_default());
        if results.is_err() {
            set_aside()?;
            continue;
        }
        let written = match lock.apply(&change.all(), Overlap::Merge, None)? {
            Ok(applied) => applied.written,
            Err(clash) => bail!(clash.problem(format!("the specialists' change is in {}", set_aside()?.display()))),
        };
        if let replaced @ [_, ..] = &store.uncommitted_losses(&written)[..] {
            reporter.warn(&format!(
                "{} had uncommitted work; all that was done is in {}",
                listed(replaced),
                set_aside()?.display()
            ));
        }
        changed_files.extend(written.iter().map(|file| file.path.under(root)));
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
            let mut worker = Some(Worker::spawn(&self.config, folder_of(&items[0].0))?);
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
            if let Some(worker) = worker {
                worker.shut_down().await;
            }
            result
        };
        let lanes = futures_util::future::join_all((0..self.config.throttle.lanes()).map(&lane)).await;
        lanes.into_iter().collect::<Result<()>>()?;
        Ok(done.take().into_values().collect())
    }

    async fn play(
        &self,
        worker: &mut Option<Worker>,
        workspace: &Workspace,
        Item { agent: role, task, .. }: &Item,
    ) -> Result<Outcome> {
        let (Self { environment, reporter, .. }, role) = (self, *role);
        let place = self.places.get(workspace.root()).context("the repository is not open")?;
        reporter.stage(Stage::Specialist(role.name()), "");
        let config = ProjectConfig::load(workspace)?;
        let services = Rc::new(Services::open(environment, (workspace, config), &Learnt::default(), reporter).await?);
        let facts = Inspector::new(workspace)?.facts();
        let decision = policy::classify(&services.components, &clip_middle(task, 50_000), &facts).await?;
        let (settings, limits) = (services.config.checks.clone(), services.limits(&decision, None));
        let commands = Commands::new(&place.store, &environment.supervisor, &[], settings, limits)?;
        commands.enclosure.check_gaps()?;
        let router = Router::new(environment, task, &decision, self.choice.model.is_some())?;
        let mut crew = Crew::new(&services, reporter, router, commands, &decision)?;
        (crew.area, crew.worker) = (folder_of(workspace), worker.take());
        crew.worker.iter_mut().for_each(|worker| worker.dir = folder_of(workspace));

        let mut change = Change::starting_at(place.change.borrow().tree.clone());
        let said = async {
            let model = crew.model_of(role).await?;
            let budget = pack::budget(&decision, role.name(), 1, model.window());
            let occasion = Occasion {
                task,
                role: role.name(),
                decision: &decision,
                stacks: &facts.stacks,
                files: Vec::new(),
                budget,
            };
            let guidance = services.guidance(reporter, occasion).await?;
            let corpus = Corpus::indexed(workspace, change.base.clone(), place.store.contents())?;
            let code = pack::context_pack(&corpus, task, &[], budget.saturating_sub(guidance.len()))?.text;
            // The debugger's and the verifier's other prompts speak of a run.
            let mode = if role == Role::Debugger { Mode::Answer } else { Mode::Agent };
            let brief = Brief::new(role, mode, format!("{guidance}{code}Task: {task}"));
            anyhow::Ok((crew.work(Turn::Open(&brief), &mut change.tree, role.name()).await?, model))
        };
        let said = said.await;
        *worker = crew.worker.take();
        self.gather(place, workspace, &change)?;
        let (reply, model) = said?;
        let ok = reply.stop == Stop::Done && !reply.text.trim().is_empty() && reply::blocked(&reply.text).is_none();
        let text = reply.stop.cause().map_or(reply.text.clone(), |cause| format!("{}\n[It {cause}.]", reply.text));
        Ok(Outcome { agent: role, ok, text: text.trim().into(), model: Some(model.name()) })
    }

    /// Keeps what one specialist has done in its own folder. No two that work at once share one.
    fn gather(&self, place: &Place, workspace: &Workspace, change: &Change) -> Result<()> {
        let (own, stray): (Vec<_>, Vec<_>) =
            change.all().into_iter().partition(|file| file.path.is_in(workspace.focus()));
        if let Some(saved) = place.store.set_aside(&stray, &ues_ledger::new_id())? {
            let paths = listed(stray.iter().map(|file| &file.path));
            self.reporter
                .warn(&format!("{paths} was not theirs to change; what was done to it is in {}", saved.display()));
        }
        let mut all = place.change.borrow_mut();
        all.tree = all.tree.after(&own);
        Ok(())
    }
}
