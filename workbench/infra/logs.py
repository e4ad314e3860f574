"""The log's two formats. Neither shows a secret, a key or a link's token, even in a traceback."""

import json
import logging
import re
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime

_opened: set[str] = set()
_CREDENTIALS = re.compile(
    r"((?:/|%2F)(?:signin|join)(?:/|%2F))[\w-]{16,}"
    r"|(cw_[0-9a-f]{12}_)[0-9a-f]+"
    r"|(://[^\s/:@]*:)[^\s/@]+(?=@)",
    re.IGNORECASE,
)

# Of the request being served. It is changed in place, so what a thread adds reaches its caller.
request_fields: ContextVar[dict[str, str | None] | None] = ContextVar("request", default=None)


def note_user(name: str) -> None:
    if (fields := request_fields.get()) is not None:
        fields["user"] = name


def keep_out_of_logs(secrets: Iterable[str]) -> None:
    # An exception's message often holds a value as its repr.
    _opened.update(form for secret in secrets for form in (secret, repr(secret)[1:-1]))


def masked(text: str) -> str:
    for secret in sorted(_opened.copy(), key=len, reverse=True):
        text = text.replace(secret, "***")
    return _CREDENTIALS.sub(r"\1\2\3***", text)


class MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return masked(super().format(record))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **(request_fields.get() or {}),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        # Masked before it is encoded, since escaping would disguise a secret.
        return json.dumps({k: masked(v) if isinstance(v, str) else v for k, v in line.items()})
