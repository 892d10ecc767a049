//! Keeps secrets out of a view: Git's credentials out of every one, and the project's out of that of a model's tools.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use ues_core::{Grant, RepoPath};

use super::View;
use crate::enclosure::Permissions;
use crate::files::{self, resolve_links};
use crate::process::Job;
use crate::secrets::{MAX_BYTES, PLACEHOLDER};
use crate::{disk, git};

pub struct Veil {
    permissions: Permissions,
    /// What was written in each file's place.
    stand_ins: BTreeMap<RepoPath, String>,
}

impl View {
    /// From now on, each file of secrets has masks for its values, unless the user has granted that file. What
    /// commands do to such a file reaches no tree.
    pub fn veiled(mut self, permissions: &Permissions) -> Self {
        self.veil = Some(Veil { permissions: permissions.clone(), stand_ins: BTreeMap::new() });
        self
    }

    pub fn is_veiled(&self, path: &RepoPath) -> bool {
        self.veil.as_ref().is_some_and(|veil| veil.stand_ins.contains_key(path))
    }

    pub(super) fn draw_veil(&mut self) -> Result<()> {
        let Some(veil) = &mut self.veil else { return Ok(()) };
        let granted = veil.permissions.grants();
        for (path, stand_in) in &self.store.secrets().files {
            let is_granted = granted.contains(&Grant::Read(self.store.workspace().path(path)));
            if is_granted || veil.stand_ins.contains_key(path) || disk::obstacle(&self.paths.files, path).is_some() {
                continue;
            }
            // Written in place, the real file would first be copied to the view's layer.
            let file = path.under(&self.paths.files);
            let written = files::remove_all(&file)
                .map_err(Into::into)
                .and_then(|()| files::write_atomic(&file, stand_in.as_bytes()));
            written.with_context(|| format!("cannot hide {path}"))?;
            veil.stand_ins.insert(path.clone(), stand_in.clone());
        }
        Ok(())
    }

    /// A stand-in covers one name of a file. The real folder beside a copy, or a link's target, would be another.
    pub(super) fn hide_originals(&self, mut job: Job) -> Job {
        let (root, is_copy) = (self.store.workspace().root(), !self.backend.is_live());
        for (confinement, veil) in job.confinement.iter_mut().zip(&self.veil) {
            let originals = veil.stand_ins.keys().map(|path| resolve_links(&path.under(root)));
            originals.filter(|real| is_copy || !real.starts_with(root)).for_each(|real| confinement.layout.hide(real));
        }
        job
    }

    /// As `cp .env .env.bak` makes. In the user's folder it would look like a backup, and be none.
    pub(super) fn is_copy_of_stand_in(&self, path: &RepoPath) -> bool {
        let is_masked = || self.text_at(path).is_some_and(|text| text.contains(PLACEHOLDER));
        self.veil.is_some() && path.is_secret() && self.shown.get(path.as_str()).is_none() && is_masked()
    }

    pub(super) fn edited_stand_ins(&self) -> impl Iterator<Item = RepoPath> {
        let stand_ins = self.veil.iter().flat_map(|veil| &veil.stand_ins);
        stand_ins.filter(|(path, text)| self.text_at(path).as_ref() != Some(text)).map(|(path, _)| path.clone())
    }

    fn text_at(&self, path: &RepoPath) -> Option<String> {
        disk::metadata(&self.paths.files, path).filter(fs::Metadata::is_file)?;
        files::read_text(&path.under(&self.paths.files), MAX_BYTES).ok()
    }

    pub(super) fn clean_git_settings(&mut self) -> Result<()> {
        let file = self.backend.git_settings();
        let Some(cleaned) = files::read_text(&file, MAX_BYTES).ok().and_then(|text| git::harmless_settings(&text))
        else {
            return Ok(());
        };
        self.kept.insert(RepoPath::new(".git/config"));
        files::write_atomic(&file, cleaned.as_bytes())
    }
}
