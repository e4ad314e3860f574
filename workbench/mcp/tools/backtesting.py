"""Trying a change on everything that happened. An agent reads figures, and never a row."""

from typing import Annotated, Any

from msgspec import Meta

from workbench.apps.accounts.rights import Right
from workbench.apps.backtests import queries
from workbench.apps.backtests.models import Dataset
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import as_id
from workbench.apps.runs.queries.runs import wait_for
from workbench.core.language.wording import count
from workbench.core.model.definitions import Kind
from workbench.mcp.backtest_answers import of_backtest
from workbench.mcp.finding import find_item, find_project, unknown
from workbench.mcp.tool import (
    Arguments,
    Caller,
    OptionalProject,
    ToolAnswer,
    ToolEffect,
    listing,
    tool,
)
from workbench.mcp.tools.testing import PATIENCE, Wait


class OfProject(Arguments, frozen=True):
    project: OptionalProject = None


class BacktestOf(Arguments, frozen=True):
    name: Annotated[str, Meta(description="The rule set's name or id.")]
    project: OptionalProject = None
    dataset: Annotated[
        str | None, Meta(description="A name or id from list_datasets. Else the live executions.")
    ] = None
    environment: Annotated[str, Meta(description="Only the live executions of this one.")] = ""
    against: Annotated[
        str, Meta(description="release:N or revision:N. By default, what is released.")
    ] = ""
    by: Annotated[str | None, Meta(description="The key whose values are counted.")] = None
    sums: Annotated[list[str], Meta(description="Keys to add up, before and after.")] = []
    split: Annotated[str | None, Meta(description="An input to repeat the figures for.")] = None
    mocks: Annotated[list[Any], Meta(description="As in a case. Only for a dataset.")] = []
    wait: Wait = PATIENCE


@tool("List datasets", Right.READ)
def list_datasets(caller: Caller, given: OfProject) -> ToolAnswer:
    """List the files of past inputs that people have uploaded for back-tests, newest first. You
    cannot read their rows."""
    found = queries.list_datasets(caller.actor, find_project(caller.actor, given.project))
    datasets = [{"id": str(each.pk), "name": each.name, "rows": each.rows} for each in found]
    lines = (f"{each.name}: {count(each.rows, 'row')}, id {each.pk}" for each in found)
    return ToolAnswer(listing(f"{count(len(found), 'dataset')}.", lines), {"datasets": datasets})


@tool("Back-test a change", Right.TEST, ToolEffect.ADDS)
def backtest(caller: Caller, given: BacktestOf) -> ToolAnswer:
    """Run the draft of a rule set and what is released over every row of a dataset, or over its
    live executions, and count who would be treated differently, by which rule, and at what cost.
    Nothing acts. You get figures, and no rows. A row under cannotTell proves nothing."""
    item = find_item(caller.actor, given.project, given.name, Kind.RULESET)
    started = start_backtest(
        caller.actor,
        item,
        None if given.dataset is None else _dataset(caller, item.project, given.dataset),
        environment=given.environment,
        against=given.against,
        by=given.by,
        sums=given.sums,
        split=given.split,
        mocks=given.mocks,
    )
    wait_for(started, given.wait)
    return of_backtest(caller, started)


def _dataset(caller: Caller, project: Project, name: str) -> Dataset:
    """Of several with one name, the newest."""
    found = queries.list_datasets(caller.actor, project)
    for each in found:
        if name == each.name or as_id(name) == each.pk:
            return each
    raise unknown(f'There is no dataset named "{name}".', name, (each.name for each in found))
