//! HTTP, within a limit on size.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, ClientBuilder, Url};

use crate::package::MAX_BYTES;

/// For a connection, and for each piece of an answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;

pub(super) fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Whether nobody on the way can read or change what is sent.
pub(crate) fn is_safe(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_local(url)
}

pub(crate) fn reaching(url: &Url, client: ClientBuilder) -> ClientBuilder {
    let client = client.user_agent(concat!("ues/", env!("CARGO_PKG_VERSION")));
    if is_local(url) { client.no_proxy() } else { client }
}

/// All of a body that says it has this `length`.
pub(crate) async fn collect<E: std::error::Error + Send + Sync + 'static>(
    length: Option<u64>,
    pieces: impl Stream<Item = Result<Bytes, E>>,
    max_bytes: usize,
) -> Result<Vec<u8>> {
    let (mut pieces, mut body) = (std::pin::pin!(pieces), Vec::new());
    let too_large = format!("it is larger than the limit of {} MiB", max_bytes >> 20);
    ensure!(length <= Some(max_bytes as u64), too_large);
    while let Some(piece) = pieces.next().await {
        body.extend_from_slice(&piece.context("the download was cut short or damaged")?);
        ensure!(body.len() <= max_bytes, too_large);
    }
    Ok(body)
}

pub(super) async fn download(url: &Url) -> Result<Vec<u8>> {
    let is_ours = is_local(url);
    let follow = move |to: Attempt| {
        let is_allowed = is_safe(to.url()) && (is_ours || !is_local(to.url())) && to.previous().len() < MAX_REDIRECTS;
        if is_allowed { to.follow() } else { to.error("it redirects too often, or to where that is not safe") }
    };
    let client = reaching(url, Client::builder()).redirect(Policy::custom(follow));
    let client = client.connect_timeout(PATIENCE).read_timeout(PATIENCE).build()?;
    let response = client.get(url.clone()).send().await.and_then(|it| it.error_for_status());
    let response = response.map_err(reqwest::Error::without_url)?;
    collect(response.content_length(), response.bytes_stream(), MAX_BYTES).await
}
