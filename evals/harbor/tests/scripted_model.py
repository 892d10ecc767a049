"""An OpenAI-compatible server on loopback, whose answer depends on a word in the task."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20

FIX = """```python
def total_minutes(shifts: list[str]) -> int:
    total = 0
    for shift in shifts:
        total += shift_length(shift)
    return total
```"""

FIX_BY_TOOL = {
    "name": "bash",
    "arguments": json.dumps({"command": "sed -i 's/total = shift/total += shift/' */shifts.py"}),
}

# The words. With none of them, the model mends the sample project and approves of that.
VETOES, HANGS, REFUSES = "Vetoville", "Hangville", "Refuseville"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.path != "/v1/chat/completions":
            return self.send_error(404)
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append({"authorization": self.headers["authorization"], **request})
        prompt = json.dumps(request["messages"])
        if REFUSES in prompt:
            # Some providers repeat the key that they turn down.
            error = {"error": {"message": f"Incorrect API key provided: {self.headers['authorization']}"}}
            return self.answer(401, "application/json", json.dumps(error))
        if "UES role: executor" in json.dumps(request["messages"][0]):
            if request.get("tools") and request["messages"][-1]["role"] != "tool":
                call = {"index": 0, "id": "fix", "type": "function", "function": FIX_BY_TOOL}
                return self.reply({"tool_calls": [call]}, "tool_calls")
            text = "Done." if request.get("tools") else FIX
        elif HANGS in prompt:
            return self.server.closing.wait()
        else:
            text = "It miscounts night shifts.\nUES_VERDICT: FAIL" if VETOES in prompt else "UES_VERDICT: PASS"
        return self.reply({"content": text}, "stop")

    def reply(self, message, finish_reason):
        chunk = {
            "choices": [{"index": 0, "delta": {"role": "assistant", **message}, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
        }
        return self.answer(200, "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")

    def answer(self, status, kind, body):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.closing = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
