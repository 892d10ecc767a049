//! A signed-in state, in the `storageState` format that Playwright saves.

use std::path::Path;

use anyhow::Result;
use chromiumoxide::cdp::browser_protocol::network::{CookieParam, SetCookiesParams};
use chromiumoxide::cdp::browser_protocol::page::AddScriptToEvaluateOnNewDocumentParams;
use serde::{Deserialize, Serialize};
use ues_core::Problem;
use ues_workspace::files;
use url::Url;

use crate::app::is_local;
use crate::tab::Tab;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Login {
    cookies: Vec<Cookie>,
    origins: Vec<Origin>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cookie {
    name: String,
    value: String,
    domain: String,
    path: Option<String>,
    http_only: Option<bool>,
    secure: Option<bool>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Origin {
    origin: String,
    #[serde(default)]
    local_storage: Vec<Item>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Item {
    name: String,
    value: String,
}

impl Login {
    pub fn read(file: &Path) -> Result<Self> {
        Ok(serde_json::from_str(&files::read_text(file, 4 << 20)?).map_err(|error| {
            let message = format!("{} is no login state: {error}", file.display());
            Problem::new("bad-config", message, "save one with `npx playwright codegen --save-storage FILE`")
        })?)
    }

    /// What was saved for this machine holds under any of its names and ports, since a server's may change.
    pub(crate) async fn put(&self, tab: &mut Tab<'_>, page: &Url) -> Result<()> {
        let is_page = |address: &str| {
            Url::parse(address).is_ok_and(|it| it.origin() == page.origin() || is_local(&it) && is_local(page))
        };
        let cookie = |it: &Cookie| CookieParam {
            domain: page
                .host_str()
                .filter(|_| is_page(&format!("http://{}", it.domain)))
                .or(Some(&it.domain))
                .map(Into::into),
            path: it.path.clone().or(Some("/".into())),
            http_only: it.http_only,
            secure: it.secure,
            ..CookieParam::new(&it.name, &it.value)
        };
        tab.call(SetCookiesParams::new(self.cookies.iter().map(cookie).collect())).await?;
        let items: Vec<&Item> =
            self.origins.iter().filter(|it| is_page(&it.origin)).flat_map(|it| &it.local_storage).collect();
        let [origin, items] = [serde_json::json!(page.origin().ascii_serialization()), serde_json::json!(items)];
        let script = format!(
            "if (origin === {origin}) for (const it of {items}) localStorage.setItem(it.name, localStorage.getItem(it.name) ?? it.value)"
        );
        tab.call(AddScriptToEvaluateOnNewDocumentParams::new(script)).await.map(drop)
    }
}
