//! Node's and TypeScript's rules: relative paths, `paths` and `baseUrl`, `imports`, and workspace packages.

use serde_json::Value;
use ues_core::RepoPath;

use super::{existing, folders_above, relative};
use crate::Corpus;

const EXTENSIONS: [&str; 11] = ["js", "ts", "mjs", "cjs", "jsx", "tsx", "mts", "cts", "d.ts", "vue", "json"];
const MAX_EXTENDS: usize = 8;

fn file(corpus: &Corpus, base: &RepoPath) -> Option<RepoPath> {
    // TypeScript imports its own files under the names that they compile to.
    let stem = [".js", ".mjs", ".cjs", ".jsx"].iter().find_map(|extension| base.as_str().strip_suffix(extension));
    let with_extensions =
        |stem: &str| EXTENSIONS.iter().find_map(|extension| corpus.path(&format!("{stem}.{extension}")).cloned());
    existing(corpus, base)
        .or_else(|| with_extensions(stem.unwrap_or(base.as_str())))
        .or_else(|| with_extensions(base.join("index").as_str()))
}

/// Every path in an entry of `exports` or `paths`, under whatever conditions.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(conditions) => {
            conditions.iter().filter(|(key, _)| !key.starts_with('.')).flat_map(|(_, it)| strings(it)).collect()
        }
        _ => Vec::new(),
    }
}

/// What a map of patterns such as `@/*` makes of `module`. The longest pattern wins.
fn mapped(map: &Value, module: &str) -> Vec<String> {
    let fits = map.as_object().into_iter().flatten().filter_map(|(pattern, targets)| match pattern.split_once('*') {
        Some((start, end)) => Some((module.strip_prefix(start)?.strip_suffix(end)?, targets)),
        None => (pattern == module).then_some(("", targets)),
    });
    let best = fits.min_by_key(|(star, _)| star.len());
    best.iter()
        .flat_map(|(star, targets)| strings(targets).into_iter().map(|target| target.replace('*', star)))
        .collect()
}

fn by_tsconfig(corpus: &Corpus, from: &RepoPath, module: &str) -> Option<RepoPath> {
    let json = &corpus.layout().json;
    let mut candidates =
        folders_above(from).flat_map(|folder| ["tsconfig.json", "jsconfig.json"].map(|name| folder.join(name)));
    let nearest = candidates.find_map(|path| json.get_key_value(&path))?;
    let extended = |(path, config): &(&RepoPath, &Value)| {
        let parent = relative(&path.parent(), strings(&config["extends"]).last()?)?;
        json.get_key_value(&parent).or_else(|| json.get_key_value(&RepoPath::new(format!("{parent}.json"))))
    };
    let option = |name: &str| {
        let mut chain = std::iter::successors(Some(nearest), extended).take(MAX_EXTENDS);
        chain.find_map(|(path, config)| Some((path.parent(), config["compilerOptions"].get(name)?)))
    };
    let base = option("baseUrl").and_then(|(folder, url)| relative(&folder, url.as_str()?));
    let by_paths = option("paths").and_then(|(folder, paths)| {
        mapped(paths, module)
            .iter()
            .find_map(|target| file(corpus, &relative(base.as_ref().unwrap_or(&folder), target)?))
    });
    by_paths.or_else(|| file(corpus, &base?.join(module)))
}

/// A file of the package in `folder`. Where a manifest names built output, its source stands in.
fn in_package(corpus: &Corpus, folder: &RepoPath, target: &str) -> Option<RepoPath> {
    let target = target.trim_start_matches("./");
    let source = ["dist/", "build/", "lib/", "out/"].iter().find_map(|built| target.strip_prefix(built));
    file(corpus, &relative(folder, target)?).or_else(|| file(corpus, &folder.join("src").join(source?)))
}

fn entry(corpus: &Corpus, folder: &RepoPath, rest: &str) -> Option<RepoPath> {
    let manifest = corpus.layout().json.get(&folder.join("package.json")).unwrap_or(&Value::Null);
    let mut targets = mapped(&manifest["exports"], format!("./{rest}").trim_end_matches('/'));
    if rest.is_empty() {
        targets.extend(
            ["exports", "source", "module", "main"].iter().flat_map(|key| strings(&manifest[key])).map(String::from),
        );
    }
    let named = targets.iter().find_map(|target| in_package(corpus, folder, target));
    named.or_else(|| file(corpus, &folder.join(rest))).or_else(|| file(corpus, &folder.join("src").join(rest)))
}

pub fn resolve(corpus: &Corpus, from: &RepoPath, module: &str) -> Option<RepoPath> {
    if module.starts_with('.') {
        let base = relative(&from.parent(), module)?;
        let is_package = corpus.layout().json.contains_key(&base.join("package.json"));
        return if is_package { entry(corpus, &base, "") } else { file(corpus, &base) };
    }
    if module.starts_with('#') {
        let (folder, manifest) = folders_above(from)
            .find_map(|it| Some((it.clone(), corpus.layout().json.get(&it.join("package.json"))?)))?;
        return mapped(&manifest["imports"], module).iter().find_map(|target| in_package(corpus, &folder, target));
    }
    let by_habit = || {
        let rest = module.strip_prefix("@/").or(module.strip_prefix("~/"))?;
        folders_above(from).find_map(|folder| file(corpus, &folder.join("src").join(rest)))
    };
    let in_workspace = || corpus.layout().package(module, "/").and_then(|(folder, rest)| entry(corpus, folder, rest));
    by_tsconfig(corpus, from, module).or_else(in_workspace).or_else(by_habit)
}
