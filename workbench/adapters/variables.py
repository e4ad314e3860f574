"""`${NAME}` in connections, and keeping what it stands for out of results."""

import base64
import contextlib
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import MASK

Secrets = Callable[[str], str | None]

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_SECRET_SETTINGS = ("key", "token", "secret")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|AUTH|^SIG|^CODE$", re.IGNORECASE)
# Masking every "1" would garble a result, and hide nothing.
_SHORTEST = 4
# A shorter stand-in for a key or a token may well be a word of a reply.
NO_WORD = 7


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)


def names_in(settings: Any) -> set[str]:
    return {found[1] for text in texts_in(settings) for found in _VARIABLE.finditer(text)}


def _credentials(settings: Mapping[str, Any]) -> Iterator[str]:
    """Those that are secret by where they stand, however they were written."""
    for name, value in settings.get("headers", {}).items():
        if _SECRET_NAME.search(name):
            yield from value.split()[-1:]
    with contextlib.suppress(ValueError):
        url = urlsplit(settings.get("url", ""))
        yield from (value for name, value in parse_qsl(url.query) if _SECRET_NAME.search(name))
        if url.password:
            yield from (url.password, unquote(url.password))
            yield base64.b64encode(unquote(url.netloc.rpartition("@")[0]).encode()).decode()


class Variables:
    def __init__(self, secrets: Secrets, known: Iterable[str] = ()) -> None:
        self._secrets = secrets
        self._lock = threading.Lock()
        self._hidden: tuple[str, ...] = ()
        for value in known:
            self.hide(value)

    def fill(
        self, connection: str, settings: Mapping[str, Any], lenient: bool = False
    ) -> dict[str, Any]:
        """With `lenient`, a name that is not set stays as it was written."""
        unset: set[str] = set()

        def filled(value: Any, is_secret: bool) -> Any:
            def replace(found: re.Match[str]) -> str:
                if given := self._secrets(found[1]):
                    if is_secret or _SECRET_NAME.search(found[1]):
                        self.hide(given)
                    return given
                if found[2] is None:
                    unset.add(found[1])
                return found[0] if found[2] is None else found[2]

            if isinstance(value, dict):
                return {key: filled(item, is_secret) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [filled(item, is_secret) for item in value]
            return _VARIABLE.sub(replace, value) if isinstance(value, str) else value

        result = {
            key: filled(v, key in (*_SECRET_SETTINGS, "headers")) for key, v in settings.items()
        }
        if unset and not lenient:
            raise CannotRun(
                f"The connection {connection} needs {' and '.join(sorted(unset))}, "
                f"which is not set. "
                "Set it in the environment or, on a server, as a secret in Settings."
            )
        for key in _SECRET_SETTINGS:
            if not _VARIABLE.search(result.get(key, "")):
                self.hide(result.get(key, ""))
        for value in _credentials(result):
            if not _VARIABLE.search(value):
                self.hide(value)
        return result

    def hide(self, value: str) -> None:
        value = value.strip()
        if len(value) >= _SHORTEST and value not in self._hidden:
            escaped = json.dumps(value)[1:-1]
            spellings = {
                value,
                escaped,
                escaped.replace("/", "\\/"),
                quote(value, safe="", errors="replace"),
            }
            with self._lock:
                self._hidden = tuple(sorted({*self._hidden, *spellings}, key=len, reverse=True))

    def mask(self, text: str, shortest: int = _SHORTEST) -> str:
        for value in self._hidden:
            if len(value) >= shortest:
                text = text.replace(value, MASK)
        return text
