//! Git commands that push, rewrite history or discard work.

use super::call::{Call, Word, after_options};
use super::{Caller, Judged, Kind, Shell, risk};

const GLOBAL_OPTIONS: &str = "-C -c --git-dir --work-tree --namespace --exec-path --config-env";

pub fn judge(shell: &mut Shell, whole: &Call) -> Judged {
    let rest = after_options(whole.args(), GLOBAL_OPTIONS);
    let Some(name) = rest.first() else { return Ok(()) };
    let globals = whole.running(&whole.words[..whole.words.len() - rest.len()]);
    let call = whole.running(rest);
    if !name.is_known() {
        return risk(Kind::Unparsable, "its Git command is only known once it runs");
    }
    if let Some(alias) = alias(shell, &globals, &name.text) {
        let args: Vec<&str> = call.args().iter().map(|word| word.text.as_str()).collect();
        let args = shlex::try_join(args).unwrap_or_default();
        return shell
            .script(&alias.strip_prefix('!').map_or(format!("git {alias} {args}"), |line| format!("{line} {args}")));
    }

    let operands = call.operands("-m -b -B -c -C -s --source -o -e --exclude");
    let action = operands.first().map_or("", |word| word.text.as_str());
    let forced = call.has("--force") || call.has_letter('f');
    let dry_run = call.has("--dry-run") || call.has_letter('n');
    let found = |kind, does: &str| risk(kind, format!("{} {does}", whole.shown()));
    let discards = || found(Kind::DiscardWork, "discards work that may exist nowhere else");
    let rewrites = || found(Kind::HistoryRewrite, "rewrites history");
    match name.text.as_str() {
        _ if call.args().first().is_some_and(|word| word.text == "-h") => Ok(()),
        "push" | "send-pack" if dry_run => Ok(()),
        "push" | "send-pack" => {
            let overwrites = forced
                || call.has("--force-with-lease --mirror --delete -d --prune")
                || operands.iter().any(|word| word.text.starts_with(['+', ':']));
            if overwrites {
                found(Kind::GitForce, "overwrites a remote's history")
            } else {
                found(Kind::GitPush, "pushes to a remote")
            }
        }
        "subtree" | "lfs" | "svn" if matches!(action, "push" | "dcommit") && !dry_run => {
            found(Kind::GitPush, "pushes to a remote")
        }
        "lfs" if action == "migrate" && operands.get(1).is_some_and(|word| word.text != "info") => rewrites(),
        "submodule" if action == "foreach" => {
            let words: Vec<&str> =
                after_options(&after_options(call.args(), "")[1..], "").iter().map(|word| word.text.as_str()).collect();
            shell.script(&words.join(" "))
        }
        "bisect" if action == "run" => shell.nested(|shell| shell.call(&call.running(&call.args()[1..]))),

        "rebase" if !call.has("--abort --continue --quit --show-current-patch") => rewrites(),
        "filter-branch" | "filter-repo" if !call.has("--analyze --dry-run") => rewrites(),
        "commit" if call.has("--amend") && !call.has("--dry-run") => rewrites(),
        "update-ref" => rewrites(),
        "replace" if !operands.is_empty() && !call.has("-l --list") => rewrites(),
        "reflog" if matches!(action, "expire" | "delete" | "drop") && !dry_run => rewrites(),
        "gc" if call.values("--prune").iter().any(|when| matches!(when.text.as_str(), "now" | "all")) => rewrites(),
        "prune" if !dry_run => rewrites(),

        "reset" if call.has("--hard --merge") => discards(),
        "clean" if !dry_run => {
            let only_build_output = operands
                .iter()
                .all(|path| super::delete::remove_tree(shell, &Word::new(format!("{}/*", path.text))).is_ok());
            if only_build_output && !operands.is_empty() { Ok(()) } else { discards() }
        }
        "checkout" if forced || call.has("--ours --theirs -p --patch") || checks_out_paths(shell, &call, &operands) => {
            discards()
        }
        "checkout-index" if forced => discards(),
        "read-tree" if call.has("--reset") => discards(),
        "switch" if forced || call.has("--discard-changes") => discards(),
        "restore"
            if call.has("--worktree") || call.has_letter('W') || !(call.has("--staged") || call.has_letter('S')) =>
        {
            discards()
        }
        "stash" if matches!(action, "drop" | "clear") => discards(),
        "branch" if call.has_letter('D') || (forced && !call.has("--list --format")) => discards(),
        "worktree" | "submodule" if matches!(action, "remove" | "deinit") && forced => discards(),
        "rm" if forced && !call.has("--cached") && !dry_run => discards(),

        // A stash would put the user's uncommitted work out of sight, and a switch would replace their files.
        "stash" if shell.caller == Caller::Child && !matches!(action, "list" | "show") => {
            found(Kind::GitState, "changes the stash")
        }
        "checkout" | "switch" if call.has("-b -c") && operands.is_empty() => Ok(()),
        "checkout" | "switch" | "pull" | "merge" | "worktree" if shell.caller == Caller::Child && action != "list" => {
            found(Kind::GitState, "changes what is checked out")
        }
        _ => Ok(()),
    }
}

/// `git checkout` overwrites files when it is given paths, and only switches when it is given one revision.
fn checks_out_paths(shell: &Shell, call: &Call, operands: &[&Word]) -> bool {
    let after_dashes = call.args().iter().skip_while(|word| word.text != "--").count() > 1;
    let is_path = |word: &Word| {
        let has_extension = word
            .text
            .rsplit_once('.')
            .is_some_and(|(_, end)| (1..5).contains(&end.len()) && end != "x" && end.chars().all(char::is_alphabetic));
        has_extension
            || word.text.contains('*')
            || word.text.ends_with('/')
            || shell.on_host(word).is_some_and(|path| path.exists())
    };
    after_dashes
        || (!call.has("-b -B --orphan --track -t") && (operands.len() > 1 || operands.iter().any(|word| is_path(word))))
}

/// What an alias stands for, from `-c alias.name=...` or the user's configuration.
fn alias(shell: &Shell, globals: &Call, name: &str) -> Option<String> {
    const BUILT_IN: &str = "add apply blame branch checkout clean commit diff fetch grep log ls-files merge pull push \
        rebase reset restore rev-parse rm show stash status switch tag";
    if BUILT_IN.split_whitespace().any(|known| known == name) {
        return None;
    }
    let key = format!("alias.{name}");
    let given = globals
        .values("-c")
        .into_iter()
        .find_map(|setting| Some(setting.text.strip_prefix(&key)?.strip_prefix('=')?.to_owned()));
    given.or_else(|| {
        let output = crate::git::run(crate::git::command(&shell.root).args(["config", "--get", &key])).ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    })
}
