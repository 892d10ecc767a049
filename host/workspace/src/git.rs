//! The `git` program, for what gix lacks, insulated from the user's hooks, pager and diff settings.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Result, bail};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use ues_core::{Problem, RepoPath};

use crate::Workspace;

/// Git knows it by this name on Windows too.
pub(crate) const NULL_DEVICE: &str = "/dev/null";

/// Set by Git for its hooks. They would aim every `git` below us at the repository that ran the hook.
pub(crate) const HOOK_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"];

/// With the user's own hooks and settings.
pub(crate) fn as_user(dir: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir);
    for name in HOOK_VARIABLES {
        git.env_remove(name);
    }
    git
}

pub(crate) fn command(dir: &Path) -> Command {
    let mut git = as_user(dir);
    git.stdin(Stdio::null()).env("GIT_OPTIONAL_LOCKS", "0").env("LC_ALL", "C");
    git.args([
        "--no-pager",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "core.quotePath=false",
        "-c",
        "core.longpaths=true",
        "-c",
    ]);
    git.arg(format!("core.hooksPath={NULL_DEVICE}"));
    git
}

pub(crate) fn run(git: &mut Command) -> Result<Output> {
    Ok(git.output().map_err(|error| {
        Problem::new("no-git", format!("`git` cannot be started: {error}"), "install Git and put it on PATH")
    })?)
}

/// The output of a command that has to succeed.
pub(crate) fn checked(git: &mut Command) -> Result<Vec<u8>> {
    let output = run(git)?;
    if !output.status.success() {
        bail!("Git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(output.stdout)
}

fn stdout(workspace: &Workspace, args: &[&str]) -> Result<Vec<u8>> {
    checked(command(workspace.root()).args(args))
}

fn word(git: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&checked(git)?).trim().to_owned())
}

/// The commit that `revision` names in the repository at `dir`.
pub(crate) fn commit(dir: &Path, revision: &str) -> Option<String> {
    word(command(dir).args(["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])).ok()
}

/// HEAD, or before the first commit, an empty one on no branch.
pub(crate) fn head_or_empty(dir: &Path) -> Result<String> {
    commit(dir, "HEAD").map(Ok).unwrap_or_else(|| {
        let nobody = ["-c", "user.name=UES", "-c", "user.email=ues@invalid"];
        let nothing = word(command(dir).arg("mktree"))?;
        word(command(dir).args(nobody).args(["commit-tree", "--no-gpg-sign", "-m", "Start", &nothing]))
    })
}

/// A commit that was made on a detached HEAD at `dir`, and that no branch or tag has.
pub(crate) fn loose_commit(dir: &Path) -> Option<String> {
    let log = word(command(dir).args(["reflog", "--no-show-signature", "--max-count=200", "--format=%H %gs", "HEAD"]))
        .ok()?;
    // An amended commit is on no branch either, so only those count at which HEAD is or was left.
    let steps = log.lines().zip([""].into_iter().chain(log.lines()));
    let left = steps.filter(|(_, later)| later.is_empty() || later.contains(" checkout: "));
    let made = left.filter_map(|(line, _)| line.split(' ').next());
    let elsewhere = ["--not", "--branches", "--tags", "--remotes"];
    word(command(dir).args(["rev-list", "--max-count=1", "--abbrev-commit"]).args(made).args(elsewhere))
        .ok()
        .filter(|it| !it.is_empty())
}

/// Each submodule in the index at `dir`, with its commit.
pub(crate) fn submodules(dir: &Path) -> Result<Vec<(RepoPath, String)>> {
    let link = |record: &[u8]| {
        let (about, path) = record.strip_prefix(b"160000 ")?.split_once_str("\t")?;
        Some((RepoPath::from_bytes(path), about.to_str().ok()?.split(' ').next()?.to_owned()))
    };
    Ok(records(&checked(command(dir).args(["ls-files", "--stage", "-z"]))?).filter_map(link).collect())
}

pub(crate) fn line(workspace: &Workspace, args: &[&str]) -> Option<String> {
    word(command(workspace.root()).args(args)).ok()
}

pub(crate) fn records(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// Where Git looks for a file of its own, such as `hooks/pre-push`, by the user's settings.
pub fn own_file(workspace: &Workspace, name: &str) -> Result<PathBuf> {
    Ok(workspace.root().join(word(as_user(workspace.root()).args(["rev-parse", "--git-path", name]))?))
}

pub fn init(dir: &Path) -> Result<()> {
    checked(command(dir).args(["init", "--quiet", "--template="])).map(drop)
}

/// One file of a revision of another repository, and that revision's commit.
pub fn fetch_file(url: &str, revision: &str, path: &str, max_bytes: u64) -> Result<(Vec<u8>, String)> {
    let scratch = tempfile::tempdir()?;
    let git = || command(scratch.path());
    init(scratch.path())?;
    checked(git().args([
        "fetch",
        "--quiet",
        "--depth=1",
        "--no-tags",
        "--no-recurse-submodules",
        "--",
        url,
        revision,
    ]))?;
    let object = format!("FETCH_HEAD:{path}");
    if word(git().args(["cat-file", "-s", &object]))?.parse::<u64>()? > max_bytes {
        bail!("it is larger than the limit of {} MiB", max_bytes >> 20);
    }
    Ok((checked(git().args(["cat-file", "blob", &object]))?, word(git().args(["rev-parse", "FETCH_HEAD^{commit}"]))?))
}

pub fn version() -> Result<String> {
    let output = run(command(Path::new(".")).arg("--version"))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().trim_start_matches("git version ").to_owned())
}

/// `None` before the first commit.
pub fn head(workspace: &Workspace) -> Option<String> {
    // Reading it ourselves saves a process, but only Git knows a reftable.
    let read = || Some(crate::repo::open_repository(workspace.root()).ok()?.head_id().ok()?.to_string());
    let has_files = !workspace.git_dir().join("reftable").exists();
    has_files.then(read).flatten().or_else(|| commit(workspace.root(), "HEAD"))
}

/// Puts HEAD at `to` where it is at `from`.
pub(crate) fn copy_head(from: &Path, to: &Path) -> Result<()> {
    match word(command(from).args(["symbolic-ref", "--quiet", "HEAD"])) {
        Ok(branch) => checked(command(to).args(["symbolic-ref", "HEAD", &branch])),
        Err(_) => checked(command(to).args(["update-ref", "--no-deref", "HEAD", &head_or_empty(from)?])),
    }
    .map(drop)
}

/// `None` on a detached HEAD.
pub fn branch(workspace: &Workspace) -> Option<String> {
    line(workspace, &["symbolic-ref", "--quiet", "--short", "HEAD"])
}

pub fn merge_base(workspace: &Workspace, revision: &str) -> Option<String> {
    crate::history::common_ancestor(workspace, revision, "HEAD")
}

/// A file's content at HEAD, as it would be checked out.
pub fn committed(workspace: &Workspace, path: &RepoPath) -> Option<Vec<u8>> {
    let top = path.and_above().skip(1).find(|folder| workspace.path(&folder.join(".git")).exists())?;
    let name = format!("HEAD:{}", path.below(&top)?);
    checked(command(&workspace.path(&top)).args(["cat-file", "--filters", &name])).ok()
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub files: Vec<RepoPath>,
}

/// The last commits that are no merges, newest first.
pub fn log(workspace: &Workspace, count: usize) -> Result<Vec<Commit>> {
    let count = format!("--max-count={count}");
    let flags = "log -z --format=%x01%H%x00%s --name-only --no-merges --no-renames --no-relative --no-show-signature";
    // The first commit adds everything, and a shallow clone's first one too.
    let args: Vec<&str> =
        ["-c", "log.showRoot=false"].into_iter().chain(flags.split(' ')).chain([count.as_str()]).collect();
    let commit = |entry: &[u8]| {
        let mut fields = entry.split(|byte| *byte == 0);
        let [id, subject] = [(); 2].map(|()| String::from_utf8_lossy(fields.next().unwrap_or_default()).into_owned());
        let files = fields.map(|path| path.strip_prefix(b"\n").unwrap_or(path)).filter(|path| !path.is_empty());
        Commit { id, subject, files: files.map(RepoPath::from_bytes).collect() }
    };
    Ok(stdout(workspace, &args)?.split(|byte| *byte == 1).skip(1).map(commit).collect())
}

/// A path with Git's status letters for it.
#[derive(Debug, Clone, Serialize)]
pub struct Status {
    pub status: String,
    pub path: RepoPath,
}

/// What differs from HEAD, untracked files included.
pub fn status(workspace: &Workspace) -> Result<Vec<Status>> {
    let bytes = stdout(workspace, &["status", "--porcelain=v1", "-z", "--untracked-files=all", "--no-renames"])?;
    let parse = |record: &[u8]| {
        let (letters, path) = record.split_at_checked(3)?;
        Some(Status { status: String::from_utf8_lossy(letters).trim().to_owned(), path: RepoPath::from_bytes(path) })
    };
    Ok(records(&bytes).filter_map(parse).collect())
}

/// What differs between `commit` and the working tree, untracked files included.
pub fn changed_since(workspace: &Workspace, commit: &str) -> Result<Vec<Status>> {
    let bytes = stdout(workspace, &["diff", "--name-status", "-z", "--no-renames", "--no-relative", commit, "--"])?;
    let fields: Vec<&[u8]> = records(&bytes).collect();
    let mut changed: Vec<Status> = (fields.chunks_exact(2))
        .map(|pair| Status {
            status: String::from_utf8_lossy(pair[0]).into_owned(),
            path: RepoPath::from_bytes(pair[1]),
        })
        .collect();
    changed.extend(status(workspace)?.into_iter().filter(|entry| entry.status == "??"));
    Ok(changed)
}

/// The same for tracked files, as a patch that `git apply` takes. Files of secrets stay out of it.
pub fn patch_since(workspace: &Workspace, commit: &str) -> Result<Vec<u8>> {
    let flags = "diff --binary --no-color --no-ext-diff --no-textconv --no-relative --src-prefix=a/ --dst-prefix=b/";
    let secret = changed_since(workspace, commit)?.into_iter().filter(|it| crate::secrets::may_hold(&it.path));
    let left_out: Vec<String> = secret.map(|it| format!(":(exclude,literal){}", it.path)).collect();
    let left_out = left_out.iter().map(String::as_str);
    stdout(workspace, &flags.split(' ').chain([commit, "--"]).chain(left_out).collect::<Vec<_>>())
}

/// The commit that `revision` names.
pub fn resolve(workspace: &Workspace, revision: &str) -> Option<String> {
    commit(workspace.root(), revision)
}

/// Whether Git tracks anything at or below `path`. When Git cannot say, it may.
pub fn tracks(root: &Path, path: &RepoPath) -> bool {
    let listed = run(command(root).args(["--literal-pathspecs", "ls-files", "-z", "--"]).arg(path.under(root)));
    listed.map_or(true, |output| !output.status.success() || !output.stdout.is_empty())
}

/// Git's settings without credentials, without a way round our ban on pushes, and without the signing that would need
/// a key. `None` if they have none of those.
pub(crate) fn harmless_settings(settings: &str) -> Option<String> {
    let cleaned = crate::secrets::without_credentials(settings).unwrap_or_else(|| settings.into());
    let is_kept = |line: &&str| {
        let name = line.split('=').next().unwrap_or_default().trim();
        !["pushurl", "pushinsteadof", "gpgsign"].iter().any(|it| name.eq_ignore_ascii_case(it))
    };
    Some(cleaned.split_inclusive('\n').filter(is_kept).collect()).filter(|cleaned| cleaned != settings)
}

/// Those of `names` that the project's files have as a word, documents and CI settings aside.
pub fn mentioned(workspace: &Workspace, names: &[String]) -> Vec<String> {
    let mut grep = command(workspace.root());
    grep.args("grep --untracked --no-color --no-line-number --no-column -I -h -o -w -F".split(' '));
    grep.args(names.iter().flat_map(|name| ["-e", name])).args(["--", ":!*.md", ":!*.rst", ":!.github"]);
    let found = run(&mut grep).map(|output| output.stdout).unwrap_or_default();
    let found: std::collections::BTreeSet<&[u8]> = found.split(|byte| *byte == b'\n').collect();
    names.iter().filter(|name| found.contains(name.as_bytes())).cloned().collect()
}
