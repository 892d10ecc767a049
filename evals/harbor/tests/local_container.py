"""A Harbor environment that stands in for a container, with bubblewrap.

Commands see this machine's programs read-only, and can write only to a root folder of their own. As in Docker, they
run as root, cannot make user namespaces, and go on when Harbor stops waiting for them.
"""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

HOME = "/container-home"
SHARED = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc")


def tool_folders():
    """The installations behind PATH, such as a Node's or a Python's, but never all of a home folder."""
    found = {Path(entry).parent for entry in os.environ["PATH"].split(":") if Path(entry).is_absolute()}
    for name in ("node", "pi", "git"):
        program = shutil.which(name)
        found |= {Path(program).resolve().parent.parent} if program else set()
    return sorted(str(it) for it in found if it.is_dir() and len(it.parts) > 2 and it != Path.home())


class LocalContainer(BaseEnvironment):
    """The task's `environment/root/` takes the place of an image."""

    @staticmethod
    def type():
        return "local-container"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    def _validate_definition(self):
        if shutil.which("bwrap") is None:
            raise RuntimeError("bubblewrap is not on PATH")

    def inside(self, path):
        found = (self.root / str(path).lstrip("/")).resolve()
        assert found.is_relative_to(self.root), f"{path} leads out of the container"
        return found

    async def start(self, force_build):
        self.root = Path(tempfile.mkdtemp(prefix="ues-harbor-")).resolve()
        self.processes = []
        shutil.copytree(self.environment_dir / "root", self.root, symlinks=True, dirs_exist_ok=True)
        for folder in (HOME, "/tmp", "/logs/agent", "/logs/verifier", "/logs/artifacts"):
            self.inside(folder).mkdir(parents=True, exist_ok=True)

    async def stop(self, delete):
        for process in self.processes:
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        shutil.rmtree(self.root)

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self.inside(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self.inside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self.inside(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self.inside(source_dir), target_dir, symlinks=True, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        argv = [shutil.which("bwrap"), "--unshare-user", "--disable-userns", "--uid", "0", "--gid", "0"]
        argv += ["--cap-drop", "ALL", "--die-with-parent", "--bind", self.root, "/", "--dev", "/dev"]
        for folder in ("/proc", *SHARED, *tool_folders()):
            argv += ["--ro-bind-try", folder, folder]
        argv += ["--chdir", cwd or self.task_env_config.workdir, "bash", "-c", command]
        variables = {"PATH": os.environ["PATH"], "HOME": HOME, **(self._merge_env(env) or {})}
        with tempfile.TemporaryFile() as output:
            process = self.spawn(argv, variables, output)
            async with asyncio.timeout(timeout_sec):
                while process.poll() is None:
                    await asyncio.sleep(0.02)
            output.seek(0)
            return ExecResult(stdout=output.read().decode(errors="replace"), return_code=process.returncode)

    def spawn(self, argv, variables, output):
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        self.processes.append(subprocess.Popen(argv, env=variables, start_new_session=True, **streams))
        return self.processes[-1]
