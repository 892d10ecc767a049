"""Offers a capability. This one finds the files that a task names by their stem, and needs the workspace grant."""

from pathlib import PurePosixPath

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import provider as wit
from wit_world.imports import workspace


class Provider(exports.Provider):
    def offers(self) -> list[wit.Offer]:
        return [
            wit.Offer(
                id="file-names",
                capability=wit.Capability.CODE_SEARCH,
                priority=60,
                quality=80,
                cost=wit.CostClass.FREE,
                latency=wit.LatencyClass.FAST,
                programs=[],
            )
        ]

    def probe(self, id: str) -> wit.Health:
        try:
            workspace.files()
        except Err:
            return wit.Health_Unavailable("it cannot list the project")
        return wit.Health_Healthy()

    def serve(self, id: str, request: wit.Request) -> wit.Response:
        if not isinstance(request, wit.Request_Search):
            raise Err(wit.Failure_Declined())
        try:
            stems = {path: PurePosixPath(path).stem.lower() for path in workspace.files()}
        except Err as refusal:
            raise Err(wit.Failure_Failed(str(refusal.value))) from refusal
        query = request.value.query.lower()
        hits = [wit.Hit(path, None) for path, stem in stems.items() if len(stem) > 2 and stem in query]
        return wit.Response_Search(hits[: request.value.limit])
