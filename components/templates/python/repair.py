"""Proposes changes that may mend red tests. This one puts each number of the task in the place of each in the code."""

import re

from wit_world import exports
from wit_world.exports.repair import Candidate, Edit_Replace, Replacement, Request


class Repair(exports.Repair):
    def propose(self, request: Request) -> list[Candidate]:
        numbers = re.findall(r"\d+", request.task)[:10]
        return [
            Candidate([Edit_Replace(Replacement(place, at, number))], "task-number", 0.8)
            for place, suspect in enumerate(request.suspects)
            for at, node in enumerate(suspect.nodes)
            if node.text.isdigit()
            for number in numbers
        ]
