"""Records the calls that tests make to some functions. As a program, it runs a job of calls on their versions."""

from __future__ import annotations

import importlib
import io
import itertools
import json
import math
import os
import signal
import sys
import threading
import time
import types
from typing import Any

MAX_CALLS = 1000
MAX_ITEMS = 300
MAX_BYTES = 20_000
# Seconds of the processor for one call: at first, for a rival, and before the new code is said to hang.
BRIEF, BRIEFER, LONG = 0.05, 0.01, 1.5
MAX_HANGS = 4
EFFECTS = ("os.", "shutil.", "subprocess.", "socket.", "ctypes.", "sqlite3.", "webbrowser.", "builtins.input")
READS = ("os.listdir", "os.scandir", "os.walk")


def shown(value: Any, depth: int = 0) -> str:
    """An object by what it holds, since its address differs each time."""
    if isinstance(value, (type, types.FunctionType, types.ModuleType)):
        return value.__name__
    if any("__repr__" in vars(it) for it in type(value).__mro__[:-1]):
        return repr(value)[:MAX_BYTES]
    fields = getattr(value, "__dict__", {}) if depth < 3 else {}
    return f"{type(value).__name__}({', '.join(f'{name}={shown(it, depth + 1)}' for name, it in fields.items())})"


def encode(value: Any, to_restore: bool = False, depth: int = 0) -> Any:
    kind = type(value)
    if value is None:
        return "null"
    if kind is bool or kind is int and abs(value) < 2**63 or kind is float and math.isfinite(value):
        return {kind.__name__: value}
    if kind is str and len(value) < MAX_BYTES:
        return {"text": value}
    if kind in (list, tuple, set, dict) and len(value) <= MAX_ITEMS and depth < 8:
        if kind is dict:
            return {"map": [[encode(it, to_restore, depth + 1) for it in pair] for pair in value.items()]}
        items = sorted(value, key=repr) if kind is set else value
        return {kind.__name__: [encode(it, to_restore, depth + 1) for it in items]}
    if to_restore:
        import pickle

        return {"other": [shown(value), pickle.dumps(value).hex()]}
    if hasattr(kind, "__next__"):
        return {"other": [f"iter({[shown(it) for it in itertools.islice(value, MAX_ITEMS)]})", ""]}
    return {"other": [shown(value), ""]}


def decode(value: Any) -> Any:
    if isinstance(value, str):
        return None
    ((kind, held),) = value.items()
    if kind == "other":
        import pickle

        return pickle.loads(bytes.fromhex(held[1]))
    if kind == "map":
        return {decode(key): decode(it) for key, it in held}
    makers: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}
    return makers[kind](map(decode, held)) if kind in makers else held


def arguments_of(frame: Any) -> Any:
    code, given = frame.f_code, frame.f_locals
    names = iter(code.co_varnames)
    values = [given[name] for name in itertools.islice(names, code.co_argcount)]
    named = {name: given[name] for name in itertools.islice(names, code.co_kwonlyargcount)}
    values += given[next(names)] if code.co_flags & 4 else []
    named.update(given[next(names)] if code.co_flags & 8 else {})
    return {"arguments": [encode(it, True) for it in [*values, *named.values()]], "names": list(named)}


def record(path: str, functions: list[tuple[str, int, str]]) -> None:
    """For the file that calls this. Each function has its name, its last line, and its full name if it can be called."""
    caller: Any = sys._getframe(1)
    file, log = caller.f_code.co_filename, os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    # Tests replace the functions of `os` and `json` with mocks.
    send, dumps = os.write, json.dumps
    written: set[str] = set()
    counts: dict[str, int] = {}
    lines: set[int] = set()

    def write(what: Any) -> None:
        line = dumps(what) + "\n"
        if line not in written and len(line) < MAX_BYTES:
            written.add(line)
            send(log, line.encode())

    def step(frame: Any, event: str, _: Any) -> Any:
        if event == "line" and frame.f_lineno not in lines:
            lines.add(frame.f_lineno)
            write({"line": frame.f_lineno - 1})
        return step

    def enter(frame: Any) -> Any:
        code, outer = frame.f_code, frame.f_back
        found = [full for name, end, full in functions if name == code.co_name and code.co_firstlineno <= end]
        if found and found[0] and counts.get(found[0], 0) < MAX_CALLS:
            while outer and outer.f_code is not code:
                outer = outer.f_back
            if not outer:
                counts[found[0]] = counts.get(found[0], 0) + 1
                try:
                    write({"call": [found[0], arguments_of(frame)]})
                except Exception:  # noqa: BLE001, S110 - an argument that cannot be kept costs only that call
                    pass
        return step

    # Each changed file loads this program anew, and all share one tracer.
    files = vars(sys).setdefault("ues_recorded", {})
    files[file] = enter

    def trace(frame: Any, *_: Any) -> Any:
        own = files.get(frame.f_code.co_filename)
        return own and own(frame)

    write("loaded")
    threading.settrace(trace)
    sys.settrace(trace)


class Stopped(BaseException):
    """Ends a call, past the handlers of the code that is probed."""


class Guard:
    """Stops a call that takes too long, or that would change anything outside this process."""

    def __init__(self) -> None:
        self.is_on, self.why = False, ""
        signal.signal(signal.SIGPROF, lambda *_: self.stop("hangs"))
        signal.signal(signal.SIGALRM, lambda *_: self.stop("unknown"))
        sys.addaudithook(self.audit)

    def stop(self, why: str) -> None:
        if self.is_on:
            self.why = self.why or why
            raise Stopped

    def audit(self, event: str, details: Any) -> None:
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if writes or event.startswith(EFFECTS) and event not in READS:
            self.stop("unknown")

    def outcome(self, function: Any, call: Any, seconds: float) -> Any:
        printed = sys.stdout = io.StringIO()
        self.is_on, self.why = True, ""
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
            signal.setitimer(signal.ITIMER_REAL, seconds * 4 + 1, seconds)
            outcome = attempt(function, call, printed)
            self.is_on = False
        except Stopped:
            self.is_on = False
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        return self.why or outcome

    def outcomes(self, function: Any, calls: list[Any], seconds: float, until: float) -> list[Any]:
        """What is not the same twice is unknown."""
        found: list[Any] = []
        for call in itertools.takewhile(lambda _: time.monotonic() < until and found.count("hangs") < MAX_HANGS, calls):
            outcome = self.outcome(function, call, seconds)
            found.append(outcome if outcome == "hangs" or outcome == self.outcome(function, call, seconds) else "unknown")
        return found


def is_raised_on_purpose(trace: Any) -> bool:
    import opcode

    while trace.tb_next:
        trace = trace.tb_next
    return bool(trace.tb_frame.f_code.co_code[trace.tb_lasti] == opcode.opmap["RAISE_VARARGS"])


def attempt(function: Any, call: Any, printed: io.StringIO) -> Any:
    try:
        values = [decode(it) for it in call["arguments"]]
        before, unnamed = [shown(it) for it in values], len(values) - len(call["names"])
    except Exception:  # noqa: BLE001 - restoring an object runs its own code
        return "unknown"
    try:
        result = encode(function(*values[:unnamed], **dict(zip(call["names"], values[unnamed:]))))
        after = [shown(it) for it in values]
    except (Exception, SystemExit) as error:  # noqa: BLE001 - any error is an outcome
        return {"raises" if is_raised_on_purpose(error.__traceback__) else "crashes": type(error).__name__}
    effects = [f"prints {printed.getvalue()[:MAX_BYTES]!r}"] if printed.getvalue() else []
    effects += [f"leaves an argument as {now}" for then, now in zip(before, after) if then != now]
    return {"returns": [result, " and ".join(effects)]}


def load(path: str) -> Any:
    folder, name = os.path.split(os.path.splitext(os.path.abspath(path))[0])
    if name == "__init__":
        folder, name = os.path.split(folder)
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    sys.path[:1] = [os.getcwd(), folder]
    module = importlib.import_module(name)
    if not os.path.samefile(module.__file__ or ".", path):
        raise ImportError(f"{name} is also the name of another module")
    return module


def as_it_was(module: Any, text: str) -> dict[str, Any] | None:
    """The old file's names. It shares the new one's classes, which the recorded arguments are of."""
    names = {name: it for name, it in vars(module).items() if name.startswith("__")}
    try:
        exec(compile(text, module.__file__, "exec", dont_inherit=True), names)  # noqa: S102 - it is the project's code
    except (Exception, SystemExit):  # noqa: BLE001 - the old file may not have loaded
        return None
    return {**names, **{name: it for name, it in vars(module).items() if isinstance(it, type) and name in names}}


def define(trial: Any, text: str, beside: dict[str, Any]) -> Any:
    names, owner = dict(beside), trial["owner"]
    try:
        exec(text, names)  # noqa: S102
    except Exception:  # noqa: BLE001 - not every edit is Python
        return None
    if not owner:
        return names[trial["name"]]
    methods = [it for it in vars(names[owner]).values() if isinstance(it, (types.FunctionType, classmethod, staticmethod))]
    names[owner] = beside.get(owner)
    return getattr(methods[0], "__func__", methods[0])


def is_like(a: Any, b: Any) -> bool:
    """A first sieve. The host compares what gets through."""
    if "returns" not in a or "returns" not in b:
        return "unknown" in (a, b) or ("returns" in a) == ("returns" in b) and "hangs" not in (a, b)
    return bool(rounded(a["returns"][0]) == rounded(b["returns"][0]))


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted(map(rounded, value["map"]), key=repr) if "map" in value else rounded(*value.values())
    return [rounded(it) for it in value] if isinstance(value, list) else round(value, 6) if isinstance(value, float) else value


def run(job: Any, reply: Any) -> None:
    try:
        module = load(job["path"])
    except (Exception, SystemExit) as error:  # noqa: BLE001 - a file can raise anything as it loads
        reply({"unloadable": f"{type(error).__name__}: {error}"})
        return
    old = as_it_was(module, job["old_text"]) if job["old_text"] else None
    guard, share = Guard(), job["seconds"] / len(job["trials"])
    for at, trial in enumerate(job["trials"]):
        start, calls, function = time.monotonic(), trial["calls"], define(trial, trial["new"], vars(module))
        if not function:
            continue
        new = guard.outcomes(function, calls, BRIEF, start + share / 3)
        former = define(trial, trial["old"], old) if old and trial["old"] else None
        before = guard.outcomes(former, calls[: len(new)], BRIEFER * 2, start + share * 2 / 3) if former else []
        # What is only slow returns when it is given far longer than the old code needed.
        late = [index for index, it in enumerate(new) if it == "hangs"]
        tried = next((index for index in late if index < len(before) and "returns" in before[index]), None)
        for index in late:
            new[index] = guard.outcome(function, calls[index], LONG) if index == tried else "unknown"
        reply({"ran": [at, "new", new]})
        reply({"ran": [at, "old", before]})
        pinned = list(zip(calls, new, before))[: trial["pinned"]]
        # Most rivals fail where the old code does.
        pinned.sort(key=lambda it: is_like(it[1], it[2]))
        if not old or not pinned or is_like(*pinned[0][1:]):
            continue
        until = time.monotonic() + share / 2
        for number, text in enumerate(trial["rivals"]):
            if time.monotonic() > until:
                break
            rival = define(trial, text, old)
            if rival and all(is_like(guard.outcome(rival, call, BRIEFER), wanted) for call, wanted, _ in pinned):
                reply({"ran": [at, {"rival": number}, guard.outcomes(rival, calls[: len(new)], BRIEFER, until)]})


def main(job_path: str, replies_path: str) -> None:
    import warnings

    warnings.simplefilter("ignore")
    sys.dont_write_bytecode = True
    with open(job_path, encoding="utf-8") as job, open(replies_path, "w", encoding="utf-8") as replies:
        run(json.load(job), lambda what: print(json.dumps(what), file=replies, flush=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
    # The project may have left threads running.
    os._exit(0)
