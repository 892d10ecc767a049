//! Ranks the providers of each capability, and remembers how they have done.

mod history;
mod overrides;
mod score;

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;
use ues_workspace::Workspace;
use ues_workspace::process::Cancelled;

use crate::imports::find_program;
use crate::provider::{self, Capability, CostClass, Failure, Health, LatencyClass, Offer, Request, Response};
use crate::{Component, Grants, Sandbox};
use history::{History, Record};
use overrides::Overrides;

/// Each capability with the name that users know it by.
pub const CAPABILITIES: [(Capability, &str); 9] = [
    (Capability::CodeSearch, "code.search"),
    (Capability::Memory, "memory"),
    (Capability::Evidence, "evidence"),
    (Capability::OutputCompaction, "output.compaction"),
    (Capability::Filesystem, "filesystem"),
    (Capability::Git, "git"),
    (Capability::AgentHost, "agent.host"),
    (Capability::Github, "github"),
    (Capability::Browser, "browser"),
];

pub fn name(capability: Capability) -> &'static str {
    CAPABILITIES.iter().find(|(known, _)| *known == capability).map_or("", |(_, name)| name)
}

/// A provider that the host serves itself.
pub struct Native {
    pub id: &'static str,
    pub capability: Capability,
    /// False for a tool that is only reported, and so stands in no component's way.
    pub serves: bool,
    pub probe: Box<dyn Fn() -> Health>,
}

enum Backend {
    Host(Box<dyn Fn() -> Health>),
    Component(Component),
    /// Reported, and never asked to serve.
    Declared(Health),
}

pub struct Provider {
    offer: Offer,
    backend: Backend,
    /// Probed once for each command.
    state: OnceCell<(Status, Option<String>)>,
}

impl Provider {
    pub fn id(&self) -> &str {
        &self.offer.id
    }

    pub fn is_native(&self) -> bool {
        matches!(self.backend, Backend::Host(_))
    }

    fn component(&self) -> Option<&Component> {
        if let Backend::Component(component) = &self.backend { Some(component) } else { None }
    }

    /// A record belongs to one build of a component, so a mended one starts afresh.
    fn key(&self) -> String {
        let build = self.component().map_or("host".into(), |component| component.package.sha256.short());
        format!("{}/{}@{build}", name(self.offer.capability), self.id())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Healthy,
    Degraded,
    CoolingDown,
    /// Its program is installed, and the user has not granted it.
    NotEnabled,
    Unavailable,
}

impl Status {
    pub fn is_usable(self) -> bool {
        matches!(self, Self::Healthy | Self::Degraded)
    }
}

/// A provider's place in the ranking, and what it follows from.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing<'a> {
    #[serde(skip)]
    pub provider: &'a Provider,
    pub id: &'a str,
    pub component: Option<&'a str>,
    pub status: Status,
    pub detail: Option<String>,
    pub score: f64,
    priority: u8,
    quality: f64,
    cost_class: &'static str,
    latency_class: &'static str,
    #[serde(flatten)]
    record: Record,
}

pub struct Fabric {
    providers: Vec<Provider>,
    history: RefCell<History>,
    root: PathBuf,
}

impl Fabric {
    /// A component that cannot list its offers is left out, with a warning.
    pub async fn new(
        sandbox: &Sandbox,
        workspace: &Workspace,
        natives: Vec<Native>,
        components: &[Component],
    ) -> Result<Self> {
        let provider = |offer, backend| Provider { offer, backend, state: OnceCell::new() };
        let mut providers: Vec<Provider> = (natives.into_iter())
            .map(|Native { id, capability, serves, probe }| {
                provider(
                    plain_offer(id, capability),
                    if serves { Backend::Host(probe) } else { Backend::Declared(probe()) },
                )
            })
            .collect();
        for component in components {
            match provider::offers(sandbox, component).await {
                Ok(offers) => providers
                    .extend(offers.into_iter().map(|offer| provider(offer, Backend::Component(component.clone())))),
                Err(error) if error.is::<Cancelled>() => return Err(error),
                Err(error) => sandbox.blame(component, "the built-in providers took over", &format!("{error:#}")),
            }
        }
        for (capability, entry) in Overrides::load(workspace)?.entries() {
            let is_meant = |it: &Provider| it.offer.capability == capability && it.id() == entry.id;
            if !providers.iter().any(is_meant) {
                providers.push(provider(plain_offer(&entry.id, capability), Backend::Declared(entry.probe(workspace))));
            }
            providers.iter_mut().filter(|it| is_meant(it)).for_each(|it| entry.apply(&mut it.offer));
        }
        Ok(Self { providers, history: RefCell::new(History::load(workspace)), root: workspace.root().to_owned() })
    }

    async fn probe(&self, sandbox: &Sandbox, provider: &Provider) -> Result<(Status, Option<String>)> {
        let health = match &provider.backend {
            Backend::Host(probe) => probe(),
            Backend::Declared(health) => health.clone(),
            Backend::Component(component) => {
                let programs = &provider.offer.programs;
                if let Some(name) = programs.iter().find(|name| find_program(name, &sandbox.user, &self.root).is_none())
                {
                    return Ok((Status::Unavailable, Some(format!("`{name}` is not on PATH"))));
                }
                let needed = Grants { programs: programs.iter().cloned().collect(), ..Grants::default() };
                let missing = needed.without(&component.grants);
                if !missing.is_empty() {
                    return Ok((
                        Status::NotEnabled,
                        Some(format!("`{}` enables it", component.grant_command(&missing))),
                    ));
                }
                match provider::probe(sandbox, component, provider.id()).await {
                    Err(error) if error.is::<Cancelled>() => return Err(error),
                    Err(error) => {
                        self.blame(sandbox, provider, Instant::now(), &fault(sandbox, component, &error));
                        Health::Unavailable(format!("{error:#}"))
                    }
                    Ok(health) => health,
                }
            }
        };
        Ok(match health {
            Health::Healthy => (Status::Healthy, None),
            Health::Degraded(why) => (Status::Degraded, Some(why)),
            Health::Unavailable(why) => (Status::Unavailable, Some(why)),
        })
    }

    /// Every provider of a capability: the primary, its fallbacks, and then those that cannot be used now.
    pub async fn rank(&self, sandbox: &Sandbox, capability: Capability) -> Result<Vec<Standing<'_>>> {
        let mut standings = Vec::new();
        for provider in self.providers.iter().filter(|provider| provider.offer.capability == capability) {
            let record = self.history.borrow().get(&provider.key());
            let (status, detail) = match (record.rest_left(), provider.state.get()) {
                (Some(left), _) => {
                    let why = record.last_failure.as_deref().unwrap_or_default();
                    (Status::CoolingDown, Some(format!("for {} s more, after: {why}", left.as_secs() + 1)))
                }
                (None, Some(state)) => state.clone(),
                (None, None) => {
                    let state = self.probe(sandbox, provider).await?;
                    provider.state.get_or_init(|| state).clone()
                }
            };
            let Offer { id, priority, quality, cost, latency, .. } = &provider.offer;
            standings.push(Standing {
                provider,
                id,
                component: provider.component().map(|component| component.name.as_str()),
                score: score::score(&provider.offer, status, &record),
                status,
                detail,
                priority: *priority,
                quality: f64::from(*quality) / 100.0,
                cost_class: overrides::COSTS[*cost as usize].0,
                latency_class: overrides::LATENCIES[*latency as usize].0,
                record,
            });
        }
        // The host answers for what verdicts rest on, and a provider that is only declared can serve nothing.
        let serves = |it: &Standing| it.provider.is_native() || (it.component.is_some() && is_served(capability));
        let place = |it: &Standing| (it.status.is_usable(), serves(it));
        standings.sort_by(|a, b| place(b).cmp(&place(a)).then(b.score.total_cmp(&a.score)));
        Ok(standings)
    }

    /// Asks the providers in turn until one answers. `None` when it is the host's own turn, or nobody is left.
    /// `request` is called only if a component is to be asked, and may say that there is nothing to ask.
    pub async fn serve(
        &self,
        sandbox: &Sandbox,
        capability: Capability,
        request: impl FnOnce() -> Result<Option<Request>>,
    ) -> Result<Option<(&Provider, Response)>> {
        let standings = self.rank(sandbox, capability).await?;
        let usable = standings.iter().filter(|it| it.status.is_usable()).map(|it| it.provider);
        let ahead: Vec<_> = usable.map_while(|provider| Some((provider, provider.component()?))).collect();
        let Some(request) = (!ahead.is_empty()).then(request).transpose()?.flatten() else { return Ok(None) };
        for (provider, component) in ahead {
            let started = Instant::now();
            let failure = match provider::serve(sandbox, component, provider.id(), &request).await {
                Ok(Ok(response)) => {
                    self.history.borrow_mut().update(&provider.key(), |record| record.succeed(started.elapsed()));
                    sandbox.credit(component);
                    return Ok(Some((provider, response)));
                }
                Err(error) if error.is::<Cancelled>() => return Err(error),
                Err(error) => fault(sandbox, component, &error),
                Ok(Err(failure)) => failure,
            };
            self.blame(sandbox, provider, started, &failure);
        }
        Ok(None)
    }

    /// Notes that the host's own provider of a capability has served.
    pub fn credit_native(&self, capability: Capability, started: Instant) {
        for provider in self.providers.iter().filter(|it| it.is_native() && it.offer.capability == capability) {
            self.history.borrow_mut().update(&provider.key(), |record| record.succeed(started.elapsed()));
        }
    }

    fn blame(&self, sandbox: &Sandbox, provider: &Provider, started: Instant, failure: &Failure) {
        let (Failure::Transient(why) | Failure::Failed(why)) = failure else { return };
        let is_transient = matches!(failure, Failure::Transient(_));
        self.history.borrow_mut().update(&provider.key(), |record| record.fail(started.elapsed(), why, is_transient));
        let owner = provider.component().map(|component| format!(" of {component}")).unwrap_or_default();
        let capability = name(provider.offer.capability);
        sandbox.warn(&format!("`{}`{owner} failed, so the next {capability} provider took over: {why}", provider.id()));
    }
}

/// A trap or a hang would cost as much the next time, so it earns a rest. A required component gets none, since the
/// next run would then pass without it.
fn fault(sandbox: &Sandbox, component: &Component, error: &anyhow::Error) -> Failure {
    if !component.is_required {
        return Failure::Transient(format!("{error:#}"));
    }
    sandbox.blame(component, "", &format!("{error:#}"));
    Failure::Declined
}

/// Whether components are asked to serve this capability.
pub fn is_served(capability: Capability) -> bool {
    matches!(
        capability,
        Capability::CodeSearch | Capability::OutputCompaction | Capability::Memory | Capability::Github
    )
}

fn plain_offer(id: &str, capability: Capability) -> Offer {
    let (cost, latency) = (CostClass::Free, LatencyClass::Fast);
    Offer { id: id.into(), capability, priority: 50, quality: 80, cost, latency, programs: Vec::new() }
}
