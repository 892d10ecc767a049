"""Gets the files of a published version through its own package manager."""

import os
import shutil
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from catalog import Ecosystem, Release
from commands import SetupError, run


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool


Tree = dict[str, File]


def fetch(release: Release, version: str, cache: Path) -> Tree:
    archive = cache / f"{release.ecosystem.value}-{release.name}-{version}.tar.gz"
    if not archive.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _download(release, version, Path(scratch))
            found = list(Path(scratch).iterdir())
            if len(found) != 1:
                raise SetupError(f"version {version} came as {len(found)} archives")
            found[0].replace(archive)
    return _unpack(archive)


def _download(release: Release, version: str, folder: Path) -> None:
    name = release.name
    match release.ecosystem:
        case Ecosystem.PYTHON:
            sdist = ("--no-deps", "--no-binary", name, f"{name}=={version}")
            run(sys.executable, "-m", "pip", "download", *sdist, cwd=folder)
        case Ecosystem.NODE:
            run("npm", "pack", "--ignore-scripts", f"{name}@{version}", cwd=folder)
        case Ecosystem.RUST:
            # Unlike a dependency on it, `cargo info` also downloads a yanked version.
            run("cargo", "info", f"{name}@{version}", cwd=folder)
            home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
            for crate in home.glob(f"registry/cache/*/{name}-{version}.crate"):
                shutil.copy(crate, folder)


def _unpack(archive: Path) -> Tree:
    """The regular files, without the one folder that all three formats wrap them in."""
    tree: Tree = {}
    with tarfile.open(archive) as tar:
        for member in tar:
            reader = tar.extractfile(member) if member.isfile() else None
            if reader is None:
                continue
            parts = PurePosixPath(member.name).parts[1:]
            if not parts or ".." in parts or ".git" in parts:
                raise SetupError(f"{archive} holds an unsafe path: {member.name}")
            tree["/".join(parts)] = File(reader.read(), bool(member.mode & 0o100))
    return tree
