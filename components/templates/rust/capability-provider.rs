//! Offers a capability. This one finds the files that a task names by their stem, and needs the workspace grant.

use ues_sdk::capability_provider::{
    Capability, CostClass, Failure, Guest, Health, Hit, LatencyClass, Offer, Request, Response,
};
use ues_sdk::workspace;

pub struct Component;

impl Guest for Component {
    fn offers() -> Vec<Offer> {
        vec![Offer {
            id: "file-names".into(),
            capability: Capability::CodeSearch,
            priority: 60,
            quality: 80,
            cost: CostClass::Free,
            latency: LatencyClass::Fast,
            programs: Vec::new(),
        }]
    }

    fn probe(_id: String) -> Health {
        workspace::files()
            .map_or_else(|_| Health::Unavailable("it cannot list the project".into()), |_| Health::Healthy)
    }

    fn serve(_id: String, request: Request) -> Result<Response, Failure> {
        let Request::Search(search) = request else { return Err(Failure::Declined) };
        let is_named = |path: &String| {
            let stem = path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
            stem.len() > 2 && search.query.to_lowercase().contains(&stem.to_lowercase())
        };
        let files = workspace::files().map_err(|refusal| Failure::Failed(refusal.to_string()))?;
        let hits = files.into_iter().filter(is_named).map(|path| Hit { path, line: None });
        Ok(Response::Search(hits.take(search.limit as usize).collect()))
    }
}

ues_sdk::export!(capability_provider, Component);
