"""One connection of project.yaml as a form. What is secret is taken out before it is written."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from msgspec import Struct

from workbench.adapters.variables import is_credential, names_in
from workbench.core.connections import ConnectionKey, ConnectionType, Holds, declared
from workbench.core.yaml import edits, typed
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import TRUE, EditRefused, Path, Tree, find
from workbench.web.editors.editor import unused
from workbench.web.editors.forms import fields, filling
from workbench.web.editors.forms.widgets import At, Field, Group, Widget

BLANK_HEADERS = 2
_IN_QUERY = re.compile(r"(?<=[?&])([^=&#]+)=([^&#]+)")
_SCHEME = re.compile(r"(?:Bearer|Basic|Token) +", re.IGNORECASE)
_SIGNS_IN = re.compile(r"[\w+]+://[^/@]+@")
_REFERENCE = re.compile(r"\$\{(\w+)\}")


def _json(text: str) -> Tree:
    if not isinstance(written := typed.typed_value(text), dict | list):
        raise EditRefused('Write it as JSON, such as {"text": "{message}"}.')
    return written


_TICKED: dict[Holds, Tree] = {Holds.FLAG: TRUE, Holds.STARTER: "starter"}
_ROWS = (Holds.ENVIRONMENT, Holds.HEADERS)
# How each sort of value is typed in, and its field's style. Any other is a VALUE of half a row.
_ENTRIES = {
    Holds.SECRET: (fields.TEXT, "half"),
    Holds.TEXT: (fields.TEXT, "half"),
    Holds.ADDRESS: (fields.TEXT, "full"),
    Holds.NAMES: (fields.NAMES, "half"),
    Holds.PAIRS: (fields.PAIRS, "full"),
    Holds.COMMAND: (fields.COMMAND, "full mono"),
    Holds.JSON: (fields.FieldReading(_json, typed.shown_value), "full mono"),
}


def type_of(written: "Tree | None") -> ConnectionType:
    """A type that is not installed has only the common keys, so its own are kept as written."""
    return declared(typed.shown_text(find(written, ("type",)))) or ConnectionType("")


class Header(Struct, frozen=True):
    name: str = ""
    value: str = ""
    is_secret: bool = False


@dataclass
class ConnectionForm:
    """`taken` are the secrets that this connection must not replace. `secrets` collects its own."""

    path: Path
    taken: set[str] = field(default_factory=set)
    secrets: dict[str, str] = field(default_factory=dict)
    folded: tuple[str, ...] = ()  # keys to keep under More settings, whatever their type says

    def build(self, text: str) -> list[Widget]:
        at = At.top(text).down(self.path)
        kind = type_of(at.value)
        keys = {name: key for name, key in kind.all_keys.items() if key.holds not in _ROWS}
        outer = {name: name.partition(".")[0] for name in kind.all_keys}
        order = ("type", *dict.fromkeys(outer.values()))
        # What an assistant starts with is on show once some of it is written.
        unfolded = kind.starter if any((at / each).value for each in kind.starter) else ()
        first = [n for n in keys if n in kind.keys and (not keys[n].folded or outer[n] in unfolded)]

        first = [name for name in first if name not in self.folded]

        def group(chosen: Iterable[str]) -> Group:
            return Group("fields", [self._field(n, keys[n], at, order) for n in chosen])

        known = ["type", kind.holding(*_ROWS)[0], *map(outer.__getitem__, keys)]
        rest = (name for name in keys if name not in first)
        return [group(first), group(rest), *fields.kept(at, known)]

    def shown(self, text: str) -> dict[str, object]:
        """What templates/settings/connection_fields.html draws."""
        (essentials, *more), rows = self.build(text), self._rows(text)
        return {
            "essentials": [essentials],
            "more": more,
            "headers": _headers(rows),
            "row_noun": _noun(rows),
            "can_edit": True,
        }

    def _rows(self, text: str) -> At:
        """Its names and values. A command has an environment in place of headers."""
        at = At.top(text).down(self.path)
        return at / type_of(at.value).holding(*_ROWS)[0]

    def fill(self, text: str, posted: Mapping[str, object]) -> str:
        text, refused = filling.fill(self.build, text, posted)
        for _, why in refused.values():
            raise EditRefused(why)
        text = self._fill_headers(text, posted)
        kind = type_of(find(read(text), self.path))
        for key in (*kind.holding(*_ROWS), *(n.partition(".")[0] for n in kind.keys if "." in n)):
            if find(read(text), (*self.path, key)) == {}:
                text = edits.remove(text, (*self.path, key))
        return text

    def _field(self, name: str, key: ConnectionKey, holder: At, order: tuple[str, ...]) -> Field:
        at = holder.down(tuple(name.split("."))).named(name)
        if key.holds in _TICKED:
            return fields.check(at, key.label, order, _TICKED[key.holds])
        reading, style = _ENTRIES.get(key.holds, (fields.VALUE, "half"))
        shown = fields.entry(at, key.label, reading, "full" if key.wide else style, order=order)
        shown.hint = key.hint
        if key.holds is Holds.SECRET:
            return self._concealed(shown, name)
        shown.placeholder = key.placeholder or str(key.default or key.example)
        shown.kind = "area" if key.holds is Holds.JSON else shown.kind
        return self._address(shown) if key.holds is Holds.ADDRESS else shown

    def _address(self, shown: Field) -> Field:
        """Some services take their key in the address, as `?code=`. It is a secret there too."""
        write = shown.change

        def conceal(found: re.Match[str]) -> str:
            name, value = found.groups()
            return f"{name}={self._stored(name, value, '')}" if is_credential(name) else found[0]

        def change(text: str, entered: str) -> str:
            _check_address(entered.strip())
            return write(text, _IN_QUERY.sub(conceal, entered.strip()))

        shown.change = change
        return shown

    def _concealed(self, shown: Field, key: str) -> Field:
        """It starts blank, and blank leaves it as it is."""
        before, write = shown.value, shown.change

        def change(text: str, entered: str) -> str:
            given = entered.strip()
            return write(text, self._stored(key, given, before)) if given else text

        shown.kind, shown.value, shown.change = "password", "", change
        shown.hint = f"{shown.hint} It is stored as a secret, never in project.yaml.".strip()
        if names := names_in(before):
            shown.placeholder = f"Leave blank to keep {', '.join(sorted(names))}"
        elif before:
            shown.hint = "project.yaml holds a key that every member can read. Type a new one here."
        return shown

    def _fill_headers(self, text: str, posted: Mapping[str, object]) -> str:
        rows = self._rows(text)
        noun = _noun(rows)
        wanted: dict[str, Tree] = {}
        for at, old in enumerate(_headers(rows)):
            name = str(posted.get(f"header.{at}.name", old.name)).strip()
            value = str(posted.get(f"header.{at}.value", old.value)).strip()
            if not name:
                if value and not old.name:
                    raise EditRefused(f"Give each {noun} a name.")
                continue
            if name.lower() in map(str.lower, wanted):
                raise EditRefused(f"The {noun} {name} is there twice.")
            is_secret = f"header.{at}.secret" in posted or is_credential(name)
            if value and (is_secret or _SCHEME.match(value) or _SIGNS_IN.match(value)):
                value = self._stored(name, value, old.value)
            wanted[name] = ((rows / old.name).value or "") if value == old.value else value
        return edits.set_value(text, rows.path, wanted) if wanted or rows.keys else text

    def _stored(self, label: str, value: str, before: str) -> str:
        """What is written in the place of `value`, which becomes a secret unless it names one."""
        if names_in(value):
            return value
        # The word Bearer stays in the file, so that the token is also masked where it stands alone.
        scheme = found[0] if (found := _SCHEME.match(value)) else ""
        own = _REFERENCE.search(before)
        name = own[1] if own and own[1] not in self.taken else self._unused(label)
        self.secrets[name] = value.removeprefix(scheme)
        self.taken.add(name)
        return f"{scheme}${{{name}}}"

    def _unused(self, label: str) -> str:
        words = [self.path[-1], *self.path[1:-2], label]
        stem = re.sub(r"[^A-Z0-9]+", "_", "_".join(map(str, words)).upper()).strip("_")[:80]
        stem = stem if stem[:1].isalpha() else f"SECRET_{stem}"
        return unused(stem, self.taken, "_")


def _headers(rows: At) -> list[Header]:
    written = (Header(str(at.path[-1]), at.text, bool(names_in(at.text))) for at in rows.entries())
    return [*written, *[Header()] * BLANK_HEADERS]


def _noun(rows: At) -> str:
    return "header" if rows.path[-1] == "headers" else "environment variable"


def _check_address(url: str) -> None:
    if not url or names_in(url):
        return
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise EditRefused("An address starts with https:// or http://, and then names a host.")
    if "@" in parts.netloc:
        raise EditRefused("Take the password out of the address, and give it as a secret header.")
