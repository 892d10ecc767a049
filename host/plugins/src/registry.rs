//! The components that the user has, and what they have granted to which bytes.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use ues_core::text::listed;
use ues_core::{Digest, Problem};
use ues_workspace::{UserDirs, files};

use crate::manifest::{self, Values};
use crate::package::{check_name, slug};
use crate::sharing::Source;
use crate::{Grants, Kind, Package};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A component that the binary embeds.
#[derive(Debug, Clone, Copy)]
pub struct BuiltIn {
    pub name: &'static str,
    pub kind: Kind,
    pub wasm: &'static [u8],
    /// Recorded when it was built, so that a start does not pay for hashing it.
    pub sha256: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    BuiltIn,
    Installed,
    File,
}

/// A component that is ready to run.
#[derive(Debug, Clone)]
pub struct Component {
    /// What a command takes to mean it: a name, or a file's path.
    pub name: String,
    pub origin: Origin,
    pub package: Rc<Package>,
    pub grants: Grants,
    pub(crate) settings: Values,
    /// Whether there is no PASS if it fails.
    pub is_required: bool,
}

impl Component {
    /// With the settings that a config gives it.
    pub fn set(self, given: &toml::Table) -> Result<Self> {
        let settings = manifest::values(self.package.settings(), given).map_err(|why| {
            let hint = format!("`ues component inspect {}` lists its settings", self.quoted());
            Problem::new("bad-setting", format!("{self} {why}"), hint)
        })?;
        Ok(Self { settings, ..self })
    }

    /// Whether the two would always give the same answers.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.package.sha256, &self.settings) == (other.package.sha256, &other.settings)
    }

    fn quoted(&self) -> String {
        shlex::try_quote(&self.name).unwrap_or_default().into()
    }

    pub fn grant_command(&self, grants: &Grants) -> String {
        format!("ues component grant {} {}", self.quoted(), grants.flags())
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} `{}`", self.package.kind, self.name)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Installed {
    kind: Kind,
    sha256: Digest,
    /// Where it was fetched from, or published to.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    #[serde(default)]
    installed: BTreeMap<String, Installed>,
    #[serde(default)]
    grants: BTreeMap<Digest, Grants>,
}

pub struct Registry {
    user: UserDirs,
    built_ins: &'static [BuiltIn],
    stored: Stored,
    /// Where this process works. Grants that lie in its repository could be the repository's own.
    dir: PathBuf,
}

impl Registry {
    pub fn open(user: &UserDirs, built_ins: &'static [BuiltIn], dir: &Path) -> Result<Self> {
        Ok(Self { user: user.clone(), built_ins, stored: read(&Self::file(user))?, dir: dir.to_owned() })
    }

    fn file(user: &UserDirs) -> PathBuf {
        user.config.join("components.toml")
    }

    fn blob(&self, sha256: Digest) -> PathBuf {
        self.user.state.join("components").join(format!("{sha256}.wasm"))
    }

    /// Each name with its kind, hash and origin, the built-ins first.
    pub fn list(&self) -> Vec<(String, Kind, Digest, Origin)> {
        let built_in = |it: &BuiltIn| (it.name.into(), it.kind, it.sha256.parse().unwrap_or_default(), Origin::BuiltIn);
        let installed = self.stored.installed.iter();
        (self.built_ins.iter().map(built_in))
            .chain(installed.map(|(name, it)| (name.clone(), it.kind, it.sha256, Origin::Installed)))
            .collect()
    }

    pub fn grants(&self, sha256: Digest) -> Grants {
        let granted = self.stored.grants.get(&sha256);
        granted.filter(|_| !self.user.is_in_project(&self.user.config, &self.dir)).cloned().unwrap_or_default()
    }

    fn component(&self, name: &str, origin: Origin, package: Package) -> Component {
        let (grants, settings) = (self.grants(package.sha256), manifest::defaults(package.settings()));
        Component { name: name.into(), origin, grants, settings, is_required: false, package: Rc::new(package) }
    }

    /// The one that stands in for others of its kind. No gate does.
    pub fn built_in(&self, kind: Kind) -> Result<Component> {
        let none =
            || Problem::new("usage", format!("no {kind} is the built-in one"), "name one of `ues component list`");
        self.named(self.built_ins.iter().find(|it| it.kind == kind && kind != Kind::Gate).ok_or_else(none)?.name)
    }

    /// The installed one with these bytes, whatever its name.
    pub fn with_hash(&self, sha256: Digest) -> Option<Result<Component>> {
        self.stored.installed.iter().find(|(_, it)| it.sha256 == sha256).map(|(name, _)| self.named(name))
    }

    pub fn source(&self, sha256: Digest) -> Option<&str> {
        self.stored.installed.values().filter(|it| it.sha256 == sha256).find_map(|it| it.source.as_deref())
    }

    /// Notes where the installed component with these bytes can be had.
    pub fn set_source(&mut self, sha256: Digest, source: &Source) -> Result<()> {
        self.change(|stored| {
            let own = stored.installed.values_mut().filter(|it| it.sha256 == sha256);
            own.for_each(|it| it.source = Some(source.to_string()));
            Ok(())
        })
    }

    pub fn is_taken(&self, name: &str) -> bool {
        name == "builtin" || self.list().iter().any(|it| it.0 == name)
    }

    /// One that is not installed yet.
    pub fn fetched(&self, source: &Source, package: Package) -> Component {
        let name = match source {
            Source::Registry(reference) => reference.repository(),
            Source::Web(url) => url.path(),
            Source::Git { path, .. } => path,
        };
        self.component(name, Origin::File, package)
    }

    pub fn named(&self, name: &str) -> Result<Component> {
        if let Some(it) = self.built_ins.iter().find(|it| it.name == name) {
            return Ok(self.component(name, Origin::BuiltIn, Package::parse(it.wasm.into(), it.sha256.parse()?)?));
        }
        let sha256 = self.installed(name)?.sha256;
        match Package::read(&self.blob(sha256)) {
            Ok(package) if package.sha256 == sha256 => Ok(self.component(name, Origin::Installed, package)),
            _ => bail!(Problem::new(
                "changed-component",
                format!("the stored copy of `{name}` is missing, or no longer has the hash that it was added with"),
                "add it again with `ues component add`",
            )),
        }
    }

    pub fn from_file(&self, path: &Path) -> Result<Component> {
        Ok(self.component(&path.to_string_lossy(), Origin::File, Package::read(path)?))
    }

    /// What a file once held.
    pub fn from_bytes(&self, path: &Path, wasm: Vec<u8>) -> Result<Component> {
        let sha256 = Digest::of(&wasm);
        Ok(self.component(&path.to_string_lossy(), Origin::File, Package::parse(wasm.into(), sha256)?))
    }

    /// A known name wins over a file, which a repository could plant under that name.
    pub fn find(&self, name_or_file: &str) -> Result<Component> {
        if check_name(name_or_file).is_ok() { self.named(name_or_file) } else { self.from_file(name_or_file.as_ref()) }
    }

    fn installed(&self, name: &str) -> Result<Installed> {
        let others = || listed(self.stored.installed.keys());
        self.stored.installed.get(name).cloned().ok_or_else(|| {
            let known =
                if self.stored.installed.is_empty() { String::new() } else { format!("; you have {}", others()) };
            let message = format!("no component named `{name}` is installed{known}");
            Problem::new("unknown-component", message, "see `ues component list`, or write a file as ./NAME.wasm")
                .into()
        })
    }

    /// Keeps a copy of a component under `name`, which by default comes from its manifest or its file. Other bytes
    /// under a known name start with no grants.
    pub fn add(&mut self, component: &Component, name: Option<&str>, replace: bool) -> Result<Component> {
        let package = &component.package;
        let stem = || slug(&Path::new(&component.name).file_stem().unwrap_or_default().to_string_lossy());
        let own = package.manifest.as_ref().map(|manifest| manifest.name.as_str());
        let name = name.or(own).map_or_else(stem, String::from);
        check_name(&name)?;
        if name == "builtin" || self.built_ins.iter().any(|it| it.name == name) {
            bail!(Problem::new("name-taken", format!("`{name}` is a built-in's name"), "choose another with --name"));
        }
        let (blob, source) = (self.blob(package.sha256), self.source(package.sha256).map(String::from));
        self.change(|stored| {
            if !replace && stored.installed.get(&name).is_some_and(|old| old.sha256 != package.sha256) {
                let message = format!("another component is installed as `{name}`");
                bail!(Problem::new(
                    "name-taken",
                    message,
                    "run `ues component add` with --replace, or with another --name"
                ));
            }
            files::write_atomic(&blob, &package.wasm)?;
            stored.installed.insert(name.clone(), Installed { kind: package.kind, sha256: package.sha256, source });
            Ok(())
        })?;
        self.named(&name)
    }

    pub fn remove(&mut self, name: &str) -> Result<Kind> {
        if self.built_ins.iter().any(|it| it.name == name) {
            let message = format!("`{name}` is built in");
            bail!(Problem::new(
                "built-in-component",
                message,
                "choose another with `ues component use`, or pass it --off"
            ));
        }
        let kind = self.installed(name)?.kind;
        self.change(|stored| {
            stored.installed.remove(name);
            Ok(())
        })?;
        Ok(kind)
    }

    /// Sets the grants of these bytes, and returns them.
    pub fn regrant(&mut self, sha256: Digest, change: impl FnOnce(&Grants) -> Grants) -> Result<Grants> {
        if self.user.is_in_project(&self.user.config, &self.dir) {
            bail!(Problem::new(
                "config-in-project",
                format!("{} is inside the project, so grants there count for nothing", self.user.config.display()),
                "point UES_CONFIG_DIR or XDG_CONFIG_HOME at a folder outside it",
            ));
        }
        self.change(|stored| {
            let grants = change(&stored.grants.remove(&sha256).unwrap_or_default());
            grants.check_names()?;
            stored.grants.extend((!grants.is_empty()).then_some((sha256, grants)));
            Ok(())
        })?;
        Ok(self.grants(sha256))
    }

    /// Edits the file under a lock. Bytes that lose their last name lose their copy and their grants.
    fn change(&mut self, edit: impl FnOnce(&mut Stored) -> Result<()>) -> Result<()> {
        files::create_private_dir(&self.user.state)?;
        let lock = File::create(self.user.state.join("components.lock"))?;
        lock.lock()?;
        let mut stored = read(&Self::file(&self.user))?;
        let mut orphans: Vec<Digest> = stored.installed.values().map(|it| it.sha256).collect();
        edit(&mut stored)?;
        orphans.retain(|sha256| stored.installed.values().all(|it| it.sha256 != *sha256));
        stored.grants.retain(|sha256, _| !orphans.contains(sha256));
        stored.version = VERSION;
        let text = format!("# Written by `ues component`.\n{}", toml::to_string(&stored)?);
        files::write_atomic(&files::resolve_links(&Self::file(&self.user)), text.as_bytes())?;
        for sha256 in orphans {
            let _ = fs::remove_file(self.blob(sha256));
            crate::cache::forget(&self.user, sha256);
        }
        self.stored = stored;
        Ok(())
    }
}

fn read(path: &Path) -> Result<Stored> {
    if !path.exists() {
        return Ok(Stored::default());
    }
    let invalid = |why: &str| {
        let hint = "correct it, or delete it and add your components again";
        Problem::new("bad-config", format!("{} is invalid: {}", path.display(), why.trim_end()), hint)
    };
    let stored: Stored =
        toml::from_str(&files::read_text(path, MAX_FILE_BYTES)?).map_err(|e| invalid(&e.to_string()))?;
    if stored.version != VERSION {
        bail!(invalid(&format!("it has version {}, and this UES reads {VERSION}", stored.version)));
    }
    stored.grants.values().try_for_each(Grants::check_names).map_err(|error| invalid(&error.to_string()))?;
    Ok(stored)
}
