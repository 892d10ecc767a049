// The events in which a model streams one step. `id` is unique to the reply.
// A step is {"say": TEXT}, {"run": COMMAND}, or {"tool": NAME, "input": {...}}, for Codex with its "namespace".

export function anthropicMessages({ say, run, tool = run && "Bash", input = { command: run } }, id) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model: "scripted", content: [], usage };
  const [block, delta] = tool
    ? [
        { type: "tool_use", id: `toolu_${id}`, name: tool, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: say },
      ];
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

export function openaiResponses({ say, run, tool = run && "exec_command", input, namespace }, id) {
  const response = { id: `resp_${id}`, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } };
  const values = JSON.stringify(input ?? { cmd: run, login: false, yield_time_ms: 30_000 });
  const item = tool
    ? { type: "function_call", call_id: `call_${id}`, namespace, name: tool, arguments: values }
    : { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text: say }] };
  return [
    { type: "response.created", response },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response },
  ];
}
