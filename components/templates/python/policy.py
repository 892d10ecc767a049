"""Decides how much care a task gets. The host never goes below its built-in policy's risk."""

from wit_world import exports
from wit_world.exports.policy import Decision, Intent, Profile, Repository, Risk, Signal

# A task that holds one of these is high-risk.
DELICATE = ("ledger", "firmware")


class Policy(exports.Policy):
    def classify(self, task: str, repository: Repository) -> Decision:
        signals = [Signal("delicate-code", 4, word) for word in DELICATE if word in task.lower()]
        return Decision(
            profile=Profile.STANDARD,
            risk=Risk.HIGH if signals else Risk.LOW,
            # These three leave the matter to the built-in policy.
            intent=Intent.CHANGE,
            browser=False,
            edits_tests=True,
            max_attempts=3,
            context_budget=20_000,
            max_skills=4,
            check_timeout_seconds=300,
            domains=[],
            signals=signals,
        )
