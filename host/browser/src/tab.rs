//! One tab with cookies and storage of its own, driven over the DevTools protocol.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use base64::Engine;
use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::{emulation, log, network, page, target};
use chromiumoxide::cdp::js_protocol::{debugger, runtime};
use chromiumoxide::error::CdpError;
use chromiumoxide::types::{CallId, Message};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ues_workspace::process::Cancelled;
use url::Url;

use crate::Chromium;
use crate::faults::Watch;
use crate::visual::Viewport;

const HELPERS: &str = include_str!("in-page/helpers.js");
const REPORT_SILENCED: &str = include_str!("in-page/report-silenced.js");
/// A page is at rest after this long without a request.
const QUIET: Duration = Duration::from_millis(300);
/// One that polls is never at rest, and is looked at after this long.
const RESTLESS: Duration = Duration::from_secs(3);
/// Some libraries throw and catch all the time, and each pause costs a round trip.
const MAX_PAUSES: usize = 200;
/// Limit: Web pages | A screenshot's height | {} px | Cut
const MAX_SCREENSHOT_HEIGHT: u32 = 8000;

pub(crate) struct Tab<'a> {
    browser: &'a mut Chromium,
    session: Option<target::SessionId>,
    context: Value,
    frame: String,
    pub watch: Watch,
    /// For a page to load, and for any one reply.
    patience: Duration,
}

impl<'a> Tab<'a> {
    pub async fn open(browser: &'a mut Chromium, url: &Url, viewport: Viewport, patience: Duration) -> Result<Self> {
        let (context, frame, watch) = (Value::Null, String::new(), Watch::new(url));
        // However short the page's time is, the browser gets enough to make a tab.
        let mut tab = Self { browser, session: None, context, frame, watch, patience: Duration::from_secs(60) };
        tab.context = tab.call(target::CreateBrowserContextParams::default()).await?["browserContextId"].take();
        let blank = target::CreateTargetParams {
            browser_context_id: serde_json::from_value(tab.context.clone())?,
            ..target::CreateTargetParams::new("about:blank")
        };
        tab.frame = serde_json::from_value(tab.call(blank).await?["targetId"].take())?;
        let attach = target::AttachToTargetParams {
            flatten: Some(true),
            ..target::AttachToTargetParams::new(tab.frame.clone())
        };
        tab.session = serde_json::from_value(tab.call(attach).await?["sessionId"].take())?;
        tab.call(page::EnableParams::default()).await?;
        tab.call(runtime::EnableParams::default()).await?;
        tab.call(debugger::EnableParams::default()).await?;
        tab.call(debugger::SetPauseOnExceptionsParams::new(debugger::SetPauseOnExceptionsState::All)).await?;
        tab.call(network::EnableParams::default()).await?;
        tab.call(log::EnableParams::default()).await?;
        tab.call(emulation::SetDeviceMetricsOverrideParams::new(viewport.width, viewport.height, 1.0, false)).await?;
        tab.call(page::AddScriptToEvaluateOnNewDocumentParams::new(REPORT_SILENCED)).await?;
        (tab.watch, tab.patience) = (Watch::new(url), patience);
        Ok(tab)
    }

    fn submit(&mut self, command: impl Command) -> Result<CallId> {
        let (method, params) = (command.identifier(), serde_json::to_value(&command)?);
        Ok(self.browser.connection.submit_command(method, self.session.clone(), params)?)
    }

    /// Takes in events until the reply to `awaited` comes, or for `time`.
    async fn listen(&mut self, awaited: Option<CallId>, time: Duration) -> Result<Option<Value>> {
        let deadline = tokio::time::Instant::now() + time;
        loop {
            let message = tokio::select! {
                biased;
                () = self.browser.supervisor.cancelled() => bail!(Cancelled),
                () = tokio::time::sleep_until(deadline) => return Ok(None),
                message = self.browser.connection.next() => message.context("the browser has quit")?,
            };
            // A page can put half of an emoji into an error's text, and no Rust string holds that.
            let message = message.or_else(|error| match &error {
                CdpError::InvalidMessage(json, _) => ues_core::text::lossy_json(json).ok_or(error),
                _ => Err(error),
            });
            match message {
                Ok(Message::Response(reply)) if Some(reply.id) == awaited => {
                    return reply
                        .error
                        .map_or(Ok(Some(reply.result.unwrap_or_default())), |it| Err(anyhow!(it.message)));
                }
                Ok(Message::Event(event)) if event.method == "Page.javascriptDialogOpening" => {
                    self.submit(page::HandleJavaScriptDialogParams::new(true))?;
                }
                Ok(Message::Event(event)) if event.method == "Debugger.paused" => {
                    self.watch.note(&event.method, &event.params, &self.frame);
                    self.submit(debugger::ResumeParams::default())?;
                    if self.watch.pauses >= MAX_PAUSES {
                        self.submit(debugger::DisableParams::default())?;
                    }
                }
                Ok(Message::Event(event)) => self.watch.note(&event.method, &event.params, &self.frame),
                Err(CdpError::Ws(error)) => bail!("the browser has quit: {error}"),
                _ => {}
            }
        }
    }

    pub async fn call(&mut self, command: impl Command) -> Result<Value> {
        let id = self.submit(command)?;
        let reply = self.listen(Some(id), self.patience).await?;
        reply.with_context(|| format!("it did not answer within {:.1} s", self.patience.as_secs_f64()))
    }

    pub async fn wait(&mut self, time: Duration) -> Result<()> {
        self.listen(None, time).await.map(drop)
    }

    /// Calls a function of `helpers.js`, in a world where the page's scripts cannot change what it sees.
    pub async fn ask<T: DeserializeOwned>(&mut self, function: &str, arguments: Value) -> Result<T> {
        let world = page::CreateIsolatedWorldParams {
            world_name: Some("ues".into()),
            ..page::CreateIsolatedWorldParams::new(self.frame.clone())
        };
        let evaluate = runtime::EvaluateParams {
            context_id: serde_json::from_value(self.call(world).await?["executionContextId"].take())?,
            return_by_value: Some(true),
            ..runtime::EvaluateParams::new(format!("{HELPERS}\nues.{function}(...{arguments})"))
        };
        let mut reply = self.call(evaluate).await?;
        if let Some(thrown) = reply["exceptionDetails"]["exception"]["description"].as_str() {
            bail!("{}", thrown.lines().next().unwrap_or_default());
        }
        Ok(serde_json::from_value(reply["result"]["value"].take())?)
    }

    pub async fn go(&mut self, url: &Url) -> Result<()> {
        match self.call(page::NavigateParams::new(url.as_str())).await?["errorText"].as_str() {
            Some(error) if error != "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => bail!("{error}"),
            _ => self.settle().await,
        }
    }

    /// Waits until the page has loaded, and has stopped fetching.
    pub async fn settle(&mut self) -> Result<()> {
        let started = Instant::now();
        self.watch.last_request = started;
        loop {
            self.wait(Duration::from_millis(50)).await?;
            let is_at_rest = self.watch.is_idle() && self.watch.last_request.elapsed() > QUIET;
            if !is_at_rest && started.elapsed() < RESTLESS.min(self.patience) {
                continue;
            }
            // A navigation takes the world away in mid-call, which is only a reason to ask again.
            match self.ask("isLoaded", json!([])).await {
                Ok(true) => return Ok(()),
                Err(error) if error.is::<Cancelled>() => return Err(error),
                _ if started.elapsed() > self.patience => {
                    bail!("it had not finished loading after {:.1} s", self.patience.as_secs_f64())
                }
                _ => {}
            }
        }
    }

    /// As PNG. `height` is that of the whole page, if more than the viewport is wanted.
    pub async fn screenshot(&mut self, viewport: Viewport, height: Option<u32>) -> Result<Vec<u8>> {
        let clip = height.map(|height| page::Viewport {
            x: 0.0,
            y: 0.0,
            width: viewport.width.into(),
            height: height.min(MAX_SCREENSHOT_HEIGHT).max(viewport.height).into(),
            scale: 1.0,
        });
        let order =
            page::CaptureScreenshotParams { capture_beyond_viewport: Some(clip.is_some()), clip, ..Default::default() };
        let reply = self.call(order).await?;
        Ok(base64::engine::general_purpose::STANDARD.decode(reply["data"].as_str().unwrap_or_default())?)
    }

    pub async fn close(mut self) -> Result<()> {
        (self.session, self.patience) = (None, Duration::from_secs(60));
        let browser_context_id = serde_json::from_value(self.context.take())?;
        self.call(target::DisposeBrowserContextParams { browser_context_id }).await.map(drop)
    }
}
