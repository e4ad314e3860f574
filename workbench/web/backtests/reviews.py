"""A review's and a gate's back-tests: of exactly that content, against what is released."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.backtests import sides
from workbench.apps.backtests.queries import last_choice
from workbench.apps.backtests.reviews import Reviewed, backtests_of_review, with_backtests
from workbench.apps.backtests.services.backtest_review import backtest_review
from workbench.apps.projects.models import Automation
from workbench.apps.releases.models import Review
from workbench.web.access import of_review
from workbench.web.answers import refresh
from workbench.web.backtests.result import ShownBacktest, result_of


class ShownChange(msgspec.Struct, frozen=True):
    """What is known of one rule set's change. A stale `result` is against something else."""

    reviewed: Reviewed
    result: ShownBacktest | None
    # Of the same two versions, on other rows or with other figures.
    others: list[ShownBacktest]
    can_start: bool


def evidence_of_review(actor: Actor, review: Review) -> list[ShownChange]:
    return [_evidence(actor, each) for each in backtests_of_review(actor, review)]


def evidence_of_draft(actor: Actor, automation: Automation) -> list[ShownChange]:
    draft = sides.at_revision(automation, None)
    if automation.problems or not draft.has_it:
        return []
    reviewed = Reviewed(automation, sides.released(automation), draft)
    return [] if reviewed.is_unchanged else [_evidence(actor, with_backtests(reviewed))]


@of_review
@require_POST
def start(request: HttpRequest, actor: Actor, review: Review) -> HttpResponse:
    if not backtest_review(actor, review):
        raise Conflict(
            "There is nothing to back-test it over, or against. An editor can choose a dataset in "
            "the rule set's What if panel."
        )
    return refresh()


def _evidence(actor: Actor, reviewed: Reviewed) -> ShownChange:
    results = [result_of(actor, each, stale=False) for each in reviewed.backtests]
    if reviewed.stale:
        results = [result_of(actor, reviewed.stale, stale=True)]
    first, automation = next(iter(results), None), reviewed.automation
    # A dataset never changes, but more executions may have come.
    held = first.backtest if first and not first.is_stale else None
    is_settled = held and (held.is_active or (held.is_finished and held.dataset_id))
    can_start = bool(
        reviewed.before
        and not (is_settled or reviewed.is_unchanged)
        and (last_choice(actor, automation).dataset or automation.executions.exists())
    )
    return ShownChange(reviewed, first, [each for each in results[1:] if each.figures], can_start)
