"""Server-sent events, read from a whole body."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench.adapters.outgoing import HttpAnswer


class ServerEvent(NamedTuple):
    name: str
    data: str


def is_stream(answer: HttpAnswer) -> bool:
    return answer.headers.get_content_type() == "text/event-stream"


def events_in(text: str) -> Iterator[ServerEvent]:
    """A last event that no blank line ends is given too. Its reader can tell if it is whole."""
    name, data = "", list[str]()
    for line in [*re.split(r"\r\n|\r|\n", text), ""]:
        field, _, value = line.partition(":")
        if field == "data":
            data.append(value.removeprefix(" "))
        elif field == "event":
            name = value.strip()
        elif not line:
            if name or "\n".join(data):
                yield ServerEvent(name, "\n".join(data))
            name, data = "", []
