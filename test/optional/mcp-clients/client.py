"""Lists the tools of `skillyard mcp`, makes the calls given as JSON, and prints the results."""

import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main(calls: str, command: str, *args: str) -> None:
    async with stdio_client(StdioServerParameters(command=command, args=list(args))) as streams:
        async with ClientSession(*streams) as session:
            await session.initialize()
            await session.list_tools()
            results = [await session.call_tool(name, given) for name, given in json.loads(calls)]
    print(json.dumps([result.model_dump(mode="json", by_alias=True, exclude_none=True) for result in results]))


asyncio.run(main(*sys.argv[1:]))
