//! The `capability-provider` world.

use std::time::Duration;

use anyhow::{Result, bail, ensure};

use crate::bindings::exports::ues::component::provider as second;
pub use crate::bindings::first::exports::ues::component::provider::{
    Capability, CompactRequest, CostClass, Failure, Health, Hit, LatencyClass, LookupRequest, Note, Offer, Request,
    Response, SearchRequest,
};
use crate::grants::is_plain_name;
use crate::instance::Instance;
use crate::kind::Version;
use crate::package::is_slug;
use crate::{Component, Sandbox};

/// The largest output that a `compact` request carries.
///
/// Limit: Components | Output that a provider compacts | {bytes} | It is not asked
pub const MAX_COMPACTED_BYTES: u64 = 8 << 20;
const MAX_OFFERS: usize = 32;
/// Added to the usual limit, since serving often means running a program.
///
/// Limit: Components | More time for a provider's `serve` | {seconds} | It fails
const SERVING_TIME: Duration = Duration::from_secs(25);
const MAX_REASON_BYTES: usize = 300;

fn reason(text: &str) -> String {
    super::one_line(text, MAX_REASON_BYTES)
}

impl From<second::Offer> for Offer {
    fn from(second::Offer { id, capability, priority, quality, cost, latency, programs }: second::Offer) -> Self {
        let capability = match capability {
            second::Capability::CodeSearch => Capability::CodeSearch,
            second::Capability::OutputCompaction => Capability::OutputCompaction,
            second::Capability::Memory => Capability::Memory,
            second::Capability::Tickets => Capability::Github,
        };
        let cost = [CostClass::Free, CostClass::Low, CostClass::Medium, CostClass::High][cost as usize];
        let latency = [LatencyClass::Fast, LatencyClass::Medium, LatencyClass::Slow][latency as usize];
        Self { id, capability, priority, quality, cost, latency, programs }
    }
}

pub async fn offers(sandbox: &Sandbox, component: &Component) -> Result<Vec<Offer>> {
    let mut instance = Instance::start(sandbox, component, None).await?;
    let offers: Vec<Offer> = match component.package.version {
        Version::First => instance.call::<_, (_,)>("offers", ()).await?.0,
        Version::Second => {
            instance.call::<_, (Vec<second::Offer>,)>("offers", ()).await?.0.into_iter().map(Into::into).collect()
        }
    };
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
    let mut instance = Instance::start(sandbox, component, None).await?;
    Ok(match instance.call::<_, (Health,)>("probe", (id,)).await?.0 {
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
    let mut instance = Instance::start(sandbox, component, None).await?;
    instance.allow(SERVING_TIME);
    let response = match instance.call::<_, (Result<Response, Failure>,)>("serve", (id, request)).await?.0 {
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
