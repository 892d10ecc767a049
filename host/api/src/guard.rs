//! `ues guard`: whether a shell command is risky, without running it.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use ues_workspace::RealPath;
use ues_workspace::guard::{self, Caller, Kind};
use ues_workspace::view::Paths;

#[derive(Serialize)]
pub struct Judgement {
    pub risky: bool,
    pub kind: Option<Kind>,
    pub reason: String,
}

pub fn judge(command: &str, dir: &Path) -> Result<Judgement> {
    let dir = dir.real()?;
    Ok(
        match guard::judge(
            command,
            &Paths::real(&ues_workspace::root_of(&dir).unwrap_or(dir.clone())),
            &dir,
            Caller::User,
        ) {
            Some(risk) => Judgement { risky: true, kind: Some(risk.kind), reason: risk.reason },
            None => Judgement { risky: false, kind: None, reason: "no rule objects to it".into() },
        },
    )
}
