"""A live execution as a line of a list: what came of it, and the test that it is or can become."""

from collections.abc import Sequence

import msgspec
from django.db import models

from workbench.apps.executions.models import DECIDED, Execution, Status
from workbench.apps.executions.references import case_id_of
from workbench.apps.projects.models import Case
from workbench.core.language.values import Context, show
from workbench.web.outcome import key_values
from workbench.web.place import result_url

KEYS_IN_A_LINE = 6


class Line(msgspec.Struct, frozen=True):
    execution: Execution
    gist: str
    can_save: bool
    # The address of the case that was made of it, if one was.
    saved: str


def waiting_first(executions: models.QuerySet[Execution]) -> models.QuerySet[Execution]:
    first = models.Case(models.When(status=Status.WAITING, then=0), default=1)
    return executions.order_by(first, "-created_at", "pk")


def lines_of(executions: Sequence[Execution], can_edit: bool) -> list[Line]:
    cases = Case.objects.filter(
        automation__in={each.automation_id for each in executions},
        case_id__in=[case_id_of(each) for each in executions],
    )
    saved = set(cases.values_list("automation", "case_id"))
    return [
        Line(
            execution=each,
            gist=_gist(each),
            can_save=can_edit and each.status in DECIDED and not each.automation.removed_at,
            saved=case_url(each) if (each.automation_id, case_id_of(each)) in saved else "",
        )
        for each in executions
    ]


def case_url(execution: Execution) -> str:
    return result_url(execution.project, execution.automation.name, case_id_of(execution))


def in_a_line(values: Context) -> str:
    first = list(values.items())[:KEYS_IN_A_LINE]
    return " · ".join(f"{key} {show(value, 40)}" for key, value in first)


def _gist(execution: Execution) -> str:
    if execution.status == Status.WAITING:
        return execution.waiting_prompt or execution.waiting_name
    if execution.errors:
        return execution.errors[0][:240]
    values = key_values(execution.observed) if execution.observed else []
    return in_a_line({each.key: each.value for each in values if each.writer})
