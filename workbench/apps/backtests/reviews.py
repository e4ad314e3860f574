"""The back-tests that hold for a review: of exactly its content, against what is released now."""

from collections.abc import Iterator

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.backtests import sides
from workbench.apps.backtests.models import Backtest, BacktestStatus
from workbench.apps.backtests.queries import with_related
from workbench.apps.backtests.sides import Side
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation
from workbench.apps.releases.models import Review
from workbench.apps.releases.queries import released_in

_MOST = 10


class Reviewed(msgspec.Struct, frozen=True):
    """One rule set of a review. `before` is None if nothing is released to compare it with."""

    automation: Automation
    before: Side | None
    after: Side
    # Those that hold, in any status: the finished and the active ones first, then the newest.
    backtests: tuple[Backtest, ...] = ()
    # If none holds: the newest finished one of this content, against something else.
    stale: Backtest | None = None

    @property
    def is_unchanged(self) -> bool:
        return self.before is not None and self.before.content_hash == self.after.content_hash


def backtests_of_review(actor: Actor, review: Review) -> list[Reviewed]:
    """One for a change to a rule set, and for a promotion one for each rule set that it changes."""
    require(actor, review.project, Right.READ, review.automation)
    return list(map(with_backtests, rulesets_in(review)))


def rulesets_in(review: Review) -> Iterator[Reviewed]:
    if automation := review.automation:
        if (after := Side(automation.name_at(review.revision.number), review.revision)).has_it:
            yield Reviewed(automation, sides.released(automation), after)
    elif release := review.release:
        serving = released_in(review.project, review.environment)
        for version in release.versions.select_related("automation").order_by("automation__name"):
            automation = version.automation
            before = sides.in_release(automation, serving) if serving else None
            after = sides.in_release(automation, release)
            found = Reviewed(automation, before if before and before.has_it else None, after)
            # Once it is promoted it changes nothing, but its reviewer saw a back-test.
            if after.has_it and (serving == release or not found.is_unchanged):
                yield found


def with_backtests(found: Reviewed) -> Reviewed:
    own = with_related().filter(automation=found.automation, content_hash=found.after.content_hash)
    own = own.order_by("-created_at")
    holding = own.filter(against_hash=found.before.content_hash)[:_MOST] if found.before else ()
    if usable_first := sorted(holding, key=lambda b: (not (b.is_active or b.is_finished), b.by_ai)):
        return msgspec.structs.replace(found, backtests=tuple(usable_first))
    return msgspec.structs.replace(found, stale=own.filter(status=BacktestStatus.FINISHED).first())
