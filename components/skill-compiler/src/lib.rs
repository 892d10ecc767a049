//! The built-in skill compiler. It picks skills by the evidence for each, and keeps the bullets that fit the task.

mod cut;
mod pick;
mod text;

wit_bindgen::generate!({ world: "skill-compiler", path: "../../wit/1.0.0" });

pub use exports::ues::component::skills::{MicroSkill, Request, Skill};

/// A smaller share of the budget holds too little of a skill to be of use.
const LEAST_SHARE: usize = 300;

pub fn compile(request: &Request, catalog: &[Skill]) -> Vec<MicroSkill> {
    let task = text::Words::of_task(&request.task);
    let mut picked = pick::rank(request, &task, catalog);
    let mut left = request.max_bytes as usize;
    picked.truncate(usize::from(request.max_skills).min((left / LEAST_SHARE).max(1)));
    let mut compiled = Vec::new();
    for (index, (skill, reason)) in picked.iter().enumerate() {
        let Some(text) = cut::cut(skill, &request.role, &task, left / (picked.len() - index)) else { continue };
        left -= text.len();
        compiled.push(MicroSkill { name: skill.name.clone(), text, reason: reason.clone() });
    }
    compiled
}

pub struct BuiltIn;

impl exports::ues::component::skills::Guest for BuiltIn {
    fn compile(request: Request, catalog: Vec<Skill>) -> Vec<MicroSkill> {
        compile(&request, &catalog)
    }
}

#[cfg(target_arch = "wasm32")]
export!(BuiltIn);
