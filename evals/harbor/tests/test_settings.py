"""What the adapter makes of a model's name, its options and Harbor's timeouts."""

import json
import os
import subprocess

import pytest
from harbor.models.trial.config import AgentConfig, TaskConfig, TrialConfig

from ues_harbor import Ues
from ues_harbor.pi_setup import KEY_VARIABLE, PROVIDERS, pi_setup
from ues_harbor.time_limit import time_limit


def setup_for(folder, model, **kwargs):
    agent = Ues(logs_dir=folder, model_name=model, **kwargs)
    return pi_setup(agent.model_connection, agent.options), agent.model_connection.env


@pytest.fixture(autouse=True)
def no_providers_of_the_user(monkeypatch):
    for name in [name for name in os.environ if name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE"))]:
        monkeypatch.delenv(name)


def test_pi_knows_each_hosted_provider_by_the_name_that_it_is_given(tmp_path):
    providers = {}
    for name in ["anthropic", "openai", *PROVIDERS]:
        setup, env = setup_for(tmp_path, f"{name}/some-model", model_api_key_name="MINE", extra_env={"MINE": "hush"})
        assert env == {KEY_VARIABLE: "hush"}
        assert "hush" not in str(setup.files)
        providers |= json.loads(setup.files["models.json"])["providers"]
    (tmp_path / "models.json").write_text(json.dumps({"providers": providers}))
    env = {"PATH": os.environ["PATH"], "PI_CODING_AGENT_DIR": str(tmp_path), KEY_VARIABLE: "hush"}
    env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    listed = subprocess.run(["pi", "--list-models"], env=env, capture_output=True, text=True, check=True).stdout
    assert {line.split()[0] for line in listed.splitlines()[1:]} == {"anthropic", "openai", *PROVIDERS.values()}


def test_a_server_gets_no_key_of_another_provider(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hush")
    setup, env = setup_for(tmp_path, "Qwen/Coder", base_url="http://127.0.0.1:8000/v1")
    assert (setup.model, env) == ("server/Qwen/Coder", {})


def test_a_binary_for_another_system_is_refused_before_any_trial(tmp_path):
    (tmp_path / "ues").write_text("#!/usr/bin/env node\n")
    with pytest.raises(ValueError, match="not a Linux binary"):
        Ues.preflight({"binary": str(tmp_path / "ues")})


@pytest.mark.parametrize(
    ("task", "agent", "trial", "limit"),
    [
        ("", {}, {}, None),
        ("timeout_sec = 900", {}, {}, 870),
        ("timeout_sec = 40", {}, {}, 30),
        ("timeout_sec = 900", {"override_timeout_sec": 200}, {"timeout_multiplier": 2}, 370),
        ("timeout_sec = 900", {"max_timeout_sec": 100}, {"timeout_multiplier": 2, "agent_timeout_multiplier": 3}, 270),
    ],
)
def test_the_time_limit_is_just_under_harbors_timeout(tmp_path, task, agent, trial, limit):
    (tmp_path / "task.toml").write_text(f"[agent]\n{task}\n")
    config = TrialConfig(task=TaskConfig(path=tmp_path), agent=AgentConfig(**agent), **trial)
    (tmp_path / "config.json").write_text(config.model_dump_json())
    assert time_limit(tmp_path) == limit
