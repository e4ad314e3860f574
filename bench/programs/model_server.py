"""A chat-completions server on loopback that costs almost nothing. /<ms>/… waits that long."""

import asyncio
import json
import re
import sys

_CALL = {"name": "track_parcel", "arguments": '{"order_id": "A-1"}'}


def _reply(ending: str, **message: object) -> bytes:
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": ending}
    head = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    body = json.dumps(head | {"choices": [choice], "usage": usage})
    return (
        f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: "
        f"{len(body)}\r\n\r\n{body}"
    ).encode()


_SAYS = _reply("stop", content="Your parcel is on its way.")
_CALLS = _reply("tool_calls", tool_calls=[{"id": "t", "type": "function", "function": _CALL}])


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = re.search(rb"(?i)content-length: (\d+)", head)
            body = await reader.readexactly(int(length[1]) if length else 0)
            await asyncio.sleep(int(head.split(b"/")[1]) / 1000)
            writer.write(
                _CALLS if b"track_parcel" in body and b"tool_call_id" not in body else _SAYS
            )
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def serve() -> None:
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # it ends with whoever started it


asyncio.run(serve())
