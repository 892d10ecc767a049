//! What `ues run --resume` goes on from: durable work, or a run that the provider's quota stopped.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use ues_core::{Change, Problem};
use ues_ledger::work::{Slug, Status, Word};
use ues_plugins::Profile;
use ues_solve::{Attempts, Lesson, ModelChoice, Purpose, Reporter, Request, Strategy};
use ues_workspace::{Bundle, Lock, Overlap, Store, Workspace, files};

use crate::item::Item;

const VERSION: u32 = 1;

/// It holds commands to run, so it lives in the user's state, where no repository can plant one.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stopped {
    schema_version: u32,
    pub id: String,
    pub request: Request,
    /// The work item, which then knows the rest.
    pub work: Option<Slug>,
    /// One line on how each attempt that ran to its end has failed.
    pub failures: Vec<String>,
    /// The unfinished attempt.
    pub patch: Option<PathBuf>,
}

fn file(workspace: &Workspace, id: &str) -> PathBuf {
    workspace.private_dir().join("stopped").join(format!("{id}.json"))
}

fn written(path: &Path) -> Option<std::time::SystemTime> {
    path.metadata().and_then(|meta| meta.modified()).ok()
}

impl Stopped {
    pub fn new(id: String, request: &Request) -> Self {
        let request = request.clone();
        Self { schema_version: VERSION, id, request, work: None, failures: Vec::new(), patch: None }
    }

    pub(crate) fn of_work(slug: &Slug, request: &Request) -> Self {
        Self { work: Some(slug.clone()), ..Self::new(slug.to_string(), request) }
    }

    /// A run that is to go on after these attempts.
    pub fn after(self, failures: Vec<String>, patch: Option<PathBuf>) -> Self {
        Self { failures, patch, ..self }
    }

    pub fn save(mut self, workspace: &Workspace) -> Result<()> {
        let (file, request) = (file(workspace, &self.id), &mut self.request);
        // The background is often a temporary file.
        if let Some(bytes) = request.context.as_ref().and_then(|context| std::fs::read(context).ok()) {
            files::write_atomic(request.context.insert(file.with_extension("txt")), &bytes)?;
        }
        for path in request.attachments.iter_mut().chain([&mut request.dir]) {
            *path = std::path::absolute(&path)?;
        }
        files::write_durable(&file, &serde_json::to_vec(&self)?)
    }

    /// The one of this name, or else the latest. `given` supplies the settings of work that no run has begun.
    pub fn find(workspace: &Workspace, id: Option<&str>, given: &Request) -> Result<Self> {
        let mut all = files::entries(&workspace.private_dir().join("stopped"));
        all.retain(|path| {
            path.extension() == Some("json".as_ref()) && id.is_none_or(|id| *path == file(workspace, id))
        });
        let latest = all.iter().max_by_key(|path| written(path));
        let mut found = latest.map(|path| ues_ledger::stored::read::<Self>(path, VERSION)).transpose()?;
        if let Some(stopped) = found.take_if(|it| it.work.is_none()) {
            return Ok(stopped);
        }
        let named = found.as_ref().and_then(|it| it.work.clone()).or(id.and_then(|id| id.parse().ok()));
        let mut items = Item::all(workspace)?;
        items.retain(|item| named.as_ref().map_or(id.is_none(), |slug| slug == item.slug()));
        items.sort_by_key(|item| written(&item.work.dir.join("STATE.json")));
        let mut hint = "`ues work status` lists the work; a new task needs a new run".to_owned();
        for item in items.iter().rev() {
            let state = match item.look() {
                Ok(found) => found.state,
                Err(_) if named.is_none() && items.len() > 1 => continue,
                Err(error) => return Err(error),
            };
            let is_ours = state.patches_held || found.is_some();
            match state.status {
                Status::Completed => {
                    Self::forget(workspace, item.slug().as_str());
                    hint = format!("{} is completed", item.slug());
                }
                Status::IntegrationVerification | Status::ReadyToFinalize if !is_ours => {
                    hint =
                        format!("the tasks of {} are done and in the tree; run `{}`", item.slug(), state.next_action);
                }
                _ => {
                    let (task, dir, profile) = (state.goal, workspace.path(&state.cwd), Some(Profile::Deep));
                    let request = Request { task, dir, profile, purpose: Purpose::Feature, ..given.clone() };
                    return Ok(found.unwrap_or_else(|| Self::of_work(item.slug(), &request)));
                }
            }
        }
        // A run can be killed before it has made its work item.
        if let Some(stopped) = found.filter(|_| items.is_empty()) {
            return Ok(stopped);
        }
        let named = id.map(|id| format!(" by the name {id}")).unwrap_or_default();
        bail!(Problem::new(
            "nothing-to-resume",
            format!("there is nothing to resume{named} in {}", workspace.root().display()),
            hint
        ))
    }

    /// Its request, with the settings that `given` makes anew.
    pub fn request_with(&self, given: Request) -> Request {
        let (earlier, new) = (self.request.clone(), given.models);
        Request {
            models: ModelChoice {
                model: new.model.or(earlier.models.model),
                default_model: new.default_model.or(earlier.models.default_model),
                thinking: new.thinking.or(earlier.models.thinking),
            },
            strategy: if given.strategy == Strategy::Auto { earlier.strategy } else { given.strategy },
            profile: given.profile.or(earlier.profile),
            max_attempts: given.max_attempts.or(earlier.max_attempts),
            checks: if given.checks.is_empty() { earlier.checks } else { given.checks },
            time_limit: given.time_limit,
            check_timeout: given.check_timeout.or(earlier.check_timeout),
            may_edit: if given.may_edit.is_empty() { earlier.may_edit } else { given.may_edit },
            install: given.install,
            ..earlier
        }
    }

    /// Saves the whole change of work that is about to be applied.
    pub(crate) fn note_kept(store: &Store, change: &Change, slug: &Slug) -> Result<()> {
        Bundle::save(&file(store.workspace(), slug.as_str()).with_extension("change"), change.all(), store).map(drop)
    }

    /// Work that was killed between its verdict and its record may have left its change in the tree. That is taken out
    /// again, so that it can be judged against the code without it.
    pub fn take_back_kept(&self, store: &Store, lock: &Lock) -> Result<()> {
        let (workspace, folder) = (store.workspace(), file(store.workspace(), &self.id).with_extension("change"));
        let Some((slug, change)) = self.work.as_ref().zip(Bundle::load(&folder, store)?) else { return Ok(()) };
        if let Err(clash) = lock.apply(&change.reversed(), Overlap::Merge, None)? {
            let why = "it was edited after its verdict";
            Item::open(workspace, slug.clone())?.conclude(Word::Partial, why, workspace.fingerprint()?)?;
            Self::forget(workspace, &self.id);
            bail!(clash.problem(format!(
                "its change is in your tree; end the work with `ues work verify-integration {slug}`"
            )));
        }
        Bundle::discard(&folder);
        Ok(())
    }

    /// Takes up where a quota stopped a run.
    pub fn go_on(&self, attempts: &mut Attempts, reporter: &Reporter) {
        let diff = self.patch.as_ref().and_then(|patch| files::read_text(patch, 1 << 20).ok()).unwrap_or_default();
        attempts.lesson = Some(Lesson { earlier: self.failures.clone(), diff, ..Lesson::default() });
        attempts.failures.clone_from(&self.failures);
        reporter.attempt.set(self.failures.len().try_into().unwrap_or(u32::MAX));
    }

    pub fn forget(workspace: &Workspace, id: &str) {
        Bundle::discard(&file(workspace, id).with_extension("change"));
        let _ = std::fs::remove_file(file(workspace, id));
        let _ = std::fs::remove_file(file(workspace, id).with_extension("txt"));
    }
}
