"""Tools whose results the scenario decides. Hermes reaches them through a real plugin or MCP server."""

import asyncio
import json
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from aiohttp import web

Arguments = dict[str, Any]
Result = str | list[Any] | dict[str, Any]
Route = Literal["plugin", "mcp"]


class ToolError(Exception):
    """Raise it in a tool's `returns` to make the call fail."""


@dataclass
class ScriptedTool:
    name: str
    returns: Result | Callable[[Arguments], Result]
    """Can be changed at any time. A callable runs on a thread of its own, so it may block."""
    via: Route
    description: str
    parameters: dict[str, Any]
    calls: list[Arguments] = field(default_factory=list)

    def run(self, arguments: Arguments) -> str:
        self.calls.append(arguments)
        result = self.returns(arguments) if callable(self.returns) else self.returns
        return result if isinstance(result, str) else json.dumps(result)


class ToolServer:
    def __init__(self) -> None:
        self.offered: dict[str, ScriptedTool] = {}
        self.faults: list[str] = []
        self.web_searches: list[str] = []
        self.web_results: Callable[[str], list[dict[str, str]]] = lambda query: []

    def app(self) -> web.Application:
        app = web.Application()
        app.router.add_get("/searxng/search", self._search_the_web)
        app.router.add_get("/{via}", self._list)
        app.router.add_post("/{name}", self._call)
        return app

    async def _list(self, request: web.Request) -> web.Response:
        tools = [tool for tool in self.offered.values() if tool.via == request.match_info["via"]]
        return web.json_response(
            [{"name": t.name, "description": t.description, "parameters": t.parameters} for t in tools]
        )

    async def _search_the_web(self, request: web.Request) -> web.Response:
        self.web_searches.append(request.query["q"])
        return web.json_response({"results": self.web_results(request.query["q"])})

    async def _call(self, request: web.Request) -> web.Response:
        tool = self.offered[request.match_info["name"]]
        try:
            return web.Response(text=await asyncio.to_thread(tool.run, await request.json()))
        except Exception as error:
            if not isinstance(error, ToolError):
                self.faults.append(traceback.format_exc())
            text = str(error) if tool.via == "mcp" else json.dumps({"error": str(error)})
            return web.Response(text=text, headers={"X-Tool-Error": "1"})
