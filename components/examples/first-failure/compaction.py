"""A compactor that shows the first failure with the lines after it, and the last line."""

import re

from wit_world import exports
from wit_world.exports import compaction

FAILURE = re.compile(r"^(?:FAIL|ERROR|Traceback|not ok|error\b)", re.MULTILINE)
MAX_LINE = 500


def clip(text: str, max_bytes: int) -> str:
    return text.encode()[: max(max_bytes, 0)].decode(errors="ignore")


class Compaction(exports.Compaction):
    pass


class Session(compaction.Session):
    def __init__(self, source: compaction.Source) -> None:
        self.max_bytes = source.max_bytes
        self.failure = ""
        self.end = ""

    def feed(self, text: str) -> None:
        # A piece can end in the middle of a line, so the search takes in the end of the one before.
        window = self.end + text
        if self.failure:
            self.failure += text[: max(self.max_bytes - len(self.failure), 0)]
        elif found := FAILURE.search(window, 1 if len(self.end) == MAX_LINE else 0):
            self.failure = window[found.start() :][: self.max_bytes]
        self.end = window[-MAX_LINE:]

    def finish(self) -> str:
        last = clip(self.end.rstrip().rpartition("\n")[2], self.max_bytes // 2)
        failure = clip(self.failure, self.max_bytes - len(last.encode()) - 1).rstrip()
        return f"{failure}\n{last}" if failure else last
