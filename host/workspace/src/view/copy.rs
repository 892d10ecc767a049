//! A copy of the project in the user's cache, which is kept warm between runs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteVec;
use rustc_hash::FxHashMap;
use ues_core::{RepoPath, Tree};

use super::mirror::{Mirror, Pair, Record};
use super::slot::{IN_USE, Slot};
use super::{Backend, Listing, Views, private_git};
use crate::enclosure::Access;
use crate::process::{Cancelled, Job};
use crate::scan::walk;
use crate::{files, sys};

const RECORD_FORMAT: &[u8] = b"ues-mirror-1\n";
/// How many folders above the project are rebuilt around its copy, so that `../sibling` is found.
const LEVELS: usize = 2;

pub(super) struct Copy {
    real_root: PathBuf,
    root: PathBuf,
    record: Record,
    /// What commands need in order to use this copy, and not the real folder.
    variables: BTreeMap<String, String>,
    /// The real folders that this stands in for.
    replaced: Vec<PathBuf>,
    /// Their copies.
    own: Vec<PathBuf>,
    /// The folder with the links to the project's neighbours.
    surroundings: PathBuf,
    /// Git's, which may hold a credential.
    real_settings: PathBuf,
    slot: Slot,
}

impl Copy {
    pub(super) fn open(views: &Views, tree: &Tree, slot: Slot) -> Result<Self> {
        let (folder, cache) = (slot.folder.clone(), &views.store.workspace().user().cache);
        Self::fill(views, tree, slot).map_err(|error| {
            if error.is::<Cancelled>() {
                return error;
            }
            // Half a copy would only keep a full disk full.
            let _ = files::remove_all(&folder);
            crate::store::cannot_write(cache, format!("{error:#}")).into()
        })
    }

    fn fill(views: &Views, tree: &Tree, slot: Slot) -> Result<Self> {
        let (workspace, supervisor) = (views.store.workspace(), &views.supervisor);
        let (real_root, own_folders) = (workspace.root(), workspace.own_folders());
        let (surroundings, real_settings) = (slot.folder.join("tree"), workspace.common_git_dir()?.join("config"));
        fs::write(slot.folder.join(IN_USE), "")?;
        let root = surround(real_root, &surroundings)?;
        let mirror = |name: &str, from: &Path, to: &Path, skips: &(dyn Fn(&RepoPath) -> bool + Sync)| {
            let file = slot.folder.join(name).with_extension("record");
            let earlier = &files::read_cache(&file, RECORD_FORMAT).unwrap_or_default();
            let relocates =
                &|path: &RepoPath| !tree.has_file(path.as_str()) && ues_lang::relocation::names_project(path);
            let record = Mirror { from, to, earlier, skips, relocates, supervisor }.run()?;
            files::write_cache(&file, RECORD_FORMAT, &record);
            anyhow::Ok(record)
        };
        let is_state = |path: &RepoPath| {
            path.name() == ".git"
                || own_folders.contains(path)
                || path.is_state() && !tree.has_folder(path) && !tree.has_file(path.as_str())
        };
        let mut record = mirror("tree", real_root, &root, &is_state)?;
        for repository in views.store.survey().repositories {
            private_git::create(&repository.under(real_root), &repository.under(&root))?;
            note(&mut record, &root, &repository, repository.join(".git"));
        }

        let mut variables = ues_lang::relocation::variables(real_root, &root, tree, &views.commands);
        let (mut replaced, mut own) = (vec![real_root.to_owned()], vec![root.clone()]);
        for (variable, folder) in &views.outputs {
            let copy = slot.folder.join(variable);
            mirror(variable, folder, &copy, &|path| slot.folder.starts_with(path.under(folder)))?;
            variables.insert(variable.clone(), copy.to_string_lossy().into_owned());
            replaced.push(folder.clone());
            own.push(copy);
        }
        Ok(Self {
            real_root: real_root.to_owned(),
            root,
            record,
            variables,
            replaced,
            own,
            surroundings,
            real_settings,
            slot,
        })
    }

    fn moved(&self, text: &OsStr) -> OsString {
        files::relocated(text.as_encoded_bytes(), &self.real_root, &self.root).into_os_string_lossy()
    }
}

/// Makes folders like those above `real_root` in `top`, with a link for each thing in them. Returns the copy's place.
fn surround(real_root: &Path, top: &Path) -> Result<PathBuf> {
    let mut chain: Vec<&Path> = real_root.ancestors().take(LEVELS + 1).collect();
    chain.reverse();
    let mut here = top.to_owned();
    for (real, next) in chain.iter().zip(&chain[1..]) {
        fs::create_dir_all(&here)?;
        let name = next.file_name().unwrap_or_default();
        files::entries(&here)
            .iter()
            .filter(|it| it.file_name() != Some(name))
            .try_for_each(|it| files::remove_all(it))?;
        for sibling in files::entries(real).iter().filter(|it| it != next && !it.ends_with(".git")) {
            let _ = sys::symlink(sibling, here.join(sibling.file_name().unwrap_or_default()));
        }
        here.push(name);
    }
    if here.is_symlink() {
        files::remove_all(&here)?;
    }
    Ok(here)
}

/// Adds a folder that was made in the copy to its record, so that later writes to it are seen.
fn note(record: &mut Record, root: &Path, parent: &RepoPath, folder: RepoPath) {
    record.entry(parent.clone()).or_default().insert(folder.clone(), Pair::default());
    for found in walk::children(root, &folder) {
        match found.kind {
            None => note(record, root, &folder, found.path),
            Some(_) => record.entry(folder.clone()).or_default().entry(found.path).or_default().copy = Some(found.stat),
        }
    }
}

impl Backend for Copy {
    fn root(&self) -> &Path {
        &self.root
    }

    fn reach(&self, seen: &Path) -> PathBuf {
        seen.to_owned()
    }

    fn admit(&self, mut job: Job) -> Job {
        let inherited = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        let inherited =
            inherited.filter(|(name, _)| job.only_variables.as_ref().is_none_or(|only| only.contains(name)));
        let moved =
            inherited.filter_map(|(name, value)| Some((name, Some(self.moved(&value)).filter(|it| *it != value)?)));
        let mut env: BTreeMap<String, OsString> = moved.collect();
        env.extend(job.env.drain(..).map(|(name, value)| (name, self.moved(&value))));
        for (name, value) in &self.variables {
            let given = env.remove(name).or_else(|| std::env::var_os(name));
            env.insert(name.clone(), ues_lang::relocation::combined(name, value, given));
        }
        job.env.extend(env);
        job.argv.iter_mut().for_each(|word| *word = self.moved(word));
        job.dir = job.dir.strip_prefix(&self.real_root).map_or(job.dir.clone(), |inside| self.root.join(inside));
        if let Some(confinement) = &mut job.confinement {
            self.replaced.iter().for_each(|real| confinement.layout.set(real.clone(), Access::Read));
            confinement.layout.set(self.surroundings.clone(), Access::Read);
            self.own.iter().for_each(|own| confinement.layout.set(own.clone(), Access::Write));
            confinement.layout.hide(self.real_settings.clone());
        }
        job
    }

    fn listing(&self, folder: &RepoPath) -> Listing {
        let (mut listing, mut unseen) = (Listing::default(), FxHashMap::default());
        unseen.extend(self.record.get(folder).into_iter().flatten().map(|(path, pair)| (path, pair.copy)));
        for found in walk::children(&self.root, folder) {
            let (then, now) = (unseen.remove(&found.path), found.kind.map(|_| found.stat));
            listing.written.extend((then.flatten() != now).then(|| found.path.clone()));
            listing.folders.extend(now.is_none().then_some(found.path));
        }
        listing.written.extend(unseen.into_keys().cloned());
        listing
    }

    fn is_live(&self) -> bool {
        false
    }

    fn shows_saves_of(&self, _: &RepoPath) -> bool {
        false
    }

    fn git_settings(&self) -> PathBuf {
        self.root.join(".git/config")
    }

    fn refresh(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Drop for Copy {
    /// The copy stays for the next run, but without the project's secrets, which Git's settings may hold too.
    fn drop(&mut self) {
        let paths = self.record.values().flatten().map(|(path, _)| path);
        for path in paths.filter(|path| path.is_secret() || path.name() == ".git") {
            if crate::disk::obstacle(&self.root, path).is_none()
                && (path.name() == ".git" || !path.under(&self.root).is_dir())
            {
                let _ = files::remove_all(&path.under(&self.root));
            }
        }
        let _ = fs::remove_file(self.slot.folder.join(IN_USE));
    }
}
