//! A fresh copy of a task's project for one arm, and its grading.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use ues_api::Environment;
use ues_core::text::clip_middle;
use ues_core::{Digest, FileChange, Grant, Problem, RepoPath, TestId};
use ues_lang::python::environment::PYTHON;
use ues_workspace::enclosure::{Access, Enclosure, Errand, Permissions, Scratch};
use ues_workspace::process::{Ending, Finished, Job, Loopback};
use ues_workspace::secrets::redact;
use ues_workspace::{RealPath, Store, Workspace, files, git};

use crate::suite::{Fixture, Grader, Suite, Task};
use crate::tester::{Tester, shortfall};

/// Limit: Evals | A task's `prepare` | {seconds} | Fails
const PREPARING: Duration = Duration::from_secs(900);
/// Limit: Evals | A suite's patch | {bytes} | Refused
const MAX_PATCH_BYTES: u64 = 16 << 20;
/// Limit: Evals | A task's grader | {seconds} | Fails
const GRADING: Duration = Duration::from_secs(300);
const COMMIT: &str =
    "git init -qb main --template= && mkdir -p .git/info && printf '.venv\\nnode_modules\\n' > .git/info/exclude";
const DIFF: &str = "{ git add -A && git diff --cached --no-ext-diff --no-color --src-prefix=a/ --dst-prefix=b/ \
    \"$(git rev-list --max-parents=0 HEAD)\"; } 2>/dev/null";
const MAX_DIFF_BYTES: usize = 8000;

pub struct Workbench<'a> {
    environment: &'a Environment,
    suite: &'a Suite,
    pub task: &'a Task,
    /// All that an arm may write: the project, and the folders that stand in for the user's.
    pub folder: TempDir,
    pub root: PathBuf,
    pristine: PathBuf,
    /// The repository, as it was before an arm could break it, and the temp folders of its commands.
    place: Option<(Workspace, Scratch)>,
}

impl<'a> Workbench<'a> {
    /// A step of our own, which gets its operands as `$1` and so on. It has to succeed.
    async fn step(&self, dir: &Path, script: &str, operands: &[&std::ffi::OsStr]) -> Result<()> {
        let mut job = Job::shell(script, dir.into(), PREPARING).env("GIT_CONFIG_GLOBAL", "/dev/null");
        job.argv.extend(["step".as_ref()].iter().chain(operands).map(Into::into));
        let finished = self.environment.supervisor.run(job).await?;
        let said = clip_middle(String::from_utf8_lossy(&finished.output).trim(), 1500);
        let message = format!("the task {} cannot be set up, since `{script}` failed:\n{said}", self.task.id);
        ensure!(
            finished.ending == Ending::Exited(0),
            Problem::new("bad-suite", message, "mend the task, or leave it out with --task")
        );
        Ok(())
    }

    /// One commit's files without the history, which has the solution, and with the repository's installed packages.
    async fn check_out(&self, repository: &Path, commit: &str) -> Result<PathBuf> {
        let place = self.suite.secret.path().join(Digest::of(format!("{} {commit}", repository.display())).short());
        if !place.exists() {
            fs::create_dir_all(&place)?;
            let script = "git ls-files -zoi --exclude-standard --directory > \"$2.ignored\" && export GIT_INDEX_FILE=\"$2.index\" \
                && git read-tree --end-of-options \"$1\" && git checkout-index -a --prefix=\"$2/\"";
            self.step(repository, script, &[commit.as_ref(), place.as_ref()]).await?;
            // A generated `_version.py` is needed. What was compiled from a file beside it has the solution.
            for path in fs::read(place.with_extension("ignored"))?.split(|byte| *byte == 0).map(RepoPath::from_bytes) {
                let beside = || files::entries(&path.parent().under(&place));
                let is_compiled = || beside().iter().any(|it| it.file_stem() == path.under(&place).file_stem());
                if ues_lang::Language::of(path.as_str()).is_some() && !path.is_secret() && !is_compiled() {
                    files::copy(&path.under(repository), &path.under(&place))?;
                }
            }
        }
        for packages in [".venv", "node_modules"].into_iter().filter(|it| !place.join(it).exists()) {
            files::copy(&files::resolve_links(&repository.join(packages)), &self.root.join(packages))?;
        }
        Ok(place)
    }

    /// A published package is fetched once for all its tasks.
    async fn fetch(&self) -> Result<PathBuf> {
        let (script, package) = match &self.task.fixture {
            Fixture::Folder(folder) => return Ok(self.suite.path(folder)),
            Fixture::Git { git, commit } => return self.check_out(&self.suite.path(git), commit).await,
            Fixture::Pypi { pypi } => ("python3 -m pip download -q --no-deps --no-binary \"${1%%=*}\" -- \"$1\"", pypi),
            Fixture::Npm { npm } => ("npm pack --silent --ignore-scripts -- \"$1\"", npm),
        };
        let place = self.suite.secret.path().join(Digest::of(format!("{script} {package}")).short());
        if !place.join("source").exists() {
            fs::create_dir_all(&place)?;
            let unpack = "mkdir source && tar -xzf ./*gz -C source --strip-components 1 --no-same-owner";
            self.step(&place, &format!("{script} && {unpack}"), &[package.as_ref()]).await?;
        }
        Ok(place.join("source"))
    }

    pub async fn make(environment: &'a Environment, suite: &'a Suite, task: &'a Task) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("ues-eval-").tempdir()?;
        let root = folder.path().real()?.join("project");
        let mut copy = Self { environment, suite, task, folder, root, pristine: PathBuf::new(), place: None };
        copy.pristine = copy.fetch().await?;
        files::copy(&copy.pristine, &copy.root)?;
        fs::create_dir(copy.folder.path().join("tmp"))?;
        copy.step(&copy.root, COMMIT, &[]).await?;
        copy.place = Some((Workspace::open(&copy.root, &environment.user)?, Scratch::new()?));
        let files = files::entries(&copy.root);
        Enclosure::make_caches(&environment.user, files.iter().filter_map(|file| file.file_name()?.to_str()));
        if let Some(setup) = &task.setup {
            copy.apply(&suite.path(setup), false).await?;
        }
        if let Some(prepare) = &task.prepare {
            copy.step(&copy.root, prepare, &[]).await?;
        }
        let commit = "git add -A && git -c user.name=UES -c user.email=ues@invalid commit -qm Start --allow-empty";
        copy.step(&copy.root, commit, &[]).await.map(|()| copy)
    }

    pub async fn apply(&self, patch: &Path, is_reversed: bool) -> Result<()> {
        let apply = format!("git apply --unidiff-zero --ignore-whitespace{}", if is_reversed { " -R" } else { "" });
        // As it is, and else as it was before an editor or PowerShell saved it.
        let mended = self.folder.path().join("mended.patch");
        fs::write(&mended, format!("{}\n", files::read_text(patch, MAX_PATCH_BYTES)?.trim_end_matches('\n')))?;
        let script = format!("{apply} -- \"$1\" 2>/dev/null || {apply} -- \"$2\"");
        let applied = self.step(&self.root, &script, &[patch.as_ref(), mended.as_ref()]).await;
        fs::remove_file(mended)?;
        applied.with_context(|| format!("{} does not apply", patch.display()))
    }

    /// Applies the reference solution. Says whether there is one.
    pub async fn solve(&self) -> Result<bool> {
        let Some(patch) = self.task.solution.as_ref().or(self.task.setup.as_ref()) else { return Ok(false) };
        self.apply(&self.suite.path(patch), self.task.solution.is_none()).await.map(|()| true)
    }

    /// Empty if the arm has broken the repository.
    pub fn changed_files(&self) -> Vec<RepoPath> {
        let status = Workspace::open(&self.root, &self.environment.user).and_then(|workspace| git::status(&workspace));
        status.into_iter().flatten().map(|change| change.path).collect()
    }

    /// Empty too if the arm has broken the repository. It is confined, since the arm could write Git's config.
    pub async fn diff(&self) -> Result<String> {
        let job = Job::shell(DIFF, self.root.clone(), GRADING).env("GIT_INDEX_FILE", self.folder.path().join("index"));
        let finished = self.run_confined(job).await?;
        let diff = (finished.ending == Ending::Exited(0)).then(|| String::from_utf8_lossy(&finished.output));
        Ok(clip_middle(&redact(&diff.unwrap_or_default()), MAX_DIFF_BYTES))
    }

    /// Lets a job write this copy, and confines it otherwise as a check is. `needed` are more paths for it to read.
    pub fn confined(&self, job: Job, permissions: Permissions, needed: &[PathBuf]) -> Result<(Job, Enclosure)> {
        let (workspace, scratch) = self.place.as_ref().context("the copy is not made")?;
        let enclosure =
            Enclosure::new(workspace, Loopback::private(&self.environment.supervisor), permissions, needed)?;
        enclosure.check_gaps()?;
        // Cargo would take another copy's build in a shared folder for this one's.
        let job = job.for_check().env("CARGO_TARGET_DIR", self.folder.path().join("target"));
        let mut job = enclosure.confine(job, scratch, Errand::Work);
        if let Some(confinement) = &mut job.confinement {
            confinement.layout.set(self.folder.path().real()?, Access::Write);
        }
        Ok((job, enclosure))
    }

    /// The user's own for every project. No setting of theirs lets an arm see the solutions.
    pub fn permissions(&self) -> Result<Permissions> {
        let mut permissions = ues_api::grants::permissions(self.environment, None)?;
        if std::mem::take(&mut permissions.is_off) {
            permissions.grant([Grant::WeakConfinement]);
        }
        Ok(permissions)
    }

    async fn run_confined(&self, job: Job) -> Result<Finished> {
        let (job, _enclosure) =
            self.confined(job, self.permissions()?, &[self.suite.folder.clone(), self.suite.secret.path().into()])?;
        self.environment.supervisor.run(job).await
    }

    /// Puts `from` at `path`, whatever the arm has left there.
    fn replace(&self, from: &Path, path: &RepoPath) -> Result<()> {
        // From the root down, so that nothing is removed through a link.
        let above: Vec<PathBuf> = path.and_above().skip(1).map(|above| above.under(&self.root)).collect();
        for above in above.iter().rev().filter(|above| above.is_symlink() || above.is_file()) {
            fs::remove_file(above)?;
        }
        let to = path.under(&self.root);
        let _ = fs::remove_file(&to).or_else(|_| fs::remove_dir_all(&to));
        files::copy(from, &to)
    }

    fn overlay(&self, from: &Path, path: &RepoPath) -> Result<()> {
        let inner =
            |entry: &PathBuf| self.overlay(entry, &path.join(&entry.file_name().unwrap_or_default().to_string_lossy()));
        if from.is_dir() { files::entries(from).iter().try_for_each(inner) } else { self.replace(from, path) }
    }

    /// The arm's code, under the tests and their settings as they were. Its own copy of those counts for nothing.
    async fn grade_by_tests(&self, green: &[TestId], excused: &[TestId]) -> Result<(i32, String)> {
        let fresh = Self::make(self.environment, self.suite, self.task).await?;
        let [own, theirs] = [&fresh, self].map(|it| Store::open(&it.place.as_ref().context("the copy is not made")?.0));
        let (own, theirs) = (own?, theirs?);
        let (mut tree, left) = (own.snapshot()?, theirs.snapshot()?);
        let is_code =
            |path: &RepoPath| ues_workspace::is_code(path.extension()) && !ues_lang::is_test_support(path.as_str());
        for FileChange { path, after, .. } in
            tree.diff(&left).into_iter().filter(|it| it.is_source() && is_code(&it.path))
        {
            tree = match after {
                Some(entry) => own.write(&tree, &path, &theirs.read(&path, &entry)?)?,
                None => tree.with([(path, None)]),
            };
        }
        let results =
            Tester { environment: self.environment, store: &own, checks: &self.task.checks }.results(&tree).await?;
        own.workspace().forget();
        Ok(shortfall(&results, green, excused).map_or((0, String::new()), |why| (1, why)))
    }

    /// The grader's exit status, and the end of what it said. It leaves its tests in the copy.
    pub async fn grade(&self) -> Result<(i32, String)> {
        let job = match &self.task.grader {
            Grader::Tests { green, excused } => return self.grade_by_tests(green, excused).await,
            Grader::Script(script) => {
                let script = self.suite.path(script);
                let program = match script.extension().and_then(|it| it.to_str()).map(str::to_lowercase).as_deref() {
                    Some("py") => PYTHON,
                    Some("sh") => "bash",
                    _ => "node",
                };
                Job::new(vec![program.into(), script.into()], self.root.clone(), GRADING)
            }
            Grader::Command { command, restore, files } => {
                for path in
                    restore.iter().filter_map(|path| RepoPath::within(&self.root, path.replace('\\', "/").as_ref()))
                {
                    self.replace(&path.under(&self.pristine), &path)?;
                }
                files.iter().try_for_each(|folder| self.overlay(&self.suite.path(folder), &RepoPath::default()))?;
                Job::shell(command, self.root.clone(), GRADING)
            }
        };
        // Compiled Python of an earlier state would pass for this one's.
        let bytecode = tempfile::tempdir_in(self.folder.path())?;
        let job = job
            .env("UES_EVAL_WORKSPACE", &self.root)
            .env("UES_EVAL_TASK", &self.task.id)
            .env("PYTHONPYCACHEPREFIX", bytecode.path());
        let finished = self.run_confined(job).await?;
        Ok((finished.ending.code(), clip_middle(String::from_utf8_lossy(&finished.output).trim(), 1000)))
    }
}
