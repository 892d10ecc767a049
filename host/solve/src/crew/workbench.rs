//! The view in which models' tools run. It is apart from that of the checks, so only a change's tree reaches those.

use std::cell::Cell;
use std::collections::BTreeSet;

use anyhow::{Context, Result};
use ues_core::{EvidenceRef, RepoPath, Tree};
use ues_verify::{CheckRunner, Commands};
use ues_workspace::View;
use ues_workspace::enclosure::Scratch;

pub struct Workbench {
    pub commands: Commands,
    /// All that the model has been shown by its tools or has written, in this conversation.
    pub seen: String,
    /// The output that was last shortened for a model, which a small one could not name by its ref.
    pub last_shortened: Cell<Option<EvidenceRef>>,
    /// Opened by the first tool that needs it.
    view: Option<View>,
    tree: Tree,
    keeps_writes: bool,
    /// Whether a tool may have written since `tree` was taken.
    is_used: bool,
    /// How many of the checks' preparations the view has taken over.
    adopted: u32,
    scratch: Scratch,
}

impl Workbench {
    pub(super) fn new(commands: Commands) -> Result<Self> {
        Ok(Self {
            commands,
            seen: String::new(),
            last_shortened: Cell::default(),
            view: None,
            tree: Tree::default(),
            keeps_writes: false,
            is_used: false,
            adopted: 0,
            scratch: Scratch::new()?,
        })
    }

    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    fn open_view(&mut self) -> Result<&mut View> {
        let (views, permissions) = (&self.commands.views, &self.commands.enclosure.permissions);
        let view = self.view.take().map_or_else(|| views.open().map(|view| view.veiled(permissions)), Ok)?;
        Ok(self.view.insert(view))
    }

    pub(super) fn begin(&mut self, tree: &Tree, keeps_writes: bool) {
        (self.tree, self.keeps_writes, self.is_used) = (tree.clone(), keeps_writes, false);
    }

    /// The tree as the role has left it.
    pub fn tree(&mut self) -> Result<Tree> {
        if let Some(view) = self.view.as_mut().filter(|_| self.keeps_writes && self.is_used) {
            (self.tree, self.is_used) = (view.capture()?, false);
        }
        Ok(self.tree.clone())
    }

    /// Gets the view ready for a tool. What a role that only reads has written is gone again.
    pub fn open(&mut self) -> Result<()> {
        let tree = self.tree()?;
        self.open_view()?;
        self.commands.show(&mut self.view, &tree)?;
        self.is_used = true;
        Ok(())
    }

    pub fn view(&self) -> Result<&View> {
        self.view.as_ref().context("no view is open")
    }

    /// The tree that the view was last got ready with.
    pub fn shown(&self) -> &Tree {
        &self.tree
    }

    /// What tools have written that is in no tree.
    pub fn strays(&self) -> Result<BTreeSet<RepoPath>> {
        self.view.as_ref().map_or(Ok(BTreeSet::new()), View::strays)
    }

    /// Drops those. A view without any is kept, since its builds are warm.
    pub fn clear(&mut self) -> Result<()> {
        if !self.strays()?.is_empty() {
            (self.view, self.adopted) = (None, 0);
        }
        Ok(())
    }

    /// Takes over what `setup` and installs have made for the checks.
    pub fn equip(&mut self, checks: &CheckRunner) -> Result<()> {
        if let Some(prepared) = checks.prepared_view().filter(|_| checks.preparations() != self.adopted) {
            self.open_view()?.adopt(prepared)?;
            self.adopted = checks.preparations();
        }
        Ok(())
    }
}
