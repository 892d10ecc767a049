"""Python loads this as it starts. If the process goes on to use unittest or pytest, each test's outcome is reported."""

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
FOLLOWERS = {"unittest": "follow_unittest", "_pytest.config": "follow_pytest"}


class Finder:
    """Waits for those modules, so that a process which runs no tests loads nothing more."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name in FOLLOWERS else None
        if spec is None or spec.loader is None:
            return None
        load = spec.loader.exec_module

        def load_and_follow(module: Any) -> None:
            load(module)
            getattr(reporter(), FOLLOWERS[name])(module)

        spec.loader.exec_module = load_and_follow
        return spec


def reporter() -> Any:
    if "ues_tests" not in sys.modules:
        run(importlib.machinery.PathFinder.find_spec("ues_tests", [HERE]))
    return sys.modules["ues_tests"]


def run(spec: Any) -> None:
    if spec is not None:
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])


if "UES_REPORT" in os.environ:
    sys.meta_path.insert(0, Finder())
# The environment may have one of its own, which this one would otherwise hide.
run(importlib.machinery.PathFinder.find_spec(__name__, [it for it in sys.path if os.path.abspath(it) != HERE]))
