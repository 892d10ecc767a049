//! Which commits make up a change: a branch's, a push's, or those of an agent's turn.

use anyhow::Result;
use ues_core::text;

use crate::Workspace;
use crate::git::{checked, command, head, line, merge_base, records, resolve};

pub fn common_ancestor(workspace: &Workspace, one: &str, other: &str) -> Option<String> {
    line(workspace, &["merge-base", "--end-of-options", one, other])
}

pub fn is_shallow(workspace: &Workspace) -> bool {
    line(workspace, &["rev-parse", "--is-shallow-repository"]).is_some_and(|answer| answer == "true")
}

/// The nearest commit, other than HEAD, that this branch has in common with the main one or with its upstream.
pub fn branch_point(workspace: &Workspace) -> Option<String> {
    let head = head(workspace)?;
    let points = |names: &[&str]| -> Vec<String> {
        names.iter().filter_map(|name| merge_base(workspace, name)).filter(|point| *point != head).collect()
    };
    let mut found = points(&["origin/HEAD", "origin/main", "origin/master", "main", "master"]);
    if found.is_empty() {
        found = points(&["@{upstream}"]);
    }
    found.first()?;
    line(workspace, &Vec::from_iter(["merge-base", "HEAD"].into_iter().chain(found.iter().map(String::as_str))))
}

/// The messages of the commits after `base` and up to `tip`, oldest first.
pub fn messages(workspace: &Workspace, base: &str, tip: &str) -> Result<Vec<String>> {
    let flags =
        "log -z --format=%B --no-merges --no-show-signature --max-count=100 --reverse --encoding=UTF-8".split(' ');
    let log = checked(command(workspace.root()).args(flags).arg(format!("{base}..{tip}")).arg("--"))?;
    Ok(records(&log).map(|message| text::decode(message).trim().to_owned()).filter(|it| !it.is_empty()).collect())
}

/// What a push brings.
#[derive(Debug, PartialEq, Eq)]
pub enum Unpushed {
    Nothing,
    Since(String),
    /// The whole history, which has no base.
    Everything,
}

/// `theirs` is where the remote's branch is now.
pub fn unpushed(workspace: &Workspace, tip: &str, theirs: &str) -> Result<Unpushed> {
    let mut list = command(workspace.root());
    list.args(["rev-list", "--boundary", "--topo-order", tip, "--not", "--remotes"]).args(resolve(workspace, theirs));
    let listed = text::decode(&checked(list.arg("--"))?);
    let known: Vec<&str> = listed.lines().filter_map(|line| line.strip_prefix('-')).collect();
    Ok(match known[..] {
        [] if listed.is_empty() => Unpushed::Nothing,
        [] => Unpushed::Everything,
        [.., oldest] => {
            // After a merge of the main branch, what that brought is no part of the change.
            let newest = line(workspace, &[&["merge-base", "--independent"], &known[..]].concat()).unwrap_or_default();
            let base = newest.lines().find(|it| *it != theirs).or(newest.lines().next());
            Unpushed::Since(base.unwrap_or(oldest).into())
        }
    })
}

/// HEAD was at `start` at the time `since`, in Unix seconds. If a checkout, a pull or a rebase has taken it elsewhere,
/// this is the commit there below those that were written since.
pub fn arrival(workspace: &Workspace, start: &str, since: i64) -> Option<String> {
    head(workspace).filter(|head| head != start)?;
    let moves =
        line(workspace, &["reflog", "--no-show-signature", "--format=%gs", &format!("--since=@{since} +0000")])?;
    let is_own = |step: &str| ["commit:", "commit (amend):", "revert:"].iter().any(|it| step.starts_with(it));
    if !moves.is_empty() && moves.lines().all(is_own) {
        return None;
    }
    let log =
        line(workspace, &["log", "--first-parent", "--no-show-signature", "--max-count=200", "--format=%H %at %P"])?;
    let is_older = |fields: &Vec<&str>| match fields[..] {
        [id, written, _parent] => id == start || written.parse().is_ok_and(|at: i64| at < since),
        _ => true,
    };
    let found = log.lines().map(|line| line.split_whitespace().collect()).find(is_older)?;
    found.first().filter(|id| **id != start).map(|id| (*id).into())
}
