//! Which pages a project has and how they are served: from its config, from the task, or else from its files.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use regex::RegexSet;
use serde::{Deserialize, Serialize};
use ues_core::Problem;
use ues_core::text::clip;
use ues_workspace::files;
use url::{Host, Url};

use crate::Login;
use crate::mentions::{self, local_addresses};
use crate::steps::Step;
use crate::visual::{Spec, Viewport};

/// Limit: Web pages | Pages | {} | Refused
const MAX_PAGES: usize = 20;
const SCRIPTS: [&str; 3] = ["dev", "start", "serve"];
const STATIC_FOLDERS: [&str; 6] = ["", "public", "static", "www", "site", "web"];

/// `[browser]` in `.ues.toml`. Its paths start at that file.
///
/// Config: The project's `.ues.toml`: `[browser]`
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Settings {
    /// The command that starts the server, which is confined like a check. It gets a free port in `$PORT`, or may print
    /// its address. Default: the `dev`, `start` or `serve` script, or Django's `manage.py`.
    start: Option<String>,
    /// Where the server listens, on this machine. Without a command to start it, it serves only for questions, and
    /// needs a grant unless the task gives its address. Default: found when the server starts.
    url: Option<String>,
    /// A folder to serve as it is, without its dotfiles. Default: one with an `index.html`, if there is no command.
    folder: Option<String>,
    /// A command that runs before each page is opened, with the site in `$UES_BROWSER_URL`. Default: none.
    seed: Option<String>,
    /// A file of cookies and local storage, in Playwright's `storageState` format. Default: none.
    login_state: Option<String>,
    /// Seconds for the server to listen, and for a page to load. Default: 60.
    timeout: Option<u16>,
    /// Regular expressions for errors that do not count. Default: none.
    ignore: Vec<String>,
    /// A list of `mobile`, `tablet`, `desktop`, `wide` or sizes such as `"800x600"`. Default: 390 and 1440 px wide.
    viewports: Vec<Viewport>,
    /// The `[[browser.pages]]` to look at. Default: `/`, or those that the task names.
    pages: Vec<PageSetting>,
}

/// Config: The project's `.ues.toml`: `[[browser.pages]]`
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct PageSetting {
    /// The page, from the site's address.
    path: String,
    /// What to do on it, in order. A step is `click`, `fill` and `with`, `press` (a key), `goto` (a path), `wait`
    /// (milliseconds), or `expect` with an optional `text` and computed `style`. A selector is CSS, or `text=` and some
    /// words. Default: none.
    steps: Vec<Step>,
    /// The sizes for this page. Default: those of `[browser]`.
    viewports: Vec<Viewport>,
    /// A JSON file that says where its elements belong. Default: none.
    spec: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Page {
    /// As it is written, from the site's address.
    pub path: String,
    pub viewports: Vec<Viewport>,
    pub(crate) steps: Vec<Step>,
    pub(crate) spec: Option<Spec>,
}

/// How to serve the pages.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Serving {
    Command(String),
    Folder(PathBuf),
    Nothing,
}

#[derive(Debug, Clone)]
pub struct App {
    /// Without one, the server says where it listens.
    pub url: Option<Url>,
    /// Whether the config gives it, and not only the task.
    pub(crate) is_url_fixed: bool,
    /// As in "the cart page". Each is looked for among the links of the first page.
    pub(crate) page_names: Vec<String>,
    pub serving: Serving,
    pub pages: Vec<Page>,
    pub login_file: Option<PathBuf>,
    pub login: Option<Login>,
    pub(crate) seed: Option<String>,
    pub(crate) ignore: RegexSet,
    pub(crate) timeout: Duration,
}

pub fn is_local(url: &Url) -> bool {
    let is_own = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified();
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(ip)) => is_own(ip.into()),
        Some(Host::Ipv6(ip)) => is_own(ip.into()),
        None => false,
    }
}

/// An address as people write it: with a scheme, or as `localhost:3000`.
pub fn web_address(written: &str) -> Result<Url, String> {
    let whole = if written.contains("://") { written.to_owned() } else { format!("http://{written}") };
    let url = Url::parse(&whole).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "file"));
    url.ok_or_else(|| format!("`{}` is no http, https or file address", clip(written, 200)))
}

/// How a project without a `start` is served, by its files.
fn detected(dir: &Path, package_manager: &str) -> Serving {
    let manifest = files::read_text(&dir.join("package.json"), 1 << 20).ok();
    let manifest: serde_json::Value = manifest.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
    let script = SCRIPTS.iter().find(|name| manifest["scripts"][name].is_string());
    let folder = STATIC_FOLDERS.iter().map(|name| dir.join(name)).find(|it| it.join("index.html").is_file());
    match (script, folder) {
        (Some(script), _) => Serving::Command(format!("{package_manager} run {script}")),
        _ if dir.join("manage.py").is_file() => {
            Serving::Command(format!("{} manage.py runserver 127.0.0.1:$PORT", ues_lang::python::environment::PYTHON))
        }
        (_, folder) => folder.map_or(Serving::Nothing, Serving::Folder),
    }
}

fn invalid(why: impl std::fmt::Display) -> Problem {
    Problem::new("bad-config", format!("[browser] in .ues.toml is invalid: {why}"), "see docs/reference/config.md")
}

impl Settings {
    pub fn login_file(&self, dir: &Path) -> Option<PathBuf> {
        self.login_state.as_ref().map(|path| dir.join(path.replace('\\', "/")))
    }

    /// `None` where there is no page to look at. `dir` is where the settings' paths and commands start.
    pub fn app(&self, dir: &Path, package_manager: &str, task: &str) -> Result<Option<App>> {
        let url = self.url.as_deref().map(web_address).transpose().map_err(invalid)?;
        ensure!(
            url.as_ref().is_none_or(is_local),
            invalid("`url` must be on localhost, since another machine does not run this tree's code")
        );
        ensure!(self.pages.len() <= MAX_PAGES, invalid(format!("it has more than {MAX_PAGES} pages")));
        let file = |path: &String| dir.join(path.replace('\\', "/"));
        let serving = match (&self.start, &self.folder) {
            (Some(start), _) => Serving::Command(start.clone()),
            (_, Some(folder)) => Serving::Folder(file(folder)),
            _ => detected(dir, package_manager),
        };
        let named: Vec<Url> = local_addresses(task).take(MAX_PAGES).collect();
        let url = url.or_else(|| named.first()?.join("/").ok());
        if url.is_none() && serving == Serving::Nothing {
            return Ok(None);
        }

        let mut wanted = self.pages.clone();
        let mut paths: Vec<String> = named.iter().map(|url| url[url::Position::BeforePath..].to_owned()).collect();
        paths.extend(mentions::routes(task));
        if let Serving::Folder(folder) = &serving {
            paths.extend(mentions::html_files(task, folder, dir));
        }
        paths.extend((paths.is_empty() && wanted.is_empty()).then(String::new));
        for path in paths {
            if wanted.len() < MAX_PAGES && wanted.iter().all(|page| page.path != path) {
                wanted.push(PageSetting { path, ..PageSetting::default() });
            }
        }
        let page = |it: PageSetting| {
            ensure!(
                !it.path.split(['?', '#']).next().unwrap_or_default().contains("//"),
                invalid(format!("the page {} is not a path", it.path))
            );
            let spec = it.spec.as_ref().map(|path| Spec::read(&file(path))).transpose()?;
            let sizes =
                [it.viewports, Vec::from_iter(spec.as_ref().and_then(|it| it.viewport)), self.viewports.clone()];
            let viewports = sizes.into_iter().find(|it| !it.is_empty()).unwrap_or(Viewport::USUAL.into());
            Ok(Page { path: it.path, steps: it.steps, viewports, spec })
        };
        let login_file = self.login_file(dir);
        Ok(Some(App {
            url,
            is_url_fixed: self.url.is_some(),
            page_names: mentions::page_names(task),
            serving,
            pages: wanted.into_iter().map(page).collect::<Result<_>>()?,
            login: login_file.as_deref().map(Login::read).transpose()?,
            login_file,
            seed: self.seed.clone(),
            ignore: RegexSet::new(&self.ignore).map_err(invalid)?,
            timeout: Duration::from_secs(self.timeout.unwrap_or(60).max(1).into()),
        }))
    }
}

impl Page {
    pub fn name(&self) -> &str {
        if self.path.is_empty() { "/" } else { &self.path }
    }
}
