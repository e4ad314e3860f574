"""What every erasure ends with: clearing its last traces, and naming the copies that stay.

A case that was saved from real data is in revisions, which never change, since releases and
verdicts rest on them. So it is not erased. It is found by the id of its source, in its metadata.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

import msgspec
from django.dispatch import Signal

from workbench.apps.projects import blobs
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.infra.scrubbing import scrub

# Sent after the commit, for the later apps that may have kept what was shown.
erased = Signal()

# That of an execution or a dataset, or that of a transcript.
_ID = re.compile(rb"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{16}\b")


class RemainingCopy(msgspec.Struct, frozen=True, rename="camel"):
    """A file with a case that was saved from `source`. `revision` is the first that has it. The
    runs of that case, and their bundles, have it too."""

    source: str
    path: str
    revision: int
    in_draft: bool


class Erasure(msgspec.Struct, frozen=True):
    """What came of an erasure. It is not `complete` while the server is known to hold a copy."""

    erased: int
    complete: bool
    message: str
    copies: list[RemainingCopy]


def conclude_erasure(count: int, done: str, copies: list[RemainingCopy]) -> Erasure:
    """Call it after the commit. `done` is the first sentence of the message."""
    said = [done]
    if paths := sorted({each.path for each in copies}):
        said.append(
            f"A copy remains, saved as a test in {', '.join(paths)}. Revisions never change, so "
            "it stays in them, and in its runs and bundles, until the project is deleted."
        )
    if not clear_traces():
        said.append("The database was busy, so its files keep a copy until the next erasure.")
    return Erasure(count, len(said) == 1, " ".join(said), copies)


def clear_traces() -> bool:
    erased.send(None)
    return scrub()


def copies_of(project: Project, sources: Iterable[object]) -> list[RemainingCopy]:
    found = copies_by_source(project)
    return [copy for source in sources for copy in found.get(str(source), ())]


def copies_by_source(project: Project) -> Mapping[str, list[RemainingCopy]]:
    """Over all of its revisions. It reads each file of cases that was ever saved."""
    first: dict[tuple[str, str], int] = {}
    saves = project.revisions.order_by("number").values_list("number", "tree", "changed")
    for number, tree_digest, changed in list(saves):
        if paths := [path for path in changed if "/tests/" in path]:
            tree = blobs.listing(tree_digest)
            for path in filter(tree.__contains__, paths):
                for source in _ids_in(tree[path]):
                    first.setdefault((source, path), number)
    draft, found = newest_snapshot(project).files.tree, defaultdict(list)
    for (source, path), number in sorted(first.items()):
        in_draft = path in draft and source in _ids_in(draft[path])
        found[source].append(RemainingCopy(source, path, number, in_draft))
    return found


@lru_cache(maxsize=1024)
def _ids_in(digest: str) -> frozenset[str]:
    return frozenset(each.decode() for each in _ID.findall(blobs.fetch(digest)))
