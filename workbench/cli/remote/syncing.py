"""What a folder and a server last agreed on, which tells a change here from a change there."""

import hashlib
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path

import msgspec

from workbench.cli.ignoring import Ignored
from workbench.cli.output import say
from workbench.cli.remote.client import Client, Draft
from workbench.cli.remote.disk import inside
from workbench.cli.remote.errors import RemoteError
from workbench.cli.writing import write_whole
from workbench.core.formats.folder import read_folder

STATE_FILE = ".casewright/sync.json"

# Each path's digest.
Tree = dict[str, str]


class Kind(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"


class Change(msgspec.Struct, frozen=True):
    path: str
    change: Kind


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


def changes_between(before: Tree, after: Tree) -> list[Change]:
    def kind(path: str) -> Kind:
        if path not in before:
            return Kind.ADDED
        return Kind.CHANGED if path in after else Kind.REMOVED

    paths = sorted(before.keys() | after.keys())
    return [Change(path, kind(path)) for path in paths if before.get(path) != after.get(path)]


def last_agreed(folder: Path, url: str, project: str, draft: Draft) -> Tree:
    """Empty if they never agreed, or the server is no longer the one that did."""
    agreed = _read(folder).get(f"{url} {project}")
    if agreed and agreed.identity == draft.identity and agreed.revision <= draft.revision:
        return agreed.tree
    return {}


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


def agree(folder: Path, url: str, project: str, draft: Draft, received: Iterable[str] = ()) -> None:
    tree, before = tree_of(draft.files), _read(folder).get(f"{url} {project}")
    theirs = {*received, *(before.received if before else ())} & tree.keys()
    agreement = _Agreement(draft.identity, draft.revision, tree, {p: tree[p] for p in theirs})
    file = inside(folder, STATE_FILE)
    write_whole(file, msgspec.json.encode({**_read(folder), f"{url} {project}": agreement}))
    ignore = file.with_name(".gitignore")
    if not ignore.exists():
        write_whole(ignore, f"{file.name}\n{ignore.name}\n".encode())


def show(heading: str, changes: list[Change]) -> None:
    if changes:
        say(heading, bold=True)
        for each in changes:
            say(f"  {each.change:8} {each.path}")


def _read(folder: Path) -> dict[str, _Agreement]:
    try:
        return msgspec.json.decode((folder / STATE_FILE).read_bytes(), type=dict[str, _Agreement])
    except (OSError, msgspec.DecodeError):
        return {}
