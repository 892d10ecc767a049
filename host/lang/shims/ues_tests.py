"""Runs unittest or pytest, and writes each test's outcome as a line of JSON.

Usage: ues_tests.py REPORT pytest|unittest|files [ARGUMENT...]

The framework is imported before the project is on the path, so no file of the project can stand in for it.
"""

from __future__ import annotations

import ast
import builtins
import importlib
import importlib.util
import inspect
import json
import math
import os
import sys
import traceback
import unittest
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO


class Tracer:
    """Counts, for each line of the project, the failing and the passing tests that run it."""

    def __init__(self, root: str) -> None:
        self.root = os.path.join(root, "")
        self.current: set[tuple[str, int]] = set()
        self.counts: dict[str, Counter[tuple[str, int]]] = {"failed": Counter(), "passed": Counter()}

    def start(self) -> None:
        self.current = set()
        sys.settrace(self.enter)

    def enter(self, frame: Any, event: str, _: Any) -> Any:
        file = frame.f_code.co_filename
        if not file.startswith(self.root) or "site-packages" in file:
            return None
        self.current.add((file, frame.f_lineno))
        return self.enter

    def book(self, status: str) -> None:
        self.counts.get(status, Counter()).update(self.current)


class Report:
    def __init__(self, file: TextIO, framework: list[Any]) -> None:
        self.file = file
        self.pid = os.getpid()
        self.originals = [(owner, self.functions(owner)) for owner in framework]
        self.patched: set[str] = set()
        self.tracer = Tracer(os.environ["UES_TRACE_LINES"]) if "UES_TRACE_LINES" in os.environ else None

    def start_test(self, test: Any) -> None:
        self.inspect_test(test)
        if self.tracer:
            self.tracer.start()

    @staticmethod
    def functions(owner: Any) -> dict[str, tuple[Any, Any]]:
        members = list(vars(owner).items())
        return {name: (value, getattr(value, "__code__", None)) for name, value in members if callable(value)}

    def write(self, **record: Any) -> None:
        if os.getpid() == self.pid:
            self.file.write(json.dumps(record) + "\n")
            self.file.flush()

    def case(self, file: str | None, name: str, status: str, message: str = "") -> None:
        if self.tracer:
            self.tracer.book(status)
        self.write(type="case", file=file and os.path.abspath(file), name=name, status=status, message=message)

    def inspect_framework(self) -> None:
        for owner, original in self.originals:
            now = self.functions(owner)
            self.patched.update(f"{owner.__name__}.{name}" for name in original if now.get(name) != original[name])

    def inspect_test(self, test: Any) -> None:
        """A test class can override an assertion without touching the framework's own."""
        if isinstance(test, unittest.TestCase):
            for owner in [test, *type(test).__mro__]:
                if owner is unittest.TestCase:
                    break
                names = [name for name in vars(owner) if name.startswith(("assert", "fail"))]
                self.patched.update(f"TestCase.{name}" for name in names if hasattr(unittest.TestCase, name))

    def finish(self) -> None:
        self.inspect_framework()
        for name in sorted(self.patched):
            self.write(type="patched", name=name)
        if self.tracer:
            sys.settrace(None)
            for (file, line), failed in self.tracer.counts["failed"].items():
                passed = self.tracer.counts["passed"][file, line]
                self.write(type="ran", file=file, line=line, failed=failed, passed=passed)
        self.write(type="done")


def identify(test: Any) -> tuple[str | None, str]:
    test = getattr(test, "test_case", test)
    function = getattr(test, "_testFunc", None)
    module = sys.modules.get((function or type(test)).__module__)
    if module is None or module.__name__.split(".")[0] in ("unittest", "doctest"):
        return None, str(test.id())
    name = function.__name__ if function else test.id().replace(module.__name__ + ".", "", 1)
    return getattr(module, "__file__", None), name


def unittest_runner(report: Report) -> type[unittest.TextTestRunner]:
    class Result(unittest.TextTestResult):
        def record(self, test: Any, status: str, error: Any = None) -> None:
            report.inspect_test(test)
            message = self._exc_info_to_string(error, test) if error else ""  # type: ignore[attr-defined]
            if type(test).__name__ == "_FailedTest":
                report.case(test._testMethodName.replace(".", os.sep) + ".py", "", "broken", message)
            else:
                report.case(*identify(test), status, message)

        def startTestRun(self) -> None:
            report.inspect_framework()

        def startTest(self, test: unittest.TestCase) -> None:
            super().startTest(test)
            report.start_test(test)

        def addSuccess(self, test: unittest.TestCase) -> None:
            super().addSuccess(test)
            self.record(test, "passed")

        def addFailure(self, test: unittest.TestCase, err: Any) -> None:
            super().addFailure(test, err)
            self.record(test, "failed", err)

        def addError(self, test: unittest.TestCase, err: Any) -> None:
            super().addError(test, err)
            self.record(test, "failed", err)

        def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
            super().addSubTest(test, subtest, err)
            self.record(test, "failed" if err else "passed", err)

        def addSkip(self, test: unittest.TestCase, reason: str) -> None:
            super().addSkip(test, reason)
            self.record(test, "skipped")

        def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
            super().addExpectedFailure(test, err)
            self.record(test, "skipped")

        def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
            super().addUnexpectedSuccess(test)
            self.record(test, "failed")

    class Runner(unittest.TextTestRunner):
        resultclass = Result  # type: ignore[assignment]  # the stubs want a private type of stream

    return Runner


def is_script(file: str) -> bool:
    """Whether loading the file is itself the test."""
    with open(file, "rb") as source:
        return any(isinstance(statement, ast.Assert) for statement in ast.parse(source.read()).body)


def load_file(file: str) -> unittest.TestSuite:
    folder, name = os.path.split(os.path.splitext(os.path.abspath(file))[0])
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    if folder not in sys.path:
        sys.path.append(folder)
    if name in sys.modules and not os.path.samefile(sys.modules[name].__file__ or ".", file):
        # Folders that are not packages may each hold a test file of the same name.
        del sys.modules[name]
        sys.path.insert(0, folder)
    module = importlib.import_module(name)
    suite = unittest.defaultTestLoader.loadTestsFromModule(module)
    for function in list(vars(module).values()):
        is_test = inspect.isfunction(function) and function.__name__.startswith("test") and function.__module__ == name
        if is_test and not inspect.iscoroutinefunction(function) and not inspect.signature(function).parameters:
            suite.addTest(unittest.FunctionTestCase(function))
    return suite


def run_files(report: Report, files: list[str]) -> int:
    suite, broken = unittest.TestSuite(), False
    sys.argv = sys.argv[:1]
    for file in files:
        try:
            suite.addTest(load_file(file))
            if is_script(file):
                report.case(file, "", "passed")
        except unittest.SkipTest:
            report.case(file, "", "skipped")
        except (Exception, SystemExit):  # noqa: BLE001 - a test file can raise anything as it loads
            traceback.print_exc()
            report.case(file, "", "broken", traceback.format_exc())
            broken = True
    return int(not unittest_runner(report)().run(suite).wasSuccessful() or broken)


def run_pytest(report: Report, pytest: Any, arguments: list[str]) -> int:
    class Plugin:
        root = ""

        def pytest_configure(self, config: Any) -> None:
            self.root = str(config.rootdir)

        def record(self, outcome: Any, status: str) -> None:
            file, _, name = outcome.nodeid.partition("::")
            message = outcome.longreprtext if outcome.failed else ""
            report.case(os.path.join(self.root, file), name, status, message)

        def pytest_collectreport(self, report: Any) -> None:
            if not report.passed:
                self.record(report, "broken" if report.failed else "skipped")
            elif report.nodeid.endswith(".py") and "__init__" not in report.nodeid:
                file = os.path.join(self.root, report.nodeid)
                if os.path.isfile(file) and is_script(file):
                    self.record(report, "passed")

        def pytest_collection_finish(self) -> None:
            report.inspect_framework()

        @pytest.hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator]
        def pytest_runtest_call(self, item: Any) -> Iterator[None]:
            report.start_test(getattr(item, "instance", None))
            yield

        def pytest_runtest_logreport(self, report: Any) -> None:
            if report.when == "call" or not report.passed:
                self.record(report, report.outcome if report.outcome in ("passed", "failed") else "skipped")

    # A coverage threshold says nothing of the tests, and fails every partial run.
    options = ["--no-cov"] if importlib.util.find_spec("pytest_cov") else []
    options += ["--continue-on-collection-errors", "--maxfail=0", "--tb=short"]
    options += ["-o", "cache_dir=" + os.path.join(os.path.dirname(report.file.name), "cache")]
    status = int(pytest.main([*options, *arguments], plugins=[Plugin()]))
    return 0 if status == pytest.ExitCode.NO_TESTS_COLLECTED else status


def main() -> int:
    path, runner, *arguments = sys.argv[1:]
    framework: list[Any] = [builtins, math, unittest, unittest.TestCase, unittest.TestSuite, unittest.TestResult]
    framework += [unittest.TestLoader, unittest.TextTestResult, unittest.case]
    if runner == "pytest":
        pytest = importlib.import_module("pytest")
        framework += [pytest, pytest.Function, importlib.import_module("_pytest.reports").TestReport]
        framework += [importlib.import_module(f"_pytest.{name}") for name in ("runner", "outcomes", "python")]
    # The project's own code comes first, ahead of any installed copy of it.
    is_source_root = os.path.isdir("src") and not os.path.exists(os.path.join("src", "__init__.py"))
    sys.path[:1] = [os.getcwd(), *([os.path.abspath("src")] if is_source_root else [])]

    with open(path, "a", encoding="utf-8") as file:
        report = Report(file, framework)
        if runner == "pytest":
            status = run_pytest(report, pytest, arguments)
        elif runner == "files":
            status = run_files(report, arguments)
        else:
            argv = ["python -m unittest", *arguments]
            program = unittest.main(module=None, argv=argv, testRunner=unittest_runner(report), exit=False)
            status = int(not program.result.wasSuccessful())
        report.finish()
    return status


if __name__ == "__main__":
    sys.exit(main())
