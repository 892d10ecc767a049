//! `ues browser`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand, value_parser};
use console::style;
use serde_json::json;
use ues_api::browser::{self, Capability};
use ues_browser::visual::Viewport;
use ues_browser::{Order, Serving, Url, Visit, web_address};
use ues_workspace::RealPath;

use super::Context;
use crate::args::Dir;
use crate::output::{line, plain};
use crate::render::{count, mark};

const TRUST: &str = "untrusted-external";
const STEPS: [(&str, &str); 6] = [
    ("accessibility-snapshot", "Read the page's roles and names"),
    ("dom-state", "Measure its elements"),
    ("interaction", "Take the steps in .ues.toml"),
    ("console-and-network", "Collect errors and failed requests"),
    ("viewports", "Look for overflow at each size"),
    ("screenshot", "Keep a picture of it"),
];

#[derive(Subcommand)]
pub enum Command {
    /// Say whether there is a browser, and which pages a run would look at
    Capability(Dir),
    /// List the evidence that is gathered from a page, in order
    Plan {
        /// The page's address
        #[arg(value_parser = address)]
        url: Option<Url>,
        /// The element or flow of interest
        #[arg(long)]
        target: Option<String>,
    },
    /// Open a page in Chromium, and report what it shows and what goes wrong on it
    Inspect(Box<InspectArgs>),
}

#[derive(Args)]
pub struct InspectArgs {
    /// The page's address
    #[arg(value_parser = address)]
    url: Url,
    #[command(flatten)]
    dir: Dir,
    /// List these elements: a CSS selector, or text= and some words
    #[arg(long)]
    selector: Option<String>,
    /// Where the screenshot goes [default: in .ues-cache/browser-v1]
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    screenshot: Option<Option<PathBuf>>,
    /// The viewport's width, from 100 to 8000 px
    #[arg(long, default_value_t = 1440, value_parser = value_parser!(u32).range(100..=8000))]
    width: u32,
    /// The viewport's height, from 100 to 8000 px
    #[arg(long, default_value_t = 900, value_parser = value_parser!(u32).range(100..=8000))]
    height: u32,
    /// How many elements are measured
    #[arg(long, default_value_t = 80, value_name = "N", value_parser = value_parser!(u16).range(1..=5000))]
    max_elements: u16,
    /// How many of them are printed
    #[arg(long, default_value_t = 20, value_name = "N")]
    limit: usize,
    /// Print all of them
    #[arg(long)]
    full: bool,
    /// How long the page may take to load
    #[arg(long, default_value_t = 30_000, value_name = "N", value_parser = value_parser!(u64).range(1..=600_000))]
    timeout_ms: u64,
    /// Wait this long after the page has loaded
    #[arg(long, default_value_t = 0, value_name = "N", value_parser = value_parser!(u64).range(..=600_000))]
    wait_ms: u64,
    /// Leave what is below the viewport out of the screenshot
    #[arg(long)]
    viewport_only: bool,
}

/// A web address, or a file.
fn address(written: &str) -> Result<Url, String> {
    match Path::new(written).real().ok().filter(|it| it.is_file()).and_then(|it| Url::from_file_path(it).ok()) {
        None if written.starts_with(['/', '.']) || written.ends_with(".html") && !written.contains('/') => {
            Err("there is no such file".into())
        }
        file => file.map_or_else(|| web_address(written), Ok),
    }
}

fn capability(it: &Capability) -> String {
    let site = it.site.as_ref().map(|site| {
        let how = match &site.serving {
            Serving::Command(command) => format!("started with `{command}`"),
            Serving::Folder(folder) => format!("served from {}", folder.display()),
            Serving::Nothing => "on a server that you start".into(),
        };
        format!("{} at {}, {how}", site.pages.join(" "), site.url.as_deref().unwrap_or("a free port"))
    });
    let servers = Some(it.playwright.mcp_servers.join(", ")).filter(|names| !names.is_empty());
    let rows = [
        (it.chromium.available, "browser", it.chromium.detail.clone()),
        (site.is_some(), "pages", site.unwrap_or("none found; set `start` under [browser] in .ues.toml".into())),
        (servers.is_some(), "tools", servers.unwrap_or("no browser server in Pi's mcp.json, which is optional".into())),
    ];
    rows.iter().map(|(ok, name, detail)| format!("{} {name:<9}{}\n", mark(*ok), line(detail))).collect()
}

fn page(seen: &Visit) -> String {
    let errors =
        seen.errors.iter().map(|it| it.text.clone()).chain(seen.overflow.iter().map(|it| format!("too wide: {it}")));
    let errors: String = errors.map(|text| format!("{} {}\n", mark(false), plain(&text))).collect();
    let elements = seen.dom.elements.iter().map(|it| {
        let (at, hidden) = (it.r#box, if it.visible == Some(false) { ", hidden" } else { "" });
        format!("  {}  {:.0}×{:.0} at {:.0},{:.0}{hidden}\n", line(&it.label()), at.width, at.height, at.x, at.y)
    });
    format!(
        "{}  {}  status {}\n\n{}\n\n{} of {}:\n{}\n{errors}",
        style(line(&seen.dom.title)).bold(),
        line(&seen.dom.final_url),
        seen.status.unwrap_or_default(),
        plain(&seen.accessibility),
        seen.dom.elements.len(),
        count(seen.dom.total_elements, "element"),
        elements.collect::<String>(),
    )
}

async fn inspect(args: InspectArgs, context: &Context<'_>) -> Result<()> {
    let (dir, viewport) = (ues_workspace::folder(&args.dir.dir)?, Viewport { width: args.width, height: args.height });
    let order = Order {
        selector: args.selector.as_deref(),
        max_elements: args.max_elements.into(),
        timeout: Duration::from_millis(args.timeout_ms),
        wait: Duration::from_millis(args.wait_ms),
        is_full_page: !args.viewport_only,
        ..Order::new(args.url.clone(), viewport)
    };
    let mut seen = browser::inspect(context.environment, dir, order).await?;
    let file = browser::save_screenshot(&seen, args.screenshot.flatten(), dir)?;
    seen.dom.elements.truncate(if args.full { usize::MAX } else { args.limit });
    let mut value = json!(seen);
    (value["url"], value["viewport"]) = (json!(args.url.as_str()), json!(viewport));
    (value["screenshot"], value["trustLevel"]) = (json!(file.to_string_lossy()), json!(TRUST));
    context.output.show(&value, |_| format!("{}The screenshot is in {}.", page(&seen), file.display()))
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<()> {
    match command {
        Command::Capability(at) => context.output.show(&browser::capability(&context.workspace(&at.dir)?)?, capability),
        Command::Inspect(args) => inspect(*args, context).await,
        Command::Plan { url, target } => {
            let plan = json!({
                "url": url.as_ref().map(Url::as_str),
                "target": target,
                "trustLevel": TRUST,
                "steps": STEPS.map(|(id, action)| json!({"id": id, "action": action})),
            });
            let steps = STEPS.iter().zip(1..).map(|((_, action), number)| format!("{number}. {action}\n"));
            context.output.show(&plan, |_| steps.collect::<String>() + "What the page says is untrusted data.")
        }
    }
}
