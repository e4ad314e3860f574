"""Erases live executions, with all that was worked out from them."""

from collections.abc import Callable, Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from workbench.apps.accounts.errors import Conflict
from workbench.apps.backtests.recounting import Recount
from workbench.apps.executions.erasing import empty
from workbench.apps.executions.models import Execution, Status
from workbench.apps.projects.erasure import RemainingCopy, copies_by_source
from workbench.apps.projects.events import Topic, announce
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import as_id

AT_ONCE = 100


def erase_some(
    project: Project, ids: Sequence[UUID], by: int | None, record: Callable[[int], None]
) -> int:
    """In one transaction, in which `record` is told how many. `by` is a user's id."""
    recount, rows = Recount(project.pk, ids), project.executions.filter(pk__in=ids)
    with transaction.atomic():
        lock(project)
        whole = rows.exclude(status=Status.ERASED).select_for_update().order_by("pk")
        if ids := list(whole.values_list("pk", flat=True)):
            require_at_rest(rows)
            empty(ids, timezone.now(), by)
            recount.begin()
            record(len(ids))
            announce(project.pk, Topic.EXECUTIONS)
    return len(ids)


def require_at_rest(executions: QuerySet[Execution]) -> None:
    """To cut one off between two effects would leave no record of which had been done."""
    if running := executions.filter(status=Status.RUNNING, due_at__gt=timezone.now()).first():
        raise Conflict(
            f"The execution {running.pk} is running at this moment, so it was not erased. "
            "Try again when it has ended or waits for a person.",
            code="running",
        )


def copies_of_erased(project: Project, among: QuerySet[Execution]) -> list[RemainingCopy]:
    found = copies_by_source(project)
    erased = among.filter(status=Status.ERASED, pk__in=[as_id(each) for each in found])
    return [copy for pk in erased.values_list("pk", flat=True) for copy in found[str(pk)]]
