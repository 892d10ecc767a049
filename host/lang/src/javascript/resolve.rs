//! Node's and TypeScript's rules for imports, which `oxc_resolver` applies to a tree that is shown to it as a disk.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use oxc_resolver::{FileMetadata, FileSystem, ResolveError, ResolveOptions, ResolverGeneric, TsconfigDiscovery};
use serde_json::Value;
use ues_core::{RepoPath, Tree};

use crate::modules::folders_above;

const EXTENSIONS: [&str; 11] = [".js", ".ts", ".mjs", ".cjs", ".jsx", ".tsx", ".mts", ".cts", ".d.ts", ".vue", ".json"];
/// Where a manifest names built output, its source stands in.
const BUILT: [&str; 4] = ["dist/", "build/", "lib/", "out/"];

/// Each package.json, tsconfig.json and the like.
#[derive(Default)]
pub(crate) struct Manifests {
    json: HashMap<RepoPath, Value>,
    /// One resolver that reads tsconfig files, and one for where those are broken.
    resolvers: OnceLock<(Disk, [ResolverGeneric<Disk>; 2])>,
}

/// A tree, with each of its packages also in `node_modules`, as an install would link it.
#[derive(Clone, Default)]
struct Disk {
    root: PathBuf,
    tree: Tree,
    json: std::sync::Arc<HashMap<RepoPath, String>>,
    /// By where an install would put each.
    packages: std::sync::Arc<HashMap<RepoPath, RepoPath>>,
}

impl Disk {
    /// The path in the tree that `path` stands for.
    fn inside(&self, path: &Path) -> Option<RepoPath> {
        let path = RepoPath::within(&self.root, path)?;
        let linked = path.and_above().find_map(|link| Some(self.packages.get(&link)?.join(path.below(&link)?)));
        Some(linked.unwrap_or(path))
    }

    fn file(&self, path: &RepoPath) -> Option<RepoPath> {
        self.tree.file(path.as_str()).cloned().or_else(|| {
            let package = folders_above(path).find(|folder| self.json.contains_key(&folder.join("package.json")))?;
            let built = BUILT.iter().find_map(|folder| path.below(&package)?.strip_prefix(folder))?;
            let stem = EXTENSIONS.iter().rev().find_map(|extension| built.strip_suffix(extension))?;
            let source = |extension| self.tree.file(package.join(&format!("src/{stem}{extension}")).as_str());
            EXTENSIONS.iter().find_map(source).cloned()
        })
    }
}

impl FileSystem for Disk {
    fn new() -> Self {
        Self::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        self.inside(path).and_then(|path| self.json.get(&path).cloned()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let inside = self.inside(path).ok_or(io::ErrorKind::NotFound)?;
        let is_folder = |path: &RepoPath| {
            self.tree.has_folder(path)
                || self.packages.keys().any(|link| link.is_in(path))
                || BUILT.iter().any(|it| it.trim_end_matches('/') == path.name())
                    && self.tree.has_folder(&path.parent().join("src"))
        };
        match (self.file(&inside).is_some(), is_folder(&inside)) {
            (false, false) => Err(io::ErrorKind::NotFound.into()),
            (is_file, _) => Ok(FileMetadata::new(is_file, !is_file, false)),
        }
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, _: &Path) -> Result<PathBuf, ResolveError> {
        Err(io::Error::from(io::ErrorKind::InvalidInput).into())
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
}

fn options(tsconfig: Option<TsconfigDiscovery>) -> ResolveOptions {
    let strings = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
    // TypeScript imports its own files under the names that they compile to.
    let compiled: [&[&str]; 4] =
        [&[".js", ".ts", ".tsx", ".jsx", ".d.ts"], &[".jsx", ".tsx"], &[".mjs", ".mts"], &[".cjs", ".cts"]];
    ResolveOptions {
        tsconfig,
        extensions: strings(&EXTENSIONS),
        extension_alias: compiled.iter().map(|all| (all[0].to_owned(), strings(all))).collect(),
        condition_names: strings(&["source", "development", "import", "require", "node"]),
        main_fields: strings(&["source", "module", "main"]),
        allow_package_exports_in_directory_resolve: true,
        symlinks: false,
        node_path: false,
        ..ResolveOptions::default()
    }
}

impl Manifests {
    pub fn add(&mut self, path: &RepoPath, text: &str) {
        let json = jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default()).ok().filter(Value::is_object);
        self.json.extend(json.map(|json| (path.clone(), json)));
    }

    fn disk(&self, tree: &Tree) -> Disk {
        let named = self.json.iter().filter(|(path, _)| path.name() == "package.json");
        let mut named: Vec<_> =
            named.filter_map(|(path, json)| Some((path.parent(), json["name"].as_str()?))).collect();
        // Of two packages with one name, the first in the tree counts.
        named.sort_by(|a, b| b.cmp(a));
        let is_here = |base: &Value| {
            base.as_str().is_some_and(|it| it.starts_with('.') || named.iter().any(|(_, name)| it.starts_with(name)))
        };
        let prepared = |(path, json): (&RepoPath, &Value)| {
            let mut json = json.clone();
            if let Some(config) = json.as_object_mut().filter(|_| path.name() != "package.json") {
                // Tests use a project's aliases although its build leaves them out, and installed bases are not in a tree.
                config.retain(|key, value| {
                    !matches!(key.as_str(), "include" | "exclude")
                        && (key != "files" || *value == Value::Array(Vec::new()))
                });
                let bases = config.remove("extends").map(|it| it.as_array().cloned().unwrap_or(vec![it]));
                config.extend(bases.map(|bases| ("extends".into(), bases.into_iter().filter(is_here).collect())));
                if let Some(compiler) = config.get_mut("compilerOptions").and_then(Value::as_object_mut) {
                    compiler.insert("allowJs".into(), true.into());
                }
            }
            (path.clone(), json.to_string())
        };
        Disk {
            root: std::path::absolute("/r").unwrap_or_default(),
            tree: tree.clone(),
            json: HashMap::from_iter(self.json.iter().map(prepared)).into(),
            packages: HashMap::from_iter(
                named.iter().map(|(dir, name)| (RepoPath::new("node_modules").join(name), dir.clone())),
            )
            .into(),
        }
    }

    pub fn resolve(&self, tree: &Tree, from: &RepoPath, module: &str) -> Option<RepoPath> {
        let (disk, resolvers) = self.resolvers.get_or_init(|| {
            let disk = self.disk(tree);
            let resolver = |tsconfig| ResolverGeneric::new_with_file_system(disk.clone(), options(tsconfig));
            let resolvers = [Some(TsconfigDiscovery::Auto), None].map(resolver);
            (disk, resolvers)
        });
        let find = |from: &RepoPath, module: &str| {
            let found =
                resolvers.iter().find_map(|resolver| resolver.resolve_file(from.under(&disk.root), module).ok())?;
            disk.file(&disk.inside(found.path())?)
        };
        find(from, module).or_else(|| {
            // Bundlers' own configs are code, and this is what they nearly always say.
            let by_habit = module
                .strip_prefix("@/")
                .or(module.strip_prefix("~/"))
                .map(|rest| (Vec::from_iter(folders_above(from)), rest));
            let link = RepoPath::new("node_modules").join(module);
            let in_package =
                || link.and_above().find_map(|it| Some((vec![disk.packages.get(&it)?.clone()], link.below(&it)?)));
            let (folders, rest) = by_habit.or_else(in_package)?;
            folders.iter().find_map(|folder| find(&folder.join("_"), &format!("./src/{rest}")))
        })
    }
}
