"""The code under an agent's `path`, as part of its assistant's seal.

Files of the project are in the content hash. Code on the server's disk is in the connections hash,
and changes with no save, so whatever finds a project, or decides by a seal, calls `follow_code`.
"""

import os
from functools import partial

import msgspec
from django.conf import settings
from django.db import transaction

from workbench.adapters.agent_places import located
from workbench.adapters.code_folders import CodeFile, read_code
from workbench.adapters.policy import SCRIPTS_ARE_OFF, Policy
from workbench.adapters.variables import Variables
from workbench.apps.projects.blobs import digest_of
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.apps.projects.vault import Vault
from workbench.core.formats.hashing import connections_hash
from workbench.core.model.effects import CannotRun
from workbench.core.model.project import Connection, ParsedProject, is_code_in, stored_folder
from workbench.infra.data_folder import data_folder


class SealedCode(msgspec.Struct, frozen=True):
    """One look at an assistant's code."""

    connections_hash: str
    # What is on the disk, by its path from the project's folder.
    files: dict[str, CodeFile]
    # Why it cannot be found, by environment.
    faults: dict[str, str]


def server_policy() -> Policy:
    return Policy.for_server(settings.ON_LOOPBACK, os.environ, (data_folder(),))


def paths_on_disk(definitions: ParsedProject, name: str) -> set[str]:
    return {path for path in definitions.code_paths(name).values() if stored_folder(path) is None}


def code_of(project: Project, revision: Snapshot, name: str) -> SealedCode:
    definitions = revision.definitions
    paths = definitions.code_paths(name)
    files: dict[str, CodeFile] = {}
    faults: dict[str, str] = {}
    for written in set(paths.values()):
        try:
            found = _on_disk(project, revision, written)
            files |= {f"{written.rstrip('/')}/{path}": found[path] for path in found}
        except CannotRun as fault:
            faults[written] = f"The code of {name} at {written} cannot be sealed. {fault}"
    digests = sorted((os.fsencode(path), each.digest) for path, each in files.items())
    code = digest_of(msgspec.json.encode([digests, sorted(faults)]))
    sealed = connections_hash(definitions, name, code if paths_on_disk(definitions, name) else "")
    return SealedCode(sealed, files, {env: faults[p] for env, p in paths.items() if p in faults})


def _on_disk(project: Project, revision: Snapshot, written: str) -> dict[str, CodeFile]:
    if (stored := stored_folder(written)) is not None:
        if not any(is_code_in(stored, path) for path in revision.files):
            raise CannotRun("The project has no files there. Upload them, or mend the path.")
        return {}
    if not (policy := server_policy()).scripts:
        raise CannotRun(SCRIPTS_ARE_OFF)
    if "${" in written:
        alone = Connection("command", {"path": written})
        written = Variables(Vault(project).read, ()).fill("of its agent", alone, False)["path"]
        if stored_folder(written) is not None:
            raise CannotRun("A folder inside the project must be written out, with no ${NAME}.")
    if not os.path.isdir(folder := located(project.root, written)):  # noqa: PTH112 - never raises
        raise CannotRun("The server's machine has no such folder. Mend the connection's path.")
    return read_code(folder, policy.hidden)


class CodeWatch:
    """Over work that is to vouch for a connections hash. Ask it before the work, and after."""

    def __init__(self, project: Project, revision: Snapshot, name: str, sealed: str) -> None:
        self._look = partial(code_of, project, revision, name)
        self._sealed = sealed if paths_on_disk(revision.definitions, name) else None
        self._first: dict[str, CodeFile] | None = None

    def change(self) -> str:
        """Why the work proves nothing, if so. An edit that was taken back meanwhile counts too."""
        if self._sealed is None:
            return ""
        now = self._look()
        if self._first is None:
            self._first = now.files
        if written := {name for name, _ in now.files.items() ^ self._first.items()}:
            return (
                f"The agent's code changed while this ran: {min(written)}. Run it again. "
                "If the agent writes that file itself, list it in .gitignore."
            )
        is_other = now.connections_hash != self._sealed
        return "The agent's code has changed since this was started. Run it again." * is_other


def follow_code(project: Project) -> bool:
    """Brings the draft's seals up to date with the disk. True if rows in hand are now outdated."""
    if not project.has_code_on_disk:
        return False
    draft, rows = newest_snapshot(project), project.automations.present()
    moved = {
        name: now
        for name, sealed in rows.values_list("name", "connections_hash")
        if paths_on_disk(draft.definitions, name)
        and (now := code_of(project, draft, name).connections_hash) != sealed
    }
    if not moved:
        return False
    with transaction.atomic():
        # A save that came between has written hashes with no code in them, which nothing matches.
        if lock(project).revision == draft.number:
            for name, now in moved.items():
                rows.filter(name=name).update(connections_hash=now)
    return True
