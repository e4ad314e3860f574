"""What `_defaults.yaml` files give to a case."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import Struct

from workbench.core.formats.editing.encoding import open_text
from workbench.core.formats.editing.outline import read
from workbench.core.formats.editing.tree import EditRefused, Path, Tree, find
from workbench.core.formats.layout import is_defaults
from workbench.web.editors.case_files import test_files, tests_folder
from workbench.web.editors.forms import typed
from workbench.web.place import Place

_CONTEXT = ("input", "context")
_ADDING_UP = (("mocks",), ("tags",))
_LABELS: dict[Path, str] = {
    ("asOf",): "run as of",
    ("mocks",): "mock",
    ("input", "message"): "the user says",
    ("input", "actor", "id"): "actor",
    ("input", "actor", "roles"): "roles",
    ("input", "executionPath"): "path",
}
_FIXTURES: dict[str | int, str] = {"files": "file", "records": "records of"}


class Gift(Struct, frozen=True):
    label: str
    value: str
    overridden: bool


class Inherited(Struct, frozen=True):
    file: str
    name: str
    gifts: list[Gift]


def defaults_above(place: Place, file: str) -> list[str]:
    """Nearest folder first, which is the order in which they win."""
    found = (path for path in test_files(place) if is_defaults(path) and path != file)
    above = (p for p in found if PurePosixPath(file).is_relative_to(PurePosixPath(p).parent))
    return sorted(above, key=lambda path: -path.count("/"))


def inherited(place: Place, file: str, case: Tree) -> list[Inherited]:
    found: list[Inherited] = []
    folder = tests_folder(place)
    if typed.is_false(find(case, ("useDefaults",))):
        return []
    taken = _places(case)
    if steps := typed.as_list(find(case, ("steps",))):
        taken |= set.intersection(*map(_places, steps))
    for path in defaults_above(place, file):
        try:
            given = list(_given(read(open_text(place.files[path]))))
        except EditRefused:
            given = []
        gifts = [
            Gift(_label(at), typed.shown_value(value), at in taken and at not in _ADDING_UP)
            for at, value in given
        ]
        taken |= {at for at, _ in given}
        found.append(Inherited(path, path.removeprefix(folder), gifts))
    return found


def _places(data: Tree) -> set[Path]:
    return {at for at, _ in _given(data)}


def _given(data: Tree) -> Iterator[tuple[Path, Tree]]:
    """In the pieces that a case replaces one by one."""
    yield from _leaves(("input",), find(data, ("input",)) or {})
    for key, value in data.items() if isinstance(data, dict) else ():
        if key == "mocks":
            yield from (((key,), mock) for mock in typed.as_list(value))
        elif key == "fixtures":
            yield from _leaves((key,), value, depth=3)
        elif key != "input":
            yield (key,), value


def _leaves(at: Path, value: Tree, depth: int | None = None) -> Iterator[tuple[Path, Tree]]:
    if isinstance(value, dict) and len(at) != depth:
        for key, member in value.items():
            # In a context, `order.code` and `order: {code}` are one key.
            steps = key.split(".") if at[:2] == _CONTEXT else [key]
            yield from _leaves((*at, *steps), member, depth)
    elif at[2:] or at in _LABELS:
        yield at, value


def _label(at: Path) -> str:
    if at[:2] == _CONTEXT:
        return ".".join(map(str, at[2:]))
    if at[0] == "fixtures":
        return f"{_FIXTURES.get(at[1], at[1])} {at[2]}"
    return _LABELS.get(at, str(at[-1]))
