//! Recursive deletes. Only build output inside the workspace may go without asking.

use ues_core::RepoPath;

use super::call::{Call, Input, Word};
use super::{Judged, Kind, Shell, risk};
use crate::scan::byproducts;

/// Folders that a build or an install makes again.
const BUILD_OUTPUT: &[&str] = &[
    ".angular",
    ".astro",
    ".build",
    ".coverage",
    ".docusaurus",
    ".eggs",
    ".eslintcache",
    ".expo",
    ".nuxt",
    ".output",
    ".svelte-kit",
    ".temp",
    ".tmp",
    ".venv",
    "_build",
    "_site",
    "bin",
    "bower_components",
    "build",
    "CMakeFiles",
    "coverage",
    "DerivedData",
    "dist",
    "obj",
    "out",
    "playwright-report",
    "Pods",
    "storybook-static",
    "target",
    "temp",
    "test-results",
    "tmp",
    "venv",
    ".DS_Store",
    "Thumbs.db",
];

const BUILD_EXTENSIONS: &[&str] = &[
    "bak",
    "class",
    "gcda",
    "gcno",
    "log",
    "o",
    "obj",
    "orig",
    "profraw",
    "pyc",
    "pyo",
    "rej",
    "swp",
    "tmp",
    "tsbuildinfo",
];

fn is_disposable(name: &str) -> bool {
    BUILD_OUTPUT.contains(&name)
        || (byproducts::is_tool_folder(name) && !name.starts_with(".ues-"))
        || name.starts_with("cmake-build-")
        || matches!(name, "*.py[co]" | "*.py[cod]" | "*~")
        || name.rsplit_once('.').is_some_and(|(_, extension)| BUILD_EXTENSIONS.contains(&extension))
}

pub fn judge(shell: &mut Shell, call: &Call) -> Judged {
    let has = |options: &[&str]| call.args().iter().any(|word| options.contains(&word.text.to_lowercase().as_str()));
    let remove = |targets: Vec<&Word>, recursive: bool| {
        // `rm *` empties a folder as surely as `rm -r` does.
        let sweeps = |word: &&Word| matches!(word.text.rsplit(['/', '\\']).next(), Some("*" | "*.*" | ".*"));
        targets.into_iter().filter(|word| recursive || sweeps(word)).try_for_each(|word| remove_tree(shell, word))
    };
    let is_powershell = has(&["-recurse", "-force", "-path", "-literalpath"]);
    match call.program().as_str() {
        "rm" if !is_powershell => {
            remove(call.operands(""), call.has_letter('r') || call.has_letter('R') || call.has("--recursive"))
        }
        "rimraf" | "del-cli" | "premove" => remove(call.operands(""), true),
        "remove-item" | "ri" | "rm" | "del" | "erase" | "rd" | "rmdir" if !has(&["-whatif"]) => {
            let is_switch = |word: &&Word| {
                word.text.starts_with('/') && word.text.split('/').all(|part| part.len() <= 1) && word.text != "/"
            };
            let switches: String = call.args().iter().filter(is_switch).map(|word| word.text.to_lowercase()).collect();
            let mut targets = call.operands("-ErrorAction -EA -ea -Include -Exclude -Filter");
            targets.retain(|word| !is_switch(word));
            if targets.is_empty() && matches!(call.input, Input::Pipe(_)) {
                return remove(piped_paths(shell, call).iter().collect(), true);
            }
            remove(targets, switches.contains('s') || has(&["-recurse", "-r", "-rec", "-recurse:\u{fffc}true"]))
        }
        "find" if has(&["-delete"]) => remove(found_paths(call).iter().collect(), true),
        "rsync"
            if call.args().iter().any(|word| word.text.starts_with("--delete"))
                && !call.has("--dry-run")
                && !call.has_letter('n') =>
        {
            remove(call.operands("-e --exclude --include").pop().into_iter().collect(), true)
        }
        "robocopy" if has(&["/mir", "/purge"]) && !has(&["/l"]) => {
            remove(call.args().get(1).into_iter().collect(), true)
        }
        "shred" | "wipefs" | "mkswap" | "format-volume" | "clear-disk" => destroys(call),
        "dd" if call.args().iter().any(|word| word.text.starts_with("of=/dev/") && word.text != "of=/dev/null") => {
            destroys(call)
        }
        program if program.starts_with("mkfs") => destroys(call),
        _ => Ok(()),
    }
}

fn destroys(call: &Call) -> Judged {
    risk(Kind::DestructiveFiles, format!("{} destroys data for good", call.shown()))
}

/// Marks a path that stands for many files, so that even a plain `rm` of it counts as a sweep.
fn many(path: &str) -> Word {
    Word::new(format!("{path}/*"))
}

/// What `find` or `Get-ChildItem` selects, as patterns.
pub fn found_paths(call: &Call) -> Vec<Word> {
    let mut roots: Vec<&Word> = match call.program().as_str() {
        "find" => call
            .args()
            .iter()
            .take_while(|word| !word.is_option() && !matches!(word.text.as_str(), "(" | "!"))
            .collect(),
        "fd" => return vec![Word::unknown()],
        _ => call.operands("-Include -Filter -Exclude -Depth"),
    };
    let here = Word::new(".");
    if roots.is_empty() {
        roots.push(&here);
    }
    let args = call.args();
    let is_name = |word: &Word| matches!(word.text.as_str(), "-name" | "-iname" | "-path" | "-Include" | "-Filter");
    let negated = |index: usize| index > 0 && matches!(args[index - 1].text.as_str(), "-not" | "!");
    let pruned = |index: usize| {
        args.get(index + 2).is_some_and(|word| word.text == "-prune")
            && args.get(index + 3).is_some_and(|word| word.text == "-o")
    };
    let names: Vec<&Word> = (0..args.len())
        .filter(|index| is_name(&args[*index]) && !negated(*index) && !pruned(*index))
        .filter_map(|index| args.get(index + 1))
        .collect();
    if call.has("-empty") {
        return Vec::new();
    }
    let below = |root: &Word| match &names[..] {
        [] => vec![many(&root.text)],
        names => names.iter().map(|name| many(&format!("{}/**/{}", root.text, name.text))).collect(),
    };
    roots.into_iter().flat_map(below).collect()
}

/// The paths that a call reads from a pipe.
pub fn piped_paths(shell: &Shell, call: &Call) -> Vec<Word> {
    let mut source = call;
    while let Input::Pipe(from) = &source.input {
        source = from;
        match source.program().as_str() {
            "find" | "get-childitem" | "gci" | "dir" | "ls" | "get-item" => return found_paths(source),
            "grep" | "head" | "tail" | "sort" | "uniq" | "where-object" | "select-object" => {}
            _ => break,
        }
    }
    match shell.input(call) {
        Some(text) => text.split_whitespace().map(Word::new).collect(),
        None => vec![many(&Word::unknown().text)],
    }
}

pub fn remove_tree(shell: &Shell, target: &Word) -> Judged {
    if target.text.starts_with(Word::SCRATCH) && !target.text.contains("..") {
        return Ok(());
    }
    let shown = Word::new(target.text.trim_end_matches("/*")).shown();
    let refuse = |why: &str| risk(Kind::DestructiveFiles, format!("it deletes everything in `{shown}`, which {why}"));
    let Some(path) = shell.resolve(target) else { return refuse("may be outside the workspace") };
    // `rm -r link` removes the link alone, but `link/` and `link/x` lead through it.
    let through_link = target.text.ends_with(['/', '\\']);
    let real = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !through_link => shell.paths.resolve(parent).join(name),
        _ => shell.paths.resolve(&path),
    };
    let Some(inside) = RepoPath::within(&shell.root, &real) else { return refuse("is outside the workspace") };
    let is_plain_file = shell.paths.reach(&real).symlink_metadata().is_ok_and(|meta| !meta.is_dir())
        && !inside.as_str().starts_with(".git/");
    if is_plain_file {
        return Ok(());
    }
    if !inside.as_str().split('/').any(is_disposable) {
        return refuse("is not build output");
    }
    let literal = RepoPath::new(inside.as_str().trim_end_matches("/*"));
    if literal.under(&shell.root).exists()
        && shell.root.join(".git").exists()
        && crate::git::tracks(&shell.root, &literal)
    {
        return refuse("holds files that Git tracks");
    }
    Ok(())
}
