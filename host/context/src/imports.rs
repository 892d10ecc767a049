//! Follows an import to the files of the project that it loads.

use std::path::Path;

use ues_syntax::{Import, Language};
use ues_workspace::RepoPath;

use crate::Corpus;

const NODE_EXTENSIONS: [&str; 8] = ["js", "ts", "mjs", "cjs", "jsx", "tsx", "mts", "json"];

/// The project's own packages: each one's name, as code imports it, and its folder.
pub type Packages = Vec<(String, RepoPath)>;

pub fn is_index(path: &RepoPath) -> bool {
    matches!(path.stem(), "__init__" | "index" | "mod" | "lib")
}

pub fn resolve(corpus: &Corpus, from: &RepoPath, language: Language, import: &Import) -> Vec<RepoPath> {
    match language {
        Language::Python => python(corpus, from, import),
        Language::Rust => rust(corpus, from, import),
        Language::Go => {
            let folder = package(corpus, &import.module, "/").map(|(root, rest)| root.join(rest));
            folder.map(|folder| go_package(corpus, &folder)).unwrap_or_default()
        }
        _ => node(corpus, from, &import.module).into_iter().collect(),
    }
}

/// What a file sees without importing it.
pub fn implicit(corpus: &Corpus, from: &RepoPath, language: Language) -> Vec<RepoPath> {
    match language {
        Language::Go => go_package(corpus, &from.parent()),
        Language::Python if ues_syntax::is_test_file(from.as_str()) => {
            folders_above(from).filter_map(|folder| existing(corpus, &folder.join("conftest.py"))).collect()
        }
        Language::Rust if from.parent().name() == "tests" => {
            existing(corpus, &from.parent().parent().join("src/lib.rs")).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

fn existing(corpus: &Corpus, path: &RepoPath) -> Option<RepoPath> {
    corpus.path(path.as_str()).cloned()
}

fn folders_above(path: &RepoPath) -> impl Iterator<Item = RepoPath> {
    path.parent().and_above()
}

fn python(corpus: &Corpus, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
    let name = import.module.trim_start_matches('.');
    let roots: Vec<RepoPath> = match import.module.len() - name.len() {
        0 => folders_above(from).flat_map(|folder| [folder.clone(), folder.join("src"), folder.join("lib")]).collect(),
        dots => folders_above(from).nth(dots - 1).into_iter().collect(),
    };
    let module = |path: &RepoPath| {
        existing(corpus, &RepoPath::new(format!("{}.py", path.as_str())))
            .or_else(|| existing(corpus, &path.join("__init__.py")))
    };
    let found = roots.iter().map(|root| {
        let base = root.join(&name.replace('.', "/"));
        let members = import.members.iter().filter_map(|member| module(&base.join(member)));
        let mut files: Vec<RepoPath> = module(&base).into_iter().chain(members).collect();
        if !files.is_empty() {
            let packages = folders_above(&base).take_while(|folder| folder.is_in(root) && folder != root);
            files.extend(packages.filter_map(|folder| existing(corpus, &folder.join("__init__.py"))));
        }
        files
    });
    found.into_iter().find(|files| !files.is_empty()).unwrap_or_default()
}

fn node(corpus: &Corpus, from: &RepoPath, module: &str) -> Option<RepoPath> {
    let relative =
        |folder: &RepoPath, path: &str| RepoPath::within(Path::new("/r"), &folder.under(Path::new("/r")).join(path));
    let file = |base: &RepoPath| {
        // TypeScript imports its own files under the names that they compile to.
        let stem = ["js", "mjs", "jsx"]
            .iter()
            .find_map(|extension| base.as_str().strip_suffix(&format!(".{extension}")))
            .unwrap_or(base.as_str());
        let with_extensions = |stem: &str| {
            NODE_EXTENSIONS.iter().find_map(|extension| existing(corpus, &RepoPath::new(format!("{stem}.{extension}"))))
        };
        existing(corpus, base)
            .or_else(|| with_extensions(stem))
            .or_else(|| with_extensions(base.join("index").as_str()))
    };
    let base = match module.strip_prefix("@/").or(module.strip_prefix("~/")) {
        Some(rest) => return folders_above(from).find_map(|folder| file(&folder.join("src").join(rest))),
        None if module.starts_with('.') => relative(&from.parent(), module)?,
        None => package(corpus, module, "/").map(|(root, rest)| root.join(rest))?,
    };
    let main = || {
        let manifest = corpus.text(&base.join("package.json"))?;
        ["main", "exports", "default", "import"]
            .iter()
            .find_map(|key| file(&relative(&base, quoted_after(&manifest, &format!("\"{key}\""))?)?))
    };
    main().or_else(|| file(&base)).or_else(|| file(&base.join("src")))
}

fn rust(corpus: &Corpus, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
    let own = if is_index(from) || from.stem() == "main" || from.parent().name() == "tests" {
        from.parent()
    } else {
        from.parent().join(from.stem())
    };
    let (first, rest) = import.module.split_once("::").unwrap_or((&import.module, ""));
    let base = match first {
        "crate" => folders_above(from).find(|folder| folder.name() == "src"),
        "self" => Some(own),
        "super" => Some(own.parent()),
        name => package(corpus, name, "::").map(|(root, _)| root.join("src")),
    };
    let Some(base) = base else { return Vec::new() };
    let module = |folder: &RepoPath| {
        [RepoPath::new(format!("{}.rs", folder.as_str())), folder.join("mod.rs"), folder.join("lib.rs")]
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

/// The folder of the project's package that `module` is in, and the rest of `module`.
fn package<'a>(corpus: &'a Corpus, module: &'a str, separator: &str) -> Option<(&'a RepoPath, &'a str)> {
    let packages = corpus.packages.get_or_init(|| {
        let name = |path: &RepoPath| match path.name() {
            "package.json" => quoted_after(&corpus.text(path)?, "\"name\"").map(String::from),
            "Cargo.toml" => {
                quoted_after(corpus.text(path)?.split_once("[package]")?.1, "\nname").map(|name| name.replace('-', "_"))
            }
            "go.mod" => corpus
                .text(path)?
                .lines()
                .find_map(|line| line.strip_prefix("module "))
                .map(|name| name.trim().to_owned()),
            _ => None,
        };
        corpus.paths().filter_map(|path| Some((name(path)?, path.parent()))).collect()
    });
    packages.iter().rev().find_map(|(name, folder)| {
        let rest = module.strip_prefix(name)?;
        Some((folder, if rest.is_empty() { rest } else { rest.strip_prefix(separator)? }))
    })
}

/// The string that `key` is set to, in JSON or TOML.
fn quoted_after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split_once(key)?.1.trim_start_matches([' ', ':', '=']).strip_prefix('"')?.split('"').next()
}
