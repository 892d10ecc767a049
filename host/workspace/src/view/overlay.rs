//! A copy-on-write layer over the project, at its own path, in a mount namespace.
//!
//! A small process, the holder, makes the namespace and keeps it for as long as its standard input is open. Commands
//! join it, and the host looks in through the holder's entry in `/proc`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::mount::{self, MountFlags};
use rustix::thread::{LinkNameSpaceType, UnshareFlags};
use serde::{Deserialize, Serialize};
use ues_core::RepoPath;

use super::slot::{LAYERS, Slot};
use super::{Backend, Listing, Views};
use crate::enclosure::Access;
use crate::process::Job;
use crate::sys::namespaces::Holder;
use crate::{files, sys};

/// The first argument that turns the `ues` binary into a holder.
pub const ARGUMENT: &str = "__view";
const DONE: &str = "done";

#[derive(Serialize, Deserialize)]
struct Layer {
    /// The folder that it covers.
    lower: PathBuf,
    /// Takes the writes.
    upper: PathBuf,
    work: PathBuf,
}

pub(super) struct Overlay {
    holder: Holder,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    root: PathBuf,
    /// The folder that has the repository's settings.
    git: PathBuf,
    /// The root's is the first.
    layers: Vec<Layer>,
    folder: PathBuf,
    _slot: Slot,
}

impl Overlay {
    pub(super) fn open(views: &Views, slot: Slot) -> Result<Self> {
        let workspace = views.store.workspace();
        let namespaces =
            views.loopback.holder().with_context(|| format!("on this machine, {}", views.loopback.why_not()))?;
        if let Some(path) = views.store.survey().foreign.filter(|_| !sys::is_root()) {
            bail!("{path} belongs to another user or group, and an overlay could not write it");
        }
        let mut covered = vec![workspace.root().to_owned()];
        let git = workspace.common_git_dir()?;
        for folder in views.outputs.iter().map(|(_, folder)| folder).chain([&git]) {
            if !covered.iter().any(|other| folder.starts_with(other)) {
                fs::create_dir_all(folder)?;
                covered.push(folder.clone());
            }
        }
        ensure!(!covered.iter().any(|it| slot.folder.starts_with(it)), "UES's cache is inside the project");
        // The commands of a killed process may be using its layers for a moment yet, so these get a new name.
        let folder = tempfile::Builder::new().prefix(LAYERS).tempdir_in(&slot.folder)?.keep();
        let layer = |(number, lower): (usize, PathBuf)| -> io::Result<Layer> {
            let [upper, work] = ["upper", "work"].map(|name| folder.join(format!("{name}-{number}")));
            fs::create_dir(&upper).and_then(|()| fs::create_dir(&work))?;
            // The top of an overlay has the owner and the mode of its upper folder.
            let meta = lower.metadata()?;
            let _ = std::os::unix::fs::chown(&upper, Some(meta.uid()), Some(meta.gid()));
            sys::set_mode(&upper, sys::mode(&meta) | 0o700).map(|()| Layer { lower, upper, work })
        };
        let layers = covered.into_iter().enumerate().map(layer).collect::<io::Result<Vec<_>>>()?;

        let mut command = Command::new(views.supervisor.keeper());
        // In a group of its own it outlives Ctrl-C, after which there is still tidying up to do in it.
        command.args([ARGUMENT, &namespaces.to_string()]).env_clear().current_dir("/").process_group(0);
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (requests, answers) = holder.stdin.take().zip(holder.stdout.take()).context("it has no pipes")?;
        let (holder, answers) = (Holder::new(holder), BufReader::new(answers));
        let mut overlay =
            Self { holder, requests, answers, root: workspace.root().to_owned(), git, layers, folder, _slot: slot };
        overlay.answer().context("no mount namespace can be made")?;
        overlay.ask(&serde_json::to_string(&overlay.layers)?).context("this system does not mount an overlay here")?;
        fs::read_dir(overlay.reach(&overlay.root)).context("the overlay cannot be reached through /proc")?;
        Ok(overlay)
    }

    fn ask(&mut self, request: &str) -> Result<()> {
        writeln!(self.requests, "{request}")?;
        self.answer()
    }

    fn answer(&mut self) -> Result<()> {
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        match line.trim() {
            DONE => Ok(()),
            "" => Err(anyhow!("the process that holds the view has ended")),
            why => Err(anyhow!("{why}")),
        }
    }

    fn upper(&self, path: &RepoPath) -> PathBuf {
        path.under(&self.layers[0].upper)
    }
}

impl Backend for Overlay {
    fn root(&self) -> &Path {
        &self.root
    }

    fn reach(&self, seen: &Path) -> PathBuf {
        files::rerooted(seen, Path::new(&format!("/proc/{}/root", self.holder.id())))
    }

    fn admit(&self, mut job: Job) -> Job {
        if let Some(confinement) = &mut job.confinement {
            self.layers.iter().for_each(|layer| confinement.layout.set(layer.lower.clone(), Access::Write));
        }
        Job { view: Some(self.holder.id()), ..job }
    }

    fn listing(&self, folder: &RepoPath) -> Listing {
        let mut listing = Listing::default();
        for entry in fs::read_dir(self.upper(folder)).into_iter().flatten().flatten() {
            let path = folder.join_bytes(entry.file_name().as_encoded_bytes());
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            // The kernel marks a folder that was removed and made again. What was only removed is a device file.
            let is_replaced = || rustix::fs::lgetxattr(entry.path(), "user.overlay.opaque", &mut [0; 8][..]).is_ok();
            let was_file = || path.under(&self.root).symlink_metadata().is_ok_and(|meta| !meta.is_dir());
            listing.written.extend((!is_folder || is_replaced() || was_file()).then(|| path.clone()));
            listing.folders.extend(is_folder.then_some(path));
        }
        listing
    }

    fn is_live(&self) -> bool {
        true
    }

    fn shows_saves_of(&self, path: &RepoPath) -> bool {
        self.upper(path).symlink_metadata().is_err()
    }

    fn git_settings(&self) -> PathBuf {
        self.reach(&self.git.join("config"))
    }

    fn refresh(&mut self) -> Result<()> {
        self.ask("")
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        let _ = files::remove_all(&self.folder);
    }
}

/// The holder, which joins the user namespace of the process `namespaces`. It must be called before the process has a second thread.
pub fn hold(namespaces: u32) -> i32 {
    let report = |result: Result<()>| {
        let line = result.as_ref().map_or_else(|why| format!("{why:#}").replace('\n', " "), |()| DONE.into());
        writeln!(io::stdout(), "{line}").is_ok() && result.is_ok()
    };
    let joined = sys::namespaces::join([(namespaces, LinkNameSpaceType::User)].into_iter());
    let unshared = joined.and_then(|()| sys::namespaces::unshare(UnshareFlags::NEWNS));
    if !report(unshared.map_err(Into::into)) {
        return 1;
    }
    let mut requests = io::stdin().lines().map_while(Result::ok);
    let mut layers: Vec<Layer> = requests.next().and_then(|line| serde_json::from_str(&line).ok()).unwrap_or_default();
    let Some(root) = layers.first().map(|layer| layer.lower.clone()) else { return 1 };
    layers.sort_by(|a, b| a.lower.cmp(&b.lower));
    if !report(mount_all(&layers)) {
        return 1;
    }
    // An overlay remembers what it has looked up below it, and mounting it again makes it forget.
    for _ in requests {
        let _ = mount::mount_remount(&root, MountFlags::empty(), "");
        report(Ok(()));
    }
    0
}

fn mount_all(layers: &[Layer]) -> Result<()> {
    // By descriptor, since a comma or a colon in a path would be read as the end of it.
    let open = |layer: &Layer| Ok([File::open(&layer.lower)?, File::open(&layer.upper)?, File::open(&layer.work)?]);
    let folders = layers.iter().map(open).collect::<io::Result<Vec<_>>>()?;
    for (layer, folders) in layers.iter().zip(&folders) {
        let [lower, upper, work] = folders.each_ref().map(|folder| format!("/proc/self/fd/{}", folder.as_raw_fd()));
        // `volatile` spares the disk a sync of writes that are thrown away in any case.
        let options =
            std::ffi::CString::new(format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile"))?;
        mount::mount("overlay", &layer.lower, "overlay", MountFlags::empty(), &*options)?;
        // On some file systems the mount succeeds, and yet a folder below it can never be replaced.
        rustix::fs::fsetxattr(&folders[2], "user.ues", b"", rustix::fs::XattrFlags::empty())
            .context("the file system of UES's cache has no extended attributes")?;
    }
    Ok(())
}
