"""How long UES may take, so that it ends with its best result before Harbor stops it."""

import math
from pathlib import Path

from harbor.models.task.config import TaskConfig
from harbor.models.trial.config import TrialConfig

# For starting UES, and for tidying up after it.
MARGIN_SECONDS = 30


def time_limit(trial_dir: Path) -> int | None:
    """Harbor does not tell an agent its timeout, so this works it out from the trial's and the task's settings."""
    trial = TrialConfig.model_validate_json((trial_dir / "config.json").read_bytes())
    timeout = trial.agent.override_timeout_sec or task_timeout(trial.task.get_local_path())
    if timeout is None:
        return None
    multiplier = trial.timeout_multiplier if trial.agent_timeout_multiplier is None else trial.agent_timeout_multiplier
    seconds = min(timeout, trial.agent.max_timeout_sec or math.inf) * multiplier
    # UES takes no limit over a week.
    return int(max(1, min(604_800, seconds - min(MARGIN_SECONDS, seconds / 4))))


def task_timeout(task_dir: Path) -> float | None:
    task = TaskConfig.model_validate_toml((task_dir / "task.toml").read_text(encoding="utf-8"))
    if any(step.agent.timeout_sec is not None for step in task.steps or []):
        raise ValueError("the task's steps have timeouts of their own")
    return task.agent.timeout_sec
