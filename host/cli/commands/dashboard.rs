//! `ues dashboard`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, value_parser};
use serde_json::json;
use ues_dashboard::{Platform, Server};

use super::Context;
use crate::args::Dir;

#[derive(Args)]
pub struct DashboardArgs {
    #[command(flatten)]
    dir: Dir,
    /// Keep the page live, with its actions, on this machine only
    #[arg(long)]
    serve: bool,
    /// With --serve; 0 takes any free one
    #[arg(long, default_value_t = 4177)]
    port: u16,
    /// A folder for index.html and data.json, or one .html file [default: .ues-dashboard]
    #[arg(long, value_name = "PATH", conflicts_with = "serve")]
    output: Option<PathBuf>,
    /// How many runs a page shows
    #[arg(long, default_value_t = 50, value_name = "N", value_parser = value_parser!(u16).range(1..=2000))]
    runs: u16,
}

pub async fn execute(args: DashboardArgs, context: &Context<'_>) -> Result<()> {
    let (Context { environment, output }, workspace) = (context, context.workspace(&args.dir.dir)?);
    if !args.serve {
        let platform = Platform::probe(environment, &workspace).await;
        let file = ues_dashboard::write(&workspace, platform, args.runs.into(), args.output.as_deref())?;
        return output.show(&json!({"file": file.to_string_lossy()}), |_| {
            format!("Wrote {}\nOpen it in a browser, or keep it live with --serve.", file.display())
        });
    }
    let server = Server::bind(args.port).await?;
    output.show(&json!({"url": server.url()}), |_| {
        format!("{}\nThe address is its key. Ctrl-C stops it.", server.url())
    })?;
    server.run(environment, workspace, args.runs.into()).await
}
