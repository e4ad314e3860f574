"""One case's verdict over its runs."""

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.runs.models import Result

_LENGTH = 12


class Past(msgspec.Struct, frozen=True):
    result: Result
    # What ran is not what ran the time before.
    is_changed: bool


def case_history(actor: Actor, of: Result) -> list[Past]:
    """The results of the same case around this one, newest first."""
    require(actor, of.run.project, Right.READ, of.automation)
    results = Result.objects.filter(automation=of.automation_id, case_id=of.case_id)
    if actor.scope:
        results = results.filter(run__automation=actor.scope)
    results = results.select_related("target", "run__started_by", "run__revision").defer(
        "run__revision__changed", "run__revision__reviews"
    )
    # Targets are numbered as runs start.
    earlier, later = list(results.order_by("-target_id")[: _LENGTH + 1]), []
    if earlier[0].target_id != of.target_id:
        later = list(results.filter(target__gt=of.target_id).order_by("target_id")[: _LENGTH - 1])
        before = results.filter(target__lte=of.target_id)
        earlier = list(before.order_by("-target_id")[: _LENGTH + 1])
    room = max(_LENGTH // 2, _LENGTH - len(earlier))
    found = later[:room][::-1] + earlier
    return [
        Past(each, _content(each) != _content(before))
        for each, before in zip(found[:_LENGTH], found[1:] + found[-1:], strict=False)
    ]


def _content(result: Result) -> tuple[str, str]:
    return result.target.content_hash, result.target.connections_hash
