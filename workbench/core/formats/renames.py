"""`renames.yaml`: the renames so far, oldest first. By it a server knows what is still the same.

It is a file of its own so that it is in no content hash, and a list so that it also tells of a
swap, and of a name that has been used again.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from workbench.core.formats.project_shapes import SLUG
from workbench.core.language.keys import ABSENT
from workbench.core.model.problems import Problem
from workbench.core.model.project import Files
from workbench.core.shapes.basic import Form, Shape, either, list_of
from workbench.core.shapes.reading import Reader
from workbench.core.yaml.nodes import Map

RENAMES_FILE = "renames.yaml"
OF_AUTOMATION, OF_PROJECT = "automation", "project"


class PastRename(NamedTuple):
    of: str
    old: str
    new: str


def _entry(of: str) -> Shape[PastRename]:
    def make(values: dict[str, Any], node: Map, reader: Reader) -> PastRename:
        return PastRename(of, values[of], values["to"])

    return Form("a rename", {of: SLUG, "to": SLUG}, (of, "to")).build(make)


RENAMES = list_of(either("a rename", {of: _entry(of) for of in (OF_AUTOMATION, OF_PROJECT)}))


def read_renames(files: Files, problems: list[Problem]) -> tuple[PastRename, ...]:
    if RENAMES_FILE not in files:
        return ()
    reader = Reader(RENAMES_FILE, problems)
    node = reader.document(files[RENAMES_FILE])
    if node is None or (isinstance(node, Map) and not node.entries):
        return ()
    found = RENAMES.attempt(node, reader, RENAMES_FILE)
    return () if found is ABSENT else tuple(found)


def renames_since(before: Files, after: Files, of: str) -> list[PastRename]:
    """Those that only `after` lists. A merge may have put them anywhere among the others."""
    known, fresh = Counter(read_renames(before, [])), []
    for each in read_renames(after, []):
        known[each] -= 1
        if known[each] < 0 and each.of == of:
            fresh.append(each)
    return fresh


def new_names(before: Files, after: Files, names: Iterable[str]) -> dict[str, str]:
    """Those automations of `before` that have another name in `after`, which may be the older."""
    undone = reversed(renames_since(after, before, OF_AUTOMATION))
    steps: Sequence[tuple[str, str]] = [
        *((each.new, each.old) for each in undone),
        *((each.old, each.new) for each in renames_since(before, after, OF_AUTOMATION)),
    ]
    first_called = {name: name for name in names}
    for old, new in steps:
        if old in first_called:
            first_called[new] = first_called.pop(old)
    return {old: new for new, old in first_called.items() if old != new}
