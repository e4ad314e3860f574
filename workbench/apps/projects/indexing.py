"""The rows that describe a draft. Surveying is slow and only reads; writing is quick."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from importlib.metadata import version
from itertools import accumulate, groupby, islice
from typing import TypeVar

import msgspec
from django.db import models
from django.db.models import Count, F, When
from django.utils import timezone
from msgspec.structs import replace

from workbench.apps.projects import parsing
from workbench.apps.projects.agent_code import paths_on_disk
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.hash_cache import cached_content_hash
from workbench.apps.projects.identity import write_row
from workbench.apps.projects.models import Automation, Case, Mock, Project
from workbench.apps.projects.sql import insert_rows
from workbench.core.formats.cases import read_cases
from workbench.core.formats.hashing import connections_hash, installed_mark
from workbench.core.formats.layout import is_defaults, owner_of, test_files
from workbench.core.limits import MAX_CASES
from workbench.core.model import cases
from workbench.core.model.definitions import Assistant
from workbench.core.model.fields import Fields
from workbench.core.model.problems import Problem
from workbench.core.model.project import CONDITIONS_FILE, PROJECT_FILE, Files, ParsedProject
from workbench.core.shapes.vocabulary import Vocabulary

_BATCH = 900
_COLUMNS = (
    "position",
    "case_id",
    "suite",
    "file",
    "line",
    "description",
    "packed_tags",
    "scripted",
)

T = TypeVar("T")
_MOST_FILES = 100


class CaseEntry(msgspec.Struct, frozen=True, gc=False):
    case_id: str
    suite: str
    file: str
    line: int
    description: str
    tags: tuple[str, ...]
    mocks: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, case: cases.Case) -> "CaseEntry":
        mocks = tuple(map(_mock_entry, case.mocks))
        return cls(
            case.case_id, case.suite, case.file, case.line, case.description, case.tags, mocks
        )


def has_any(automation: Automation, entries: list[CaseEntry], outside: Collection[str]) -> bool:
    """Whether a file that is not in `outside` has a case with one of these ids."""
    others = automation.cases.exclude(file__in=outside)
    ids = (entry.case_id for entry in entries)
    return any(others.filter(case_id__in=batch).exists() for batch in _batches(ids))


def forget(automations: list[Automation]) -> None:
    Case.objects.filter(automation__in=automations).delete()
    Mock.objects.filter(automation__in=automations).delete()


def replace_files(automation: Automation, files: Collection[str], entries: list[CaseEntry]) -> None:
    """`entries` are all that `files` now hold. The other files' cases move up or down."""
    if not files:
        return
    had = dict(automation.cases.values_list("file").annotate(Count("pk")).order_by())
    has = {f: n for f, n in had.items() if f not in files} | Counter(e.file for e in entries)
    stale = automation.cases.filter(file__in=files)
    automation.mocks.filter(case_id__in=stale.values("case_id")).delete()
    stale.delete()
    was, now = _starts(had), _starts(has)
    moves = [(was[file], now[file] - was[file]) for file in was if file not in files]
    # Each stretch of files that moves by the same amount, by where it starts.
    stretches = [next(alike) for _, alike in groupby(moves, lambda move: move[1])]
    if moved := [start for start, by in stretches if by]:
        steps = [When(position__gte=start, then=by) for start, by in reversed(stretches)]
        later = automation.cases.filter(position__gte=moved[0])
        later.update(position=F("position") + models.Case(*steps))
    for file, own in groupby(entries, lambda entry: entry.file):
        _insert(automation, enumerate(own, now[file]))


def _starts(counts: dict[str, int]) -> dict[str, int]:
    """The position of each file's first case. Sorted here, as a database has its own order."""
    files = sorted(counts)
    return dict(zip(files, accumulate((counts[file] for file in files), initial=0), strict=False))


def _insert(automation: Automation, placed: Iterable[tuple[int, CaseEntry]]) -> None:
    shared = {"automation": automation.pk}
    for batch in _batches(iter(placed)):
        insert_rows(Case, shared, _COLUMNS, ((at, *_columns(entry)) for at, entry in batch))
        mocks = ((entry.case_id, *mock) for _, entry in batch for mock in entry.mocks)
        insert_rows(Mock, shared, ("case_id", "kind", "target"), mocks)


def _columns(entry: CaseEntry) -> tuple[str | int, ...]:
    tags, scripted = msgspec.json.encode(entry.tags).decode(), ("model", "") in entry.mocks
    return entry.case_id, entry.suite, entry.file, entry.line, entry.description, tags, scripted


def _mock_entry(mock: cases.Mock) -> tuple[str, str]:
    match mock:
        case cases.ActionMock():
            return "action", mock.action
        case cases.AiMock():
            return "ai", mock.key
        case cases.HumanMock():
            return "human", mock.name
        case cases.ModelMock():
            return "model", ""


def _batches(items: Iterator[T]) -> Iterator[list[T]]:
    while batch := list(islice(items, _BATCH)):
        yield batch


def files_to_reread(
    row: Automation, before: ParsedProject, after: ParsedProject, changed: Collection[str]
) -> list[str] | None:
    """The changed case files, if the rows of all the others still hold. In any doubt, None.

    A case file's cases and problems follow from its bytes, its folder's defaults, the project's
    shared files and the automation's vocabulary. Only repeated ids and the limit on cases span
    files.
    """
    name = row.name
    if name not in before.automations or PROJECT_FILE in changed or CONDITIONS_FILE in changed:
        return None
    paths = test_files(changed, after.automations[name].folder)
    still_holds = (
        len(paths) <= _MOST_FILES
        and not any(map(is_defaults, paths))
        and row.case_count < MAX_CASES
        # A problem elsewhere may be mended by this save, or may have kept a case out of the rows.
        and all(problem.file in paths for problem in row.problems)
        # A new rule can only mend a case. One that has gone may be named in any of them.
        and set(before.rule_names(name)) <= set(after.rule_names(name))
        and row.vocabulary_hash == vocabulary_hash(after, name)
    )
    return paths if still_holds else None


def vocabulary_hash(definitions: ParsedProject, name: str) -> str:
    """All that reading a case asks of the automations, but for the names of the rules.

    It ends in the mark of the installed plug-ins, which so tells the rows that others made.
    """
    return definitions.once(("vocabulary hash", name), lambda: _vocabulary_hash(definitions, name))


def _vocabulary_hash(definitions: ParsedProject, name: str) -> str:
    words = Vocabulary.of(definitions, name)
    automation, reach = words.automation, words.reach
    actions = [
        (key, _bare(each.inputs), _bare(each.outputs), sorted(words.inputs_of(key) or ()))
        for key, each in definitions.actions.items()
    ]
    asked = (
        _reader_version(),
        automation.folder,
        list(automation.tools) if isinstance(automation, Assistant) else None,
        sorted(reach.automations) if isinstance(automation, Assistant) else None,
        [definitions.is_remote(name, each) for each in definitions.environments],
        (words.is_strict, words.is_sound),
        (_bare(reach.declared), _bare(reach.outputs), _bare(reach.results)),
        (definitions.keys_of(name), sorted(words.read), words.written),
        (sorted(reach.humans), sorted(reach.questions)),
        (actions, sorted(words.collections())),
        [(key, key in reach.automations) for key, a in definitions.actions.items() if a.simulate],
        [
            (path, file.digest)
            for path, file in definitions.record_files.items()
            if owner_of(path) in (name, None)
        ],
    )
    # A table brings a text for each of its rows, and JSON spells those far quicker.
    constants = msgspec.json.encode((words.compared, words.given))
    digest, mark = hashlib.sha256(ascii(asked).encode() + constants).hexdigest(), installed_mark()
    return digest[len(mark) :] + mark  # as long as its column


def _bare(fields: Fields) -> list[object]:
    """Without their lines, which move whenever something is written above them."""
    return [
        (key, replace(field, line=0, items={}), _bare(field.items)) for key, field in fields.items()
    ]


@cache
def _reader_version() -> str:
    """Another version may find a problem that this one did not."""
    return version("casewright")


class IndexEntry(msgspec.Struct, frozen=True):
    name: str
    # Those that were read: of the `files` if there are any named, and else all.
    cases: list[CaseEntry]
    problems: tuple[Problem, ...]
    case_count: int
    vocabulary_hash: str
    files: list[str] | None = None


class Survey(msgspec.Struct, frozen=True):
    """What a change means for the automations that it touches."""

    definitions: ParsedProject
    entries: list[IndexEntry]
    problems: tuple[Problem, ...]


def survey(
    project: Project | None,
    before: ParsedProject,
    files: StoredFiles,
    changed: Collection[str],
    known: Iterable[IndexEntry] = (),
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
    forget(list(gone))
    gone.update(removed_at=timezone.now(), case_count=0)
    on_disk = any(paths_on_disk(found.definitions, name) for name in found.definitions.automations)
    if on_disk != project.has_code_on_disk:
        project.has_code_on_disk = on_disk
        project.save(update_fields=["has_code_on_disk"])
    for entry in found.entries:
        defined = found.definitions.automations[entry.name]
        automation = write_row(
            project,
            entry.name,
            {
                "kind": defined.kind.value,
                "folder": defined.folder,
                "file": defined.file,
                "description": defined.description,
                "content_hash": content_hashes[entry.name],
                "connections_hash": connections_hash(found.definitions, entry.name),
                "vocabulary_hash": entry.vocabulary_hash,
                "case_count": entry.case_count,
                "packed_problems": msgspec.json.encode(entry.problems).decode(),
            },
        )
        if entry.files is None:
            forget([automation])
            _insert(automation, enumerate(entry.cases))
        else:
            replace_files(automation, entry.files, entry.cases)


def in_order(*groups: Iterable[Problem]) -> tuple[Problem, ...]:
    return tuple(sorted({problem for group in groups for problem in group}))


def _touched(
    rows: Iterable[Automation],
    before: ParsedProject,
    after: ParsedProject,
    changed: Collection[str],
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


def _entry(definitions: ParsedProject, files: Files, name: str) -> IndexEntry:
    problems = list(definitions.problems_of(name))
    found = [CaseEntry.of(case) for case in read_cases(definitions, files, name, problems)]
    return IndexEntry(
        name, found, in_order(problems), len(found), vocabulary_hash(definitions, name)
    )


def _amended(
    row: Automation,
    before: ParsedProject,
    after: ParsedProject,
    files: StoredFiles,
    changed: Collection[str],
) -> IndexEntry | None:
    """From the changed case files alone, or None if that might miss something."""
    paths = files_to_reread(row, before, after, changed)
    if paths is None:
        return None
    kept = {p for p in test_files(files, row.folder) if p not in paths and not is_defaults(p)}
    entry = _entry(after, files.without(kept), row.name)
    count = row.case_count - row.cases.filter(file__in=paths).count() + entry.case_count
    if kept and (count >= MAX_CASES or has_any(row, entry.cases, outside=paths)):
        return None
    return replace(entry, case_count=count, files=paths)
