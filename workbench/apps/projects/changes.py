"""Which changes a draft will take at all. Problems inside a file never refuse a save."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.access import require_paths
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.models import Project
from workbench.core.formats.folder import path_fault
from workbench.core.limits import MAX_FILE_BYTES

# Each path's new bytes, or None to remove it.
Changes = Mapping[str, bytes | None]


def admit(actor: Actor, project: Project, files: StoredFiles, changes: Changes) -> Changes:
    """Return the changes that change something, or refuse them all."""
    real = {path: data for path, data in changes.items() if files.differs(path, data)}
    require_paths(actor, project, list(real))
    require_storable(files, real)
    return real


def require_storable(files: StoredFiles, changes: Changes) -> None:
    written = {path: data for path, data in changes.items() if data is not None}
    for path, data in written.items():
        if fault := path_fault(path):
            raise Invalid(fault, code="bad-path")
        if len(data) > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES // 2**20} MB"
            raise Invalid(f"{path} is over the limit of {limit}. Split it.", code="too-large")
    _refuse_overlaps({path for path in files if path not in changes} | written.keys())


def _refuse_overlaps(paths: set[str]) -> None:
    """A draft has to fit in a folder when it is downloaded."""
    folders = {str(parent) for path in paths for parent in PurePosixPath(path).parents}
    if both := sorted(paths & folders):
        raise Invalid(f"{both[0]} cannot be both a file and a folder.", code="bad-path")
