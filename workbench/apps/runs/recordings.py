"""A run's recordings: read from its revision, and saved as files of the draft."""

import time
from collections.abc import Iterable

from workbench.adapters.world import World
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Refusal
from workbench.apps.projects.changes import Changes, require_storable
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.snapshots import EMPTY, Snapshot
from workbench.apps.runs.models import TestRun
from workbench.core.formats.layout import owner_of
from workbench.core.model.cases import Case
from workbench.core.model.effects import CannotRun
from workbench.core.testing.recording_files import recording_path
from workbench.core.testing.recordings import Recordings

_SAVE_SECONDS = 5


def recording_paths(revision: Snapshot, cases: Iterable[Case]) -> list[str]:
    automations = revision.definitions.automations
    return [recording_path(automations[case.automation].folder, case.case_id) for case in cases]


class Recorder:
    """Holds what cases record on their threads. Each save is a revision, so it takes many."""

    def __init__(self, run: TestRun) -> None:
        self._run = run
        self._unsaved: dict[str, bytes] = {}
        self._due = time.monotonic() + _SAVE_SECONDS

    def recordings(self, world: World) -> Recordings | None:
        """None if the run neither records nor replays."""
        if self._run.request.record:
            return Recordings(world.recorded, self._write)
        return Recordings(world.recorded) if self._run.request.replay else None

    def _write(self, path: str, data: bytes) -> None:
        try:
            require_storable(EMPTY.files, {path: data})
        except Refusal as refusal:
            raise CannotRun(f"Its recording cannot be kept. {refusal}") from None
        self._unsaved[path] = data

    def catch_up(self) -> bool:
        """Whether all is saved. Results wait for that: a kept one is not run again."""
        if self._unsaved and time.monotonic() < self._due:
            return False
        self.save()
        return True

    def save(self) -> None:
        """Raises CannotRun. What an AI's run recorded is unaccepted, as its edits are."""
        if not (taken := {path: self._unsaved.pop(path) for path in list(self._unsaved)}):
            return

        def edit(draft: Snapshot) -> Changes:
            present = draft.definitions.automations
            return {path: data for path, data in taken.items() if owner_of(path) in present}

        try:
            edit_files(Actor(self._run.started_by, None, self._run.by_ai), self._run.project, edit)
        except Refusal as refusal:
            raise CannotRun(f"Its recordings could not be saved. {refusal}") from None
        self._due = time.monotonic() + _SAVE_SECONDS
