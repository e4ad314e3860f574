from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.backtests import sides
from workbench.apps.backtests.models import Backtest, Dataset
from workbench.apps.backtests.starting import Choice, start
from workbench.apps.projects.access import require, unseen
from workbench.apps.projects.models import Automation
from workbench.core.backtest.question import read_mocks
from workbench.core.model.definitions import Kind
from workbench.infra.fields import storable


def start_backtest(
    actor: Actor,
    automation: Automation,
    dataset: Dataset | None = None,
    *,
    environment: str = "",
    against: str = "",
    revision: int | None = None,
    by: str | None = None,
    sums: Sequence[str] = (),
    split: str | None = None,
    mocks: Sequence[Any] = (),
) -> Backtest:
    """Queue a back-test of the draft, or of `revision`, or give the one that already answers this.

    With no dataset its rows are the live executions, of `environment` or of all. `against` is
    `release:N`, `revision:N`, or empty for what is released. `mocks` are as a case file has them.
    """
    require(actor, automation.project, Right.TEST, automation)
    if automation.kind != Kind.RULESET:
        raise Invalid(f"A back-test is of a rule set, and {automation.name} is not one.")
    if dataset:
        if dataset.project_id != automation.project_id:
            raise unseen("dataset")
        # A dataset is the whole project's, so a key for one automation has no business with it.
        require(actor, automation.project, Right.TEST)
        if environment:
            raise Invalid("An environment chooses among live executions. A dataset takes none.")
    elif mocks:
        raise Invalid("Live executions have the answers that they recorded, and take no mocks.")
    after = sides.at_revision(automation, revision).checked()
    before = sides.against(automation, against, environment).checked()
    read = read_mocks(after.name, sides.versions_of(before.revision, after.revision), mocks)
    choice = Choice(dataset, storable(environment), by or None, tuple(sums), split or None, read)
    backtest = start(actor, automation, before, after, choice)
    if not actor.is_ai:  # else it could choose what the next reviewer is shown
        Backtest.objects.filter(pk=backtest.pk).update(chosen_at=timezone.now())
    return backtest
