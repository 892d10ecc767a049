//! One turn of an agent: its start is noted, and its change is judged when the agent stops.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use ues_core::text::{self, clip_middle};
use ues_core::{Change, Digest, Entry, FileChange, Fingerprint, Problem, Tree};
use ues_ledger::stored;
use ues_solve::config::{ConfigFile, UserConfig};
use ues_solve::{Environment, Observer};
use ues_workspace::{Store, UserDirs, Workspace, files, git, history};

use super::Caller;
use super::reply::{OPENING, Reply, Rounds};
use crate::pending::Pending;
use crate::verify::{Task, Verification, verify_found};

const VERSION: u32 = 1;
/// Limit: Hooks and MCP | An event for `ues hook run` | {bytes} | The turn is not verified
pub const MAX_EVENT_BYTES: u64 = 16 << 20;
/// Limit: Hooks and MCP | The prompt of a turn | {bytes} | The middle is ignored
const MAX_PROMPT_BYTES: usize = 20_000;
/// After this, the hook gives up by itself, and can still say so.
///
/// Limit: Hooks and MCP | Verifying a turn | {seconds} | Given up
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(25 * 60);
const KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);

const CUT_OFF: &str = "What the agent changed before your last message is not verified. `ues verify` judges all of it.";
const MOVED: &str = "HEAD has moved, and the commits that this brought are not verified.";

#[derive(Deserialize)]
struct Event {
    session_id: String,
    cwd: PathBuf,
    #[serde(flatten)]
    moment: Moment,
}

#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
enum Moment {
    UserPromptSubmit(Prompt),
    Stop,
}

#[derive(Deserialize)]
struct Prompt {
    prompt: String,
    /// Codex keeps it for what the user adds while the agent works.
    turn_id: Option<String>,
    /// Claude Code may say which prompts it has written itself.
    source: Option<String>,
    /// That of a subagent, whose prompt is the main agent's.
    agent_id: Option<String>,
}

impl Prompt {
    fn is_users(&self) -> bool {
        self.agent_id.is_none()
            && !matches!(self.source.as_deref(), Some("system" | "poll_event"))
            && !self.prompt.trim_start().starts_with("<task-notification>")
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Turn {
    schema_version: u32,
    id: Option<String>,
    dir: PathBuf,
    task: Task,
    started_at: i64,
    head: Option<String>,
    start: Fingerprint,
    config: ConfigFile,
    user_config: String,
    rounds: Rounds,
    /// The tree with which the agent was let go.
    end: Option<Fingerprint>,
    /// Whether the turn before had changed something, and never came to its end.
    follows_cut: bool,
}

/// The folder of one conversation. It is in the user's state, out of a sandboxed agent's reach.
struct Session(PathBuf);

impl Session {
    fn new(user: &UserDirs, caller: Caller, id: &str) -> Self {
        Self(user.state.join("turns").join(Digest::of(format!("{caller}\0{id}")).short()))
    }

    fn load(&self) -> Result<Option<Turn>> {
        let file = self.0.join("turn.json");
        file.exists().then(|| stored::read(&file, VERSION)).transpose()
    }

    fn save(&self, turn: &Turn) -> Result<()> {
        files::write_atomic(&self.0.join("turn.json"), &serde_json::to_vec(turn)?)
    }

    fn forget_old_ones(&self) {
        let is_old =
            |it: &PathBuf| files::written(it).and_then(|at| at.elapsed().ok()).is_some_and(|age| age > KEPT_FOR);
        let all = self.0.parent().map(files::entries).unwrap_or_default();
        all.into_iter().filter(is_old).for_each(|folder| drop(files::remove_all(&folder)));
    }
}

/// Takes the JSON that `caller` gives a hook. Outside a repository there is nothing to say.
pub async fn on_event(
    environment: &Environment,
    caller: Caller,
    json: &[u8],
    observer: Box<dyn Observer>,
) -> Result<Reply> {
    let hint = format!("run `ues hook install {caller}` again");
    let Event { session_id, cwd, moment } = text::lossy_json(&text::decode(json))
        .ok_or_else(|| Problem::new("bad-event", "the hook's input is no prompt or stop event", hint))?;
    let session = Session::new(&environment.user, caller, &session_id);
    if ues_workspace::root_of(&cwd).is_none() && !session.0.exists() {
        return Ok(Reply::default());
    }
    files::create_private_dir(&session.0)?;
    // The user's settings and the project's may both have the hook.
    let lock = files::open_state(&session.0.join("lock"))?;
    lock.lock()?;
    match moment {
        Moment::UserPromptSubmit(prompt) => begin(&environment.user, &session, cwd, prompt).map(|()| Reply::default()),
        Moment::Stop => end(environment, &session, &cwd, observer).await,
    }
}

fn begin(user: &UserDirs, session: &Session, dir: PathBuf, said: Prompt) -> Result<()> {
    let (is_users, Prompt { prompt, turn_id, .. }) = (said.is_users(), said);
    let mut last = session.load().unwrap_or_default();
    // What an agent says to itself is a part of the turn that the user began, even after a stop.
    if !is_users && last.is_some() {
        return Ok(());
    }
    let joined = |earlier: &Task| clip_middle(&format!("{}\n\n{prompt}", earlier.text()), MAX_PROMPT_BYTES);
    match last.as_mut().filter(|turn| turn.end.is_none()) {
        // Our own words may come back as a prompt, and must not start the count again.
        Some(_) if prompt.contains(OPENING) => return Ok(()),
        Some(turn) if turn_id.is_some() && turn.id == turn_id => {
            turn.task = Task::Given(joined(&turn.task));
            return session.save(turn);
        }
        _ => {}
    }
    // If the rest fails, no later stop is judged against this one's start.
    files::remove_all(&session.0.join("turn.json")).ok();
    if ues_workspace::root_of(&dir).is_none() {
        return Ok(files::remove_all(&session.0)?);
    }
    let workspace = &Workspace::open(&dir, user)?;
    let start = Store::open(workspace)?.mark(&session.0)?.fingerprint();
    let earlier = last.as_ref().map(|turn| &turn.task).filter(|it| matches!(it, Task::Given(_)));
    let earlier = earlier.filter(|_| ues_solve::request::refers_back(&prompt));
    let text = earlier.map_or_else(|| clip_middle(&prompt, MAX_PROMPT_BYTES), joined);
    session.forget_old_ones();
    session.save(&Turn {
        schema_version: VERSION,
        id: turn_id,
        task: if is_users { Task::Given(text) } else { Task::Claimed(text) },
        started_at: jiff::Timestamp::now().as_second(),
        head: git::head(workspace),
        start,
        config: ConfigFile::now(workspace)?,
        user_config: UserConfig::text(user)?,
        rounds: Rounds::default(),
        end: None,
        follows_cut: last.is_some_and(|turn| turn.end.is_none() && turn.start != start),
        dir,
    })
}

async fn end(environment: &Environment, session: &Session, cwd: &Path, observer: Box<dyn Observer>) -> Result<Reply> {
    let by_hand = "`ues verify` judges what is there";
    let mut turn = session.load()?.ok_or_else(|| Problem::new("no-turn", "its start was not noted", by_hand))?;
    let user = UserDirs { earlier_config: Some(turn.user_config.as_str().into()), ..environment.user.clone() };
    let workspace = &Workspace::open(&turn.dir, &user)?;
    let now = workspace.fingerprint()?;
    let was_told = turn.end.replace(now) == Some(now);
    if was_told {
        return Ok(Reply::default());
    }
    let mut note = turn.follows_cut.then_some(CUT_OFF);
    let mut reply = Reply::default();
    if now != turn.start {
        let arrival = turn.head.as_ref().and_then(|head| history::arrival(workspace, head, turn.started_at));
        note = arrival.as_ref().map(|_| MOVED).or(note);
        let asked = Verification {
            dir: turn.dir.clone(),
            task: Some(turn.task.clone()),
            time_limit: Some(TIME_LIMIT),
            ..Verification::default()
        };
        let find = |store: &Store| turn.change(store, session, arrival.as_deref());
        let report = verify_found(&Environment { user, ..environment.clone() }, &asked, find, observer).await?;
        if !report.changed_files.is_empty() {
            reply = Reply::to(&report, &mut turn.rounds);
        }
    }
    turn.end = turn.end.filter(|_| !reply.sends_back());
    // A round that cannot be counted is not started.
    session.save(&turn).context("its rounds cannot be counted")?;
    let elsewhere = ues_workspace::root_of(cwd).filter(|root| now == turn.start && root != workspace.root());
    if let Some(root) = elsewhere {
        bail!(Problem::new("no-turn", format!("the agent has moved to {}", root.display()), "run `ues verify` there"));
    }
    Ok(if reply.sends_back() { reply } else { reply.noting(note) })
}

impl Turn {
    /// `arrival` is the commit that a checkout or a pull has taken HEAD to.
    fn change(&self, store: &Store, session: &Session, arrival: Option<&str>) -> Result<Pending> {
        let mut change = Change { base: store.marked(&session.0)?, tree: store.latest()? };
        let mut config = self.config.clone();
        if let Some((left, arrival)) = self.head.as_ref().zip(arrival) {
            change.base = without_history(&change, &store.at_commit(left)?, &store.at_commit(arrival)?);
            config = ConfigFile::in_tree(store, &change.base)?;
        }
        Ok(Pending { change, base: None, head: None, config })
    }
}

/// The base of `change`, with all in it that is only the way from the commit `left` to the one `reached`.
fn without_history(change: &Change, left: &Tree, reached: &Tree) -> Tree {
    let is_brought = |FileChange { path, after, .. }: &FileChange| {
        let there = reached.get(path.as_str());
        Entry::same(there, after.as_ref()) || !Entry::same(there, left.get(path.as_str()))
    };
    let brought = change.all().into_iter().filter(is_brought);
    change
        .base
        .with(brought.map(|it| (reached.get(it.path.as_str()).copied(), it.path)).map(|(entry, path)| (path, entry)))
}
