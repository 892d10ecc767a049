//! Scripted interaction with a page: real clicks and keys, and what is to be seen after them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use chromiumoxide::cdp::browser_protocol::input::{
    DispatchKeyEventParams, DispatchKeyEventType, DispatchMouseEventParams, DispatchMouseEventType, InsertTextParams,
    MouseButton,
};
use serde::Deserialize;
use serde_json::json;
use ues_core::text::clip;
use url::Url;

use crate::tab::Tab;

/// How long an element may take to appear, or to become what is expected.
///
/// Limit: Web pages | The wait for an element | {seconds} | Fails
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a step has `click`, `fill` and `with`, `press`, `goto`, `wait` or `expect`"
)]
pub enum Step {
    Click {
        click: String,
    },
    Fill {
        fill: String,
        with: String,
    },
    Press {
        press: String,
    },
    Goto {
        goto: String,
    },
    Wait {
        wait: u16,
    },
    Expect {
        expect: String,
        text: Option<String>,
        #[serde(default)]
        style: BTreeMap<String, String>,
    },
}

#[derive(Deserialize)]
struct Reached {
    x: f64,
    y: f64,
    text: String,
}

/// The element, or how it differs from what is wanted.
async fn look(
    tab: &mut Tab<'_>,
    selector: &str,
    text: &str,
    style: &BTreeMap<String, String>,
) -> Result<Result<Reached, String>> {
    let Some(found) = tab.ask::<Option<Reached>>("reach", json!([selector])).await? else {
        return Ok(Err(format!("nothing visible matches {selector}")));
    };
    if !found.text.contains(text) {
        return Ok(Err(format!("{selector} says {:?}, and should say {text:?}", clip(&found.text, 200))));
    }
    for (property, wanted) in style {
        let value: String = tab.ask("style", json!([selector, property])).await?;
        if value != *wanted {
            return Ok(Err(format!("{selector} has {property}: {value}, and should have {wanted}")));
        }
    }
    Ok(Ok(found))
}

async fn await_element(
    tab: &mut Tab<'_>,
    selector: &str,
    text: &str,
    style: &BTreeMap<String, String>,
) -> Result<Reached> {
    let started = Instant::now();
    loop {
        match look(tab, selector, text, style).await? {
            Ok(found) => return Ok(found),
            Err(why) if started.elapsed() > PATIENCE => bail!(why),
            Err(_) => tab.wait(Duration::from_millis(100)).await?,
        }
    }
}

async fn press(tab: &mut Tab<'_>, name: &str) -> Result<()> {
    let key = chromiumoxide::keys::get_key_definition(name).with_context(|| format!("there is no key {name}"))?;
    for kind in [DispatchKeyEventType::KeyDown, DispatchKeyEventType::KeyUp] {
        let text =
            key.text.or(Some(key.key).filter(|it| it.len() == 1)).filter(|_| kind == DispatchKeyEventType::KeyDown);
        let event = DispatchKeyEventParams {
            key: Some(key.key.into()),
            code: Some(key.code.into()),
            windows_virtual_key_code: Some(key.key_code),
            text: text.map(Into::into),
            ..DispatchKeyEventParams::new(kind)
        };
        tab.call(event).await?;
    }
    Ok(())
}

impl Step {
    pub(crate) async fn take(&self, tab: &mut Tab<'_>, page: &Url) -> Result<()> {
        match self {
            Self::Click { click } => {
                let Reached { x, y, .. } = await_element(tab, click, "", &BTreeMap::new()).await?;
                for kind in [DispatchMouseEventType::MousePressed, DispatchMouseEventType::MouseReleased] {
                    let (button, click_count) = (Some(MouseButton::Left), Some(1));
                    tab.call(DispatchMouseEventParams {
                        button,
                        click_count,
                        ..DispatchMouseEventParams::new(kind, x, y)
                    })
                    .await?;
                }
                tab.settle().await
            }
            Self::Fill { fill, with } => {
                await_element(tab, fill, "", &BTreeMap::new()).await?;
                if tab.ask("prepareToFill", json!([fill, with])).await? {
                    tab.call(InsertTextParams::new(with)).await?;
                }
                Ok(())
            }
            Self::Press { press: key } => {
                press(tab, key).await?;
                tab.settle().await
            }
            Self::Goto { goto } => tab.go(&page.join(goto)?).await,
            Self::Wait { wait } => tab.wait(Duration::from_millis((*wait).into())).await,
            Self::Expect { expect, text, style } => {
                await_element(tab, expect, text.as_deref().unwrap_or_default(), style).await.map(drop)
            }
        }
    }
}
