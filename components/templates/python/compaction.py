"""Shortens a command's output. This one keeps its end."""

from wit_world import exports
from wit_world.exports import compaction


class Compaction(exports.Compaction):
    pass


class Session(compaction.Session):
    def __init__(self, source: compaction.Source) -> None:
        self.max_bytes = source.max_bytes
        self.kept = b""

    def feed(self, text: str) -> None:
        # The output may be larger than our memory, so only a bounded part of it can be held.
        kept = self.kept + text.encode()
        self.kept = kept[max(0, len(kept) - self.max_bytes) :]

    def finish(self) -> str:
        return self.kept.decode(errors="ignore")
