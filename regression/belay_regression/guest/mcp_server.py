"""A stdio MCP server that offers the sandbox's scripted tools. Its argument is their URL."""

import json
import sys
import urllib.request
from typing import Any

_METHOD_NOT_FOUND = -32601


def _ask(path: str, body: bytes | None = None) -> tuple[str, bool]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{sys.argv[1]}/{path}", body) as response:
        return response.read().decode(), "X-Tool-Error" in response.headers


def _result(method: str, params: dict[str, Any]) -> dict[str, Any] | None:
    if method == "initialize":
        server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "sandbox", "version": "1"}}
        return {"protocolVersion": params["protocolVersion"], **server}
    if method == "tools/list":
        tools = json.loads(_ask("mcp")[0])
        return {"tools": [{"inputSchema": tool.pop("parameters"), **tool} for tool in tools]}
    if method == "tools/call":
        text, failed = _ask(params["name"], json.dumps(params.get("arguments", {})).encode())
        return {"content": [{"type": "text", "text": text}], "isError": failed}
    return {} if method == "ping" else None


def main() -> None:
    for request in map(json.loads, sys.stdin):
        if "id" not in request:
            continue
        result = _result(request["method"], request.get("params", {}))
        error = {"code": _METHOD_NOT_FOUND, "message": "Method not found"}
        outcome = {"error": error} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)


if __name__ == "__main__":
    main()
