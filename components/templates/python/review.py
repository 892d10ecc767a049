"""A rule that a change has to obey. This one fails a change that adds a line with one of the `words` of its settings."""

from wit_world import exports
from wit_world.exports.review import ChangedFile, Effect, Evidence, Finding, Spec
from wit_world.imports import settings


class Review(exports.Review):
    def judge(self, spec: Spec, change: list[ChangedFile], evidence: Evidence) -> list[Finding]:
        given = settings.get("words")
        words = given.value if isinstance(given, settings.Value_Texts) else []
        findings = [
            Finding(Effect.FAIL, f"take out `{word}`", file.path, line.number)
            for file in change
            for line in file.added
            for word in words
            if word in line.text
        ]
        return findings[:1000]
