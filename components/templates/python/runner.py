"""Knows a test runner. This one is a `run-tests.sh` that prints `PASS name` or `FAIL name: why`, and then `DONE`."""

from wit_world import exports
from wit_world.exports.runner import Check, Results, Run, Status, Survey, Test
from wit_world.imports import tree

STATUSES = {"PASS": Status.PASSED, "FAIL": Status.FAILED}


class Runner(exports.Runner):
    def detect(self) -> Survey:
        checks = [Check("sh run-tests.sh", "")] if "run-tests.sh" in tree.files(tree.Side.AFTER) else []
        return Survey(checks, test_files=["run-tests.sh", "**/*.check"], report_files=[])

    def read(self, run: Run) -> Results | None:
        lines, tests = run.output.splitlines(), []
        for line in lines:
            word, _, rest = line.partition(" ")
            name, _, message = rest.partition(": ")
            if word in STATUSES:
                tests.append(Test(None, None, name, STATUSES[word], message))
        return Results(tests, is_complete="DONE" in lines) if tests else None
