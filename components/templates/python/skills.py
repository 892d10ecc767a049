"""Picks skills and cuts them down. This one gives the start of each skill that is named after the project's stack."""

from wit_world import exports
from wit_world.exports.skills import MicroSkill, Request, Skill


class Skills(exports.Skills):
    def compile(self, request: Request, catalog: list[Skill]) -> list[MicroSkill]:
        share = request.max_bytes // max(request.max_skills, 1)
        picked = [
            MicroSkill(skill.name, skill.body.encode()[:share].decode(errors="ignore"), "it fits the stack")
            for skill in catalog
            if skill.name.startswith(tuple(request.stacks))
        ]
        return picked[: request.max_skills]
