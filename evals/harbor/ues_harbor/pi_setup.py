"""Turns Harbor's model, address and key into Pi's settings."""

import json
from dataclasses import dataclass

from harbor.agents.agent_auth_resolution import ModelConnectionSpec, ResolvedModelConnection
from harbor.models.model_api_format import ModelApiFormat

from ues_harbor.options import Options

# Pi's files only name this variable, so the key is in no file and on no command line of ours.
KEY_VARIABLE = "UES_MODEL_API_KEY"

APIS = {
    ModelApiFormat.OPENAI_CHAT_COMPLETIONS: "openai-completions",
    ModelApiFormat.OPENAI_RESPONSES: "openai-responses",
    ModelApiFormat.ANTHROPIC_MESSAGES: "anthropic-messages",
}

CONNECTION = ModelConnectionSpec(
    supported_api_formats=list(APIS),
    default_api_format_by_provider={"anthropic": ModelApiFormat.ANTHROPIC_MESSAGES},
    api_key_destination_names={"default": KEY_VARIABLE},
    base_url_destination_names={"default": None},
)

# Pi's name for a provider, where it is not Harbor's.
PROVIDERS = {
    "fireworks_ai": "fireworks",
    "gemini": "google",
    "moonshot": "moonshotai",
    "nvidia_nim": "nvidia",
    "vercel_ai_gateway": "vercel-ai-gateway",
}

# What Pi keeps free, and keeps whole, when it compacts. Its own defaults do not fit in a small window.
COMPACTION_TOKENS = 16_384


@dataclass(frozen=True)
class PiSetup:
    model: str
    """As `ues run --model` takes it."""
    files: dict[str, str]
    """The content of Pi's folder."""


def pi_setup(connection: ResolvedModelConnection, options: Options) -> PiSetup:
    if not connection.model_id:
        raise ValueError("UES needs a model; name one with --model PROVIDER/ID")
    entry: dict[str, object] = {"apiKey": f"${KEY_VARIABLE}"} if connection.api_key else {}
    settings: dict[str, object] = {}

    if address := connection.user_supplied_base_url:
        provider, model_id = "server", connection.model_id
        model: dict[str, object] = {"id": model_id, "reasoning": options.reasoning_effort not in (None, "off")}
        if options.context_window:
            model["contextWindow"] = options.context_window
            tokens = min(options.context_window // 4, COMPACTION_TOKENS)
            settings["compaction"] = {"reserveTokens": tokens, "keepRecentTokens": tokens}
        api = APIS[connection.model_api_format or ModelApiFormat.OPENAI_CHAT_COMPLETIONS]
        # Pi hides a model that has no key, even if its server wants none.
        entry = {"baseUrl": address, "api": api, "models": [model], "apiKey": "none", **entry}
    elif connection.provider:
        provider, model_id = PROVIDERS.get(connection.provider, connection.provider), connection.model_id
    else:
        # Harbor leaves a name whole when it does not know the provider. Pi may know it.
        provider, _, model_id = connection.model_id.partition("/")
        if not model_id:
            raise ValueError(f"`{provider}` names no provider; write PROVIDER/ID, or give --base-url")

    models = {"providers": {provider: entry} if entry else {}}
    return PiSetup(f"{provider}/{model_id}", {"models.json": json.dumps(models), "settings.json": json.dumps(settings)})
