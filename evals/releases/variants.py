"""Works out which of a release's changes each replay makes."""

from dataclasses import replace
from enum import Enum
from fnmatch import fnmatchcase

from catalog import Release
from commands import SetupError
from published import File, Tree


class Variant(Enum):
    FULL = "full"
    TESTS_ONLY = "tests-only"


def changes(
    release: Release, variant: Variant, old: Tree, new: Tree
) -> dict[str, File | None]:
    """The new state of each replayed path, where None is a deletion."""
    globs = release.tests + (release.source if variant is Variant.FULL else ())
    wanted = {
        path: new.get(path)
        for path in old.keys() | new.keys()
        if any(fnmatchcase(path, glob) for glob in globs)
    }
    if variant is Variant.TESTS_ONLY:
        for path, marker in release.inline_tests.items():
            source, _ = _split(path, old, marker)
            _, tests = _split(path, new, marker)
            wanted[path] = replace(old[path], content=source + tests)
    return {path: file for path, file in wanted.items() if file != old.get(path)}


def _split(path: str, tree: Tree, marker: str) -> tuple[bytes, bytes]:
    content = tree[path].content if path in tree else b""
    if content.count(marker.encode()) != 1:
        raise SetupError(f"{path} must hold {marker!r} exactly once in both versions")
    start = content.index(marker.encode())
    return content[:start], content[start:]
