"""`${NAME}` in connections, and keeping what it stands for out of results.

A mask makes a text partly unseen, so no more is masked than could be the secret.
"""

import base64
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from workbench.core.connections import CONNECTIONS, ConnectionType, Holds
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import MASK
from workbench.core.model.project import Connection

Secrets = Callable[[str], str | None]

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_CREDENTIAL = re.compile(
    r"key(?!word)|token|secret|pass(?!enger|through)|auth(?!or(?!i[sz]))|cookie|signature"
    r"|credential|(?<![a-z])(?:sig|pin|pwd)(?![a-z])|^code$",
    re.IGNORECASE,
)
# A shorter secret is masked only as a whole word, and only where it can have come back.
SHORTEST = 4
# A shorter one may well be a word of what a model or an assistant says.
NO_WORD = 7
# What people give a local model that asks for no key.
_STAND_IN = re.compile(
    r".|x+|test|none|null|dummy|empty|fake|mock|local|ollama|vllm|key|token|secret|any|no|n/?a"
    r"|unused|demo|dev",
    re.IGNORECASE,
)
_ADDRESS = re.compile(
    r"(?P<scheme>[A-Za-z][\w+.-]*://)(?:(?P<user>[^/?#]*)@)?(?P<host>[^/?#]*)"
    r"(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?(?:#(?P<fragment>.*))?",
    re.DOTALL,
)
_PAST_THE_HOST = re.compile(r"(?:\w+://|\$\{[^}]*\})[^/?]*[/?]")
# The parts of an address that are known to be no token.
_PLAIN_PATH = re.compile(
    r"(?:/(?:apis?|rest|graphql|data|services|(?:web)?hooks?|chat|messages|openai|v\d[\d.]*"
    r"(?:alpha|beta)?\d?|deployments/[^/]+)(?![^/]))*"
)
_PLAIN_QUERY = ("v", "version", "api-version", "format")
_WORD_STARTS = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{2}))"
_LIKE_A_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{4,}|(?=.+[A-Z]).{8,}|\d{8,}|.{16,}")


def is_credential(name: str) -> bool:
    """Whether a header, a parameter or a variable of this name holds a secret."""
    return bool(_CREDENTIAL.search(name))


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)


def names_in(settings: Any) -> set[str]:
    return {found[1] for text in texts_in(settings) for found in _VARIABLE.finditer(text)}


def _credentials(kind: ConnectionType, settings: Mapping[str, Any]) -> Iterator[str]:
    """Those that are secret by where they stand, however they were written."""
    yield from texts_in([settings.get(key) for key in kind.holding(Holds.SECRET)])
    for name, value in settings.get("headers", {}).items():
        if is_credential(name):
            yield from value.split()[-1:]
    for text in texts_in([settings.get(key) for key in kind.holding(Holds.ADDRESS)]):
        if address := _ADDRESS.match(text.strip()):
            yield from _credentials_in(address)


def _credentials_in(address: re.Match[str]) -> Iterator[str]:
    for pair in (address["query"] or "").split("&"):
        name, _, value = pair.partition("=")
        if is_credential(name):
            yield from (value, unquote_plus(value))
    if signed_in := address["user"]:
        user, _, password = signed_in.partition(":")
        yield from (password or user, unquote(password or user))
        yield base64.b64encode(unquote(signed_in).encode(errors="replace")).decode()


def _spellings(value: str) -> set[str]:
    escaped = json.dumps(value)[1:-1]
    return {value, escaped, escaped.replace("/", "\\/"), quote(value, safe="", errors="replace")}


@lru_cache(256)
def _any_of(anywhere: frozenset[str], whole: frozenset[str]) -> re.Pattern[str]:
    """The longest first. `whole` ones are not found inside a word, nor a path in `//host`."""

    def pattern(text: str) -> str:
        if text in anywhere:
            return re.escape(text)
        before = _WORD_STARTS if text[0].isalnum() else "(?<!/)" if text[0] == "/" else ""
        return rf"{before}{re.escape(text)}(?![A-Za-z0-9])"

    ordered = sorted(anywhere | whole, key=len, reverse=True)
    return re.compile("|".join(map(pattern, ordered)) or "(?!)")


class Variables:
    def __init__(self, secrets: Secrets, known: Iterable[str] = ()) -> None:
        self._secrets = secrets
        self._lock = threading.Lock()
        self._hidden: frozenset[str] = frozenset()
        # The paths and parameters of secret addresses, each with what is shown for it.
        self._parts: dict[str, str] = {}
        # Short secrets: by the connection that was sent them, and those that are no one's words.
        self._sent: dict[str, frozenset[str]] = {}
        self._unspoken: frozenset[str] = frozenset()
        for value in known:
            self.hide(value)

    def fill(self, connection: str, written: Connection, lenient: bool = False) -> dict[str, Any]:
        """Its settings. With `lenient`, a name that is not set stays as it was written."""
        kind, settings = CONNECTIONS[written.type], written.settings
        environments, sent = (
            kind.holding(Holds.ENVIRONMENT),
            kind.holding(Holds.SECRET, Holds.HEADERS),
        )
        unset: set[str] = set()

        def filled(value: Any, setting: str, name: str) -> Any:
            def replace(found: re.Match[str]) -> str:
                if given := self._secrets(found[1]):
                    is_sure = is_credential(found[1]) or (
                        setting in environments and is_credential(name)
                    )
                    if is_sure or setting in sent:
                        self._hide_sent(connection, given, is_sure)
                    self._hide_address(given.strip())
                    return given
                if found[2] is None:
                    unset.add(found[1])
                return found[0] if found[2] is None else found[2]

            if isinstance(value, dict):
                return {key: filled(item, setting, key) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [filled(item, setting, name) for item in value]
            return _VARIABLE.sub(replace, value) if isinstance(value, str) else value

        result = {key: filled(value, key, key) for key, value in settings.items()}
        if unset and not lenient:
            raise CannotRun(
                f"The connection {connection} needs {' and '.join(sorted(unset))}, "
                f"which is not set. "
                "Set it in the environment or, on a server, as a secret in Settings."
            )
        for key in settings.keys() & kind.holding(Holds.ADDRESS):
            for before, after in zip(texts_in(settings[key]), texts_in(result[key]), strict=True):
                if any(map(self._secrets, names_in(_after_host(before)))):
                    self._hide_address(after.strip())
        for value in _credentials(kind, result):
            if not _VARIABLE.search(value):
                self._hide_sent(connection, value, is_sure=True)
        return result

    def hide(self, value: str) -> None:
        """Of an address, all but its host: whoever reads a result must see where it went."""
        value = value.strip()
        if not self._hide_address(value) and len(value) >= SHORTEST:
            with self._lock:
                self._hidden |= _spellings(value)

    def _hide_sent(self, connection: str, value: str, is_sure: bool) -> None:
        """`is_sure` of a credential. Another header's "2" or "acme" is more likely a setting."""
        self.hide(value := value.strip())
        if not value or len(value) >= NO_WORD or not (is_sure or len(value) >= SHORTEST - 1):
            return
        with self._lock:
            self._sent[connection] = self._sent.get(connection, frozenset()) | _spellings(value)
            if (is_sure or not value.isalpha()) and not _STAND_IN.fullmatch(value):
                self._unspoken |= _spellings(value)

    def _hide_address(self, value: str) -> bool:
        """Whether it is one. A piece that looks like a token is also masked where it is alone."""
        if not (address := _ADDRESS.fullmatch(value)):
            return False
        path = address["path"].rstrip("/")
        plain = found[0] if (found := _PLAIN_PATH.match(path)) else ""
        parts = {path: f"{plain}/{MASK}"} if path != plain else {}
        pieces = [*path.removeprefix(plain).split("/"), address["fragment"] or ""]
        for pair in filter(None, (address["query"] or "").split("&")):
            name, equals, given = pair.partition("=")
            if name not in _PLAIN_QUERY:
                bare = {mark + pair: mark + MASK for mark in "?&"}
                parts |= {pair: f"{name}={MASK}"} if equals else bare
                pieces.append(given if equals else name)
        tokens = [each for each in pieces if _LIKE_A_TOKEN.fullmatch(each)]
        tokens += [*map(unquote, tokens), *_credentials_in(address)]
        with self._lock:
            self._hidden |= {
                s for each in tokens if len(each) >= SHORTEST for s in _spellings(each)
            }
            self._parts = self._parts | {
                spelling: shown
                for part, shown in parts.items()
                for spelling in _spellings(part) | _spellings(unquote(part))
                if not _VARIABLE.search(part)
            }
        return True

    def mask(self, text: str, shortest: int = SHORTEST, words: Iterable[str] = ()) -> str:
        hidden, parts = frozenset(v for v in self._hidden if len(v) >= shortest), self._parts
        found = _any_of(hidden, frozenset((*parts, *words)))
        return found.sub(lambda each: parts.get(each[0], MASK), text)

    def mask_speech(self, text: str) -> str:
        """What a model or an assistant said. A stand-in key such as "test" is a word there."""
        return self.mask(text, NO_WORD, self._unspoken)

    def masked(self, value: Any) -> Any:
        """The same, of every text in a value."""
        if not (self._hidden or self._parts or self._unspoken):
            return value
        if isinstance(value, dict):
            return {self.masked(key): self.masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.masked(item) for item in value]
        return self.mask_speech(value) if isinstance(value, str) else value

    def mask_reply(self, text: str, connection: str) -> str:
        """What came back from a connection. In JSON, short secrets are sought only in its texts."""
        text = self.mask(text)
        if not (words := self._sent.get(connection)):
            return text

        def masked(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: masked(item) for key, item in value.items()}
            if isinstance(value, list):
                return [masked(item) for item in value]
            return self.mask(value, words=words) if isinstance(value, str) else value

        try:
            document = from_json(text)
        except BadValue:
            document = None
        if not isinstance(document, dict | list):
            return self.mask(text, words=words)
        return text if (shown := masked(document)) == document else to_json(shown).decode()

    def shown_header(self, written: str) -> str:
        """A header's value with a mask for each variable that is set, however short that is."""
        return _VARIABLE.sub(
            lambda found: MASK if self._secrets(found[1]) else found[0 if found[2] is None else 2],
            written,
        )

    def shown_address(self, url: str, connection: str) -> str:
        """Its host shows even if a secret gave it."""
        if not (address := _ADDRESS.fullmatch(url)):
            return self.mask_reply(url, connection)
        rest = self.mask_reply(url[address.end("host") :], connection)
        return f"{address['scheme']}{f'{MASK}@' if address['user'] else ''}{address['host']}{rest}"


def _after_host(written: str) -> str:
    found = _PAST_THE_HOST.match(written)
    return written[found.end() :] if found else ""
