"""Slack's HTTP side: finds the workspace by token, and turns results and errors into responses."""

import math
from dataclasses import replace

from aiohttp import web

from belay_regression.slack import blocks, scopes
from belay_regression.slack.api import METHODS, SlackError
from belay_regression.slack.directory import BOT, Json
from belay_regression.slack.messages import Message
from belay_regression.slack.workspace import ApiCall, Refusal, Workspace

HOSTS = ("slack.com", "wss-primary.slack.com", "files.slack.com", "hooks.slack.com")
_LARGEST_BODY = 64 * 1024 * 1024


class FakeSlack:
    def __init__(self) -> None:
        self._workspaces: dict[str, Workspace] = {}

    def add_workspace(self) -> Workspace:
        team = f"T0SANDBOX{len(self._workspaces) + 1}"
        self._workspaces[team] = Workspace(team)
        return self._workspaces[team]

    def app(self) -> web.Application:
        app = web.Application(client_max_size=_LARGEST_BODY)
        app.router.add_route("*", "/api/{method}", self._call)
        app.router.add_get("/link/", self._connect)
        app.router.add_post("/upload/v1/{team}-{file}", self._upload)
        app.router.add_get("/files-pri/{team}-{file}/{name:.+}", self._download)
        app.router.add_post("/{kind:commands|actions}/{team}/{channel}/{user}", self._respond)
        return app

    async def _call(self, request: web.Request) -> web.Response:
        call = ApiCall(request.match_info["method"], await _arguments(request))
        token = _bearer(request) or call.arguments.pop("token", "")
        space = next((s for s in self._workspaces.values() if token in (s.bot_token, s.app_token)), None)
        if space is None:
            return _error("invalid_auth" if token else "not_authed")
        space.calls.append(call)
        response = await _answer(space, call, token)
        response.headers["x-oauth-scopes"] = _granted(space, token)
        return response

    async def _connect(self, request: web.Request) -> web.WebSocketResponse:
        return await self._workspaces[request.query["ticket"]].socket.serve(request)

    async def _upload(self, request: web.Request) -> web.Response:
        file = self._workspaces[request.match_info["team"]].files[request.match_info["file"]]
        file.content = await request.read()
        return web.Response(text=f"OK - {len(file.content)}")

    async def _download(self, request: web.Request) -> web.Response:
        space = self._workspaces[request.match_info["team"]]
        if _bearer(request) != space.bot_token:
            # Slack shows its sign-in page, with status 200, to a client without the token.
            return web.Response(
                text="<!DOCTYPE html><title>Sign in | Slack</title>", content_type="text/html"
            )
        file = space.files[request.match_info["file"]]
        return web.Response(body=file.content, content_type=file.as_json(space.team)["mimetype"])

    async def _respond(self, request: web.Request) -> web.Response:
        """The `response_url` of a slash command or a click."""
        where, body = request.match_info, await request.json()
        space = self._workspaces[where["team"]]
        text, layout = body.get("text", ""), blocks.with_ids(body.get("blocks") or [])
        clicked = space.find(where["channel"], request.query.get("ts", ""))
        if clicked and body.get("delete_original"):
            await space.delete(clicked)
        elif clicked and body.get("replace_original", True):
            clicked.text, clicked.blocks = text, layout
        else:
            only_for = None if body.get("response_type") == "in_channel" else where["user"]
            message = Message(
                where["channel"], "", BOT, text, body.get("thread_ts"), layout, only_for=only_for
            )
            await space.publish(message)
        return web.Response(text="ok")


async def _answer(space: Workspace, call: ApiCall, token: str) -> web.Response:
    if call.method in METHODS and (needed := scopes.for_call(call.method, call.arguments) - space.scopes):
        call.error = "missing_scope"
        named = {"needed": ",".join(sorted(needed)), "provided": _granted(space, token)}
        return web.json_response({"ok": False, "error": call.error, **named})
    if refusal := _take_refusal(space, call):
        call.error = refusal.error
        if refusal.takes_effect:
            await _dispatch(space, call, token)
        return _error(refusal.error, retry_after=refusal.retry_after)
    try:
        return web.json_response({"ok": True, **await _dispatch(space, call, token)})
    except SlackError as error:
        call.error = error.error
        return _error(error.error, *error.details)


def _granted(space: Workspace, token: str) -> str:
    return "connections:write" if token == space.app_token else ",".join(sorted(space.scopes))


async def _dispatch(space: Workspace, call: ApiCall, token: str) -> Json:
    if call.method not in METHODS:
        raise SlackError("unknown_method")
    if call.method in space.outages:
        raise SlackError(space.outages[call.method])
    if (token == space.app_token) != (call.method == "apps.connections.open"):
        raise SlackError("not_allowed_token_type")
    try:
        return await METHODS[call.method](space, call.arguments)
    except (KeyError, ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise SlackError("invalid_arguments", repr(error)) from error


async def _arguments(request: web.Request) -> Json:
    if request.content_type == "application/json" and request.can_read_body:
        return {**request.query, **await request.json()}
    return {**request.query, **await request.post()}


def _bearer(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer").strip()


def _take_refusal(space: Workspace, call: ApiCall) -> Refusal | None:
    for refusal in list(space.refusals):
        if refusal.method == call.method and refusal.containing in str(call.arguments.get("text", "")):
            refusal.began_at = refusal.began_at or call.at
            seconds_left = math.ceil(refusal.began_at + (refusal.retry_after or 0) - call.at)
            if refusal.lasts and seconds_left > 0:
                return replace(refusal, retry_after=seconds_left)
            space.refusals.remove(refusal)
            if not refusal.lasts:
                return refusal
    return None


def _error(error: str, *details: str, retry_after: int | None = None) -> web.Response:
    body: Json = {"ok": False, "error": error}
    if details:
        body["response_metadata"] = {"messages": [f"[ERROR] {detail}" for detail in details]}
    if retry_after is None:
        return web.json_response(body)
    return web.json_response(body, status=429, headers={"Retry-After": str(retry_after)})
