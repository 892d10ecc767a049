//! Lays out the machine for a project's commands. In a home folder, a name that starts with a dot is hidden unless it
//! is a toolchain's, since no list of credential stores is ever complete.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ues_core::Digest;
use ues_lang::habitat::{Habitat, INSTALL_FOLDERS, installation};

use super::layout::{Access, Layout};
use super::variables;
use crate::files::{self, resolve_links};
use crate::secrets::{MAX_BYTES, without_credentials};
use crate::{RealPath, UserDirs, git};

const XDG: [(&str, &str); 4] = [
    ("XDG_CONFIG_HOME", "~/.config"),
    ("XDG_CACHE_HOME", "~/.cache"),
    ("XDG_DATA_HOME", "~/.local/share"),
    ("XDG_STATE_HOME", "~/.local/state"),
];
/// Other programs keep their sockets and their scraps here.
const SHARED: &str = "/tmp /var/tmp /run /dev/shm $XDG_RUNTIME_DIR";
const PERSONAL: [&str; 5] = ["Desktop", "Documents", "Downloads", "Library", "snap"];
const HARMLESS: &str = "~/.local/bin ~/.local/lib ~/.local/include ~/.editorconfig ~/.gitignore ~/.gitignore_global \
    $XDG_CONFIG_HOME/git/ignore $XDG_CONFIG_HOME/git/attributes ~/.fonts $XDG_DATA_HOME/fonts /etc/resolv.conf \
    /run/current-system /run/opengl-driver /run/wrappers";
/// They say who a user is, where `/etc/passwd` does not.
const NAME_SERVICES: &str = "/run/systemd/userdb /var/lib/sss/pipes/nss";
const GIT_SETTINGS: &str = "~/.gitconfig ~/.gitconfig.local $XDG_CONFIG_HOME/git/config $GIT_CONFIG_GLOBAL";
/// Hidden even where the folder around them is shown, as it is for a project of dotfiles.
const STORES: &str = "~/.ssh ~/.gnupg ~/.aws ~/.azure ~/.kube ~/.docker ~/.netrc ~/.pgpass ~/.git-credentials ~/.pi \
    ~/.claude ~/.claude.json ~/.codex ~/.password-store ~/.vault-token ~/.bash_history ~/.zsh_history ~/.mozilla \
    $XDG_CONFIG_HOME/gh $XDG_CONFIG_HOME/gcloud $XDG_CONFIG_HOME/git/credentials $XDG_CONFIG_HOME/google-chrome \
    $XDG_CONFIG_HOME/chromium $XDG_DATA_HOME/keyrings ~/Library/Keychains /etc/shadow /etc/gshadow /etc/ssh \
    /etc/ssl/private /etc/apt/auth.conf /etc/apt/auth.conf.d";
/// What a tool's own folder shows of itself. The rest of it may be a login.
const PROGRAM_PARTS: [&str; 9] = ["bin", "sbin", "shims", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];
/// A folder with more entries than this is not searched for other projects' secrets.
const MAX_NEIGHBOURS: usize = 300;

/// Resolves the places that tables name.
pub(super) struct Account {
    /// `$HOME`, and the system's own idea of it, which the JVM and SSH go by.
    homes: Vec<PathBuf>,
}

impl Account {
    pub fn of(user: &UserDirs) -> Self {
        let mut homes: Vec<PathBuf> =
            [Some(user.home.clone()), crate::sys::account_home()].into_iter().flatten().collect();
        homes = homes.iter().map(|home| resolve_links(home)).filter(|home| home.parent().is_some()).collect();
        homes.dedup();
        Self { homes }
    }

    fn expand(&self, place: &str) -> Vec<PathBuf> {
        let (start, rest) = place.split_once('/').unwrap_or((place, ""));
        let starts = match start.strip_prefix('$') {
            None if start == "~" => self.homes.clone(),
            None => return vec![place.into()],
            Some(name) => {
                let mut defaults = XDG.iter().chain(Habitat::all().flat_map(|it| it.defaults));
                let default = defaults.find(|(it, _)| *it == name).map(|(_, default)| self.expand(default));
                let given = std::env::var_os(name).unwrap_or_default();
                std::env::split_paths(&given).filter(|it| it.is_absolute()).chain(default.unwrap_or_default()).collect()
            }
        };
        starts.into_iter().map(|start| start.join(rest).components().collect()).collect()
    }

    /// Those of `places` that exist, as they are named.
    fn named(&self, places: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<PathBuf> {
        places.into_iter().flat_map(|place| self.expand(place.as_ref())).filter(|path| path.exists()).collect()
    }

    /// The same, with their links resolved. A variable that names a whole home folder does not open it.
    pub fn real(&self, places: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<PathBuf> {
        let real = self.named(places).into_iter().filter_map(|path| path.real().ok());
        real.filter(|path| !self.homes.iter().any(|home| home.starts_with(path))).collect()
    }

    /// A confined tool could not make its own cache on its first use.
    pub fn make_caches(&self, habitat: &Habitat) {
        let firsts = habitat.essential.split_whitespace().filter_map(|place| self.expand(place).into_iter().next());
        firsts.for_each(|cache| drop(std::fs::create_dir_all(cache)));
    }
}

struct Builder<'a> {
    account: &'a Account,
    xdg: Vec<PathBuf>,
    layout: Layout,
}

impl Builder<'_> {
    /// Lets `path` be reached by that name, through the links that private folders would lose.
    fn keep_links(&mut self, path: &Path) {
        for link in path.ancestors().filter(|it| it.is_symlink()) {
            let place = resolve_links(link.parent().unwrap_or(link)).join(link.file_name().unwrap_or_default());
            if *self.layout.at(&place).1 == Access::Private {
                self.layout.set(place, Access::Link(resolve_links(link)));
            }
        }
    }

    fn give<'a>(&mut self, places: impl Iterator<Item = &'a str>, access: &Access) {
        for place in places {
            self.account.named([place]).iter().for_each(|path| self.keep_links(path));
            self.account.real([place]).into_iter().for_each(|path| self.layout.set(path, access.clone()));
        }
    }

    /// Shows a path that commands cannot do without, and as much around it as is likely to belong to it.
    fn need(&mut self, path: &Path) {
        let Ok(real) = path.real() else { return };
        self.keep_links(path);
        let (top, Access::Private) = self.layout.at(&real) else { return };
        let Some(first) = real.strip_prefix(top).ok().and_then(|inside| inside.iter().next()) else { return };
        let (first, is_home) = (top.join(first), self.account.homes.iter().any(|home| home == top));
        let is_guarded = first.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".") || it == "Library");
        if !(is_home && is_guarded || top.starts_with("/run") || self.is_xdg(top)) {
            return self.layout.show(first);
        }
        if let Some(packages) =
            installation(&real).filter(|it| it.starts_with(&first) && !self.is_xdg(it) && !it.ends_with(".local"))
        {
            return self.layout.show(packages.to_owned());
        }
        let programs = real.ancestors().take(2).find(|it| it.ends_with("bin") || it.ends_with("shims"));
        match programs.and_then(Path::parent) {
            Some(tool) if !tool.ends_with(".local") => {
                let parts =
                    PROGRAM_PARTS.iter().map(|part| tool.join(part)).filter(|it| it.exists() && !it.is_symlink());
                parts.for_each(|part| self.layout.show(part));
            }
            _ if self.is_xdg(&real) || real.ends_with(".local") => {}
            _ => self.layout.show(real),
        }
    }

    /// Follows the project's links to packages that are installed elsewhere. A repository may hold any link, so no
    /// other kind of place is opened by one.
    fn show_linked_packages(&mut self, project: &Path) {
        let folders = INSTALL_FOLDERS.map(|name| project.join(name));
        let packages = folders.iter().flat_map(|folder| files::entries(folder));
        for link in packages.chain(folders.clone()).filter(|path| path.is_symlink()) {
            let real = resolve_links(&link);
            if !real.starts_with(project) && installation(&real).is_some() {
                self.need(&real);
            }
        }
    }

    fn is_xdg(&self, path: &Path) -> bool {
        self.xdg.iter().any(|folder| folder == path)
    }

    fn make_private(&mut self) {
        let shared = self.account.named(SHARED.split_whitespace()).into_iter().chain([std::env::temp_dir()]);
        for folder in
            shared.map(|it| resolve_links(&it)).filter(|it| it.parent().is_some()).chain(self.account.homes.clone())
        {
            self.layout.set(folder, Access::Private);
        }
        for folder in self.xdg.clone() {
            if !self.account.homes.iter().any(|home| folder.starts_with(home)) {
                self.layout.set(folder, Access::Private);
            }
        }
        for entry in self.account.homes.iter().flat_map(|home| files::entries(home)) {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            let is_key = !entry.is_dir() && ues_core::RepoPath::new(&*name).is_secret();
            if !name.starts_with('.') && !PERSONAL.contains(&&*name) && !is_key {
                self.keep_links(&entry);
                // A folder of temporary files may be in there, and stays private.
                if entry.is_dir() && !entry.is_symlink() && self.layout.at(&entry).0 != entry {
                    self.layout.show(entry);
                }
            }
        }
    }

    fn show_tools(&mut self) {
        self.give(HARMLESS.split_whitespace().chain(Habitat::listed(|it| it.programs)), &Access::Read);
        self.give(Habitat::listed(|it| it.packages), &Access::Layered);
        self.give(Habitat::listed(|it| it.builds), &Access::Write);
        self.give(NAME_SERVICES.split_whitespace(), &Access::Connect);
        let values = variables::inherited().filter(|(name, value)| variables::is_a_tools(name, value));
        for path in
            values.flat_map(|(_, value)| Vec::from_iter(std::env::split_paths(&value))).filter(|it| it.is_absolute())
        {
            self.need(&path);
            // Installers leave links there to programs that they keep elsewhere.
            if path.ends_with(".local/bin") {
                files::entries(&path).iter().filter(|it| it.is_symlink()).for_each(|program| self.need(program));
            }
        }
    }

    /// Shows each file of settings as it is, or else a copy in `stand_ins` that has no credentials.
    fn show_settings(&mut self, stand_ins: &Path) -> Result<()> {
        let of_git = self.account.named(GIT_SETTINGS.split_whitespace()).into_iter().map(|file| (file, true));
        let of_tools = self.account.named(Habitat::listed(|it| it.settings)).into_iter().map(|file| (file, false));
        for (file, is_gits) in of_git.chain(of_tools) {
            let Ok(text) = files::read_text(&file, MAX_BYTES) else { continue };
            self.keep_links(&file);
            let file = resolve_links(&file);
            match if is_gits { git::harmless_settings(&text) } else { without_credentials(&text) } {
                None => self.layout.show(file),
                Some(cleaned) => {
                    let copy = stand_ins.join(Digest::of(file.as_os_str().as_encoded_bytes()).short());
                    files::write_atomic(&copy, cleaned.as_bytes())?;
                    self.layout.set(file, Access::StandIn(copy));
                }
            }
        }
        Ok(())
    }

    fn hide_stores(&mut self, project: &Path) {
        let stores = STORES.split_whitespace().chain(Habitat::listed(|it| it.credentials));
        let mut hidden = self.account.real(stores);
        hidden.extend(self.account.real(variables::STORES.split_whitespace().map(|name| format!("${name}"))));
        let around = project.parent().map(files::entries).filter(|all| all.len() <= MAX_NEIGHBOURS).unwrap_or_default();
        let others = around.iter().map(PathBuf::as_path).chain(project.ancestors().skip(1)).filter(|it| *it != project);
        let secrets = others.flat_map(|folder| [".env", ".env.local", ".env.production"].map(|name| folder.join(name)));
        // A project's own may be a link to one of those.
        let own = [".env", ".env.local"].map(|name| resolve_links(&project.join(name)));
        hidden.extend(secrets.filter(|file| file.is_file() && !file.is_symlink() && !own.contains(file)));
        hidden.into_iter().filter(|path| !project.starts_with(path)).for_each(|path| self.layout.hide(path));
    }
}

/// The layout before any grant. `project` is readable, and a view makes it writable. `needed` are more such paths.
pub(super) fn lay_out(account: &Account, project: &Path, needed: &[PathBuf], stand_ins: &Path) -> Result<Layout> {
    let mut builder =
        Builder { account, xdg: account.real(XDG.map(|(name, _)| format!("${name}"))), layout: Layout::default() };
    builder.make_private();
    builder.show_tools();
    needed.iter().map(PathBuf::as_path).chain([project]).for_each(|path| builder.need(path));
    builder.layout.show(project.to_owned());
    builder.show_linked_packages(project);
    builder.show_settings(stand_ins)?;
    builder.hide_stores(project);
    Ok(builder.layout)
}
