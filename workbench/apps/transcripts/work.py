"""Pulls transcripts, in a worker."""

from typing import Any

from msgspec.structs import asdict

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.models import JobStatus
from workbench.apps.runs.outside import Starter, open_world
from workbench.apps.runs.work.jobs import work_on
from workbench.apps.transcripts.models import Pull
from workbench.apps.transcripts.storing import store
from workbench.core.assistants.transcripts import read_rows
from workbench.core.model.effects import CannotRun

# A conversation's batches are joined in memory.
MOST_ROWS = 20_000
_MOST_PROBLEMS = 100


def work_on_pull(pull_id: str) -> None:
    work_on(Pull, pull_id, _pull)


def _pull(pull: Pull) -> dict[str, Any]:
    project, starter = pull.project, Starter(pull.started_by, by_ai=False)
    # Asked again here, since a role can be taken away while the pull waits for its turn.
    if Right.EDIT not in rights_in(Actor(starter.user), project):
        raise CannotRun(f"{starter.user.username} may no longer pull into {project.name}.")
    # It uses only project.yaml, which no AI can change, so nothing unaccepted can reach it.
    definitions = snapshot_of(pull.revision).definitions
    world = open_world(project, definitions, {}, pull.environment, starter, {}, {})
    rows: list[dict[str, Any]] = []
    failure = {}
    try:
        for row in world.pull_transcripts(pull.connection, pull.since):
            if len(rows) == MOST_ROWS:
                reached = rows[-1].get("createdon", "a later date")
                raise CannotRun(f"One pull takes {MOST_ROWS:,} rows. Pull again from {reached}.")
            rows.append(row)
    except CannotRun as cause:
        # What came before the failure is kept.
        failure = {"status": JobStatus.ERROR, "message": str(cause)}
    imported = store(project, starter.user, read_rows(rows, pull.connection))
    return {**asdict(imported), "problems": imported.problems[:_MOST_PROBLEMS], **failure}
