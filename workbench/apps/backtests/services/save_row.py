from msgspec.structs import replace

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.backtests.models import Backtest
from workbench.apps.backtests.rows import row_of
from workbench.apps.backtests.sides import versions_of
from workbench.apps.projects.access import require
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.services.save_as_test import SavedCase, add_test, case_name
from workbench.core.backtest.saving import case_of


def save_row(
    actor: Actor,
    backtest: Backtest,
    key: str,
    case_id: str,
    *,
    expect_before: bool = False,
    suite: str = "saved",
) -> SavedCase:
    """Save a row as a case that expects what the new version did, or else what the old one did."""
    require(actor, backtest.project, Right.EDIT, backtest.automation)
    row, after = row_of(actor, backtest, key), snapshot_of(backtest.revision)
    before = versions_of(backtest.against_revision, backtest.revision)[0] if expect_before else None
    case = case_of(backtest.question, row.replayed, case_name(case_id), after.definitions, before)
    # By this an erasure finds the copy.
    source = {"execution": row.id} if row.execution else {"dataset": str(backtest.dataset_id)}
    return add_test(actor, backtest.automation, replace(case, metadata=source), suite)
