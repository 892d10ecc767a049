"""The releases to replay, as listed in releases.json."""

import json
from dataclasses import dataclass
from enum import Enum
from pathlib import Path


class Ecosystem(Enum):
    PYTHON = "python"
    NODE = "node"
    RUST = "rust"


@dataclass(frozen=True)
class Release:
    name: str
    ecosystem: Ecosystem
    old: str
    new: str
    task: str
    source: tuple[str, ...]
    """Globs for the source files. `*` also matches `/`."""
    tests: tuple[str, ...]
    """Globs for the test files, doctests included. They take priority over `source`."""
    inline_tests: dict[str, str]
    """For each source file that ends in its own tests, the text with which they begin."""
    requirements: tuple[str, ...]
    """What a Python suite needs. Node and Rust manifests name their own."""


def load_releases() -> list[Release]:
    entries = json.loads(Path(__file__).with_name("releases.json").read_bytes())
    return [
        Release(
            name=entry["name"],
            ecosystem=Ecosystem(entry["ecosystem"]),
            old=entry["old"],
            new=entry["new"],
            task=entry["task"],
            source=tuple(entry["source"]),
            tests=tuple(entry["tests"]),
            inline_tests=entry.get("inline_tests", {}),
            requirements=tuple(entry.get("requirements", ())),
        )
        for entry in entries
    ]
