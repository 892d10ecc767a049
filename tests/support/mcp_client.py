"""python mcp_client.py current|2025-11-25 UES_BINARY '[[NAME, ARGUMENTS], ...]'

Lists and calls the tools of `ues mcp` with the official Python client.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters

MODES = {"current": "auto", "2025-11-25": "legacy"}
TIMEOUT_SECONDS = 600


async def call(client, name, arguments):
    progress = []

    async def note(_step, _total, message):
        progress.append(message)

    result = await client.call_tool(name, arguments, progress_callback=note)
    return {
        "isError": result.is_error,
        "structured": result.structured_content,
        "text": "\n".join(block.text for block in result.content),
        "progress": progress,
    }


async def main(revision, binary, calls):
    server = StdioServerParameters(command=binary, args=["mcp"], env=dict(os.environ))
    async with Client(server, mode=MODES[revision], read_timeout_seconds=TIMEOUT_SECONDS) as client:
        listed = await client.list_tools()
        tools = listed.model_dump(mode="json", by_alias=True, exclude_unset=True)["tools"]
        results = [await call(client, *each) for each in json.loads(calls)]
        print(json.dumps({"version": client.protocol_version, "tools": tools, "results": results}))


asyncio.run(main(*sys.argv[1:]))
