"""The real Harbor, UES and Pi, with stand-ins for the container and the model."""

import json
import sys

import pytest
from jobs import KEY, eval_report, harbor, run_ues, write_task
from scripted_model import HANGS, INPUT_TOKENS, OUTPUT_TOKENS, REFUSES, VETOES, scripted_model

TASK = "The total of several shifts only counts the last one. Fix it."
AWKWARD = f"--help '\" $(touch /app/made) `touch /app/made`; $HOME \\n * đ\n\n{TASK}\n"
PROJECT = {".gitignore", "README.md", "tests", "timesheet"}

BASHRC = """case $- in *i*) ;; *) return ;; esac
echo Welcome
cd /
export CONDA_PREFIX=/opt/conda/envs/testbed CONDA_DEFAULT_ENV=testbed PATH=/opt/conda/envs/testbed/bin:$PATH
"""


def add_conda_environment(root):
    """The tests can import `only_in_testbed` only with that environment's Python."""
    (root / "container-home/.bashrc").write_text(BASHRC)
    prefix = root / "opt/conda/envs/testbed"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "only_in_testbed.py").touch()
    for name in ("python", "python3"):
        real = f"{sys.base_prefix}/bin/python3"
        (prefix / "bin" / name).write_text(
            f'#!/bin/sh\nPYTHONPATH=/opt/conda/envs/testbed:$PYTHONPATH exec {real} "$@"\n'
        )
        (prefix / "bin" / name).chmod(0o755)
    (root / "app/tests/__init__.py").write_text("import only_in_testbed\n")
    verifier = root.parents[1] / "tests/test.sh"
    verifier.write_text(verifier.read_text().replace("python3", "/opt/conda/envs/testbed/bin/python"))


@pytest.fixture(scope="module")
def model():
    with scripted_model() as server:
        yield server


@pytest.fixture(scope="module")
def trials(tmp_path_factory, model):
    top = tmp_path_factory.mktemp("defaults")
    add_conda_environment(write_task(top / "tasks/conda", f"{TASK} We are in Condaville."))
    root = write_task(top / "tasks/no-git", AWKWARD, git=False)
    (root / "app/.ues-memory").mkdir()
    write_task(top / "tasks/vetoed", f"{TASK} We are in {VETOES}.")
    write_task(top / "tasks/refused", f"{TASK} We are in {REFUSES}.")
    write_task(top / "tasks/slow", f"{TASK} We are in {HANGS}.", timeout=40)
    write_task(top / "tasks/misjudged", f"{TASK} The verifier wants more.")
    (top / "tasks/misjudged/tests/test.sh").write_text("#!/bin/bash\necho 0 > /logs/verifier/reward.txt\n")
    return run_ues(top, model)


@pytest.fixture(scope="module")
def other_trials(tmp_path_factory):
    top = tmp_path_factory.mktemp("options")
    write_task(top / "tasks/vetoed", f"{TASK} We are in {VETOES}.", git=False)
    write_task(top / "tasks/stopped", f"{TASK} We are in {HANGS}.", git=False, timeout=20)
    write_task(top / "tasks/too-long", "Fix it. " * 14_000 + "\nThat is all.")
    with scripted_model() as model:
        return run_ues(top, model, "apply_failed=true", "time_limit=600")


def test_a_task_is_solved_with_the_python_that_bashrc_activates(trials):
    trial = trials["conda"]
    assert (trial.error, trial.reward, trial.ues["verdict"]) == (None, 1, "PASS")
    assert "verified" in trial.ues["reasons"]
    assert trial.ues["changed_files"] == ["timesheet/shifts.py"]
    assert trial.files == PROJECT | {".git"}
    assert trial.result.agent_info.name == "ues"
    assert trial.result.agent_info.version[0].isdigit()


def test_the_tokens_are_those_that_the_server_counted(trials, model):
    asked = sum("Condaville" in json.dumps(request) for request in model.requests)
    spent = trials["conda"].result.agent_result
    assert asked >= 2
    assert (spent.n_input_tokens, spent.n_output_tokens) == (asked * INPUT_TOKENS, asked * OUTPUT_TOKENS)
    # Harbor adds these up from the trajectory's steps.
    assert spent.model_usage["openai/small"].n_input_tokens == spent.n_input_tokens
    assert spent.cost_usd is None


def test_the_trajectory_goes_from_the_task_through_the_roles_to_the_verdict(trials):
    trajectory = trials["conda"].valid_trajectory()
    first, *steps, last = trajectory["steps"]
    assert (first["source"], TASK in first["message"]) == ("user", True)
    assert {"executor", "verifier"} <= {step["extra"].get("role") for step in steps}
    assert "PASS" in last["message"] and "total += " in last["message"]
    assert trajectory["session_id"] == trials["conda"].ues["trace_id"]


def test_a_folder_without_git_gains_only_the_change(trials):
    trial = trials["no-git"]
    assert (trial.error, trial.reward, trial.ues["verdict"]) == (None, 1, "PASS")
    assert trial.ues["reasons"] == ["verified"]
    assert trial.files == PROJECT | {".ues-memory"}


def test_the_instruction_reaches_the_model_as_text(trials, model):
    line = json.dumps(AWKWARD.splitlines()[0])[1:-1]
    assert any(line in json.dumps(request) for request in model.requests)
    assert "made" not in trials["no-git"].files


def test_a_model_with_tools_solves_a_project_in_another_folder(tmp_path):
    root = write_task(tmp_path / "tasks/tools", TASK)
    (root / "app").rename(root / "project")
    (root / "app").mkdir()
    verifier = tmp_path / "tasks/tools/tests/test.sh"
    verifier.write_text(verifier.read_text().replace("ls -A", "cd /project\nls -A"))
    with scripted_model() as model:
        trial = run_ues(tmp_path, model, "strategy=agent", "context_window=65536", "dir=/project")["tools"]
    assert (trial.error, trial.reward, trial.ues["verdict"]) == (None, 1, "PASS")
    assert (trial.ues["strategy"], trial.ues["tool_calls"]) == ("agent", 1)
    assert trial.result.agent_result.n_input_tokens == len(model.requests) * INPUT_TOKENS
    assert trial.files == PROJECT | {".git"}
    trial.valid_trajectory()


def test_a_fail_is_no_error_and_leaves_its_attempt_in_the_logs(trials):
    trial = trials["vetoed"]
    assert (trial.error, trial.reward, trial.ues["verdict"]) == (None, 0, "FAIL")
    assert "vetoed" in trial.ues["reasons"]
    assert any("total += " in patch.read_text() for patch in trial.folder.glob("agent/ues/work/_attempts/*"))
    assert trial.result.agent_result.n_input_tokens > 0
    trial.valid_trajectory()


def test_a_failed_attempt_is_graded_on_request(other_trials):
    trial = other_trials["vetoed"]
    assert (trial.error, trial.reward, trial.ues["verdict"], trial.ues["patch_applied"]) == (None, 1, "FAIL", True)


def test_a_providers_failure_does_not_count_against_the_model(trials):
    trial = trials["refused"]
    assert (trial.error, trial.ues["verdict"]) == ("UnknownApiError", "BLOCKED")
    assert not trial.result.exception_info.policy.has_valid_reward


def test_the_key_reaches_the_server_and_no_file(trials, model):
    assert {request["authorization"] for request in model.requests} == {f"Bearer {KEY}"}
    job = trials["refused"].folder.parent
    assert [file for file in job.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()] == []


def test_ues_keeps_its_best_change_before_harbors_timeout(trials):
    trial = trials["slow"]
    assert (trial.error, trial.reward, trial.ues["verdict"]) == (None, 1, "PARTIAL")


def test_harbors_timeout_ends_ues_before_the_verifier_starts(other_trials):
    trial = other_trials["stopped"]
    assert (trial.error, trial.ues["verdict"]) == ("AgentTimeoutError", "BLOCKED")
    assert "interrupted" in trial.ues["reasons"]
    assert (trial.folder / "verifier/running.txt").read_text() == ""
    assert (trial.reward, trial.files) == (0, PROJECT)
    trial.valid_trajectory()


def test_a_run_that_cannot_start_is_an_error_with_its_cause(other_trials):
    trial = other_trials["too-long"]
    assert (trial.error, trial.ues["verdict"]) == ("NonZeroAgentExitCodeError", None)
    assert "task-too-long" in trial.result.exception_info.exception_message
    trial.valid_trajectory()


def test_eval_report_reads_a_job_back(trials, tmp_path):
    report, text, warnings = eval_report(tmp_path, trials["conda"])
    totals = report["summary"]["modes"]["ues"]
    assert [totals[name] for name in ("runs", "passed", "falsePasses", "falseRefusals")] == [5, 3, 1, 1]
    spent = [trial.result.agent_result for task, trial in trials.items() if task != "refused"]
    assert totals["tokens"] == sum(it.n_input_tokens + it.n_output_tokens for it in spent)
    assert totals["durationMs"] > trials["slow"].ues["duration_ms"]
    assert "| tasks | UES | 3 of 5 | 1 | 1 | 0 |" in text
    assert "1 UnknownApiError" in warnings


def test_eval_report_compares_ues_with_another_agent(trials, tmp_path):
    idle = harbor(trials["conda"].folder.parents[1], "idle", "--agent", "nop")
    report, text, _ = eval_report(tmp_path, trials["conda"], idle["conda"])
    compared = report["summary"]["confidence"]
    assert (compared["pairs"], compared["wins"], compared["losses"]) == (5, 3, 0)
    assert "| tasks | nop (no model) | 0 of 6 |  |  | 0 |" in text
