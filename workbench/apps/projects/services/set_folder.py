from pathlib import Path

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.agent_code import follow_code, server_policy
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.core.model.project import PROJECT_FILE


def set_folder(actor: Actor, project: Project, folder: str) -> None:
    """Have agents' relative paths start from this folder of the server's machine. Blank: none."""
    require(actor, project, Right.ADMINISTER)
    if folder and not _holds(Path(folder), newest_snapshot(project).files.get(PROJECT_FILE, b"")):
        raise Conflict(
            f"The server sees no folder {folder} with the draft's {PROJECT_FILE} in it. "
            "It is on another machine, or its scripts are off.",
            code="no-such-folder",
        )
    if folder != project.folder:
        project.folder = folder
        project.save(update_fields=["folder"])
        follow_code(project)
        record_change(actor, project.pk, Topic.FILES, "project.set-folder", folder)


def _holds(folder: Path, written: bytes) -> bool:
    policy, file = server_policy(), folder / PROJECT_FILE
    if not (policy.scripts and folder.is_absolute()):
        return False
    try:
        is_hidden = any(file.resolve().is_relative_to(each.resolve()) for each in policy.hidden)
        is_alike = not is_hidden and file.is_file() and file.stat().st_size == len(written)
        return is_alike and file.read_bytes() == written
    except (OSError, ValueError, RuntimeError):
        return False
