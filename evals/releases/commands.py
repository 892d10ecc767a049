"""Runs the programs that set a replay up."""

import os
import shlex
import subprocess
from pathlib import Path


class SetupError(Exception):
    """A release could not be made ready, which says nothing about UES."""


def run(*argv: str | Path, cwd: Path, env: dict[str, str] | None = None) -> bytes:
    """Returns the output of a command that has to succeed."""
    shown = shlex.join(map(str, argv))
    try:
        done = subprocess.run(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise SetupError(f"cannot start `{shown}`: {error.strerror}") from error
    if done.returncode != 0:
        output = (done.stdout + done.stderr).decode(errors="replace").strip()
        raise SetupError(f"`{shown}` exited with {done.returncode}:\n{output[-2000:]}")
    return done.stdout


def git(repo: Path, *args: str) -> bytes:
    # A user's hooks, signing and diff settings would change the commit and the patches.
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return run("git", *args, cwd=repo, env=env)
