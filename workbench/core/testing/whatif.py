"""What if: execute twice, and diff."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from msgspec.structs import replace

from workbench.core.language.conditions import Record
from workbench.core.language.keys import segments, write
from workbench.core.language.values import Value, same
from workbench.core.model.cases import Case, CaseStep, Mock
from workbench.core.model.observation import FIELDS, Change, Observation
from workbench.core.model.outside import Outside
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import CaseResult, Row
from workbench.core.testing.runner import RunOptions, run_case
from workbench.core.testing.tokens import fresh_token, with_token

_IGNORED = ("asOf", "durationMs", "trace")


def diff(before: Observation, after: Observation) -> tuple[Change, ...]:
    names = (name for name in FIELDS if name not in _IGNORED)
    return tuple(c for name in names for c in _changes(name, before.field(name), after.field(name)))


def _changes(path: str, before: Value, after: Value) -> Iterator[Change]:
    if same(before, after):
        return
    if type(before) is type(after) is dict:
        for key in before | after:
            yield from _changes(f"{path}.{key}", before.get(key), after.get(key))
    elif _line_up(before, after):
        for at, pair in enumerate(zip(before, after, strict=True)):
            yield from _changes(f"{path}.{at}", *pair)
    else:
        yield Change(path, before, after)


def _line_up(before: Value, after: Value) -> bool:
    """Lists of objects are compared item by item. A list of names reads better whole."""
    both = type(before) is type(after) is list and len(before) == len(after)
    return both and all(type(item) is dict for item in before + after)


class Flip(Record, frozen=True):
    """An expectation whose row changed status. A side that has no such row is None."""

    expectation: str
    before: Row | None
    after: Row | None


class Comparison(Record, frozen=True):
    baseline: CaseResult
    modified: CaseResult
    changes: tuple[Change, ...]
    flips: tuple[Flip, ...]

    def report(self) -> dict[str, Value]:
        sides = {"baseline": self.baseline, "modified": self.modified}
        return {
            **{name: side.observed and side.observed.report() for name, side in sides.items()},
            "changes": self.changes,
            "flips": self.flips,
            "verdicts": {name: side.verdict for name, side in sides.items()},
        }


def vary(
    case: Case,
    values: Mapping[str, Value] | None = None,
    mocks: tuple[Mock, ...] | None = None,
    as_of: datetime | None = None,
) -> Case:
    """The case with some inputs changed, in every step. Raises BadValue for a key it cannot set."""

    def varied(step: CaseStep) -> CaseStep:
        context = dict(step.input.context)
        for key, value in (values or {}).items():
            segments(key)
            write(context, key, value)
        return replace(step, input=replace(step.input, context=context))

    return replace(
        case,
        steps=tuple(map(varied, case.steps)),
        mocks=case.mocks if mocks is None else mocks,
        as_of=as_of or case.as_of,
    )


def what_if(
    project: ParsedProject,
    baseline: Case,
    modified: Case,
    options: RunOptions,
    outside: Outside | None = None,
) -> Comparison:
    # One clock and one {{unique}} for both sides, or they would show up as changes.
    now, token = datetime.now(UTC), fresh_token()
    before, after = (
        run_case(
            project,
            replace(with_token(c, token), as_of=c.as_of or now, skip=None, repeat=None),
            options,
            outside,
        )
        for c in (baseline, modified)
    )
    changes = diff(before.observed, after.observed) if before.observed and after.observed else ()
    rows_before, rows_after = (
        {row.expectation: row for row in side.rows} for side in (before, after)
    )
    rows = (
        Flip(name, rows_before.get(name), rows_after.get(name)) for name in rows_before | rows_after
    )
    flips = (f for f in rows if not (f.before and f.after and f.before.status is f.after.status))
    return Comparison(before, after, changes, tuple(flips))
