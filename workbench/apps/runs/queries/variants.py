"""Reading a comparison of variants: its rates, its grid of cases, and the tries in a cell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from uuid import UUID

import msgspec
from django.db.models import Count, Min, Q, Sum

from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.access import unseen
from workbench.apps.runs.models import Result, TestRun
from workbench.apps.runs.queries.runs import get_run, require_reader
from workbench.core.language.codec import unpack
from workbench.core.model.results import CaseResult, RunStatus, Verdict
from workbench.core.testing.rates import VariantComparison, compare_variants

_AT_A_TIME = 200


class GridCell(msgspec.Struct, frozen=True):
    """How one variant did on one case. Skipped tries are not counted."""

    variant: str
    position: int | None = None  # of its first result, if there is one yet
    tries: int = 0
    passed: int = 0
    errors: int = 0

    @property
    def share(self) -> Fraction:
        return Fraction(self.passed, self.tries or 1)


class GridRow(msgspec.Struct, frozen=True):
    case_id: str
    cells: tuple[GridCell, ...]

    @property
    def gap(self) -> Fraction:
        """How far its best variant is from its worst."""
        shares = [cell.share for cell in self.cells if cell.tries] or [Fraction()]
        return max(shares) - min(shares)


def get_comparison(actor: Actor, run_id: UUID | str) -> TestRun:
    if not (run := get_run(actor, run_id)).is_comparison:
        raise unseen("comparison")
    return run


def rates_of(actor: Actor, run: TestRun) -> VariantComparison | None:
    """None unless it has finished: whoever may stop at a moment of their choosing finds a winner
    far more often than the test allows for."""
    require_reader(actor, run)
    return _rates(run.pk, run.request.variants) if run.status == RunStatus.FINISHED else None


@lru_cache(maxsize=16)
def _rates(run_id: UUID, variants: tuple[str, ...]) -> VariantComparison:
    """It reads every conversation, and those of a finished run never change."""

    def results(variant: str) -> Iterator[CaseResult]:
        own = Result.objects.filter(run=run_id, target__variant=variant).order_by("position")
        for text in own.values_list("detail__packed", flat=True).iterator(_AT_A_TIME):
            yield unpack(text, CaseResult)

    return compare_variants({variant: results(variant) for variant in variants})


def grid_of(actor: Actor, run: TestRun) -> list[GridRow]:
    """The cases that differ most come first, then those that base passed least."""
    require_reader(actor, run)
    made = ~Q(verdict=Verdict.SKIPPED.value)
    counted = run.results.values_list("case_id", "target__variant").annotate(
        first=Min("position"),
        tries=Sum("times", filter=made, default=0),
        passed=Sum("passes", default=0),
        errors=Count("pk", filter=Q(verdict=Verdict.ERROR.value)),
    )
    found: dict[str, dict[str, GridCell]] = defaultdict(dict)
    for case_id, variant, *counts in counted.order_by("first"):
        found[case_id][variant] = GridCell(variant, *counts)
    rows = [
        GridRow(case_id, tuple(cells.get(name, GridCell(name)) for name in run.request.variants))
        for case_id, cells in found.items()
    ]
    # While results come in, a row must stay under the pointer.
    return rows if run.is_active else sorted(rows, key=lambda row: (-row.gap, row.cells[0].share))


def tries_of(actor: Actor, run: TestRun, of: Result) -> dict[str, list[Result]]:
    """Every result of that one's case, by variant, in the order of the rounds."""
    require_reader(actor, run)
    found: dict[str, list[Result]] = {name: [] for name in run.request.variants}
    rows = run.results.filter(automation=of.automation_id, case_id=of.case_id)
    for row in rows.select_related("target").order_by("position"):
        found[row.target.variant].append(row)
    return found


def telling_pair(left: Sequence[Result], right: Sequence[Result]) -> tuple[Result, Result]:
    """A try of each that shows the difference: the better one's passes, and the other's fails."""

    def made(tries: Sequence[Result]) -> Sequence[Result]:
        return [each for each in tries if each.verdict != Verdict.SKIPPED] or tries

    def share(one: Result) -> Fraction:
        return Fraction(one.passes, one.times)

    left, right = made(left), made(right)
    if sum(map(share, right)) / len(right) > sum(map(share, left)) / len(left):
        return min(left, key=share), max(right, key=share)
    return max(left, key=share), min(right, key=share)
