"""Follows unittest and pytest, and writes each test's outcome as a line of JSON to the file in $UES_REPORT."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import json
import math
import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

SET_UP = " (set-up)"
NO_TESTS = 5
# Where a runner words a failure. Only failing tests get there, so the project's code that it calls would look guilty.
TELLING = tuple(os.path.join(*it.split("/")) for it in ("_pytest/assertion/", "_pytest/_code/", "_pytest/_io/", "unittest/util"))


class Tracer:
    """Counts, for each line of the project, the failing and the passing tests that run it."""

    def __init__(self, root: str) -> None:
        self.root = os.path.join(root, "")
        self.current: set[tuple[str, int]] = set()
        self.is_telling = False
        self.counts: dict[str, Counter[tuple[str, int]]] = {"failed": Counter(), "passed": Counter()}

    def start(self) -> None:
        self.current, self.is_telling = set(), False
        sys.settrace(self.enter)

    def enter(self, frame: Any, event: str, _: Any) -> Any:
        file = frame.f_code.co_filename
        if self.is_telling:
            return None
        if not file.startswith(self.root) or "site-packages" in file:
            self.is_telling = any(part in file for part in TELLING) and frame.f_code.co_name != "exec_module"
            return self.leave if self.is_telling else None
        self.current.add((file, frame.f_lineno))
        return self.enter

    def leave(self, _frame: Any, event: str, _: Any) -> Any:
        self.is_telling = event != "return"
        return self.leave

    def book(self, status: str) -> None:
        self.counts.get(status, Counter()).update(self.current)


def functions(owner: Any) -> dict[str, tuple[Any, Any]]:
    members = list(vars(owner).items())
    return {name: (value, getattr(value, "__code__", None)) for name, value in members if callable(value)}


# The frameworks' functions as they were when those were loaded, before any code of the project.
ORIGINALS: list[tuple[Any, dict[str, tuple[Any, Any]]]] = []


class Report:
    """Of one run of a suite. A runner that one of its tests starts finds no $UES_REPORT, and is left alone."""

    def __init__(self) -> None:
        self.path = os.environ.pop("UES_REPORT")
        self.file = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        # Tests replace the functions of `os` and `json` with mocks.
        self.send, self.encode, self.getpid, self.pid = os.write, json.dumps, os.getpid, os.getpid()
        self.patched: set[str] = set()
        self.tracer = Tracer(os.environ["UES_TRACE_LINES"]) if "UES_TRACE_LINES" in os.environ else None
        self.orders = orders()

    def write(self, **record: Any) -> None:
        if self.getpid() == self.pid:
            self.send(self.file, (self.encode(record) + "\n").encode())

    def wants_file(self, file: str) -> bool:
        is_excluded = any(os.path.join(file, "").startswith(os.path.join(it, "")) for it in self.orders["excluded"])
        return not is_excluded and (self.orders["files"] is None or file in self.orders["files"])

    def wants(self, file: str | None, name: str) -> bool:
        is_chosen = self.orders["names"] is None or not name or name.split("[")[0] in self.orders["names"]
        return (file is None or self.wants_file(file)) and is_chosen and [file, name] not in self.orders["skipped"]

    def start(self, file: str | None, name: str) -> None:
        self.write(type="start", file=file, name=name)
        if self.tracer:
            self.tracer.start()

    def case(self, file: str | None, name: str, status: str, message: str = "") -> None:
        if self.tracer:
            self.tracer.book(status)
        self.write(type="case", file=file, name=name, status=status, message=message)

    def inspect_framework(self) -> None:
        for owner, original in ORIGINALS:
            now = functions(owner)
            self.patched.update(f"{owner.__name__}.{name}" for name in original if now.get(name) != original[name])

    def inspect_test(self, test: Any) -> None:
        """A test class can override an assertion without touching the framework's own."""
        base = getattr(sys.modules.get("unittest"), "TestCase", None)
        if base and isinstance(test, base):
            for owner in [test, *type(test).__mro__]:
                if owner is base:
                    break
                names = [name for name in vars(owner) if name.startswith(("assert", "fail"))]
                self.patched.update(f"TestCase.{name}" for name in names if hasattr(base, name))

    def finish(self, is_complete: bool) -> None:
        self.inspect_framework()
        for name in sorted(self.patched):
            self.write(type="patched", name=name)
        if self.tracer:
            sys.settrace(None)
            for (file, line), failed in self.tracer.counts["failed"].items():
                passed = self.tracer.counts["passed"][file, line]
                self.write(type="ran", file=file, line=line, failed=failed, passed=passed)
        if is_complete:
            self.write(type="done")

    def close(self) -> None:
        os.close(self.file)
        os.environ["UES_REPORT"] = self.path


def orders() -> Any:
    with open(os.environ["UES_ORDERS"], encoding="utf-8") as file:
        return json.load(file)


def put_project_first() -> None:
    """The project's own code comes before any installed copy of it, and after the standard library."""
    at = next((at for at, it in enumerate(sys.path) if it.endswith("-packages")), len(sys.path))
    is_source_root = os.path.isdir("src") and not os.path.exists(os.path.join("src", "__init__.py"))
    own = [os.getcwd(), *([os.path.abspath("src")] if is_source_root else [])]
    sys.path[at:at] = [folder for folder in own if folder not in sys.path[:at]]


def is_script(file: str) -> bool:
    """Whether loading the file is itself the test."""
    import ast

    with open(file, "rb") as source:
        return any(isinstance(statement, ast.Assert) for statement in ast.parse(source.read()).body)


def file_of(module: str) -> str | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    return os.path.abspath(file) if file else None


def identify(test: Any) -> tuple[str | None, str]:
    if hasattr(test, "ues_file"):
        return test.ues_file, ""
    if type(test).__name__ == "_FailedTest":
        return os.path.abspath(test._testMethodName.replace(".", os.sep) + ".py"), ""
    if type(test).__name__ == "_ErrorHolder":
        step, _, owner = test.id().rstrip(")").partition(" (")
        module, _, group = owner.rpartition(".") if step.endswith("Class") else (owner, "", "")
        return file_of(module), group + SET_UP
    function = getattr(test, "_testFunc", None)
    module = (function or type(test)).__module__
    if module not in sys.modules or module.split(".")[0] in ("unittest", "doctest"):
        return None, str(test.id())
    return file_of(module), function.__name__ if function else test.id().replace(module + ".", "", 1)


class Listener:
    """Hears what a unittest result is told. Each subtest counts by itself, under its number."""

    def __init__(self, report: Report, result: Any) -> None:
        self.report, self.result = report, result
        self.test: Any = None
        self.outcome, self.parts = ("passed", ""), 0
        self.hear("startTest", self.start)
        self.hear("stopTest", self.stop)
        self.hear("addSubTest", lambda _, part, error: self.add(part, "failed" if error else "passed", error))
        for name in ("addFailure", "addError"):
            self.hear(name, lambda test, error: self.add(test, "failed", error))
        for name in ("addSkip", "addExpectedFailure"):
            self.hear(name, lambda test, _: self.add(test, "skipped"))
        self.hear("addUnexpectedSuccess", lambda test: self.add(test, "failed"))

    def hear(self, name: str, listen: Any) -> None:
        own = getattr(self.result, name)

        def both(*told: Any) -> Any:
            listen(*told)
            return own(*told)

        setattr(self.result, name, both)

    def start(self, test: Any) -> None:
        self.test, self.outcome, self.parts = test, ("passed", ""), 0
        self.report.inspect_test(test)
        self.report.start(*identify(test))

    def add(self, test: Any, status: str, error: Any = None) -> None:
        message = self.result._exc_info_to_string(error, test) if error else ""
        if hasattr(test, "test_case"):
            file, name = identify(test.test_case)
            self.parts += 1
            self.report.case(file, f"{name}[{self.parts}]", status, message and f"{test._subDescription()}\n{message}")
        elif test is not self.test:
            self.report.case(*identify(test), status, message)
        elif self.outcome[0] != "failed":
            self.outcome = status, message

    def stop(self, test: Any) -> None:
        (file, name), (status, message) = identify(test), self.outcome
        self.report.inspect_test(test)
        self.report.case(file, name, "broken" if status == "failed" and not name else status, message)
        self.test = None


def load_file(unittest: Any, file: str) -> Any:
    import inspect

    folder, name = os.path.split(os.path.splitext(file)[0])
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


def load_files(unittest: Any, files: list[str]) -> Any:
    """Discovery by itself passes over a folder that is no package, and over plain test functions."""

    def standing_for(file: str, error: BaseException | None) -> Any:
        def load() -> None:
            if error:
                raise error

        test = unittest.FunctionTestCase(load, description=file)
        test.ues_file = file
        return test

    suite = unittest.TestSuite()
    for file in files:
        try:
            suite.addTest(load_file(unittest, file))
            suite.addTests([standing_for(file, None)] if is_script(file) else [])
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a test file can raise anything as it loads
            suite.addTest(standing_for(file, error))
    return suite


def cases_in(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from cases_in(test) if hasattr(test, "addTest") else [test]


def follow_unittest(unittest: Any) -> None:
    framework = [builtins, math, unittest, unittest.case, unittest.TestCase, unittest.TestSuite, unittest.TestResult]
    ORIGINALS.extend((it, functions(it)) for it in [*framework, unittest.TestLoader, unittest.TextTestResult])
    run, create = unittest.TextTestRunner.run, unittest.TestProgram.createTests

    def create_tests(program: Any, from_discovery: bool = False, **options: Any) -> None:
        is_ours = "UES_REPORT" in os.environ
        if is_ours:
            put_project_first()
        found = orders()["found"] if is_ours and from_discovery else None
        discovered = []
        if found is None or orders()["files"] is None:
            create(program, from_discovery, **options)
            discovered = [program.test]
        if found is not None:
            program.test = load_files(unittest, found)
            # Discovery alone knows the tests that a package gathers. What stops a file from loading is told once.
            loaded = {identify(test) for test in cases_in(program.test)}
            others = [test for test in cases_in(discovered) if identify(test) not in loaded]
            program.test.addTests(test for test in others if identify(test)[1] or not found)

    def prune(suite: Any, report: Report) -> None:
        if type(suite) is unittest.TestSuite:
            for inner in suite._tests:
                prune(inner, report)
            suite._tests = [it for it in suite._tests if not isinstance(it, unittest.TestCase) or report.wants(*identify(it))]

    def run_and_report(runner: Any, suite: Any) -> Any:
        if "UES_REPORT" not in os.environ:
            return run(runner, suite)
        report, make = Report(), runner._makeResult
        runner._makeResult, runner.failfast = lambda: Listener(report, make()).result, False
        try:
            report.write(type="begin")
            report.inspect_framework()
            prune(suite, report)
            result = run(runner, suite)
            report.finish(not result.shouldStop)
            return result
        finally:
            report.close()

    unittest.TextTestRunner.run, unittest.TestProgram.createTests = run_and_report, create_tests


def parameters(item: Any) -> str:
    """A last line with the plain values that a parametrized test was given, which a short traceback leaves out."""
    import ast

    told = []
    for name, value in getattr(getattr(item, "callspec", None), "params", {}).items():
        with contextlib.suppress(Exception):
            text = repr(value)
            ast.literal_eval(text[:200])
            told.append(f"{name} = {text[:200]}")
    return f"\nGiven: {'; '.join(told)}" if told else ""


def plugin_for(pytest: Any, report: Report) -> Any:
    class Plugin:
        root = ""
        outcomes: dict[str, tuple[str, str]] = {}  # noqa: RUF012 - the class is made for one run
        parts: Counter[str] = Counter()  # noqa: RUF012
        item: Any = None

        def identify(self, node: str) -> tuple[str, str]:
            file, _, name = node.partition("::")
            return os.path.normpath(os.path.join(self.root, file)), name

        def pytest_configure(self, config: Any) -> None:
            self.root = str(config.rootdir)
            # A test that never ran is unknown, so none is left out for another's failure.
            config.option.maxfail, config.option.continue_on_collection_errors = 0, True
            if config.option.tbstyle in ("auto", "no", "line"):
                config.option.tbstyle = "short"

        def pytest_sessionstart(self) -> None:
            report.write(type="begin")

        def pytest_collectreport(self, report: Any) -> None:
            collected(self.identify(report.nodeid), report)

        @pytest.hookimpl(trylast=True)  # type: ignore[untyped-decorator]
        def pytest_collection_modifyitems(self, items: list[Any]) -> None:
            items[:] = [item for item in items if report.wants(*self.identify(item.nodeid))]
            report.inspect_framework()

        def pytest_runtest_logstart(self, nodeid: str) -> None:
            report.start(*self.identify(nodeid))

        @pytest.hookimpl(hookwrapper=True)  # type: ignore[untyped-decorator]
        def pytest_runtest_call(self, item: Any) -> Iterator[None]:
            self.item = item
            report.inspect_test(getattr(item, "instance", None))
            yield

        def pytest_runtest_logreport(self, report: Any) -> None:
            tested(self, report)

        def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
            report.finish(exitstatus in (0, 1, NO_TESTS))
            # A file of bare assertions is a test too, and the host knows a run without any.
            session.exitstatus = 0 if exitstatus == NO_TESTS else session.exitstatus

        def pytest_unconfigure(self) -> None:
            report.close()

    def collected(test: tuple[str, str], outcome: Any) -> None:
        if not report.wants_file(test[0]) and test[0].endswith(".py"):
            return
        is_module = outcome.nodeid.endswith(".py") and "__init__" not in outcome.nodeid and os.path.isfile(test[0])
        if not outcome.passed:
            report.case(*test, "broken" if outcome.failed else "skipped", outcome.longreprtext)
        elif is_module and is_script(test[0]):
            report.case(*test, "passed")

    def tested(plugin: Plugin, outcome: Any) -> None:
        node, (file, name) = outcome.nodeid, plugin.identify(outcome.nodeid)
        status = outcome.outcome if outcome.outcome in ("passed", "failed") else "skipped"
        message = outcome.longreprtext if outcome.failed else ""
        if outcome.failed and plugin.item and plugin.item.nodeid == node:
            message += parameters(plugin.item)
        if outcome.outcome == "rerun":
            plugin.outcomes[node] = "rerun", ""
        elif hasattr(outcome, "context"):
            plugin.parts[node] += 1
            report.case(file, f"{name}[{plugin.parts[node]}]", status, message)
        elif outcome.when == "setup" or outcome.when == "call" or outcome.failed and plugin.outcomes[node][0] != "failed":
            plugin.outcomes[node] = status, message
        if outcome.when == "teardown" and plugin.outcomes.get(node, ("rerun",))[0] != "rerun":
            report.case(file, name, *plugin.outcomes.pop(node))
        elif outcome.failed and outcome.when not in ("setup", "call", "teardown"):
            report.case(file, name, status, message)

    return Plugin()


def follow_pytest(config: Any) -> None:
    create = config.get_config

    def create_and_follow(*arguments: Any, **options: Any) -> Any:
        made = create(*arguments, **options)
        if "UES_REPORT" in os.environ:
            pytest, _ = importlib.import_module("pytest"), importlib.import_module("unittest")
            framework = [pytest, pytest.Function, importlib.import_module("_pytest.reports").TestReport]
            framework += [importlib.import_module(f"_pytest.{name}") for name in ("runner", "outcomes", "python")]
            ORIGINALS.extend((it, functions(it)) for it in framework)
            put_project_first()
            made.pluginmanager.register(plugin_for(pytest, Report()), "ues")
        return made

    config.get_config = create_and_follow
