from contextlib import suppress

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Refusal
from workbench.apps.accounts.rights import Right
from workbench.apps.backtests.models import Backtest
from workbench.apps.backtests.reviews import rulesets_in
from workbench.apps.backtests.starting import Choice, last_chosen, start
from workbench.apps.projects.access import require, rights_in
from workbench.apps.releases.models import Review
from workbench.core.model.problems import ProblemsError


def backtest_review(actor: Actor, review: Review) -> list[Backtest]:
    """Queue the back-tests of a review's content against what is released, or give those that are
    there. A reviewer may ask too, since nobody chooses anything: each is on the rows and with the
    settings that were last used for its rule set. One that has no rows gets none."""
    may_review = Right.REVIEW in rights_in(actor, review.project)
    require(actor, review.project, Right.REVIEW if may_review else Right.TEST, review.automation)
    started = []
    for each in rulesets_in(review):
        if each.before is None or each.is_unchanged:
            continue
        last = last_chosen(each.automation)
        # The change may have removed a key that was asked for, or may need another column.
        for choice in last, Choice(last.dataset, last.environment, mocks=last.mocks), Choice():
            with suppress(Refusal, ProblemsError):
                started.append(start(actor, each.automation, each.before, each.after, choice))
                break
    return started
