//! The `capability-provider` world.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use ues_core::text::clip;

pub use crate::bindings::exports::ues::component::provider::{
    Capability, CompactRequest, CostClass, Failure, Health, Hit, LatencyClass, LookupRequest, Note, Offer, Request,
    Response, SearchRequest,
};
use crate::bindings::exports::ues::component::provider::{Guest, GuestIndices};
use crate::grants::is_plain_name;
use crate::instance::Instance;
use crate::package::is_slug;
use crate::{Component, Sandbox};

/// The largest output that a `compact` request carries.
pub const MAX_COMPACTED_BYTES: u64 = 8 << 20;
const MAX_OFFERS: usize = 32;
/// Added to the usual limit, since serving often means running a program.
const SERVING_TIME: Duration = Duration::from_secs(25);
const MAX_REASON_BYTES: usize = 300;

async fn start<'a>(sandbox: &'a Sandbox, component: &'a Component) -> Result<(Instance<'a>, Guest)> {
    Instance::start(sandbox, component, |pre, store, it| GuestIndices::new(pre)?.load(store, it)).await
}

fn reason(text: &str) -> String {
    clip(text.trim(), MAX_REASON_BYTES).replace(char::is_control, " ")
}

pub async fn offers(sandbox: &Sandbox, component: &Component) -> Result<Vec<Offer>> {
    let (mut instance, provider) = start(sandbox, component).await?;
    let offers = instance.call(async |store| provider.call_offers(store).await).await?;
    ensure!(offers.len() <= MAX_OFFERS, "it makes over {MAX_OFFERS} offers");
    for (index, Offer { id, priority, quality, programs, .. }) in offers.iter().enumerate() {
        ensure!(is_slug(id), "its offer {:?} is not named in lower case with dashes", reason(id));
        ensure!(offers[..index].iter().all(|other| other.id != *id), "it offers `{id}` twice");
        ensure!(*priority.max(quality) <= 100, "the priority or quality of `{id}` is over 100");
        ensure!(programs.len() <= 8 && programs.iter().all(|name| is_plain_name(name)), "`{id}` lists odd programs");
    }
    Ok(offers)
}

pub async fn probe(sandbox: &Sandbox, component: &Component, id: &str) -> Result<Health> {
    let (mut instance, provider) = start(sandbox, component).await?;
    Ok(match instance.call(async |store| provider.call_probe(store, id).await).await? {
        Health::Healthy => Health::Healthy,
        Health::Degraded(why) => Health::Degraded(reason(&why)),
        Health::Unavailable(why) => Health::Unavailable(reason(&why)),
    })
}

/// The outer error is the component's fault, and the inner one its own word.
pub async fn serve(
    sandbox: &Sandbox,
    component: &Component,
    id: &str,
    request: &Request,
) -> Result<Result<Response, Failure>> {
    let (mut instance, provider) = start(sandbox, component).await?;
    instance.allow(SERVING_TIME);
    let response = match instance.call(async |store| provider.call_serve(store, id, request).await).await? {
        Ok(response) => response,
        Err(Failure::Transient(why)) => return Ok(Err(Failure::Transient(reason(&why)))),
        Err(Failure::Failed(why)) => return Ok(Err(Failure::Failed(reason(&why)))),
        Err(Failure::Declined) => return Ok(Err(Failure::Declined)),
    };
    match (request, &response) {
        (Request::Search(request), Response::Search(hits)) => {
            ensure!(
                hits.len() <= request.limit as usize,
                "it returned {} hits for a limit of {}",
                hits.len(),
                request.limit
            );
        }
        (Request::Compact(request), Response::Compact(text)) => {
            super::within_budget(text.len(), request.max_bytes)?;
            ensure!(!text.trim().is_empty(), "it returned no text");
        }
        (Request::Lookup(request), Response::Lookup(notes)) => {
            ensure!(notes.len() <= MAX_OFFERS, "it returned over {MAX_OFFERS} notes");
            super::within_budget(notes.iter().map(|note| note.title.len() + note.text.len()).sum(), request.max_bytes)?;
        }
        _ => bail!("it answered another kind of request"),
    }
    Ok(Ok(response))
}
