"""What `_defaults.yaml` files give to a case."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import Struct

from workbench.core.formats.editing.encoding import open_text
from workbench.core.formats.editing.outline import read
from workbench.core.formats.editing.tree import EditRefused, Tree, find
from workbench.core.formats.layout import is_defaults
from workbench.web.editors.case_files import test_files, tests_folder
from workbench.web.editors.forms import typed
from workbench.web.place import Place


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
    taken = {label for label, _ in _given(case)}
    if typed.is_false(find(case, ("useDefaults",))):
        return []
    for path in defaults_above(place, file):
        try:
            given = list(_given(read(open_text(place.files[path]))))
        except EditRefused:
            given = []
        gifts = [
            Gift(label, typed.shown_value(value), label in taken and label not in ("mock", "tags"))
            for label, value in given
        ]
        taken |= {gift.label for gift in gifts}
        found.append(Inherited(path, path.removeprefix(folder), gifts))
    return found


def _given(data: Tree) -> Iterator[tuple[str, Tree]]:
    yield from _leaves("", find(data, ("input", "context")) or {})
    for key, value in data.items() if isinstance(data, dict) else ():
        if key == "mocks":
            yield from (("mock", mock) for mock in typed.as_list(value))
        elif key != "input":
            yield "run as of" if key == "asOf" else key, value


def _leaves(prefix: str, value: Tree) -> Iterator[tuple[str, Tree]]:
    if not isinstance(value, dict):
        yield prefix, value
        return
    for key, member in value.items():
        yield from _leaves(f"{prefix}.{key}" if prefix else key, member)
