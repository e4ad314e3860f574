"""Who may read the rows of a dataset. Everyone else in the project sees figures only."""

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden
from workbench.apps.accounts.rights import Right
from workbench.apps.backtests.models import Backtest
from workbench.apps.projects.access import require, require_somewhere, rights_in
from workbench.apps.projects.models import Project


def may_open_datasets(actor: Actor, project: Project) -> bool:
    """An editor or an owner, in person or with a full key for the whole project that is no AI's."""
    return not (actor.is_ai or actor.scope) and Right.EDIT in rights_in(actor, project)


def require_dataset_access(actor: Actor, project: Project) -> None:
    """Insist on the right to upload, read and delete the rows of datasets."""
    require_somewhere(actor, project, Right.READ)
    if not may_open_datasets(actor, project):
        raise Forbidden(
            "Only an editor or an owner uploads, reads or deletes the rows of a dataset, and not "
            "with a key that is an AI's or is limited. You can read a back-test's figures.",
            code="figures-only",
        )


def may_read_rows(actor: Actor, backtest: Backtest) -> bool:
    """Live executions are in the History, for every reader of their rule set."""
    return backtest.dataset_id is None or may_open_datasets(actor, backtest.project)


def require_rows(actor: Actor, backtest: Backtest) -> None:
    require(actor, backtest.project, Right.READ, backtest.automation)
    if backtest.dataset_id is not None:
        require_dataset_access(actor, backtest.project)
