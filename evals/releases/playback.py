"""Runs UES once on one variant of a release."""

import json
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from chat_server import serve
from checkouts import Checkout
from isolation import isolated_environment
from roles import Roles
from variants import Variant

DEADLINE_SECONDS = 900
ROLLBACK_SECONDS = 30
ERROR = "ERROR"


@dataclass(frozen=True)
class Outcome:
    verdict: str
    """UES's verdict, or ERROR when it never judged the change."""
    reasons: list[str]
    seconds: float


def play(ues: Path, task: str, checkout: Checkout, variant: Variant) -> Outcome:
    """Leaves report.json and stderr.txt in a folder named after the variant."""
    repo = checkout.fresh_copy()
    folder = checkout.folder / variant.value
    if folder.exists():
        shutil.rmtree(folder)
    report, log = folder / "report.json", folder / "stderr.txt"
    roles = Roles(checkout.patch(variant))
    with serve(roles.answer) as base_url:
        env = isolated_environment(folder, base_url)
        started = time.monotonic()
        with report.open("wb") as stdout, log.open("wb") as stderr:
            process = subprocess.Popen(
                [ues, "run", "--strategy", "agent", "--json", task],
                cwd=repo,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        in_time = _wait(process)
        seconds = time.monotonic() - started

    if not in_time:
        return Outcome(ERROR, [f"no verdict in {DEADLINE_SECONDS} s"], seconds)
    # Refusing a change that was never made would look like a correct refusal.
    if roles.failures:
        why = " ".join(roles.failures[0].split())
        return Outcome(ERROR, [f"the patch was not applied: {why}"], seconds)
    try:
        result = json.loads(report.read_bytes())
        codes = [reason["code"] for reason in result["reasons"]]
        return Outcome(result["verdict"], list(dict.fromkeys(codes)), seconds)
    except (ValueError, KeyError, TypeError):
        why = f"exit {process.returncode} without a report; see {folder}"
        return Outcome(ERROR, [why], seconds)


def _wait(process: subprocess.Popen[bytes]) -> bool:
    """Whether the process ended before the deadline. It has always ended on return."""
    try:
        process.wait(DEADLINE_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    finally:
        # On SIGTERM, UES ends its own children.
        process.terminate()
        try:
            process.wait(ROLLBACK_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
    return True
