//! What is remembered of a project. Anyone can propose a memory, and only a receipt of the host's makes it count.

mod recall;

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
pub use recall::{Recall, Recalled, Wanted, notes, recall};
use serde::Serialize;
use ues_core::text::clip;
use ues_core::{Digest, EvidenceRef, Problem, RepoPath, Tree};
use ues_ledger::memory::{Kind, Memories, Memory, Scope, Seal, Status};
use ues_ledger::work::CommandReceipt;
use ues_ledger::{EvidenceStore, Receipt, Receipts, Signed, Stored};
use ues_workspace::Workspace;

/// Limit: Records | A memory note | {bytes} | Refused
const MAX_CONTENT_BYTES: usize = 4000;
/// Limit: Records | Memory notes | {} | The least useful goes, expired ones first
const MAX_MEMORIES: usize = 2000;
/// Limit: Records | The files of a memory note | {} | Refused
const MAX_FILES: usize = 50;

pub struct Proposal {
    pub content: String,
    pub kind: Kind,
    pub scope: Scope,
    pub confidence: f64,
    pub files: Vec<RepoPath>,
    pub tags: Vec<String>,
    pub task_class: Option<String>,
    pub evidence: Vec<EvidenceRef>,
    pub days: Option<u32>,
}

/// The output of `ues memory status`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub entries: usize,
    pub by_status: BTreeMap<Status, usize>,
    by_type: BTreeMap<Kind, usize>,
    /// Verified, and neither expired nor edited since.
    pub eligible: usize,
    pub stale: usize,
    /// Called verified, but not by this host.
    pub unsigned: usize,
    pub memories: Vec<Memory>,
}

fn is_expired(memory: &Memory) -> bool {
    memory.expires_at.is_some_and(|end| end <= Timestamp::now())
}

/// Its seal, if it may be retrieved.
fn seal_of<'a>(memory: &'a Memory, receipts: &Receipts) -> Option<&'a Seal> {
    let seal = memory.seal.as_ref().filter(|_| memory.status == Status::Verified && !is_expired(memory))?;
    (seal.record.content_hash == Digest::of(&memory.content) && receipts.is_genuine(seal)).then_some(&seal.record)
}

fn is_stale(seal: &Seal, tree: &Tree) -> bool {
    seal.files.iter().any(|(path, then)| tree.get(path.as_str()).map(|entry| entry.digest) != *then)
}

fn find<'a>(all: &'a mut Memories, id: &str) -> Result<&'a mut Memory> {
    let unknown = || {
        Problem::new("no-such-memory", format!("there is no memory {}", clip(id, 60)), "`ues memory status` lists them")
    };
    Ok(all.memories.iter_mut().find(|memory| memory.id == id).ok_or_else(unknown)?)
}

pub fn overview(workspace: &Workspace) -> Result<Overview> {
    let (memories, receipts, tree) =
        (Memories::load(workspace)?.memories, Receipts::open(workspace)?, workspace.tree()?);
    let (mut by_status, mut by_type) = (BTreeMap::new(), BTreeMap::new());
    for memory in &memories {
        *by_status.entry(memory.status).or_default() += 1;
        *by_type.entry(memory.r#type).or_default() += 1;
    }
    let seals = || memories.iter().filter_map(|memory| seal_of(memory, &receipts));
    let (eligible, stale) = (seals().count(), seals().filter(|seal| is_stale(seal, &tree)).count());
    let unsigned = memories.iter().filter(|it| it.status == Status::Verified && !is_expired(it)).count() - eligible;
    Ok(Overview { entries: memories.len(), by_status, by_type, eligible, stale, unsigned, memories })
}

/// The same words twice are one memory.
pub fn propose(workspace: &Workspace, proposal: Proposal) -> Result<Memory> {
    let content = ues_workspace::secrets::redact(proposal.content.trim()).into_owned();
    let message = format!("a memory has from 1 to {MAX_CONTENT_BYTES} bytes, and up to {MAX_FILES} files");
    let fits = (1..=MAX_CONTENT_BYTES).contains(&content.len()) && proposal.files.len() <= MAX_FILES;
    ensure!(fits, Problem::new("usage", message, "store the rest with `ues store put`, and pass it as --evidence"));
    let store = EvidenceStore::new(workspace);
    proposal.evidence.iter().try_for_each(|evidence| store.open(*evidence).map(drop))?;
    let lifetime = proposal.days.map(|days| SignedDuration::from_hours(i64::from(days) * 24));
    let new = Memory {
        id: format!("mem-{}", &Digest::of(&content).short()[..12]),
        r#type: proposal.kind,
        scope: proposal.scope,
        content,
        status: Status::Candidate,
        confidence: proposal.confidence,
        evidence_refs: proposal.evidence.iter().map(ToString::to_string).collect(),
        files: proposal.files,
        tags: proposal.tags,
        task_class: proposal.task_class,
        created_at: Timestamp::now(),
        expires_at: lifetime.and_then(|lifetime| Timestamp::now().checked_add(lifetime).ok()),
        verified_at: None,
        verifier: None,
        superseded_by: None,
        usage_count: 0,
        last_used_at: None,
        seal: None,
    };
    Memories::update(workspace, |Memories { memories }| {
        memories.retain(|old| old.id != new.id || !is_expired(old));
        if let Some(known) = memories.iter().find(|old| old.id == new.id) {
            return Ok(known.clone());
        }
        let worth = |it: &Memory| {
            (!is_expired(it), it.status, it.r#type != Kind::Episodic, it.last_used_at.unwrap_or(it.created_at))
        };
        if let Some(least) =
            (0..memories.len()).min_by_key(|at| worth(&memories[*at])).filter(|_| memories.len() >= MAX_MEMORIES)
        {
            memories.remove(least);
        }
        memories.push(new.clone());
        Ok(new)
    })
}

/// The id of the receipt that `evidence` is, or is the output of, if that says PASS for the tree as it is.
fn passing_receipt(workspace: &Workspace, evidence: EvidenceRef, tree: &Tree) -> Result<String> {
    let (receipts, now) = (Receipts::open(workspace)?, tree.fingerprint());
    let blob = EvidenceStore::new(workspace).open(evidence)?;
    let bytes = if blob.metadata.bytes < 1 << 20 { EvidenceStore::new(workspace).get(evidence)? } else { Vec::new() };
    let of_check = |it: Receipt| {
        (it.id().to_owned(), it.claim().passed, [it.claim().workspace_before, it.claim().workspace_after])
    };
    let by_hand = serde_json::from_slice::<Signed<CommandReceipt>>(&bytes).ok().filter(|it| receipts.is_genuine(it));
    let by_hand =
        by_hand.map(|Signed { record: it, .. }| (it.id, it.passed, [it.workspace_before, it.workspace_after]));
    let issued =
        receipts.authenticate(&bytes).into_iter().chain(receipts.all().filter(|it| it.claim().output == evidence));
    let found: Vec<_> = issued.map(of_check).chain(by_hand).collect();
    let why = match found.iter().find(|(_, passed, trees)| *passed && *trees == [now; 2]) {
        Some((id, ..)) => return Ok(id.clone()),
        None if found.is_empty() => "is neither a receipt of this host's nor the output of one",
        None if found.iter().any(|(_, passed, _)| *passed) => "is stale: files have changed since its check",
        None => "is of a check that failed",
    };
    let hint = "give the `output` of a receipt from a run that passed on the tree as it is";
    bail!(Problem::new("not-verified", format!("{evidence} {why}"), hint))
}

fn seal(
    workspace: &Workspace,
    id: &str,
    (receipt_id, evidence): (String, EvidenceRef),
    verifier: &str,
    tree: &Tree,
) -> Result<Memory> {
    let receipts = Receipts::open(workspace)?;
    Memories::update(workspace, |all| {
        let memory = find(all, id)?;
        ensure!(
            memory.status != Status::Superseded,
            Problem::new("superseded", format!("{id} is superseded"), "verify its successor")
        );
        let files =
            memory.files.iter().map(|path| (path.clone(), tree.get(path.as_str()).map(|entry| entry.digest))).collect();
        memory.seal = Some(receipts.sign(Seal { content_hash: Digest::of(&memory.content), receipt_id, files })?);
        (memory.status, memory.verified_at, memory.verifier) =
            (Status::Verified, Some(Timestamp::now()), Some(clip(verifier, 100)));
        memory.evidence_refs.retain(|old| *old != evidence.to_string());
        memory.evidence_refs.push(evidence.to_string());
        Ok(memory.clone())
    })
}

pub fn verify(workspace: &Workspace, id: &str, verifier: &str, evidence: EvidenceRef) -> Result<Memory> {
    let tree = workspace.tree()?;
    seal(workspace, id, (passing_receipt(workspace, evidence, &tree)?, evidence), verifier, &tree)
}

/// For a run, which knows its own verdict. `receipt` is one of a PASS.
pub(crate) fn keep(
    workspace: &Workspace,
    proposal: Proposal,
    receipt: Option<&Receipt>,
    tree: &Tree,
) -> Result<String> {
    let memory = propose(workspace, proposal)?;
    let receipt = receipt.filter(|_| memory.status != Status::Superseded);
    receipt.map(|it| seal(workspace, &memory.id, (it.id().into(), it.claim().output), "host", tree)).transpose()?;
    Ok(memory.id)
}

/// For the memory of a run whose change has been taken back.
pub fn forget(workspace: &Workspace, id: &str) -> Result<()> {
    Memories::update(workspace, |all| {
        all.memories.retain(|memory| memory.id != id);
        Ok(())
    })
}

pub fn supersede(workspace: &Workspace, id: &str, successor: &str) -> Result<Memory> {
    let receipts = Receipts::open(workspace)?;
    Memories::update(workspace, |all| {
        let is_fit = seal_of(find(all, successor)?, &receipts).is_some() && successor != id;
        ensure!(
            is_fit,
            Problem::new(
                "not-verified",
                format!("{successor} is not another, verified memory"),
                "run `ues memory verify` on it first"
            )
        );
        let memory = find(all, id)?;
        (memory.status, memory.superseded_by) = (Status::Superseded, Some(successor.into()));
        Ok(memory.clone())
    })
}
