"""Installs UES in a task's container, and runs it there."""

import asyncio
import json
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any, override

from harbor.agents.agent_auth_resolution import ResolvedModelConnection, require_api_key_for_default_endpoint
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Agent

from ues_harbor import outcome
from ues_harbor.options import Options
from ues_harbor.pi_setup import CONNECTION, pi_setup
from ues_harbor.records import Records
from ues_harbor.time_limit import time_limit
from ues_harbor.trajectory import trajectory

SCRIPTS = Path(__file__).parent / "container"
# In the container. container/common.sh says what it holds.
HOME = PurePosixPath("/installed-agent/ues")
STOP_SECONDS = 60


def script(name: str, *arguments: object) -> str:
    return shlex.join(["bash", str(HOME / "scripts" / f"{name}.sh"), *map(str, arguments)])


class Ues(BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True, base_url=True, reasoning_effort=True, native_config=True)
    MODEL_CONNECTION = CONNECTION
    options_model = Options
    options: Options

    _instruction: str | None = None
    _patch_applied = False

    @staticmethod
    @override
    def name() -> str:
        return "ues"

    @classmethod
    @override
    def preflight(cls, kwargs: dict[str, Any] | None = None, env: Mapping[str, str] | None = None) -> None:
        options = cls.parse_options(kwargs, env)
        if isinstance(options, Options) and not options.skip_install:
            options.find_binary()

    @classmethod
    @override
    def check_model_credentials(
        cls,
        connection: ResolvedModelConnection,
        *,
        kwargs: dict[str, Any],
        env: Mapping[str, str],
        explicit_env: Mapping[str, str] | None = None,
    ) -> None:
        require_api_key_for_default_endpoint(connection, cls.name())

    @override
    def get_version_command(self) -> str:
        return f'PATH={HOME}/bin:"$PATH" ues --version'

    @override
    def parse_version(self, stdout: str) -> str:
        return stdout.strip().removeprefix("ues ")

    @override
    async def setup(self, environment: BaseEnvironment) -> None:
        await self.exec_as_root(environment, f"mkdir -p {HOME}/scripts {HOME}/bin")
        await environment.upload_dir(SCRIPTS, str(HOME / "scripts"))
        await self.exec_as_root(environment, f"chmod -R a+rX {HOME}")
        await super().setup(environment)

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        await self.ensure_system_dependencies(environment, ("bash", "git"))
        if (await environment.exec(script("has-node"), user="root")).return_code != 0:
            await self.ensure_system_dependencies(environment, ("curl", "tar", "ca_certificates"))
        await environment.upload_file(self.options.find_binary(), str(HOME / "bin/ues"))
        await self.exec_as_root(environment, script("install"))

    @override
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        self._instruction, self._patch_applied = self.render_instruction(instruction), False
        pi = pi_setup(self.model_connection, self.options)
        await self._upload_inputs(environment, self._instruction, pi.files)
        logs = self.environment_logs_dir / "ues"
        command = script("run", logs, self.options.dir or ".", *self.options.flags(pi.model, self._time_limit()))
        try:
            ended = await environment.exec(command, env=dict(self.model_connection.env))
            records = await self._download_records(environment, logs)
            if self.options.apply_failed and records.result and records.result.report.patch:
                await self.exec_as_agent(environment, script("apply", records.result.report.patch))
                self._patch_applied = True
        except BaseException:
            # At its timeout Harbor only stops waiting. UES would go on, and change files under the verifier.
            await self._try(environment, script("stop"))
            raise
        finally:
            await self._try(environment, script("tidy", logs))
        if error := outcome.error_of(records, ended.return_code, (ended.stdout or "") + (ended.stderr or "")):
            raise error

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        if self._instruction is None:
            return
        records = Records.read(self.logs_dir / "ues")
        outcome.fill(context, records, self._patch_applied)
        agent = Agent(name=self.name(), version=self.version() or "unknown", model_name=self.model_name)
        steps = trajectory(self._instruction, agent, records).to_json_dict()
        (self.logs_dir / "trajectory.json").write_text(json.dumps(steps, indent=2), encoding="utf-8")

    def _time_limit(self) -> int | None:
        try:
            return self.options.time_limit or time_limit(self.logs_dir.parent)
        except (OSError, ValueError) as error:
            self.logger.warning("UES cannot tell Harbor's timeout: %s. Give it one with --ak time_limit=SECONDS", error)
            return None

    async def _upload_inputs(self, environment: BaseEnvironment, instruction: str, pi_files: dict[str, str]) -> None:
        # No argument of a program can hold a NUL.
        files = {"instruction": instruction.replace("\0", "\ufffd")}
        files |= {f"pi/{name}": text for name, text in pi_files.items()}
        files["config/config.toml"] = self.options.config.read_text(encoding="utf-8") if self.options.config else ""
        await self.exec_as_root(environment, f"rm -rf {HOME}/run && mkdir {HOME}/run")
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(text.encode())
            await environment.upload_dir(folder, str(HOME / "run"))
        # The image's own user need not be root, and Harbor does not know its name.
        owner = (await self.exec_as_agent(environment, 'echo "$(id -u):$(id -g)"')).stdout.split()[-1]
        await self.exec_as_root(environment, f"chown -R {shlex.quote(owner)} {HOME}/run")

    async def _download_records(self, environment: BaseEnvironment, logs: PurePosixPath) -> Records:
        with tempfile.TemporaryDirectory() as folder:
            await environment.download_dir(str(logs), folder)
            return Records.read(Path(folder))

    async def _try(self, environment: BaseEnvironment, command: str) -> None:
        """Runs a command to its end even if the trial is cancelled, and lets no failure hide the run's own."""
        try:
            await asyncio.shield(self.exec_as_agent(environment, command, timeout_sec=STOP_SECONDS))
        except (RuntimeError, OSError) as error:
            self.logger.warning("%s", error)
