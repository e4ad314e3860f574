"""Reading datasets, back-tests and their figures. Each query checks access."""

from uuid import UUID

from django.db.models import QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.backtests import sides
from workbench.apps.backtests.access import may_open_datasets, may_read_rows
from workbench.apps.backtests.compressing import expanded
from workbench.apps.backtests.grouping import without_rare_values
from workbench.apps.backtests.models import Backtest, Dataset, DatasetState
from workbench.apps.backtests.sides import versions_of
from workbench.apps.backtests.starting import Choice, last_chosen
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_visible
from workbench.core.backtest.figures import Figures


def list_datasets(actor: Actor, project: Project) -> QuerySet[Dataset]:
    """Newest first. Every reader of the project may know their names and sizes."""
    require(actor, project, Right.READ)
    return _ready().filter(project=project).order_by("-created_at", "pk")


def get_dataset(actor: Actor, dataset_id: UUID | str) -> Dataset:
    dataset = get_visible(actor, _ready(), dataset_id, "dataset")
    require(actor, dataset.project, Right.READ)
    return dataset


def columns_of(actor: Actor, dataset: Dataset) -> tuple[str, ...]:
    """Its headings, only for whoever may read its rows: with no header they are its first row."""
    return dataset.layout.headings if may_open_datasets(actor, dataset.project) else ()


def with_related() -> QuerySet[Backtest]:
    related = "project", "automation__project", "dataset", "started_by", "against_release"
    found = Backtest.objects.select_related(*related, "revision", "against_revision")
    return found.defer("revision__changed", "against_revision__changed")


def get_backtest(actor: Actor, backtest_id: UUID | str) -> Backtest:
    backtest = get_visible(actor, with_related(), backtest_id, "back-test")
    require(actor, backtest.project, Right.READ, backtest.automation)
    return backtest


def list_backtests(actor: Actor, automation: Automation) -> QuerySet[Backtest]:
    """Newest first."""
    require(actor, automation.project, Right.READ, automation)
    return with_related().filter(automation=automation).order_by("-created_at", "pk")


def last_choice(actor: Actor, automation: Automation) -> Choice:
    """To fill a form with. A review's back-test is started with it too."""
    require(actor, automation.project, Right.READ, automation)
    return last_chosen(automation)


def figures_of(actor: Actor, backtest: Backtest) -> Figures | None:
    """Its figures, or None unless it has finished. Whoever may not read its rows is shown no
    value that only a few of them have."""
    require(actor, backtest.project, Right.READ, backtest.automation)
    if not backtest.is_finished:
        return None
    figures = expanded(backtest.figures, Figures)
    if may_read_rows(actor, backtest):
        return figures
    versions = versions_of(backtest.against_revision, backtest.revision)
    return without_rare_values(figures, backtest.question, versions)


def is_stale(backtest: Backtest) -> bool:
    """Whether the draft of its rule set, or of anything that this uses, has other content now.
    Its cases do not count."""
    draft = sides.at_revision(backtest.automation, None)
    if not draft.has_it:
        return True
    if draft.content_hash == backtest.content_hash:
        return False
    tried = sides.Side(draft.name, backtest.revision)
    # Its own revision hashes differently once a plug-in that it used has changed.
    is_as_tried = tried.has_it and tried.content_hash == backtest.content_hash
    return not (is_as_tried and draft.has_the_rules_of(tried))


def _ready() -> QuerySet[Dataset]:
    return Dataset.objects.filter(state=DatasetState.READY).select_related("project", "uploaded_by")
