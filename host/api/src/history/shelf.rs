//! Each run's request and its change. They hold commands and file content, so they are in the user's state.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use ues_core::{FileChange, RepoPath};
use ues_ledger::{TraceId, runs, stored};
use ues_solve::Request;
use ues_workspace::{Bundle, Store, Workspace, files};

const VERSION: u32 = 1;
/// So many changes can be undone, and as many applied again, even after their runs have been pruned.
///
/// Limit: Records | Changes that can still be undone once their runs are pruned | {} | Older ones cannot
const UNDO_DEPTH: usize = 10;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Note {
    schema_version: u32,
    pub request: Request,
    pub files: Vec<RepoPath>,
    /// The memory that says that the task is done.
    pub memory: Option<String>,
    pub work: Option<String>,
    pub is_undone: bool,
    pub commit: Option<String>,
}

impl Note {
    pub fn new(
        request: &Request,
        changes: &[FileChange],
        memory: Option<String>,
        work: Option<String>,
    ) -> Result<Self> {
        let dir = std::path::absolute(&request.dir)?;
        let request = Request { dir, context: None, attachments: Vec::new(), ..request.clone() };
        let files = changes.iter().map(|it| it.path.clone()).collect();
        Ok(Self { schema_version: VERSION, request, files, memory, work, is_undone: false, commit: None })
    }
}

pub struct Shelf {
    pub id: TraceId,
    folder: PathBuf,
}

impl Shelf {
    pub fn of(workspace: &Workspace, id: &TraceId) -> Self {
        Self { id: id.clone(), folder: workspace.private_dir().join("runs").join(id.to_string()) }
    }

    pub fn all(workspace: &Workspace) -> Vec<Self> {
        let folders = files::entries(&workspace.private_dir().join("runs"));
        folders.iter().filter_map(|it| Some(Self::of(workspace, &it.file_name()?.to_str()?.parse().ok()?))).collect()
    }

    /// Those whose change is applied, the latest first. Call it with the tree's lock.
    pub fn applied_ones(workspace: &Workspace) -> Result<Vec<Self>> {
        // UES 0.1.0 kept only the last change, and not whose it was.
        let former = workspace.private_dir().join("last-change");
        if former.exists() {
            let shelf = Self::of(workspace, &TraceId::generate()?);
            files::create_private_dir(&shelf.folder)?;
            std::fs::rename(former, shelf.applied())?;
        }
        let mut all = Self::all(workspace);
        all.retain(|it| it.applied_at().is_some());
        all.sort_by_cached_key(|it| std::cmp::Reverse(it.applied_at()));
        Ok(all)
    }

    /// The place of the bundle of what was written to the user's files, while that stands.
    pub fn applied(&self) -> PathBuf {
        self.folder.join("applied")
    }

    /// That of a change which was not applied, or was taken back.
    pub fn saved(&self) -> PathBuf {
        self.folder.join("saved")
    }

    pub fn applied_at(&self) -> Option<SystemTime> {
        Bundle::saved_at(&self.applied())
    }

    pub fn change(&self, store: &Store) -> Result<Option<Bundle>> {
        Bundle::load(&if self.applied_at().is_some() { self.applied() } else { self.saved() }, store)
    }

    pub fn note(&self) -> Result<Option<Note>> {
        let file = self.folder.join("run.json");
        file.exists().then(|| stored::read(&file, VERSION)).transpose()
    }

    /// The runs that it went on from, oldest first, and then itself.
    pub fn lineage(self, workspace: &Workspace) -> Result<Vec<Self>> {
        let (mut note, mut shelves) = (self.note()?, vec![self]);
        while let Some(earlier) = note.and_then(|it| it.request.earlier) {
            let shelf = Self::of(workspace, &earlier.run.parse()?);
            note = shelf.note()?;
            shelves.push(shelf);
        }
        shelves.reverse();
        Ok(shelves)
    }

    pub fn write(&self, note: &Note) -> Result<()> {
        files::write_atomic(&self.folder.join("run.json"), &serde_json::to_vec(note)?)
    }

    pub fn update(&self, change: impl FnOnce(&mut Note)) -> Result<Option<Note>> {
        let Some(mut note) = self.note()? else { return Ok(None) };
        change(&mut note);
        self.write(&note).map(|()| Some(note))
    }

    /// Drops those whose runs are gone, and the content of the oldest beyond `max_bytes`.
    pub fn prune(workspace: &Workspace, max_bytes: u64) {
        let (mut all, mut bytes, mut applied, mut saved) = (Self::all(workspace), 0, 0, 0);
        all.sort_by_cached_key(|it| std::cmp::Reverse((it.applied_at(), Bundle::saved_at(&it.saved()))));
        for shelf in all {
            let rank = match (shelf.applied_at(), Bundle::saved_at(&shelf.saved())) {
                (Some(_), _) => &mut applied,
                (_, Some(_)) => &mut saved,
                _ => &mut { UNDO_DEPTH },
            };
            (bytes, *rank) = (bytes + files::size(&shelf.folder), *rank + 1);
            if *rank > UNDO_DEPTH && !runs::exists(workspace, &shelf.id) {
                let _ = files::remove_all(&shelf.folder);
            } else if *rank > 1 && bytes > max_bytes {
                [shelf.applied(), shelf.saved()].iter().for_each(|folder| Bundle::discard(folder));
            }
        }
    }
}
