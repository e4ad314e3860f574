"""Figures for whoever may not read the rows: a value that few rows have could name a person."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from workbench.core.backtest.figures import Figures, merge
from workbench.core.backtest.labels import label_of
from workbench.core.backtest.question import Question
from workbench.core.language.conditions import Literal
from workbench.core.language.keys import overlap
from workbench.core.language.values import Value
from workbench.core.model.fields import field_at
from workbench.core.model.project import ParsedProject
from workbench.core.testing.secret_inputs import written_operands

SMALLEST_GROUP = 10
OTHER = label_of("(other values)")


def without_rare_values(
    figures: Figures, question: Question, versions: Sequence[ParsedProject]
) -> Figures:
    """Rare values are counted together under OTHER. The totals stay as they are."""
    sides = Counter[str](), Counter[str]()
    for before, row in figures.transitions.items():
        sides[0][before] += sum(row.values())
        sides[1].update(row)
    common = {label for side in sides for label, rows in side.items() if rows >= SMALLEST_GROUP}
    shown = common.union(map(label_of, _in_the_rules(question, versions)))
    return _relabelled(replace(figures, splits=_grouped(figures.splits)), shown)


def _in_the_rules(question: Question, versions: Sequence[ParsedProject]) -> Iterator[Value]:
    """The outcomes that the rules spell out, which tell nothing of any row."""
    yield from (True, False, None)
    name, by = question.ruleset, question.by or ""
    for project in versions:
        if declared := field_at(project.rulesets[name].outputs, by) if by else None:
            yield from declared.values or ()
        for _, key, operand in written_operands(project, name):
            if isinstance(operand, Literal) and overlap(key, by):
                yield operand.value


def _grouped(splits: dict[str, Figures]) -> dict[str, Figures]:
    """The rest is made a large enough group too, or its sums would be those of a row or two."""
    kept, rest = dict(splits), list[Figures]()
    for label in sorted(splits, key=lambda each: (_counted(splits[each]), each)):
        is_rare = _counted(splits[label]) < SMALLEST_GROUP or label == OTHER
        if is_rare or (rest and sum(map(_counted, rest)) < SMALLEST_GROUP):
            rest.append(kept.pop(label))
    return kept | {OTHER: merge(rest)} if rest else kept


def _counted(figures: Figures) -> int:
    return figures.same + figures.different - figures.unfinished


def _relabelled(figures: Figures, shown: set[str]) -> Figures:
    cells: dict[str, dict[str, int]] = {}
    for before, row in figures.transitions.items():
        counts = cells.setdefault(before if before in shown else OTHER, {})
        for after, rows in row.items():
            label = after if after in shown else OTHER
            counts[label] = counts.get(label, 0) + rows
    splits = {label: _relabelled(each, shown) for label, each in figures.splits.items()}
    return replace(figures, transitions=cells, splits=splits)
