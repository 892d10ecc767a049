"""The environment in which UES and Pi see only the scripted model."""

import json
import os
from pathlib import Path

# Enough for toolchains to be found. API keys, proxies and UES's own variables stay out.
INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "CARGO_HOME")
INHERITED_PREFIXES = ("RUSTUP_", "PYENV_", "CARGO_REGISTRIES_")


def isolated_environment(folder: Path, base_url: str) -> dict[str, str]:
    """Makes `folder` the home of all config and state, and returns the whole environment."""
    provider = {
        "api": "openai-completions",
        "baseUrl": base_url,
        "apiKey": "none",
        "models": [{"id": "replay"}],
    }
    settings = {"defaultProvider": "scripted", "defaultModel": "replay"}
    pi = folder / "pi"
    pi.mkdir(parents=True)
    (pi / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
    (pi / "settings.json").write_text(json.dumps(settings))

    env = {
        name: value
        for name, value in os.environ.items()
        if name in INHERITED or name.startswith(INHERITED_PREFIXES)
    }
    for kind in ("config", "state", "cache"):
        (folder / kind).mkdir()
        env[f"XDG_{kind.upper()}_HOME"] = str(folder / kind)
    return env | {
        "PI_CODING_AGENT_DIR": str(pi),
        "PI_OFFLINE": "1",
        "CARGO_NET_OFFLINE": "true",
    }
