//! A look at every page of an app, at each of its sizes.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ues_core::text::clip;
use ues_workspace::process::Supervisor;
use ues_workspace::view::Launcher;
use url::Url;

use crate::findings::{findings, is_same, load_failure};
use crate::visual::{self, Picture, Viewport};
use crate::{App, Chromium, Fault, Finding, Order, Page, Site, Visit, untrusted, visit};

/// The share of its pixels in which a page may differ from an image, and still match it.
const MATCHING: f64 = 0.002;

/// How the first page compares with the reference image, at the image's size.
#[derive(Debug, Clone, Copy)]
pub struct Likeness(pub visual::Comparison);

impl Likeness {
    pub fn matches(self) -> bool {
        self.0.different_ratio <= MATCHING
    }
}

#[derive(Default)]
pub struct Survey {
    /// Each with its page's name.
    pub visits: Vec<(String, Viewport, Visit)>,
    pub findings: Vec<Finding>,
    pub likeness: Option<Likeness>,
}

pub struct Surveyor {
    pub app: App,
    pub program: PathBuf,
    reference: Option<Picture>,
    supervisor: Supervisor,
    /// The errors of the first look, each with its page. Each is a finding of its own from then on.
    known: OnceCell<Vec<(String, Fault)>>,
    /// Those of the app, and those that the first look found by their names.
    pages: OnceCell<Vec<Page>>,
}

/// The pages of the site that `home` links to, and that the task calls by name.
fn linked(app: &App, home: &Page, seen: &Visit, site: &Url) -> Vec<Page> {
    let links =
        seen.dom.elements.iter().filter_map(|it| Some((it.name.to_lowercase(), Url::parse(it.href.as_ref()?).ok()?)));
    let links: Vec<_> = links.filter(|(_, url)| url.origin() == site.origin() && !url.path().contains("//")).collect();
    let is_called = |text: &str, name: &String| text.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
    let found = app
        .page_names
        .iter()
        .filter_map(|name| links.iter().find(|(text, url)| is_called(text, name) || is_called(url.path(), name)));
    let paths: BTreeSet<&str> =
        found.map(|(_, url)| url.path()).filter(|path| app.pages.iter().all(|it| it.name() != *path)).collect();
    paths
        .into_iter()
        .map(|path| Page { path: path.into(), viewports: home.viewports.clone(), steps: Vec::new(), spec: None })
        .collect()
}

impl Surveyor {
    pub fn new(app: App, program: PathBuf, reference: Option<Picture>, supervisor: &Supervisor) -> Self {
        Self { app, program, reference, supervisor: supervisor.clone(), known: OnceCell::new(), pages: OnceCell::new() }
    }

    pub async fn open_site(&self, launcher: Launcher<'_>) -> Result<Site> {
        Site::open(&self.app, launcher, &self.supervisor).await
    }

    async fn look(&self, browser: &mut Chromium, site: &Site, launcher: Launcher<'_>) -> Result<Survey> {
        let (app, mut survey) = (&self.app, Survey::default());
        let mut see = async |page: &Page, viewport: Viewport| {
            site.seed(app, launcher, &self.supervisor).await?;
            let order = Order::new(site.url.join(&page.path)?, viewport);
            let order = Order { login: app.login.as_ref(), steps: &page.steps, timeout: app.timeout, ..order };
            let mut seen = visit(browser, &order).await?;
            seen.errors.retain(|fault| !app.ignore.is_match(&fault.text));
            anyhow::Ok(seen)
        };
        if self.pages.get().is_none()
            && let Some(home) = app.pages.first().filter(|_| !app.page_names.is_empty())
        {
            let seen = see(&Page { steps: Vec::new(), ..home.clone() }, Viewport::USUAL[1]).await?;
            let _ = self.pages.set([linked(app, home, &seen, &site.url), app.pages.clone()].concat());
        }
        let pages = self.pages.get_or_init(|| app.pages.clone());
        for (page, viewport) in pages.iter().flat_map(|page| page.viewports.iter().map(move |it| (page, *it))) {
            survey.visits.push((page.name().into(), viewport, see(page, viewport).await?));
        }
        let is_page = |(name, _, visit): &(String, Viewport, Visit)| {
            visit.failure.is_some()
                || visit.status >= Some(500)
                || visit.landing.is_some() && (visit.status != Some(404) || name != "/")
        };
        ensure!(survey.visits.iter().any(is_page), "the server has no page there, only data or a 404");
        if let Some((reference, page)) = self.reference.as_ref().zip(pages.first())
            && let Some(viewport) = reference.viewport()
            && let Ok(seen) = Picture::decode(&see(page, viewport).await?.screenshot)
        {
            survey.likeness = reference.compare(&seen, visual::THRESHOLD).ok().map(Likeness);
        }
        Ok(survey)
    }

    /// Starts the server and the browser for this look alone, so that it is of the code as it is now.
    pub async fn survey(&self, launcher: Launcher<'_>) -> Result<Survey> {
        let looked = async {
            let site = self.open_site(launcher).await?;
            let looked = async {
                let mut browser = Chromium::launch(&self.program, &self.supervisor, Some(launcher.enclosure)).await?;
                let looked = self.look(&mut browser, &site, launcher).await;
                browser.close().await;
                looked
            };
            let looked = looked.await;
            site.close().await;
            looked
        };
        let looked = looked.await;
        let known = self.known.get_or_init(|| looked.as_ref().map(Survey::errors).unwrap_or_default());
        let mut survey = looked?;
        let mut visits = survey.visits.iter().map(|(_, viewport, visit)| (*viewport, visit));
        for page in self.pages.get().into_iter().flatten() {
            let known: Vec<&Fault> = known.iter().filter(|(its, _)| its == page.name()).map(|(_, it)| it).collect();
            let visits: Vec<_> = visits.by_ref().take(page.viewports.len()).collect();
            survey.findings.extend(findings(page, &visits, &known));
        }
        Ok(survey)
    }
}

impl Survey {
    fn errors(&self) -> Vec<(String, Fault)> {
        let mut distinct: Vec<(String, Fault)> = Vec::new();
        for (page, fault) in self.visits.iter().flat_map(|(page, _, it)| it.errors.iter().map(move |it| (page, it))) {
            if !distinct.iter().any(|(its, other)| its == page && is_same(fault, other)) {
                distinct.push((page.clone(), fault.clone()));
            }
        }
        distinct
    }

    /// A page that leads elsewhere than it did at `start`, or has lost most of what it showed.
    pub fn emptied_since(&self, start: &Self) -> Option<&str> {
        let mut pairs = self.visits.iter().zip(&start.visits).filter(|(_, (.., then))| load_failure(then).is_none());
        let emptied = pairs.find(|((.., now), (.., then))| now.landing != then.landing || now.size * 2 < then.size);
        emptied.map(|((name, ..), _)| name.as_str())
    }

    /// An error that was logged at `start`, and is now thrown all the same and only caught.
    pub fn swallowed_since(&self, start: &Self) -> Option<String> {
        let swallowed = self.visits.iter().zip(&start.visits).find_map(|((.., now), (.., then))| {
            let is_logged = |visit: &Visit, error: &String| visit.errors.iter().any(|it| it.text.contains(error));
            // To catch bad data and show something instead may well be the fix. To catch a slip of the code is not.
            let is_unhandled = |error: &String| {
                now.accessibility == then.accessibility
                    || error.starts_with("ReferenceError")
                    || error.starts_with("TypeError") && !error.contains("fetch")
            };
            now.thrown.iter().find(|error| is_logged(then, error) && !is_logged(now, error) && is_unhandled(error))
        });
        swallowed.map(|error| untrusted(error))
    }

    /// A page that leads to a sign-in page instead.
    pub fn behind_login(&self) -> Option<&str> {
        let is_login = |path: &str| ["login", "signin", "sign-in", "sign_in"].iter().any(|sign| path.contains(sign));
        let led =
            self.visits.iter().find(|(name, _, it)| it.landing.as_deref().is_some_and(is_login) && !is_login(name));
        led.map(|(name, ..)| name.as_str())
    }

    /// What each page shows at its last size, in about `budget` bytes for all.
    pub fn outlines(&self, budget: usize) -> String {
        let pages: Vec<_> = self.visits.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::last).collect();
        let shown = |(name, _, visit): &&(String, Viewport, Visit)| {
            format!("{name} shows:\n{}\n", untrusted(&clip(&visit.accessibility, budget / pages.len())))
        };
        pages.iter().map(shown).collect()
    }

    /// The findings, a line each.
    pub fn summary(&self, max_failure_bytes: usize) -> String {
        let mut text = String::new();
        for Finding { name, failure, .. } in &self.findings {
            let _ = match failure.as_ref().map(|why| (why, why.len() <= max_failure_bytes)) {
                Some((why, true)) => writeln!(text, "not ok: {name}: {why}"),
                Some(_) => writeln!(text, "not ok: {name}"),
                None => writeln!(text, "ok: {name}"),
            };
        }
        if let Some(Likeness(it)) = self.likeness {
            let _ = writeln!(text, "{:.1}% of the pixels differ from the attached image.", it.different_ratio * 100.0);
        }
        text
    }
}
