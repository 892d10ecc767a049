"""Puts a run's records into ATIF, Harbor's format for trajectories."""

import json

from harbor.models.trajectories import Agent, FinalMetrics, Metrics, Step, Trajectory

from ues_harbor.records import Event, Records, Reply

NOTES = (
    "UES records no prompts, replies or tool calls. An agent step with metrics is one turn of a role. Its message is "
    "empty, unless the report quotes that role's last words. System steps are the other events of UES's trace."
)


def trajectory(instruction: str, agent: Agent, records: Records) -> Trajectory:
    result, usage = records.result, records.usage
    steps = [Step(step_id=1, source="user", message=instruction)]
    last_of_role: dict[str, Step] = {}
    for event in records.trace:
        if reply := event.reply:
            last_of_role[reply.role] = reply_step(len(steps) + 1, event, reply)
            steps.append(last_of_role[reply.role])
        else:
            steps.append(system_step(len(steps) + 1, event))
    if result:
        for statement in result.report.statements:
            if step := last_of_role.get(statement.role):
                step.message = statement.text
        steps.append(Step(step_id=len(steps) + 1, source="agent", message=result.text, llm_call_count=0))

    totals = FinalMetrics(total_steps=len(steps))
    if usage:
        totals.total_prompt_tokens = usage.input_tokens
        totals.total_completion_tokens = usage.output_tokens
        totals.total_cost_usd = usage.known_cost
    trace_id = records.trace[0].trace_id if records.trace else None
    return Trajectory(session_id=trace_id, agent=agent, steps=steps, notes=NOTES, final_metrics=totals)


def reply_step(number: int, event: Event, reply: Reply) -> Step:
    usage = reply.usage
    metrics = Metrics(
        prompt_tokens=usage.input_tokens, completion_tokens=usage.output_tokens, cost_usd=usage.known_cost
    )
    return Step(
        step_id=number,
        timestamp=event.at,
        source="agent",
        message="",
        # ATIF forbids metrics on a step that asked no model.
        metrics=metrics if usage.requests else None,
        llm_call_count=usage.requests,
        extra={"role": reply.role, "stop": reply.stop, "tool_calls": usage.tool_calls},
    )


def system_step(number: int, event: Event) -> Step:
    message = f"{event.type}: {json.dumps(event.payload, ensure_ascii=False)}"
    return Step(step_id=number, timestamp=event.at, source="system", message=message, extra={"event": event.type})
