"""Builds a release's starting repository and patches, and hands out fresh copies."""

import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from catalog import Ecosystem, Release
from commands import SetupError, git, run
from published import File, fetch
from variants import Variant, changes

IGNORED = {
    Ecosystem.PYTHON: (".venv/", "__pycache__/", ".pytest_cache/", ".coverage"),
    Ecosystem.NODE: ("node_modules/", ".nyc_output/"),
    Ecosystem.RUST: ("/target/", "/Cargo.lock"),
}


@dataclass(frozen=True)
class Checkout:
    folder: Path

    @property
    def repo(self) -> Path:
        # A virtual environment only works at the path where it was made, so the
        # repository is built here and every copy returns here.
        return self.folder / "repo"

    @property
    def pristine(self) -> Path:
        return self.folder / "pristine"

    def patch(self, variant: Variant) -> Path:
        return self.folder / f"{variant.value}.patch"

    def fresh_copy(self) -> Path:
        if self.repo.exists():
            shutil.rmtree(self.repo)
        shutil.copytree(self.pristine, self.repo, symlinks=True)
        return self.repo


def prepare(release: Release, work: Path) -> Checkout:
    """Reuses an earlier result, unless anything but the task has changed since."""
    checkout = Checkout(work / "replays" / release.name)
    stamp = checkout.folder / "recipe"
    recipe = repr((replace(release, task=""), str(checkout.repo), sys.version))
    if stamp.exists() and stamp.read_text() == recipe:
        return checkout

    old = fetch(release, release.old, work / "archives")
    new = fetch(release, release.new, work / "archives")
    edits = {variant: changes(release, variant, old, new) for variant in Variant}
    if (
        not edits[Variant.TESTS_ONLY]
        or edits[Variant.TESTS_ONLY] == edits[Variant.FULL]
    ):
        raise SetupError("its globs must match a source change and a test change")

    if checkout.folder.exists():
        shutil.rmtree(checkout.folder)
    repo = checkout.repo
    _write(repo, old)
    _commit(repo, release)
    for variant, files in edits.items():
        checkout.patch(variant).write_bytes(_patch(repo, files))
    _install_test_dependencies(repo, release)
    repo.rename(checkout.pristine)
    stamp.write_text(recipe)
    return checkout


def _write(repo: Path, files: Mapping[str, File | None]) -> None:
    for name, file in files.items():
        path = repo / name
        if file is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.content)
            path.chmod(0o755 if file.executable else 0o644)


def _commit(repo: Path, release: Release) -> None:
    with (repo / ".gitignore").open("a") as ignore:
        print("", *IGNORED[release.ecosystem], sep="\n", file=ignore)
    git(repo, "init", "--initial-branch=main")
    git(repo, "config", "user.name", "Replay")
    git(repo, "config", "user.email", "replay@example.com")
    git(repo, "add", "--all")
    git(repo, "commit", "--message", f"{release.name} {release.old}")


def _patch(repo: Path, files: Mapping[str, File | None]) -> bytes:
    _write(repo, files)
    git(repo, "add", "--force", "--", *files)
    patch = git(repo, "diff", "--cached", "--binary")
    git(repo, "reset", "--hard")
    return patch


def _install_test_dependencies(repo: Path, release: Release) -> None:
    match release.ecosystem:
        case Ecosystem.PYTHON:
            run(sys.executable, "-m", "venv", ".venv", cwd=repo)
            if release.requirements:
                pip = repo / ".venv/bin/pip"
                run(pip, "install", *release.requirements, cwd=repo)
        case Ecosystem.NODE:
            # Install scripts would add Git hooks, and a lock file an untracked change.
            flags = ("--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund")
            run("npm", "install", "--include=dev", *flags, cwd=repo)
        case Ecosystem.RUST:
            run("cargo", "fetch", cwd=repo)
