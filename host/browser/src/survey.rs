//! Every page of an app at each of its sizes, as a list of findings that have the same names from one look to the next.

use std::cell::{Cell, OnceCell};
use std::fmt::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use ues_workspace::process::Supervisor;
use ues_workspace::text::clip;

use crate::site::is_listening;
use crate::visual::{self, Picture, Viewport};
use crate::{App, Aspect, Chromium, Fault, Jobs, Order, Page, Site, Visit, untrusted, visit};

/// The share of its pixels in which a page may differ from an image, and still match it.
const MATCHING: f64 = 0.002;

pub struct Finding {
    pub name: String,
    pub aspect: Aspect,
    /// Marked as untrusted.
    pub failure: Option<String>,
}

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
    is_reused: Cell<bool>,
}

/// An error stays the same one when its line, or a count in it, changes.
fn is_same(a: &Fault, b: &Fault) -> bool {
    let gist = |it: &Fault| it.text.lines().next().unwrap_or_default().replace(|c: char| c.is_ascii_digit(), "");
    a.kind == b.kind && gist(a) == gist(b)
}

/// Says which error it is, in none of the page's free text.
fn title(fault: &Fault) -> String {
    let class = fault.text.split(':').next().filter(|it| it.ends_with("Error") && it.len() < 30);
    match (fault.kind, class.filter(|it| it.chars().all(|c| c.is_ascii_alphabetic()))) {
        (Aspect::Network, _) => "does not fail its request".into(),
        (_, class) => format!("does not log its {}", class.unwrap_or("error")),
    }
}

fn load_failure(visit: &Visit) -> Option<String> {
    let errors = visit.errors.iter().map(|it| format!("\n{}", it.text)).take(2).collect::<String>();
    match (&visit.failure, visit.status) {
        (Some(why), _) => Some(format!("it did not load: {why}")),
        (_, Some(status @ 400..)) => Some(format!("it has status {status}\n{}", clip(&visit.accessibility, 1000))),
        _ => visit.dom.is_blank.then(|| format!("it is blank{errors}")),
    }
}

fn findings(page: &Page, visits: &[(Viewport, &Visit)], known: &[&Fault]) -> Vec<Finding> {
    let (unloaded, mut found) = (visits.iter().find_map(|(_, visit)| load_failure(visit)), Vec::<Finding>::new());
    let mut add = |aspect, what: String, failure: Option<String>| {
        let plain = format!("{} {what}", page.name());
        let twins = found.iter().filter(|it| it.name.starts_with(&plain)).count();
        let name = if twins == 0 { plain } else { format!("{plain} ({})", twins + 1) };
        // What cannot be seen is not known to be right.
        let failure = failure.map(|it| untrusted(&it)).or(unloaded.as_ref().map(|_| "the page did not load".into()));
        found.push(Finding { name, aspect, failure });
    };
    add(Aspect::Load, "loads".into(), unloaded.clone());
    let errors = || visits.iter().flat_map(|(_, visit)| &visit.errors);
    for old in known {
        add(old.kind, title(old), errors().find(|it| is_same(it, old)).map(|it| it.text.clone()));
    }
    for (aspect, what) in [(Aspect::Console, "logs no new error"), (Aspect::Network, "fails no new request")] {
        let new = errors().find(|it| it.kind == aspect && !known.iter().any(|old| is_same(it, old)));
        add(aspect, what.into(), new.map(|it| it.text.clone()));
    }
    for (Viewport { width, .. }, visit) in visits {
        add(Aspect::Layout, format!("fits {width} px"), visit.overflow.clone());
        if !page.steps.is_empty() {
            add(Aspect::Steps, format!("passes its steps at {width} px"), visit.failed_step.clone());
        }
        if let Some(spec) = &page.spec {
            add(Aspect::Spec, format!("meets its spec at {width} px"), spec.measure(&visit.dom.elements).complaints());
        }
    }
    found
}

impl Surveyor {
    pub fn new(app: App, program: PathBuf, reference: Option<Picture>, supervisor: &Supervisor) -> Self {
        let (known, is_reused) = (OnceCell::new(), Cell::new(false));
        Self { app, program, reference, supervisor: supervisor.clone(), known, is_reused }
    }

    /// Whether the server is one that was running already.
    pub fn is_reused(&self) -> bool {
        self.is_reused.get()
    }

    pub async fn open_site(&self, jobs: Jobs<'_>) -> Result<Site> {
        // The user's server may be restarting after an edit, and ours must not take its port meanwhile.
        let (started, theirs) = (Instant::now(), self.app.url.as_ref().filter(|_| self.is_reused()));
        while let Some(url) = theirs.filter(|_| started.elapsed() < Duration::from_secs(10))
            && !is_listening(url).await
        {
            self.supervisor.pause(Duration::from_millis(100)).await?;
        }
        let app =
            if theirs.is_some() { &App { serving: crate::Serving::Nothing, ..self.app.clone() } } else { &self.app };
        Site::open(app, jobs, &self.supervisor).await.inspect(|site| self.is_reused.set(site.is_reused()))
    }

    async fn look(&self, browser: &mut Chromium, site: &Site, jobs: Jobs<'_>) -> Result<Survey> {
        let (app, mut survey) = (&self.app, Survey::default());
        let mut see = async |page: &Page, viewport: Viewport| {
            site.seed(app, jobs, &self.supervisor).await?;
            let order = Order::new(site.url.join(&page.path)?, viewport);
            let order = Order { login: app.login.as_ref(), steps: &page.steps, timeout: app.timeout, ..order };
            let mut seen = visit(browser, &order).await?;
            seen.errors.retain(|fault| !app.ignore.is_match(&fault.text));
            anyhow::Ok(seen)
        };
        for (page, viewport) in app.pages.iter().flat_map(|page| page.viewports.iter().map(move |it| (page, *it))) {
            survey.visits.push((page.name().into(), viewport, see(page, viewport).await?));
        }
        if let Some((reference, page)) = self.reference.as_ref().zip(app.pages.first())
            && let Some(viewport) = reference.viewport()
            && let Ok(seen) = Picture::decode(&see(page, viewport).await?.screenshot)
        {
            survey.likeness = reference.compare(&seen, visual::THRESHOLD).ok().map(Likeness);
        }
        Ok(survey)
    }

    /// Starts the server and the browser for this look alone, so that it is of the code as it is now.
    pub async fn survey(&self, jobs: Jobs<'_>) -> Result<Survey> {
        let looked = async {
            let site = self.open_site(jobs).await?;
            let looked = async {
                let mut browser = Chromium::launch(&self.program, &self.supervisor).await?;
                let looked = self.look(&mut browser, &site, jobs).await;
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
        for page in &self.app.pages {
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
