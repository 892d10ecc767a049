//! What goes wrong on a page, read from the browser's events.

use std::collections::HashMap;
use std::time::Instant;

use serde::Serialize;
use serde_json::Value;
use ues_core::text::clip;
use url::Url;

use crate::app::is_local;

/// Limit: Web pages | Faults in one look at a page | {} | Cut
const MAX_FAULTS: usize = 30;
const MAX_STACK_LINES: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Aspect {
    Load,
    Steps,
    Console,
    Network,
    Layout,
    Spec,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Fault {
    pub kind: Aspect,
    /// With the page's own addresses as paths, so that they are the same on any port and point at the source.
    pub text: String,
}

pub(crate) struct Watch {
    origin: String,
    pub faults: Vec<Fault>,
    /// Of the page itself.
    pub status: Option<u64>,
    pub last_request: Instant,
    /// A script from another site that did not load.
    pub unloaded: Option<String>,
    pub thrown: Vec<String>,
    /// How often the page has been stopped, to see what it throws.
    pub pauses: usize,
    in_flight: HashMap<String, String>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A value that was logged or thrown.
fn shown(value: &Value) -> String {
    let given = [&value["description"], &value["value"]].into_iter().find(|it| !it.is_null());
    given.map(|it| it.as_str().map_or_else(|| it.to_string(), String::from)).unwrap_or_default()
}

/// Adds where it happened, unless it has a stack of its own.
fn placed(said: String, place: &Value) -> String {
    match (text(&place["url"]), place["lineNumber"].as_u64()) {
        (url, Some(line)) if !url.is_empty() && !said.contains("\n    at ") => {
            format!("{said}\n    at {url}:{}", line + 1)
        }
        _ => said,
    }
}

impl Watch {
    pub fn new(url: &Url) -> Self {
        let origin = format!("{}/", url.origin().ascii_serialization());
        Self {
            origin,
            faults: Vec::new(),
            status: None,
            last_request: Instant::now(),
            unloaded: None,
            thrown: Vec::new(),
            pauses: 0,
            in_flight: HashMap::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    fn add(&mut self, kind: Aspect, said: &str) {
        let lines: Vec<&str> = said.lines().take(MAX_STACK_LINES).collect();
        let fault = Fault { kind, text: clip(&lines.join("\n").replace(&self.origin, ""), 600) };
        if self.faults.len() < MAX_FAULTS && !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    /// Another site's outage is not the page's fault, and the browser asks for an icon of its own accord.
    fn add_request(&mut self, url: &str, outcome: &str) {
        let is_own = url.starts_with(&self.origin) || Url::parse(url).is_ok_and(|url| is_local(&url));
        if is_own && !url.ends_with("/favicon.ico") {
            self.add(Aspect::Network, &format!("{outcome} for {}", url.replace(&self.origin, "/")));
        }
    }

    pub fn note(&mut self, method: &str, event: &Value, main_frame: &str) {
        let request = text(&event["requestId"]);
        match method {
            "Runtime.exceptionThrown" => {
                let details = &event["exceptionDetails"];
                let said = Some(shown(&details["exception"])).filter(|it| !it.is_empty());
                self.add(Aspect::Console, &placed(said.unwrap_or(text(&details["text"]).into()), details));
            }
            "Debugger.paused" => {
                self.pauses += 1;
                let error = clip(shown(&event["data"]).lines().next().unwrap_or_default(), 500);
                self.thrown.extend((!error.is_empty() && !self.thrown.contains(&error)).then_some(error));
            }
            "Runtime.consoleAPICalled" if matches!(text(&event["type"]), "error" | "assert") => {
                let said: Vec<String> = event["args"].as_array().into_iter().flatten().map(shown).collect();
                self.add(Aspect::Console, &placed(said.join(" "), &event["stackTrace"]["callFrames"][0]));
            }
            "Log.entryAdded" if event["entry"]["level"] == "error" && event["entry"]["source"] != "network" => {
                self.add(Aspect::Console, &placed(text(&event["entry"]["text"]).into(), &event["entry"]));
            }
            "Network.requestWillBeSent" if event["type"] != "EventSource" => {
                self.last_request = Instant::now();
                self.in_flight.insert(request.into(), text(&event["request"]["url"]).into());
            }
            "Network.responseReceived" => match event["response"]["status"].as_u64() {
                status if event["type"] == "Document" && event["frameId"] == main_frame => self.status = status,
                Some(status @ 400..) => {
                    self.in_flight.remove(request);
                    self.add_request(text(&event["response"]["url"]), &format!("status {status}"));
                }
                _ => {}
            },
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.last_request = Instant::now();
                let failed = event["errorText"].as_str().filter(|_| event["canceled"] != true);
                if let Some((url, error)) = self.in_flight.remove(request).zip(failed) {
                    self.add_request(&url, error);
                    if event["type"] == "Script" && Url::parse(&url).is_ok_and(|url| !is_local(&url)) {
                        self.unloaded = Some(clip(&url, 200));
                    }
                }
            }
            _ => {}
        }
    }
}
