//! One look at one page at one size.

use std::time::{Duration, Instant};

use anyhow::Result;
use chromiumoxide::cdp::browser_protocol::accessibility::GetFullAxTreeParams;
use serde::{Deserialize, Serialize};
use serde_json::json;
use ues_workspace::process::Cancelled;
use url::Url;

use crate::outline::outline;
use crate::steps::Step;
use crate::tab::Tab;
use crate::visual::{Element, Viewport};
use crate::{Aspect, Chromium, Fault, Login};

/// How long a page that shows nothing, and logs no error, gets to show something.
const RENDERING: Duration = Duration::from_secs(5);

pub struct Order<'a> {
    pub url: Url,
    pub viewport: Viewport,
    pub login: Option<&'a Login>,
    pub steps: &'a [Step],
    /// The elements to list, instead of the notable ones.
    pub selector: Option<&'a str>,
    pub max_elements: usize,
    /// For the page to load.
    pub timeout: Duration,
    /// After it has.
    pub wait: Duration,
    /// Whether the screenshot goes on below the viewport.
    pub is_full_page: bool,
}

impl Order<'_> {
    pub fn new(url: Url, viewport: Viewport) -> Self {
        let (timeout, wait) = (Duration::from_secs(30), Duration::ZERO);
        Self {
            url,
            viewport,
            login: None,
            steps: &[],
            selector: None,
            max_elements: 500,
            timeout,
            wait,
            is_full_page: false,
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dom {
    pub final_url: String,
    pub title: String,
    /// From the request to the load event.
    pub load_ms: f64,
    pub elements: Vec<Element>,
    pub total_elements: usize,
    pub is_blank: bool,
    #[serde(skip_serializing)]
    is_html: bool,
    #[serde(skip_serializing)]
    height: u32,
}

/// All the text in it is the page's own, and so is untrusted.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Visit {
    /// Why the page could not be looked at, if it could not.
    #[serde(skip)]
    pub failure: Option<String>,
    pub status: Option<u64>,
    /// The path that it had before any step, if it was a page and not data.
    #[serde(skip)]
    pub landing: Option<String>,
    /// How many lines its outline had then.
    #[serde(skip)]
    pub(crate) size: usize,
    pub accessibility: String,
    #[serde(flatten)]
    pub dom: Dom,
    #[serde(skip)]
    pub failed_step: Option<String>,
    pub errors: Vec<Fault>,
    /// The first line of each error that was thrown, whether it was caught or not.
    #[serde(skip)]
    pub(crate) thrown: Vec<String>,
    /// A script from another site that did not load.
    #[serde(skip)]
    pub unloaded: Option<String>,
    /// What is wider than the viewport.
    pub overflow: Option<String>,
    #[serde(skip)]
    pub screenshot: Vec<u8>,
}

impl Visit {
    async fn read(&mut self, tab: &mut Tab<'_>, order: &Order<'_>) -> Result<()> {
        self.accessibility = outline(&tab.call(GetFullAxTreeParams::default()).await?);
        self.dom = tab.ask("state", json!([order.selector, order.max_elements])).await?;
        Ok(())
    }

    async fn gather(&mut self, tab: &mut Tab<'_>, order: &Order<'_>) -> Result<()> {
        if let Some(login) = order.login {
            login.put(tab, &order.url).await?;
        }
        tab.go(&order.url).await?;
        let started = Instant::now();
        while tab.watch.faults.iter().all(|it| it.kind != Aspect::Console)
            && started.elapsed() < RENDERING
            && tab.ask("isBlank", json!([])).await?
        {
            tab.settle().await?;
        }
        tab.wait(order.wait).await?;
        self.read(tab, order).await?;
        self.size = self.accessibility.lines().count();
        self.landing = Url::parse(&self.dom.final_url).ok().filter(|_| self.dom.is_html).map(|url| url.path().into());
        for (step, number) in order.steps.iter().zip(1..) {
            self.failed_step = said(step.take(tab, &order.url).await)?.map(|why| format!("step {number}: {why}"));
            if self.failed_step.is_some() || number == order.steps.len() {
                tab.settle().await?;
                self.read(tab, order).await?;
                break;
            }
        }
        self.overflow = tab.ask("overflow", json!([])).await?;
        self.screenshot = tab.screenshot(order.viewport, order.is_full_page.then_some(self.dom.height)).await?;
        Ok(())
    }
}

/// What went wrong on the page. Only an interruption stays an error.
fn said(result: Result<()>) -> Result<Option<String>> {
    match result {
        Err(error) if error.is::<Cancelled>() => Err(error),
        result => Ok(result.err().map(|error| format!("{error:#}"))),
    }
}

pub async fn visit(browser: &mut Chromium, order: &Order<'_>) -> Result<Visit> {
    let (mut tab, mut visit) = (Tab::open(browser, &order.url, order.viewport, order.timeout).await?, Visit::default());
    visit.failure = said(visit.gather(&mut tab, order).await)?;
    (visit.errors, visit.status) = (std::mem::take(&mut tab.watch.faults), tab.watch.status);
    (visit.unloaded, visit.thrown) = (tab.watch.unloaded.take(), std::mem::take(&mut tab.watch.thrown));
    tab.close().await.map(|()| visit)
}
