"""The rows that describe a draft. Surveying is slow and only reads; writing is quick."""

from collections.abc import Collection, Iterable

import msgspec
from django.utils import timezone

from workbench.apps.projects import case_rows, parsing
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.case_rows import CaseEntry
from workbench.apps.projects.hash_cache import cached_content_hash
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.rereading import files_to_reread, vocabulary_hash
from workbench.core.formats.cases import read_cases
from workbench.core.formats.hashing import connections_hash
from workbench.core.formats.layout import is_defaults, test_files
from workbench.core.formats.limits import MAX_CASES
from workbench.core.model.problems import Problem
from workbench.core.model.project import Files
from workbench.core.model.project import Project as Definitions


class Entry(msgspec.Struct, frozen=True):
    name: str
    # Those that were read: of the `files` if there are any named, and else all.
    cases: list[CaseEntry]
    problems: tuple[Problem, ...]
    case_count: int
    vocabulary_hash: str
    files: list[str] | None = None


class Survey(msgspec.Struct, frozen=True):
    """What a change means for the automations that it touches."""

    definitions: Definitions
    entries: list[Entry]
    problems: tuple[Problem, ...]


def survey(
    project: Project | None,
    before: Definitions,
    files: StoredFiles,
    changed: Collection[str],
    known: Iterable[Entry] = (),
) -> Survey:
    """It builds on the project's stored rows, if given, so only write it on the same revision.

    The automations that are `known` are not read again.
    """
    after = parsing.load(files).definitions
    rows = {row.name: row for row in project.automations.present()} if project else {}
    at_hand = {entry.name: entry for entry in known}
    entries = []
    for name in _touched(rows.values(), before, after, changed):
        entry = at_hand.get(name)
        if entry and entry.vocabulary_hash != vocabulary_hash(after, name):
            entry = None
        if not entry and name in rows:
            entry = _amended(rows[name], before, after, files, changed)
        entries.append(entry or _entry(after, files, name))
    in_changed = (problem for problem in after.problems if problem.file in changed)
    return Survey(after, entries, in_order(in_changed, *(entry.problems for entry in entries)))


def hashes(found: Survey, files: StoredFiles, evidence: Collection[str]) -> dict[str, str]:
    """Content with problems gets no hash, so no run can ever vouch for it."""
    active = found.definitions.with_evidence(evidence)
    return {
        entry.name: "" if entry.problems else cached_content_hash(active, files, entry.name)
        for entry in found.entries
    }


def write_index(project: Project, found: Survey, content_hashes: dict[str, str]) -> None:
    gone = project.automations.present().exclude(name__in=list(found.definitions.automations))
    case_rows.forget(list(gone))
    gone.update(removed_at=timezone.now(), case_count=0)
    for entry in found.entries:
        defined = found.definitions.automations[entry.name]
        automation, _ = project.automations.update_or_create(
            name=entry.name,
            defaults={
                "kind": defined.kind.value,
                "folder": defined.folder,
                "file": defined.file,
                "description": defined.description,
                "content_hash": content_hashes[entry.name],
                "connections_hash": connections_hash(found.definitions, entry.name),
                "vocabulary_hash": entry.vocabulary_hash,
                "case_count": entry.case_count,
                "packed_problems": msgspec.json.encode(entry.problems).decode(),
                "removed_at": None,
            },
        )
        if entry.files is None:
            case_rows.replace_all(automation, entry.cases)
        else:
            case_rows.replace_files(automation, entry.files, entry.cases)


def in_order(*groups: Iterable[Problem]) -> tuple[Problem, ...]:
    return tuple(sorted({problem for group in groups for problem in group}))


def _touched(
    rows: Iterable[Automation], before: Definitions, after: Definitions, changed: Collection[str]
) -> list[str]:
    # A case may name an action that its automation never uses. So removing one can break any
    # case, and adding one can mend any that is broken.
    if before.automations.keys() - after.automations.keys():
        return list(after.automations)
    suspects = after.automations.keys() - before.automations.keys()
    if suspects:
        suspects |= {row.name for row in rows if row.problems}
    return [
        name
        for name in after.automations
        if name in suspects
        or any(after.touches(name, path) or before.touches(name, path) for path in changed)
    ]


def _entry(definitions: Definitions, files: Files, name: str) -> Entry:
    problems = list(definitions.problems_of(name))
    found = [CaseEntry.of(case) for case in read_cases(definitions, files, name, problems)]
    return Entry(name, found, in_order(problems), len(found), vocabulary_hash(definitions, name))


def _amended(
    row: Automation,
    before: Definitions,
    after: Definitions,
    files: StoredFiles,
    changed: Collection[str],
) -> Entry | None:
    """From the changed case files alone, or None if that might miss something."""
    paths = files_to_reread(row, before, after, changed)
    if paths is None:
        return None
    kept = {p for p in test_files(files, row.folder) if p not in paths and not is_defaults(p)}
    entry = _entry(after, files.without(kept), row.name)
    count = row.case_count - row.cases.filter(file__in=paths).count() + entry.case_count
    if kept and (count >= MAX_CASES or case_rows.has_any(row, entry.cases, outside=paths)):
        return None
    return msgspec.structs.replace(entry, case_count=count, files=paths)
