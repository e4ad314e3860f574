"""Keeps each automation's row, and so its id and its history, with it through a rename.

At any revision a name belongs to one row at most. A removed row keeps its name until it is taken.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

from django.utils import timezone

from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.signals import automations_renamed
from workbench.core.formats.layout import KINDS, owner_of
from workbench.core.formats.renames import RENAMES_FILE, new_names
from workbench.core.model.project import Files


def renamed_by(
    project: Project, before: Files, after: Files, changed: Collection[str]
) -> dict[str, str]:
    """Each old name's new one. Only what the folders bear out is believed of `renames.yaml`."""
    if RENAMES_FILE not in changed:
        return {}
    rows = _holders(project)
    kinds = {name: KINDS[path.split("/")[0]] for path in after if (name := owner_of(path))}
    touched = set(map(owner_of, changed))
    moves = {
        old: new
        for old, new in new_names(before, after, rows).items()
        if new in touched and kinds.get(new) == rows[old].kind
        if old in touched or old not in kinds
    }

    def displaces(old: str, new: str) -> bool:
        """Both go on under their own names, as when the file was only removed or mended."""
        stays = new in rows and not rows[new].removed_at and new not in moves
        is_vacated = old not in kinds or old in moves.values()
        return stays and (bool(rows[old].removed_at) or not is_vacated)

    for old in _contradicted(moves, before, after):
        del moves[old]
    while doubtful := [old for old, new in moves.items() if displaces(old, new)]:
        del moves[doubtful[0]]
    return moves


def _contradicted(moves: Mapping[str, str], before: Files, after: Files) -> list[str]:
    """Those whose old folder is still more like what it was than the new one is.

    A swap, or a name used again, leaves the old folder in place. So only what is in it tells that
    from a list that was lost, broken or made up.
    """
    names = "|".join(map(re.escape, {*moves, *moves.values()}))
    rewritten = re.compile(rf"(?<![\w-])(?:{names})(?![\w-])".encode())

    def lines(files: Files, name: str) -> set[tuple[str, bytes]]:
        return {
            (path.split("/", 2)[2], line)
            for path in files
            if owner_of(path) == name
            for line in rewritten.sub(b"", files[path]).splitlines() or [b""]
        }

    def has_stayed(old: str, new: str) -> bool:
        was = lines(before, old)
        return len(was ^ lines(after, old)) < len(was ^ lines(after, new))

    kept = set(map(owner_of, before)).intersection(map(owner_of, after))
    return [old for old, new in moves.items() if old in kept and has_stayed(old, new)]


def move_rows(project: Project, moves: Mapping[str, str], revision: int) -> None:
    """Call it under the lock, before that revision's index is written, which brings them back."""
    if not moves:
        return
    rows, targets = _holders(project), set(moves.values())
    # Each is first out of the draft, so that two can swap names.
    for name in rows.keys() & (moves.keys() | targets):
        row = rows[name]
        _note(row, revision, moves.get(name, ""))
        row.name, row.removed_at = moves.get(name, name), row.removed_at or timezone.now()
        row.save(update_fields=["name", "names", "removed_at"])
        if name not in moves:
            row.cases.all().delete()
            row.mocks.all().delete()
    automations_renamed.send(Project, project=project, names=moves)


def write_row(project: Project, name: str, fields: Mapping[str, Any]) -> Automation:
    """The row of that name in the newest revision: the one that has it or last had it, or a new."""
    alike = project.automations.filter(name=name)
    row = max(alike, key=lambda each: (each.holds_name, each.names[-1:]), default=None)
    if row is None:
        row = Automation(project=project, name=name)
        renamed = project.automations.exclude(names=[])
        if any(each.has_had(name) for each in renamed):
            row.names = [[0, ""]]
    if not row.holds_name:
        _note(row, project.revision, name)
    for field, value in fields.items():
        setattr(row, field, value)
    row.removed_at = None
    row.save(force_insert=row._state.adding)
    return row


def _holders(project: Project) -> dict[str, Automation]:
    return {row.name: row for row in project.automations.all() if row.holds_name}


def _note(row: Automation, revision: int, name: str) -> None:
    row.names = [*(row.names or [[0, row.name]]), [revision, name]]
