"""Reads what a run leaves behind: its report, its error and its trace."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError
from pydantic.alias_generators import to_camel


class Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Usage(Record):
    input_tokens: int
    output_tokens: int
    cost: float
    requests: int
    tool_calls: int

    @property
    def known_cost(self) -> float | None:
        """Pi gives 0 for a model whose price it does not know."""
        return self.cost or None


class Reason(Record):
    code: str
    message: str
    effect: str


class Statement(Record):
    role: str
    text: str


class Report(Record):
    verdict: Literal["PASS", "PARTIAL", "FAIL", "BLOCKED"]
    reasons: list[Reason]
    changed_files: list[str]
    statements: list[Statement] = []
    patch: str | None = None
    attempts: int
    usage: Usage
    strategy: str
    profile: str
    duration_ms: int
    trace_id: str = Field(alias="traceID")


class Result(Record):
    """The last line of `ues run --events`."""

    report: Report
    text: str


class Problem(Record):
    cause: str | None = None
    message: str
    hint: str | None = None


class Failure(Record):
    """What `ues run --events` prints when a run cannot start."""

    error: Problem


class Reply(Record):
    """One turn of a role, which with tools may take many requests."""

    role: str
    stop: str
    usage: Usage


class Event(Record):
    trace_id: str = Field(alias="traceID")
    type: str
    at: str
    payload: JsonValue = None

    @property
    def reply(self) -> Reply | None:
        return Reply.model_validate(self.payload) if self.type == "reply" else None


def lines_of[T: Record](kind: type[T], file: Path) -> Iterator[T]:
    """Passes over lines of other kinds, and one that a kill cut short."""
    for line in file.read_bytes().splitlines() if file.is_file() else []:
        try:
            yield kind.model_validate_json(line)
        except ValidationError:
            continue


@dataclass(frozen=True)
class Records:
    result: Result | None
    problem: Problem | None
    trace: list[Event]

    @classmethod
    def read(cls, folder: Path) -> Self:
        result = next(lines_of(Result, folder / "events.jsonl"), None)
        failure = next(lines_of(Failure, folder / "stderr.txt"), None)
        # A trace's name starts with its time, so that of a killed run is the last.
        traces = sorted(folder.glob("traces/*.jsonl"))
        traces = [file for file in traces if result is None or file.stem == result.report.trace_id]
        return cls(result, failure.error if failure else None, list(lines_of(Event, traces[-1])) if traces else [])

    @property
    def usage(self) -> Usage | None:
        """Without a report, that of the replies which had ended."""
        if self.result:
            return self.result.report.usage
        spent = [reply.usage for event in self.trace if (reply := event.reply)]
        if not spent:
            return None
        return Usage.model_validate(
            {to_camel(name): sum(getattr(usage, name) for usage in spent) for name in Usage.model_fields}
        )
