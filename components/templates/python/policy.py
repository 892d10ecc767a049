"""Adjusts how much care a task gets. This one takes tasks with certain words as high-risk, and leaves the rest alone."""

from wit_world import exports
from wit_world.exports.policy import Decision, Repository, Risk, Signal

DELICATE = ("ledger", "firmware")


class Policy(exports.Policy):
    def adjust(self, task: str, repository: Repository, built_in: Decision) -> Decision | None:
        signals = [Signal("delicate-code", 4, word) for word in DELICATE if word in task.lower()]
        if not signals:
            return None
        built_in.risk = Risk.HIGH
        built_in.signals += signals
        return built_in
