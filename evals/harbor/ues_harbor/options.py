"""What `harbor run --ak NAME=VALUE` can set."""

import shutil
from pathlib import Path
from typing import Literal

from harbor.agents.options import InstalledAgentOptions
from pydantic import Field, FilePath


class Options(InstalledAgentOptions):
    binary: FilePath | None = Field(None, description="A Linux `ues` to upload. Default: the one on PATH.")
    version: None = Field(None, description="Cannot be chosen: it is that of `binary`.")
    config: FilePath | None = Field(None, description="A config.toml for UES.")
    dir: str | None = Field(None, description="The project's folder. Default: the task's working folder.")
    mode: Literal["run", "feature", "fix"] | None = Field(None, description="As `ues run --mode`.")
    strategy: Literal["auto", "agent", "direct"] | None = Field(None, description="As `ues run --strategy`.")
    profile: Literal["fast", "standard", "deep"] | None = Field(None, description="As `ues run --profile`.")
    reasoning_effort: Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"] | None = Field(
        None, description="As `ues run --thinking`."
    )
    max_attempts: int | None = Field(None, ge=1, le=20, description="As `ues run --max-attempts`.")
    check: str | None = Field(None, min_length=1, description="As `ues run --check`.")
    check_timeout: int | None = Field(None, ge=1, le=86_400, description="As `ues run --check-timeout`.")
    install_deps: Literal["yes", "no"] = Field("yes", description="As `ues run --install-deps`.")
    time_limit: int | None = Field(None, ge=1, le=604_800, description="Seconds. Default: just under Harbor's timeout.")
    allow: list[str] = Field(["network"], description="Grants, beside weak-confinement.")
    apply_failed: bool = Field(False, description="Apply the best attempt even if UES turned it down.")
    context_window: int | None = Field(None, ge=1024, description="Tokens that the server at --base-url holds.")

    def find_binary(self) -> Path:
        found = self.binary or shutil.which("ues")
        if found is None:
            raise ValueError("there is no `ues` on PATH to upload; name one with --ak binary=PATH")
        with open(found, "rb") as file:
            if file.read(4) != b"\x7fELF":
                raise ValueError(f"{found} is not a Linux binary; name one with --ak binary=PATH")
        return Path(found)

    def flags(self, model: str, time_limit: int | None) -> list[str]:
        """For `ues run`."""
        values = [
            ("model", model),
            ("mode", self.mode),
            ("strategy", self.strategy),
            ("profile", self.profile),
            ("thinking", self.reasoning_effort),
            ("max-attempts", self.max_attempts),
            ("check", self.check),
            ("check-timeout", self.check_timeout),
            ("install-deps", self.install_deps),
            ("time-limit", time_limit),
            # Few containers have user namespaces, and the container is a sandbox itself.
            *(("allow", grant) for grant in ["weak-confinement", *self.allow]),
        ]
        return [f"--{flag}={value}" for flag, value in values if value is not None]
