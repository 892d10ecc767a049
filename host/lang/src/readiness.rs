//! Tells a check that is red because of the code from one that cannot run here.

use std::sync::LazyLock;

use regex::RegexSet;
use ues_core::Tree;

/// What a failure lacks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lack {
    Program(String),
    Package(String),
    /// With the line that says so.
    Service(String),
}

static SERVICE: LazyLock<Option<RegexSet>> = LazyLock::new(|| {
    RegexSet::new([
        r"ConnectionRefusedError|ECONNREFUSED|[Cc]onnection refused",
        r"could not connect to server|Can't connect to (local )?(MySQL )?server|Can't reach database server",
        r"ServerSelectionTimeoutError|MongoNetworkError|Cannot connect to the Docker daemon|Is the server running",
    ])
    .ok()
});

pub fn lack(message: &str, tree: &Tree) -> Option<Lack> {
    let lacks = message.lines().filter_map(|line| {
        // A failed assertion that quotes such an error is about the code.
        if line.contains("AssertionError") || crate::words::identifiers(line).any(|word| word.starts_with("assert")) {
            return None;
        }
        let program = line
            .strip_suffix(": command not found")
            .or(line.strip_suffix(": not found"))
            .and_then(|rest| rest.rsplit(": ").next());
        let mut signs = crate::Stack::all().flat_map(|(_, toolchain)| toolchain.missing);
        let package = signs.find_map(|(before, end)| line.split_once(before)?.1.split(*end).next());
        match (program, package) {
            (Some(program), _) if !program.contains(' ') => Some(Lack::Program(program.to_owned())),
            (_, Some(package)) if !is_own(package, tree) => Some(Lack::Package(package.to_owned())),
            _ => SERVICE.as_ref()?.is_match(line).then(|| Lack::Service(line.trim().to_owned())),
        }
    });
    // A build may look for a program that it can do without.
    lacks.min_by_key(|lack| matches!(lack, Lack::Program(_)))
}

/// Whether a module is the project's own, or a slip of the pen for one.
fn is_own(module: &str, tree: &Tree) -> bool {
    let top = module.split(['.', '/', ':']).next().unwrap_or(module);
    let is_near = |name: &str| top.len() > 3 && strsim::osa_distance(top, name) <= 1;
    let is_module =
        |path: &&ues_core::RepoPath| crate::Stack::all().any(|(_, it)| it.modules.contains(&path.extension()));
    module.starts_with(['.', '/', '#'])
        || module.starts_with("@/")
        || std::path::Path::new(module).is_absolute()
        || tree
            .files()
            .filter(is_module)
            .any(|path| path.as_str().split(['/', '.']).any(|part| part == top || is_near(part)))
}
