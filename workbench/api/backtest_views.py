"""Datasets, back-tests with the rows behind their figures, and Impact."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, Literal, Self
from uuid import UUID

import msgspec
from drf_spectacular.utils import OpenApiParameter
from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import asdict

from workbench.api.views import PAGING, ApiView, Page, operation
from workbench.api.wire import Given, Wire, whole_number
from workbench.apps.accounts.errors import Invalid
from workbench.apps.backtests import models, queries, sources
from workbench.apps.backtests.access import may_open_datasets, require_dataset_access
from workbench.apps.backtests.impact import MOST, RECENT, Replay, impact
from workbench.apps.backtests.reviews import Reviewed, backtests_of_review
from workbench.apps.backtests.rows import row_of, rows_behind
from workbench.apps.backtests.services.backtest_review import backtest_review
from workbench.apps.backtests.services.cancel_backtest import cancel_backtest
from workbench.apps.backtests.services.delete_dataset import delete_dataset
from workbench.apps.backtests.services.save_row import save_row
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.backtests.services.upload_dataset import check_size, upload_dataset
from workbench.apps.projects.erasure import RemainingCopy
from workbench.apps.projects.models import Automation, Project
from workbench.apps.releases.models import Review
from workbench.core.backtest.comparing import Ending, Replayed
from workbench.core.backtest.figures import report
from workbench.core.backtest.labels import label_of
from workbench.core.backtest.notes import Which
from workbench.core.language.codec import BadValue, from_json, to_values
from workbench.core.language.numbers import NUMERAL, to_number

_LAST_REVISION = 2**31 - 1
_LABELS, _EDGES = ("before", "after", "split"), ("low", "high")
_FILTERS = {
    "ending": "same, different or cannot-tell.",
    "before": "The value of `by` under the old version. Quote a text that looks like a number.",
    "after": "The value of `by` under the new version.",
    "split": "The value of the key that it is split by.",
    "rule": "A rule that matched on one side only.",
    "failed": "before or after.",
    "unfinished": "true for the rows that stopped at a new call.",
    "sum": "A key whose value changed or, with `side`, is missing or from `low` to `high`.",
    "side": "before or after.",
    "low": "The lower edge of a bar.",
    "high": "Its upper edge, which is not in it.",
}


class Dataset(Wire, frozen=True):
    """An uploaded file of rows. `columns` is empty for whoever may not read its rows."""

    id: UUID
    name: str
    rows: int
    size: int
    columns: tuple[str, ...]
    uploaded_by: str
    uploaded_at: datetime

    @classmethod
    def of(cls, row: models.Dataset, has_columns: bool) -> "Dataset":
        return cls.copy_of(
            row,
            columns=row.layout.headings if has_columns else (),
            uploaded_by=row.uploaded_by.username,
            uploaded_at=row.created_at,
        )


class DeletedDataset(Dataset, frozen=True):
    """It is not `complete` while the server is known to hold a copy of a row."""

    complete: bool
    message: str
    copies: list[RemainingCopy]


class NewBacktest(Wire, frozen=True):
    """A request for a back-test of the draft, or of `revision`. With no `dataset` its rows are the
    live executions. `against` is release:N or revision:N, and by default what is released."""

    dataset: Given | None = None
    environment: Given | None = None
    against: Given | None = None
    revision: Annotated[int, Meta(ge=1, le=_LAST_REVISION)] | None = None
    by: Given | None = None
    sums: list[str] = []
    split: Given | None = None
    mocks: list[Any] = []


class BacktestSummary(Wire, frozen=True):
    """A back-test in a list. `done` and `total` count rows. With no `dataset`, they are the live
    executions."""

    id: UUID
    automation: str
    status: models.BacktestStatus
    message: str
    revision: int
    content_hash: str
    against: str
    dataset: UUID | None
    environment: str | None
    done: int
    total: int
    started_by: str
    started_at: datetime
    finished_at: datetime | None
    url: str

    @classmethod
    def of(cls, view: ApiView, row: models.Backtest, **others: Any) -> Self:
        return cls.copy_of(
            row,
            automation=row.automation.name,
            revision=row.revision.number,
            against=row.against_argument,
            dataset=row.dataset_id,
            environment=row.environment or None,
            started_by=row.started_by.username,
            started_at=row.created_at,
            url=view.link(row.path),
            **others,
        )


class BacktestDetail(BacktestSummary, frozen=True):
    """A back-test. `report` is the command's JSON once `status` is finished, and null until then
    or if it never is. It is `stale` if the draft has other content now."""

    stale: bool
    warnings: list[str]
    report: dict[str, Any] | None


class ReviewedRuleSet(Wire, frozen=True):
    """The back-tests of a review's content against what is released now. `released` is the number
    of that release, or null if there is none."""

    automation: str
    released: int | None
    backtests: list[BacktestDetail]


class BacktestRow(Wire, frozen=True):
    """One row, with its secrets masked. Only a row that is asked for by its `key` has `before` and
    `after`: the two observations with their traces."""

    key: str
    line: int
    id: str
    cells: dict[str, Any]
    ending: Ending
    reason: str | None
    changes: list[dict[str, Any]]
    before: Any | UnsetType = UNSET
    after: Any | UnsetType = UNSET

    @classmethod
    def of(cls, row: sources.ComparedRow, **sides: Any) -> "BacktestRow":
        return cls(row.key, row.line, row.id, row.cells, **_outcome(row.replayed), **sides)


class RowPage(Wire, frozen=True):
    """A page of rows. `total` counts all that meet the filters."""

    results: list[BacktestRow]
    next: str | None
    total: int


class WantedRow(Wire, frozen=True):
    """The row to save as a case, and the version whose outcome that expects."""

    row: str
    case_id: str
    expect: Literal["after", "before"] = "after"
    suite: str = "saved"


class SavedRow(Wire, frozen=True):
    case_id: str
    path: str
    revision: int


class DatasetsView(ApiView):
    @operation("listDatasets")
    def get(self, project: Project) -> Page[Dataset]:
        """The project's datasets, newest first."""
        found = queries.list_datasets(self.actor, project)
        return self.page(
            found, partial(Dataset.of, has_columns=may_open_datasets(self.actor, project))
        )

    @operation(
        "uploadDataset",
        body=bytes,
        status=201,
        parameters=[OpenApiParameter("name", str, required=True, description="The file's.")],
    )
    def post(self, project: Project) -> Dataset:
        """Store a CSV, xlsx, JSON lines or Parquet file. The body is the file itself."""
        require_dataset_access(self.actor, project)
        request = self.request
        check_size(int(request.META.get("CONTENT_LENGTH") or 0))
        if request.content_type.startswith("multipart/"):
            raise Invalid(
                "Send the file itself as the body, as curl --data-binary does, not a form."
            )
        name = request.query_params.get("name", "")
        return Dataset.of(upload_dataset(self.actor, project, name, request), has_columns=True)


class DatasetView(ApiView):
    @operation("getDataset")
    def get(self, dataset: models.Dataset) -> Dataset:
        """One dataset, without its rows."""
        return Dataset.of(dataset, may_open_datasets(self.actor, dataset.project))

    @operation("deleteDataset")
    def delete(self, dataset: models.Dataset) -> DeletedDataset:
        """Remove it, with every back-test that was made on it."""
        erasure = delete_dataset(self.actor, dataset)
        return DeletedDataset.copy_of(erasure, **asdict(Dataset.of(dataset, has_columns=True)))


class BacktestsView(ApiView):
    @operation("listBacktests")
    def get(self, automation: Automation) -> Page[BacktestSummary]:
        """The rule set's back-tests, newest first."""
        found = queries.list_backtests(self.actor, automation).defer("figures")
        return self.page(found, partial(BacktestSummary.of, self))

    @operation("startBacktest", status=202)
    def post(self, automation: Automation, body: NewBacktest) -> BacktestDetail:
        """Try a change on every row. Nothing acts. Asking again gives the same back-test."""
        asked = {name: value for name, value in asdict(body).items() if value}
        if body.dataset:
            asked["dataset"] = queries.get_dataset(self.actor, body.dataset)
        return _whole(self, start_backtest(self.actor, automation, **asked))


class BacktestView(ApiView):
    @operation("getBacktest")
    def get(self, backtest: models.Backtest) -> BacktestDetail:
        """Its progress, and at last its figures."""
        return _whole(self, backtest)


class CancelBacktestView(ApiView):
    @operation("cancelBacktest")
    def post(self, backtest: models.Backtest) -> BacktestDetail:
        """End it, with no figures. One that has ended stays as it is."""
        return _whole(self, cancel_backtest(self.actor, backtest))


class RowsView(ApiView):
    @operation(
        "listBacktestRows",
        parameters=[
            *(OpenApiParameter(k, str, description=v) for k, v in _FILTERS.items()),
            *PAGING,
        ],
    )
    def get(self, backtest: models.Backtest) -> RowPage:
        """The rows behind a figure. Only editors and owners read those of a dataset."""
        offset, limit = self.window()
        found = rows_behind(self.actor, backtest, _which(self.request.query_params), offset, limit)
        following = self.following() if offset + limit < found.total else None
        return RowPage(list(map(BacktestRow.of, found.rows)), following, found.total)


class RowView(ApiView):
    @operation("getBacktestRow")
    def get(self, backtest: models.Backtest, row: str) -> BacktestRow:
        """One row under both versions, with their traces."""
        found = row_of(self.actor, backtest, row)
        return BacktestRow.of(found, before=found.replayed.before, after=found.replayed.after)


class RowCasesView(ApiView):
    @operation("saveBacktestRow", status=201)
    def post(self, backtest: models.Backtest, body: WantedRow) -> SavedRow:
        """Save a row as a case. Its inputs then are in the draft, for every reader."""
        how: dict[str, Any] = {"expect_before": body.expect == "before", "suite": body.suite}
        return SavedRow.copy_of(save_row(self.actor, backtest, body.row, body.case_id, **how))


class ReviewBacktestsView(ApiView):
    @operation("listReviewBacktests")
    def get(self, review: Review) -> Page[ReviewedRuleSet]:
        """For each rule set in it, the back-tests of its content against what is released now."""
        return self.page(backtests_of_review(self.actor, review), self._shown)

    @operation("backtestReview", status=202)
    def post(self, review: Review) -> Page[ReviewedRuleSet]:
        """Start those that are missing, on the rows and with the settings that were last used."""
        backtest_review(self.actor, review)
        return self.page(backtests_of_review(self.actor, review), self._shown)

    def _shown(self, found: Reviewed) -> ReviewedRuleSet:
        release = found.before.release if found.before else None
        backtests = [_whole(self, each) for each in found.backtests]
        return ReviewedRuleSet(
            found.automation.name, release.number if release else None, backtests
        )


def _whole(view: ApiView, row: models.Backtest) -> BacktestDetail:
    figures = queries.figures_of(view.actor, row)
    shown = None if figures is None else report(row.question, figures)
    return BacktestDetail.of(view, row, stale=queries.is_stale(row), report=shown)


def _outcome(replayed: Replayed) -> dict[str, Any]:
    changes = [{"path": c.path, "before": c.before, "after": c.after} for c in replayed.changes]
    return {"ending": replayed.ending, "reason": replayed.reason or None, "changes": changes}


def _which(query: Mapping[str, Any]) -> Which:
    """A misspelt filter would give all the rows, as if they were the figure's."""
    if unknown := query.keys() - {*_FILTERS, "limit", "offset"}:
        raise Invalid(f"{min(unknown)[:50]} is no filter. These are: {', '.join(_FILTERS)}.")
    given = {name: query[name] for name in _FILTERS if name in query}
    given |= {name: _label(given[name]) for name in _LABELS if name in given}
    if edges := [name for name in _EDGES if name in given]:
        if not given.keys() >= {"sum", "side", *_EDGES}:
            raise Invalid("A bar of a histogram takes all of sum, side, low and high.")
        given |= {name: _number(name, given[name]) for name in edges}
    if "side" in given and "sum" not in given:
        raise Invalid("side goes with sum. For the rows on which a version failed, use failed.")
    try:
        return msgspec.convert(given, Which, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(f"A filter is wrong: {error}.") from None


def _label(text: str) -> str:
    try:
        return label_of(to_values(from_json(text)))
    except BadValue:
        return label_of(text)


def _number(name: str, text: str) -> Decimal:
    with suppress(BadValue):
        if NUMERAL.fullmatch(text):
            return to_number(text)
    raise Invalid(f"{name} must be a number.")


class ImpactCounts(Wire, frozen=True):
    replayed: int
    same: int
    different: int
    cannot_tell: int


class ImpactOnOne(Wire, frozen=True):
    id: str
    url: str
    environment: str
    release: int
    created_at: datetime
    ending: Ending
    reason: str | None
    changes: list[dict[str, Any]]

    @classmethod
    def of(cls, view: ApiView, replay: Replay) -> "ImpactOnOne":
        execution = replay.execution
        return cls.copy_of(
            execution,
            id=str(execution.pk),
            url=view.link(execution.path),
            release=execution.release.number,
            **_outcome(replay.replayed),
        )


class ImpactReport(Wire, frozen=True):
    """The real decisions that a draft would change. `total` counts every execution, and
    `executions` has the latest of them."""

    revision: int
    total: int
    counts: ImpactCounts
    executions: list[ImpactOnOne]


class ImpactView(ApiView):
    @operation(
        "getImpact",
        parameters=[
            OpenApiParameter("revision", int, description="By default, the draft."),
            OpenApiParameter("environment", str),
            OpenApiParameter("limit", int, description=f"{RECENT} by default, {MOST} at most."),
        ],
    )
    def get(self, automation: Automation) -> ImpactReport:
        """Replay the latest live executions against the draft. Nothing real is called."""
        actor, query = self.actor, self.request.query_params
        given = query.get("revision")
        revision = None if given is None else whole_number(given, "revision", 1, _LAST_REVISION)
        limit = whole_number(query.get("limit", str(RECENT)), "limit", 1, MOST)
        found = impact(actor, automation, revision, query.get("environment"), limit)
        counts = ImpactCounts(
            replayed=len(found.replays),
            same=len(found.ending(Ending.SAME)),
            different=len(found.ending(Ending.DIFFERENT)),
            cannot_tell=len(found.ending(Ending.CANNOT_TELL)),
        )
        executions = [ImpactOnOne.of(self, each) for each in found.replays]
        return ImpactReport(found.revision, found.total, counts, executions)
