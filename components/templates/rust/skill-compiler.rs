//! Picks skills and cuts them down. This one gives the start of each skill that is named after the project's stack.

use ues_sdk::skill_compiler::{Guest, MicroSkill, Request, Skill};

pub struct Component;

impl Guest for Component {
    fn compile(request: Request, catalog: Vec<Skill>) -> Vec<MicroSkill> {
        let share = request.max_bytes as usize / usize::from(request.max_skills.max(1));
        let compile = |skill: Skill| {
            let stack = request.stacks.iter().find(|stack| skill.name.starts_with(stack.as_str()))?;
            let text = skill.body[..skill.body.floor_char_boundary(share)].to_owned();
            Some(MicroSkill { name: skill.name, text, reason: format!("the project uses {stack}") })
        };
        catalog.into_iter().filter_map(compile).take(request.max_skills.into()).collect()
    }
}

ues_sdk::export!(skill_compiler, Component);
