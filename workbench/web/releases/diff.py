"""Changed files, cut to what one page can show."""

import difflib
from collections.abc import Sequence

import msgspec

from workbench.apps.projects.unaccepted import UnacceptedChange, readable_lines
from workbench.apps.releases.changes import FileChange
from workbench.web.groups import tab_of
from workbench.web.templatetags.diffs import Lines, diff_lines

UNFOLDED_FILES = 6
UNFOLDED_LINES = 120
# Finding the fewest changed lines can take quadratic time.
_MOST_COMPARED = 5_000
# Once a page holds this many lines, the other files are named and open one at a time.
_PAGE_LINES = 6_000


class FileDiff(msgspec.Struct, frozen=True):
    path: str
    change: UnacceptedChange
    # None: it did not fit on this page.
    lines: Lines | None
    added: int = 0
    removed: int = 0
    is_unfolded: bool = False
    moved_from: str | None = None


def file_diffs(files: Sequence[FileChange], only: str = "") -> list[FileDiff]:
    """Definitions before their cases. `only` is a path that is shown whatever else is."""
    diffs: list[FileDiff] = []
    room = _PAGE_LINES
    for file in sorted(files, key=lambda each: (tab_of(each.path) == "tests", each.path)):
        change = UnacceptedChange.CHANGED
        if file.before is None or file.after is None:
            change = UnacceptedChange.ADDED if file.before is None else UnacceptedChange.REMOVED
        if room <= 0 and file.path != only:
            diffs.append(FileDiff(file.path, change, None))
            continue
        body = _unified(readable_lines(file.before), readable_lines(file.after))
        lines = diff_lines("\n".join(body))
        room -= len(lines.shown)
        added, removed = (sum(line.startswith(sign) for line in body) for sign in "+-")
        is_short = len(diffs) < UNFOLDED_FILES and len(body) <= UNFOLDED_LINES
        # New cases only add proof. Unfolded, they would bury what the run says of them.
        adds_cases = change is UnacceptedChange.ADDED and tab_of(file.path) == "tests"
        is_unfolded = (
            is_short and not adds_cases and file.before != file.after
        ) or file.path == only
        diffs.append(
            FileDiff(file.path, change, lines, added, removed, is_unfolded, file.moved_from)
        )
    return diffs


def _unified(old: list[str], new: list[str]) -> list[str]:
    if min(len(old), len(new)) <= _MOST_COMPARED:
        return list(difflib.unified_diff(old, new, lineterm=""))[2:]
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
    return [f"@@ -{head + 1} +{head + 1} @@", *(f"-{x}" for x in gone), *(f"+{x}" for x in come)]


def _shared_start(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
