"""Answers that may be too large to hold in memory."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from tempfile import SpooledTemporaryFile
from typing import IO

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

IN_MEMORY_BYTES = 1_000_000
_BLOCK = 256 * 1024
_PAUSE_SECONDS = 0.002


def spooled(blocks: Iterable[bytes]) -> IO[bytes]:
    """Made whole before it is sent, so that a fault is an error and never half an answer."""
    stream = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 - `download` closes it
    for block in blocks:
        stream.write(block)
    return stream


def download(stream: IO[bytes], media_type: str, filename: str = "") -> HttpResponseBase:
    size = stream.seek(0, 2)
    stream.seek(0)
    headers = {"Content-Length": str(size)}
    if filename:
        headers["Content-Disposition"] = f'attachment; filename="{filename}"'
    if size > IN_MEMORY_BYTES:
        return StreamingHttpResponse(_blocks(stream), media_type, headers=headers)
    with stream:
        return HttpResponse(stream.read(), media_type, headers=headers)


async def _blocks(stream: IO[bytes]) -> AsyncIterator[bytes]:
    """Under ASGI, Django reads any other kind of iterator into a list first."""
    with stream:
        while block := stream.read(_BLOCK):
            yield block
            # Daphne buffers whatever it is given, and only writes while we wait.
            await asyncio.sleep(_PAUSE_SECONDS)
