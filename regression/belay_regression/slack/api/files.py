"""Methods for files. Their content travels apart, through the server's own routes."""

from belay_regression.slack.api.base import SlackError, decoded, known_channel, method, thread_of
from belay_regression.slack.directory import BOT, Json
from belay_regression.slack.messages import File, Message
from belay_regression.slack.workspace import Workspace


@method("files.info")
async def _file_info(space: Workspace, args: Json) -> Json:
    return {"file": _file(space, args.get("file")).as_json(space.team)}


@method("files.getUploadURLExternal")
async def _begin_upload(space: Workspace, args: Json) -> Json:
    if not int(args["length"]):
        raise SlackError("missing_argument")
    file = space.add_file(args["filename"])
    return {"upload_url": f"https://files.slack.com/upload/v1/{space.team}-{file.id}", "file_id": file.id}


@method("files.completeUploadExternal")
async def _complete_upload(space: Workspace, args: Json) -> Json:
    """With no channel the files stay private."""
    files = [_file(space, entry["id"]) for entry in decoded(args["files"])]
    named = args.get("channel_id") or args.get("channels") or ""
    for channel in [known_channel(each) for each in named.split(",") if each]:
        thread_ts = thread_of(space, channel, args.get("thread_ts"))
        await space.publish(
            Message(channel, "", BOT, args.get("initial_comment", ""), thread_ts, files=files)
        )
    return {"files": [file.as_json(space.team) for file in files]}


def _file(space: Workspace, file_id: str | None) -> File:
    if file_id is None or file_id not in space.files:
        raise SlackError("file_not_found")
    return space.files[file_id]
