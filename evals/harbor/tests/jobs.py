"""Writes Harbor tasks from the sample project, and runs the real `harbor` on them."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harbor.models.trial.result import TrialResult
from harbor.utils.trajectory_validator import TrajectoryValidator

TESTS = Path(__file__).resolve().parent
SAMPLE = TESTS.parents[2] / "examples/sample"
KEY = "a-key-that-no-log-may-hold"

VERIFIER = """#!/bin/bash
ls -A > /logs/verifier/files.txt
grep -l -a -F -f /tests/trial.txt /proc/[0-9]*/cmdline > /logs/verifier/running.txt 2> /dev/null
python3 -B -m unittest && reward=1 || reward=0
echo $reward > /logs/verifier/reward.txt
"""


def write_task(folder, instruction, *, git=True, timeout=300):
    """Returns the root of its image."""
    root = folder / "environment/root"
    shutil.copytree(SAMPLE, root / "app", ignore=shutil.ignore_patterns("__pycache__", ".ues-*"))
    (root / "container-home").mkdir()
    if git:
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for command in (["init", "--quiet"], ["add", "."], [*who, "commit", "--quiet", "--message", "Start"]):
            subprocess.run(["git", *command], cwd=root / "app", check=True)
    (folder / "instruction.md").write_text(instruction)
    (folder / "task.toml").write_text(f'[agent]\ntimeout_sec = {timeout}\n\n[environment]\nworkdir = "/app"\n')
    (folder / "tests").mkdir()
    (folder / "tests/test.sh").write_text(VERIFIER)
    (folder / "tests/trial.txt").write_text(instruction.strip().splitlines()[-1])
    return root


@dataclass
class Trial:
    folder: Path
    result: TrialResult

    @property
    def reward(self):
        return self.result.verifier_result.rewards["reward"]

    @property
    def error(self):
        return self.result.exception_info and self.result.exception_info.exception_type

    @property
    def ues(self):
        return self.result.agent_result.metadata["ues"]

    @property
    def files(self):
        """What the verifier found in the task's folder."""
        return set((self.folder / "verifier/files.txt").read_text().split())

    def valid_trajectory(self):
        file, validator = self.folder / "agent/trajectory.json", TrajectoryValidator()
        assert validator.validate(file), validator.get_errors()
        return json.loads(file.read_text())


def binary():
    assert os.environ.get("UES"), "set UES to the path of the ues binary"
    return Path(os.environ["UES"]).resolve(strict=True)


def run_ues(top, model, *options):
    flags = ["--agent", "ues_harbor:Ues", "--model", "openai/small", "--base-url", model.url]
    for option in (f"binary={binary()}", "context_window=8192", "strategy=direct", "max_attempts=1", *options):
        flags += ["--ak", option]
    return harbor(top, "job", *flags)


def harbor(top, job, *flags):
    """Runs the tasks in `top/tasks` as the job `top/job`, and returns its trials by task."""
    missing = [name for name in ("pi", "node", "npm", "git", "bwrap") if not shutil.which(name)]
    assert not missing, f"put {missing} on PATH"
    command = [Path(sys.executable).with_name("harbor"), "run", "--yes", "--quiet", "--n-concurrent", "3"]
    command += ["--path", top / "tasks", "--jobs-dir", top, "--job-name", job]
    command += ["--env", "local_container:LocalContainer"]
    env = {name: os.environ[name] for name in ("HARBOR_TELEMETRY", "LITELLM_LOCAL_MODEL_COST_MAP")}
    env |= {"HOME": str(top / "home"), "PYTHONPATH": f"{TESTS}:{TESTS.parent}", "OPENAI_API_KEY": KEY}
    # The python3 on PATH may be a shim, which would not work in the container.
    env["PATH"] = f"{Path(sys.base_prefix, 'bin')}:{os.environ['PATH']}"
    done = subprocess.run(
        [*command, *flags], env=env, cwd=top, capture_output=True, text=True, timeout=600, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert KEY not in done.stdout + done.stderr
    files = top.glob(f"{job}/*/result.json")
    results = {file.parent: TrialResult.model_validate_json(file.read_text()) for file in files}
    return {result.task_name: Trial(folder, result) for folder, result in results.items()}


def eval_report(folder, *trials):
    """Runs `ues eval-report` on the job of each trial, and returns its JSON, its Markdown and its warnings."""
    command = [binary(), "eval-report", "--output-dir", folder, *(trial.folder.parent for trial in trials)]
    env = {"HOME": str(folder), "PATH": os.environ["PATH"]}
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((folder / "report.json").read_text()), (folder / "report.md").read_text(), done.stderr
