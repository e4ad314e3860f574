"""A folder beside a server: what a path names there, and what the two last agreed on.

The agreement tells a change here from a change there. What a server names stays inside the folder.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

import msgspec

from workbench.adapters.ignoring import Ignored
from workbench.adapters.writing import write_whole
from workbench.cli.output import section
from workbench.cli.remote.client import Client, RemoteDraft, project_path
from workbench.cli.remote.errors import RemoteError
from workbench.core.formats.folder import read_folder
from workbench.core.formats.layout import KINDS, is_defaults, owner_of
from workbench.core.formats.loading import load_project
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import PROJECT_FILE


def inside(folder: Path, path: str) -> Path:
    file = folder / path
    if not Path(os.path.realpath(file)).is_relative_to(folder.resolve()):
        raise RemoteError(f"{file} leads outside {folder}, so nothing was written.")
    return file


def remove(folder: Path, file: Path) -> None:
    """Folders that this empties go too: an empty one would read as a broken automation."""
    file.unlink(missing_ok=True)
    with suppress(OSError):
        for parent in list(file.relative_to(folder).parents)[:-1]:
            (folder / parent).rmdir()


STATE_FILE = ".casewright/sync.json"

# Each path's digest.
Tree = dict[str, str]


class ChangeKind(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"


class FileChange(msgspec.Struct, frozen=True):
    path: str
    change: ChangeKind


class _Agreement(msgspec.Struct, frozen=True):
    identity: str
    revision: int
    tree: Tree
    # The files that a download wrote where .gitignore would leave them out.
    received: Tree = {}


class Shared(msgspec.Struct, frozen=True):
    """What a folder shows a server, and the paths that .gitignore keeps from it."""

    files: dict[str, bytes]
    left_out: list[str]


def read_shared(folder: Path) -> Shared:
    """An ignored file that a server sent is no secret from it, until it is changed here."""
    is_ignored, left_out = Ignored(folder), []

    def leaves_out(path: str) -> bool:
        if found := is_ignored(path):
            left_out.append(path)
        return found

    files = read_folder(folder, leaves_out=leaves_out)
    for agreed in _read(folder).values():
        for path, digest in agreed.received.items():
            file = inside(folder, path)
            if file.is_file() and tree_of(one := {path: file.read_bytes()}) == {path: digest}:
                files |= one
    return Shared(files, [path for path in left_out if path not in files])


def tree_of(files: Mapping[str, bytes]) -> Tree:
    return {path: hashlib.sha256(data).hexdigest() for path, data in files.items()}


def changes_between(before: Tree, after: Tree) -> list[FileChange]:
    def kind(path: str) -> ChangeKind:
        if path not in before:
            return ChangeKind.ADDED
        return ChangeKind.CHANGED if path in after else ChangeKind.REMOVED

    paths = sorted(before.keys() | after.keys())
    return [FileChange(path, kind(path)) for path in paths if before.get(path) != after.get(path)]


def last_agreed(folder: Path, url: str, draft: RemoteDraft) -> Tree:
    """Empty if they never agreed, or the server is no longer the one that did."""
    known = _read(folder)
    agreed = known.get(_key_of(known, url, draft))
    return agreed.tree if agreed and agreed.revision <= draft.revision else {}


def _key_of(known: Mapping[str, _Agreement], url: str, draft: RemoteDraft) -> str:
    """Of the agreement with that very project, whatever it was called then."""
    own = (key for key, each in known.items() if each.identity == draft.identity)
    return next((key for key in own if key.rpartition(" ")[0] == url), "")


def differs_from_draft(folder: Path, client: Client, project: str) -> bool:
    """Whether the folder has changes that the server lacks, as far as this key can tell."""
    if agreed := _read(folder).get(f"{client.url} {project}"):
        return agreed.tree != tree_of(read_shared(folder).files)
    # A fresh checkout, as in CI, has never agreed on anything.
    try:
        draft = client.draft(project)
    except RemoteError as error:
        if error.status == 403:
            return False
        raise
    return draft is not None and draft.files != read_shared(folder).files


def knows(folder: Path, project: str) -> bool:
    return any(key.endswith(f" {project}") for key in _read(folder))


def agree(
    folder: Path, url: str, project: str, draft: RemoteDraft, received: Iterable[str] = ()
) -> None:
    tree, known = tree_of(draft.files), _read(folder)
    before = known.pop(_key_of(known, url, draft), known.get(f"{url} {project}"))
    theirs = {*received, *(before.received if before else ())} & tree.keys()
    agreement = _Agreement(draft.identity, draft.revision, tree, {p: tree[p] for p in theirs})
    file = inside(folder, STATE_FILE)
    write_whole(file, msgspec.json.encode({**known, f"{url} {project}": agreement}))
    ignore = file.with_name(".gitignore")
    if not ignore.exists():
        write_whole(ignore, f"{file.name}\n{ignore.name}\n".encode())


def show(heading: str, changes: list[FileChange]) -> None:
    section(heading, [f"{each.change:8} {each.path}" for each in changes])


def _read(folder: Path) -> dict[str, _Agreement]:
    try:
        return msgspec.json.decode((folder / STATE_FILE).read_bytes(), type=dict[str, _Agreement])
    except (OSError, msgspec.DecodeError):
        return {}


Json = dict[str, Any]


class RemoteScope(msgspec.Struct, frozen=True):
    project: str
    automation: str | None
    # A kind's folder, or some of an automation's cases.
    path: str | None


def scope_of(root: Path, path: Path) -> RemoteScope:
    project = load_project({PROJECT_FILE: (root / PROJECT_FILE).read_bytes()})
    if not project.name:
        raise ProblemsError(project.problems)
    inside = Path(os.path.relpath(path, root)).as_posix()
    automation = owner_of(f"{inside}/")
    is_part = inside in KINDS or (automation and inside.split("/")[2:3] == ["tests"])
    part = inside.rpartition("/")[0] if is_defaults(inside) else inside
    return RemoteScope(project.name, automation, part if is_part else None)


def automations_in(client: Client, scope: RemoteScope) -> list[Json]:
    advice = "Run `casewright upload` first."
    try:
        found = client.every(f"{project_path(scope.project)}/automations")
    except RemoteError as error:
        if error.status != 404 or not error.answer:
            raise
        raise RemoteError(
            f"You have no project {scope.project} on {client.url}. {advice}"
        ) from None
    chosen = [each for each in found if scope.automation in (None, each["name"])]
    if scope.automation and not chosen:
        raise RemoteError(f"The server's draft has no {scope.automation} for this key. {advice}")
    kind = KINDS.get(scope.path or "")
    return [each for each in chosen if kind in (None, each["kind"])]
