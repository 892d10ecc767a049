"""What the scripted model does in each UES role."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from chat_server import Bash, Conversation

ROLE_LINE = re.compile(r"^UES role: (\S+)", re.MULTILINE)
APPLIED = "patch applied"


@dataclass
class Roles:
    """The executor applies the patch in each attempt, and every role that judges approves."""

    patch: Path
    failures: list[str] = field(default_factory=list)
    """The tool's output each time that the patch did not go in."""

    def answer(self, conversation: Conversation) -> str | Bash:
        line = ROLE_LINE.search(conversation.system_prompt)
        match line and line[1]:
            case "executor":
                return self._execute(conversation.tool_results)
            case "verifier" | "integration-verifier" | "critic" | "plan-checker":
                return "I have no objection.\nUES_VERDICT: PASS"
            case _:
                return "I have nothing to add."

    def _execute(self, results: list[str]) -> str | Bash:
        if not results:
            patch = shlex.quote(str(self.patch))
            return Bash(f"git apply --whitespace=nowarn {patch} && echo {APPLIED}")
        if APPLIED not in results[0].splitlines():
            self.failures.append(results[0])
        return "I fixed the bug and added tests for it."
