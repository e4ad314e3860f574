from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.backtests.models import Backtest, BacktestStatus
from workbench.apps.backtests.progress import close
from workbench.apps.projects.access import require


@transaction.atomic
def cancel_backtest(actor: Actor, backtest: Backtest) -> Backtest:
    """End a back-test, with no figures. One that has ended stays as it is."""
    require(actor, backtest.project, Right.TEST, backtest.automation)
    why = f"{actor.name} cancelled it, so it has no figures."
    if close(backtest, BacktestStatus.CANCELLED, why):
        audit.record(actor, "backtest.cancel", backtest.automation.name, backtest.project_id)
    backtest.refresh_from_db()
    return backtest
