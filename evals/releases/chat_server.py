"""An OpenAI-compatible chat server on loopback whose answers come from a function."""

import json
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Conversation:
    system_prompt: str
    tool_results: list[str]


@dataclass(frozen=True)
class Bash:
    """An answer that calls the bash tool. Any other answer is plain text."""

    command: str


Script = Callable[[Conversation], str | Bash]


@contextmanager
def serve(script: Script) -> Iterator[str]:
    """Yields the base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = self.rfile.read(int(self.headers["Content-Length"]))
            stream = _encode(script(_decode(request)))
            # UES may stop Pi in the middle of a request.
            with suppress(ConnectionError):
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                self.wfile.write(stream)

        def log_message(self, format: str, *args: object) -> None:
            """Keeps the access log out of the results."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def _decode(request: bytes) -> Conversation:
    system: list[str] = []
    results: list[str] = []
    for message in json.loads(request)["messages"]:
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "\n".join(part.get("text", "") for part in text)
        match message["role"]:
            case "system" | "developer":
                system.append(text)
            case "tool":
                results.append(text)
    return Conversation("\n".join(system), results)


def _encode(answer: str | Bash) -> bytes:
    delta: dict[str, object] = {"role": "assistant"}
    if isinstance(answer, Bash):
        function = {
            "name": "bash",
            "arguments": json.dumps({"command": answer.command}),
        }
        call = {"id": uuid.uuid4().hex, "type": "function", "function": function}
        delta["tool_calls"] = [{"index": 0, **call}]
    else:
        delta["content"] = answer
    reason = "tool_calls" if isinstance(answer, Bash) else "stop"
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
