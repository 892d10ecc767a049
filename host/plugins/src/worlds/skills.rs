//! The `skill-compiler` world.

use anyhow::{Result, ensure};
use ues_core::text::clip;

pub use crate::bindings::exports::ues::component::skills::{MicroSkill, Request, Skill};
use crate::instance::Instance;
use crate::{Component, Sandbox};

pub async fn compile(
    sandbox: &Sandbox,
    component: &Component,
    request: &Request,
    catalog: &[Skill],
) -> Result<Vec<MicroSkill>> {
    let mut instance = Instance::start(sandbox, component, None).await?;
    let (mut picked,): (Vec<MicroSkill>,) = instance.call("compile", (request, catalog)).await?;
    ensure!(
        picked.len() <= request.max_skills.into(),
        "it picked {} skills, of {} at most",
        picked.len(),
        request.max_skills
    );
    super::within_budget(picked.iter().map(|skill| skill.text.len()).sum(), request.max_bytes)?;
    for skill in &mut picked {
        let is_known = catalog.iter().any(|known| known.name == skill.name);
        ensure!(is_known, "it picked {:?}, which is not in the catalog", clip(&skill.name, 80));
        skill.reason = clip(&skill.reason, 300);
    }
    Ok(picked)
}
