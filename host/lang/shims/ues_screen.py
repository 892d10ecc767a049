"""The warm worker: loads some test files once, and runs them on many variants of a function, each in a fork."""

from __future__ import annotations

import gc
import json
import os
import shutil
import signal
import sys
import time
import types
import unittest
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import ues_tests

if TYPE_CHECKING:
    Test = Callable[[], bool]
    # A test, and the seconds of the processor that it may take.
    Timed = tuple[Test, float]

MAX_RED = 12
FIRST_PATIENCE, LEAST_PATIENCE = 1.0, 0.04


def forked(prepare: Callable[[], None], tests: list[Timed], until_failure: bool) -> list[tuple[bool, float]]:
    """Whether each test passed, and how long it took. The list ends before a test that hangs or crashes."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            prepare()
            for test, seconds in tests:
                # Both signals end the process, even inside a long call to C.
                signal.setitimer(signal.ITIMER_PROF, seconds)
                signal.setitimer(signal.ITIMER_REAL, 2 + seconds * 4)
                start, passed = time.process_time(), test()
                os.write(writing, f"{passed:d} {time.process_time() - start}\n".encode())
                if until_failure and not passed:
                    break
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, encoding="ascii") as lines:
        told = [line.split() for line in lines]
    os.waitpid(child, 0)
    return [(passed == "1", float(seconds)) for passed, seconds in told]


def sort_out(tests: list[Test]) -> tuple[list[Timed], list[Timed]]:
    """The tests that are red on the code as it is, and those that are green."""
    red: list[Timed] = []
    green: list[Timed] = []
    patience = FIRST_PATIENCE
    while tests:
        outcomes = forked(lambda: None, [(test, patience) for test in tests], False)
        for test, (passed, seconds) in zip(tests, outcomes):
            (green if passed else red).append((test, LEAST_PATIENCE + 5 * seconds))
        red += [(test, LEAST_PATIENCE) for test in tests[len(outcomes) :][:1]]
        tests, patience = tests[len(outcomes) + 1 :], FIRST_PATIENCE / 5
    return red[:MAX_RED], green


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield inner
            yield from codes_in(inner)


def live(place: Any, functions: list[types.FunctionType]) -> list[types.FunctionType]:
    """The loaded function itself, under whatever decorators, so that every name for it sees a variant."""
    file = os.path.realpath(place["path"])
    named = [it for it in functions if it.__code__.co_name == place["name"]]
    above = [it for it in named if it.__code__.co_firstlineno <= place["line"] + 1]
    own = [it for it in above if os.path.realpath(it.__code__.co_filename) == file]
    nearest = max((it.__code__.co_firstlineno for it in own), default=0)
    return [it for it in own if it.__code__.co_firstlineno == nearest]


def screen(job: Any, tests: list[Test], replies_path: str) -> None:
    functions = [it for it in gc.get_objects() if type(it) is types.FunctionType]
    loaded = [live(place, functions) for place in job["places"]]
    gc.freeze()
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    (red, green), until = sort_out(tests), time.monotonic() + job["seconds"]
    for place, text in job["variants"]:
        if not red or time.monotonic() > until:
            return

        def swap(own: list[types.FunctionType] = loaded[place], text: str = text) -> None:
            codes = list(codes_in(compile(text, own[0].__code__.co_filename, "exec", dont_inherit=True)))
            for function in own:
                function.__code__ = next(it for it in codes if it.co_name == function.__code__.co_name)

        outcomes = forked(swap, red, False)
        mended = sum(passed for passed, _ in outcomes) if len(outcomes) == len(red) else 0
        is_harmless = mended and sum(passed for passed, _ in forked(swap, green, True)) == len(green)
        with open(replies_path, "a", encoding="ascii") as replies:
            print(mended if is_harmless else 0, file=replies)


def pytest_load_initial_conftests() -> None:
    ues_tests.put_project_first()


def pytest_runtestloop(session: Any) -> bool:
    """This file is a plugin of the pytest that it starts."""
    runner = sys.modules["_pytest.runner"]

    def test_of(item: Any) -> Test:
        # Telling of a failure takes far longer than having it.
        item.repr_failure = lambda *_, **__: ""
        return lambda: not any(it.failed for it in runner.runtestprotocol(item, log=False))

    job, replies_path = json.loads(os.environ["UES_SCREEN"])
    screen(read(job), [test_of(item) for item in session.items], replies_path)
    os._exit(0)


def with_pytest(job: Any, paths: list[str]) -> None:
    """A `pytest` on PATH may belong to another Python than this one."""
    own = None if "-m pytest" in job["command"] else shutil.which("pytest")
    folders = [os.path.dirname(os.path.abspath(__file__)), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ.update(UES_SCREEN=json.dumps(paths), PYTHONPATH=os.pathsep.join(folders))
    options = ["-s", "--assert=plain", "-o", "addopts=", "-p", "no:cacheprovider", "-p", "ues_screen"]
    words = [*([own] if own else [sys.executable, "-m", "pytest"]), *options, *job["tests"]]
    os.execv(words[0], words)


def with_unittest(job: Any, replies_path: str) -> None:
    class Quiet(unittest.TestResult):
        def _exc_info_to_string(self, *_: Any) -> str:
            return ""

    def test_of(case: Any) -> Test:
        return lambda: unittest.TestSuite([case]).run(Quiet()).wasSuccessful()

    sys.path[0] = os.getcwd()
    ues_tests.put_project_first()
    suite = ues_tests.load_files(unittest, [os.path.abspath(file) for file in job["tests"]])
    screen(job, [test_of(case) for case in ues_tests.cases_in(suite)], replies_path)


def read(path: str) -> Any:
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def main(job_path: str, replies_path: str) -> None:
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    job = read(job_path)
    if "pytest" in job["command"]:
        with_pytest(job, [job_path, replies_path])
    with_unittest(job, replies_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
    # The project may have left threads running.
    os._exit(0)
