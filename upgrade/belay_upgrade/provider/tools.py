"""Offers plain functions to the model as tools. A docstring describes each, and every argument is text."""

import inspect
import json
from collections.abc import Callable

from belay_regression.sandbox import Sandbox
from belay_regression.sandbox.tools import Arguments, ScriptedTool, ToolError

Tool = Callable[..., object]
ONLY_THESE_TOOLS = {
    "tools": {"tool_search": {"enabled": "off"}},
    "memory": {"memory_enabled": False, "user_profile_enabled": False},
}
"""Settings under which Hermes adds no tool of its own to a toolset."""


def schema_of(tool: Tool) -> dict[str, object]:
    parameters = inspect.signature(tool).parameters
    return {
        "type": "object",
        "properties": {name: {"type": "string"} for name in parameters},
        "required": [name for name, each in parameters.items() if each.default is each.empty],
    }


def offer(sandbox: Sandbox, tool: Tool) -> ScriptedTool:
    """The caller sets `returns`."""
    description = inspect.getdoc(tool) or tool.__name__
    return sandbox.offer_tool(tool.__name__, "", description=description, parameters=schema_of(tool))


def call(tool: Tool, arguments: Arguments) -> str:
    signature = inspect.signature(tool)
    try:
        given = signature.bind(**{k: str(v) for k, v in arguments.items() if k in signature.parameters})
    except TypeError as error:
        raise ToolError(f"Bad arguments: {error}") from None
    result = tool(*given.args, **given.kwargs)
    return result if isinstance(result, str) else json.dumps(result)
