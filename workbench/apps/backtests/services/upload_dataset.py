import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Protocol

from django.conf import settings
from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.backtests import cutter
from workbench.apps.backtests.access import require_dataset_access
from workbench.apps.backtests.models import Dataset, DatasetState, StoredPiece
from workbench.apps.backtests.removing import PAUSE_SECONDS
from workbench.apps.projects.converting import TooLarge, read_in_child
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.core.formats.layout import SHARED_FILES
from workbench.core.model.problems import ProblemsError
from workbench.infra.leases import LeaseFields, LeaseLost, deadline

_LONGEST_NAME = 200
_BLOCK = 2**20
_AT_ONCE = 8
_ELSEWHERE = "Split it, or back-test it on a folder with casewright what-if --rows."
_LEASES = LeaseFields({"state": DatasetState.ARRIVING})


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def check_size(size: int) -> None:
    """Call it with a request's length too, before its body is read."""
    if size > (most := settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
        raise TooLarge(f"A dataset may be up to {most // 2**20} MB on this server. {_ELSEWHERE}")


def upload_dataset(actor: Actor, project: Project, name: str, content: Readable) -> Dataset:
    """Store a file of rows. Never call it inside a transaction: it makes many short ones."""
    require_dataset_access(actor, project)
    name = PureWindowsPath(name).name.strip()
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
        raise Invalid(
            f"Give the file's name, such as history.csv, in up to {_LONGEST_NAME} characters."
        )
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "source"), Path(folder, "pieces")
        size = _copy(content, source)
        order = cutter.CutOrder(name, str(source), str(target), _definitions(project))
        cut = read_in_child(cutter.__name__, order, cutter.Cut, _ELSEWHERE)
        if cut.layout is None:
            raise ProblemsError(cut.problems)
        dataset = Dataset(
            project=project, name=name, size=size, rows=cut.layout.rows, uploaded_by=actor.user
        )
        dataset.layout, dataset.due_at = cut.layout, deadline()
        dataset.save()
        with target.open("rb") as pieces:
            try:
                _store(actor, dataset, cutter.compressed_pieces(pieces))
            except LeaseLost:
                raise Conflict("The upload stalled, and was dropped. Send it again.") from None
    dataset.refresh_from_db()
    return dataset


def _copy(content: Readable, path: Path) -> int:
    with path.open("wb") as copy:
        while block := content.read(_BLOCK):
            check_size(copy.tell() + len(block))
            copy.write(block)
        return copy.tell()


def _definitions(project: Project) -> dict[str, bytes]:
    draft = newest_snapshot(project)
    written = draft.definitions
    tables = (table.file for each in written.rulesets.values() for table in each.tables.values())
    paths = {*SHARED_FILES, *tables, *(each.file for each in written.automations.values())}
    return {path: draft.files[path] for path in paths if path in draft.files}


def _store(actor: Actor, dataset: Dataset, pieces: Iterator[bytes]) -> None:
    lease = _LEASES.held(Dataset.objects.filter(pk=dataset.pk))
    rows = (StoredPiece(dataset=dataset, number=at, data=data) for at, data in enumerate(pieces))
    while batch := list(islice(rows, _AT_ONCE)):
        with transaction.atomic():
            lease.check()
            StoredPiece.objects.bulk_create(batch)
        time.sleep(PAUSE_SECONDS)
    with transaction.atomic():
        lease.check()
        lease.release(state=DatasetState.READY)
        record_change(actor, dataset.project_id, Topic.RUNS, "dataset.upload", dataset.name)
