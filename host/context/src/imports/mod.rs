//! Follows an import to the files of the project that it loads, as its language does.

mod layout;
mod node;

use std::path::Path;

pub use layout::{Layout, steers_imports};
use ues_core::RepoPath;
use ues_lang::{Import, Language};

use crate::Corpus;

pub fn is_index(path: &RepoPath) -> bool {
    matches!(path.stem(), "__init__" | "index" | "mod" | "lib")
}

pub fn resolve(corpus: &Corpus, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
    match Language::of(from.as_str()) {
        Some(Language::Python) => python(corpus, from, import),
        Some(Language::Rust) => rust(corpus, from, import),
        Some(Language::Go) => {
            let folder = corpus.layout().package(&import.module, "/").map(|(root, rest)| root.join(rest));
            folder.map(|folder| go_package(corpus, &folder)).unwrap_or_default()
        }
        Some(Language::Java | Language::CSharp) => {
            let files = corpus.layout().namespaces.get(&import.module).into_iter().flatten();
            files.filter(|file| import.members.iter().any(|used| used == file.stem())).cloned().collect()
        }
        Some(Language::C | Language::Cpp) => header(corpus, from, &import.module),
        Some(_) => node::resolve(corpus, from, &import.module).into_iter().collect(),
        None => Vec::new(),
    }
}

/// The files that a file imports, or sees without importing them.
pub fn targets(corpus: &Corpus, from: &RepoPath, imports: &[Import]) -> Vec<RepoPath> {
    let mut targets = match Language::of(from.as_str()) {
        Some(Language::Go) => go_package(corpus, &from.parent()),
        Some(Language::Python) if ues_lang::is_test_file(from.as_str()) => {
            folders_above(from).filter_map(|folder| existing(corpus, &folder.join("conftest.py"))).collect()
        }
        Some(Language::Rust) if from.parent().name() == "tests" => {
            existing(corpus, &from.parent().parent().join("src/lib.rs")).into_iter().collect()
        }
        _ => Vec::new(),
    };
    targets.extend(imports.iter().flat_map(|import| resolve(corpus, from, import)));
    targets.retain(|target| target != from);
    targets.sort();
    targets.dedup();
    targets
}

/// The package that an import takes from outside the project, if it does.
pub fn external(corpus: &Corpus, from: &RepoPath, import: &Import) -> Option<String> {
    let module = import.module.as_str();
    let first = |separator: &str, parts: usize| module.split(separator).take(parts).collect::<Vec<_>>().join(separator);
    let name = match Language::of(from.as_str())? {
        Language::Python => first(".", 1),
        Language::Rust => Some(first("::", 1))
            .filter(|it| !["crate", "self", "super"].contains(&it.as_str()) && !it.starts_with(char::is_uppercase))?,
        Language::Go => first("/", 3),
        Language::Java | Language::CSharp => Some(first(".", 2))
            .filter(|_| !import.locals.is_empty() && !corpus.layout().namespaces.contains_key(module))?,
        Language::C | Language::Cpp => module.into(),
        _ => first("/", if module.starts_with('@') { 2 } else { 1 }),
    };
    (!name.is_empty() && !name.starts_with('.') && resolve(corpus, from, import).is_empty()).then_some(name)
}

/// Where the project's own module of this name would be. `None` for one that would be installed.
pub fn expected_file(corpus: &Corpus, from: &RepoPath, module: &str) -> Option<RepoPath> {
    if from.extension() == "py" {
        let (package, name) = module.rsplit_once('.')?;
        let import = Import { module: package.into(), members: Vec::new(), locals: Vec::new(), line: 0 };
        return Some(python(corpus, from, &import).first()?.parent().join(&format!("{name}.py")));
    }
    let path = relative(&from.parent(), module).filter(|_| module.starts_with('.'))?;
    Some(if Language::of(path.as_str()).is_some() {
        path
    } else {
        RepoPath::new(format!("{path}.{}", from.extension()))
    })
}

/// The file of a module that a text names, as in `shop.cart.total`.
pub fn module_file<'a>(corpus: &'a Corpus, parts: &[String]) -> Option<&'a RepoPath> {
    let forms =
        |path: String| [".py", "/__init__.py", ".rs", "/mod.rs", ".java"].map(|ending| format!("{path}{ending}"));
    (2..=parts.len().min(8)).rev().find_map(|length| {
        let (whole, inner) = (parts[..length].join("/"), parts[1..length].join("/"));
        let places = [
            format!("src/{whole}"),
            format!("lib/{whole}"),
            format!("src/main/java/{whole}"),
            format!("src/{inner}"),
            whole,
        ];
        places.into_iter().flat_map(forms).find_map(|path| corpus.path(&path))
    })
}

fn existing(corpus: &Corpus, path: &RepoPath) -> Option<RepoPath> {
    corpus.path(path.as_str()).cloned()
}

fn folders_above(path: &RepoPath) -> impl Iterator<Item = RepoPath> {
    path.parent().and_above()
}

fn relative(folder: &RepoPath, path: &str) -> Option<RepoPath> {
    RepoPath::within(Path::new("/r"), &folder.under(Path::new("/r")).join(path))
}

fn python(corpus: &Corpus, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
    let name = import.module.trim_start_matches('.');
    let module = |path: &RepoPath| {
        corpus.path(&format!("{}.py", path.as_str())).cloned().or_else(|| existing(corpus, &path.join("__init__.py")))
    };
    let below = |root: RepoPath| {
        let base = root.join(&name.replace('.', "/"));
        let members = import.members.iter().filter_map(|member| module(&base.join(member)));
        let mut files: Vec<RepoPath> = module(&base).into_iter().chain(members).collect();
        let packages = folders_above(&base).take_while(|folder| folder.is_in(&root) && *folder != root);
        (!files.is_empty())
            .then(|| files.extend(packages.filter_map(|folder| existing(corpus, &folder.join("__init__.py")))))?;
        Some(files)
    };
    if let dots @ 1.. = import.module.len() - name.len() {
        return folders_above(from).nth(dots - 1).and_then(below).unwrap_or_default();
    }
    // Inside a package, `import json` is never the json.py beside it. A test runner may put a test's folder on the path.
    let is_root = |folder: &RepoPath| {
        folder.is_root()
            || ues_lang::is_test_support(from.as_str())
            || existing(corpus, &folder.join("__init__.py")).is_none()
    };
    let near =
        folders_above(from).filter(is_root).flat_map(|folder| [folder.clone(), folder.join("src"), folder.join("lib")]);
    near.chain(corpus.layout().python_roots.iter().take(200).cloned()).find_map(below).unwrap_or_default()
}

/// A header stands for the source file of its name too, which is where a change behind it is made.
fn header(corpus: &Corpus, from: &RepoPath, include: &str) -> Vec<RepoPath> {
    let beside = relative(&from.parent(), include).and_then(|path| existing(corpus, &path));
    let named = corpus.layout().headers.get(include.rsplit('/').next().unwrap_or(include)).into_iter().flatten();
    let shared =
        |path: &&RepoPath| path.as_str().bytes().zip(from.as_str().bytes()).take_while(|(a, b)| a == b).count();
    let anywhere =
        || named.filter(|path| format!("/{path}").ends_with(&format!("/{include}"))).max_by_key(shared).cloned();
    let Some(header) = beside.or_else(anywhere) else { return Vec::new() };
    let folders = [header.parent(), header.parent().parent().join("src")];
    let sources =
        folders.iter().flat_map(|folder| ["c", "cc", "cpp"].map(|it| folder.join(&format!("{}.{it}", header.stem()))));
    sources.filter_map(|source| existing(corpus, &source)).chain([header.clone()]).collect()
}

fn rust(corpus: &Corpus, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
    let own = if is_index(from) || from.stem() == "main" || from.parent().name() == "tests" {
        from.parent()
    } else {
        from.parent().join(from.stem())
    };
    let (first, mut rest) = import.module.split_once("::").unwrap_or((&import.module, ""));
    let base = match first {
        "crate" => folders_above(from).find(|folder| folder.name() == "src"),
        "self" => Some(own),
        "super" => {
            let mut base = own.parent();
            while let Some(above) = rest.strip_prefix("super") {
                (base, rest) = (base.parent(), above.trim_start_matches(':'));
            }
            Some(base)
        }
        name => corpus.layout().package(name, "::").map(|(root, _)| root.join("src")),
    };
    let Some(base) = base else { return Vec::new() };
    let module = |folder: &RepoPath| {
        [
            RepoPath::new(format!("{}.rs", folder.as_str())),
            folder.join("mod.rs"),
            folder.join("lib.rs"),
            folder.join("main.rs"),
        ]
        .iter()
        .find_map(|path| existing(corpus, path))
    };
    let deepest = base.join(&rest.replace("::", "/"));
    let along =
        folders_above(&deepest.join("_")).take_while(|folder| folder.is_in(&base)).find_map(|folder| module(&folder));
    along
        .into_iter()
        .chain(import.members.iter().filter_map(|member| module(&deepest.join(member))))
        .filter(|path| path != from)
        .collect()
}

fn go_package(corpus: &Corpus, folder: &RepoPath) -> Vec<RepoPath> {
    corpus
        .paths_in(folder)
        .filter(|path| path.extension() == "go" && !path.stem().ends_with("_test"))
        .cloned()
        .collect()
}
