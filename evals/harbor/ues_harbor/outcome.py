"""Tells Harbor how a run ended: in the trial's result, and by an error where the model had no fair try."""

from harbor.agents.installed.base import (
    ApiUsageLimitError,
    ModelNotFoundError,
    NonZeroAgentExitCodeError,
    UnknownApiError,
)
from harbor.models.agent.context import AgentContext

from ues_harbor.records import Records

# Harbor decides by the type of an error whether to retry a trial, and whether its reward counts.
ERRORS: dict[str, type[NonZeroAgentExitCodeError]] = {
    "provider-error": UnknownApiError,
    "quota-exhausted": ApiUsageLimitError,
    "no-model": ModelNotFoundError,
    "unknown-model": ModelNotFoundError,
    "no-pi": NonZeroAgentExitCodeError,
    "pi-failed": NonZeroAgentExitCodeError,
    "host-error": NonZeroAgentExitCodeError,
}


def error_of(records: Records, status: int, output: str) -> NonZeroAgentExitCodeError | None:
    """UES exits 1 for any verdict but PASS, so its status alone shows no fault."""
    if records.result:
        for reason in records.result.report.reasons:
            if reason.effect == "blocks" and reason.code in ERRORS:
                return ERRORS[reason.code](f"{reason.message} [{reason.code}]")
        return None
    if problem := records.problem:
        kind = ERRORS.get(problem.cause or "", NonZeroAgentExitCodeError)
        return kind(f"UES could not start: {problem.message} [{problem.cause}]")
    return NonZeroAgentExitCodeError(f"UES ended with status {status} and no verdict: {output.strip()[-2000:]}")


def fill(context: AgentContext, records: Records, patch_applied: bool) -> None:
    facts: dict[str, object] = {"verdict": None, "reasons": [], "patch_applied": patch_applied}
    if records.result:
        report = records.result.report
        facts |= {"verdict": report.verdict, "reasons": [reason.code for reason in report.reasons]}
        facts |= report.model_dump(
            include={"changed_files", "attempts", "strategy", "profile", "duration_ms", "trace_id"}
        )
    if usage := records.usage:
        context.n_input_tokens = usage.input_tokens
        context.n_output_tokens = usage.output_tokens
        context.cost_usd = usage.known_cost
        facts |= {"requests": usage.requests, "tool_calls": usage.tool_calls}
    context.metadata = {"ues": facts}
