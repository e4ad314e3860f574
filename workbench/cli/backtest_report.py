"""A back-test's figures, for a terminal."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from workbench.cli.output import say, section
from workbench.core.backtest.changed_rows import Changed, Untold, sentence_of
from workbench.core.backtest.figures import Figures, sums_of
from workbench.core.backtest.histograms import plain
from workbench.core.backtest.labels import text_of
from workbench.core.backtest.question import Question
from workbench.core.language.wording import count

_WIDEST_MATRIX, _MOST_LINES, _MOST_UNTOLD, _MOST_CHANGES, _LONGEST_CELL = 8, 20, 10, 3, 40


def print_backtest(
    question: Question,
    figures: Figures,
    changed: Sequence[Changed],
    untold: Sequence[Untold],
    warnings: Sequence[str],
    out: Path | None,
) -> None:
    if not figures.total:
        say("The dataset has no rows, so nothing was compared.", "yellow", bold=True)
        return
    sections = {
        f"{question.by}, before and after": _matrix(figures),
        "Sums": _sums(question, figures),
        "Rules that moved": _rules(figures),
        f"By {question.split}": _splits(question, figures),
        "Different": [*map(_changed, changed), *_more(figures.different - len(changed))],
        "Cannot tell": [
            *(f"line {each.line}: {each.cause}" for each in untold[:_MOST_UNTOLD]),
            *_more(figures.cannot_tell - _MOST_UNTOLD),
        ],
    }
    for heading, lines in sections.items():
        if lines:
            section(heading, lines)
            say()
    for warning in (*warnings, *_cautions(question, figures)):
        say(warning, "yellow")
    is_clear = figures.same == figures.total and not (warnings or figures.failed_after)
    if out:
        say(f"Wrote {count(figures.different + figures.cannot_tell, 'row')} to {out}.")
    say(
        f"{count(figures.total, 'row')}: {figures.same:,} same, {figures.different:,} different "
        f"({_share(figures)}), {figures.cannot_tell:,} cannot tell.",
        "green" if is_clear else "yellow" if figures.cannot_tell else None,
        bold=True,
    )


def _matrix(figures: Figures) -> list[str]:
    labels, cells = figures.labels, figures.transitions
    if len(labels) <= _WIDEST_MATRIX:
        rows = [
            [text_of(before), *(_number(cells[before].get(after, 0)) for after in labels)]
            for before in labels
            if before in cells
        ]
        return _table(["before ↓  after →", *map(text_of, labels)], rows)
    pairs = [(a == b, -n, a, b) for a, row in cells.items() for b, n in row.items()]
    rows = [[f"{text_of(a)} → {text_of(b)}", _number(-n)] for _, n, a, b in sorted(pairs)]
    return _table(["", "rows"], rows, _MOST_LINES)


def _sums(question: Question, figures: Figures) -> list[str]:
    rows = [
        [key, _number(each.before), _number(each.after), _number(each.change, "+")]
        for key, each in sums_of(question, figures)
    ]
    return _table(["", "before", "after", "change"], rows)


def _rules(figures: Figures) -> list[str]:
    rows = [
        [name, *map(_number, (each.before, each.after, each.gained, each.lost))]
        for name, each in figures.by_movement()
        if each.moved
    ]
    return _table(["", "before", "after", "gained", "lost"], rows, _MOST_LINES)


def _splits(question: Question, figures: Figures) -> list[str]:
    rows = [
        [
            text_of(label),
            *map(_number, (part.total, part.different)),
            _share(part),
            _number(part.cannot_tell),
            *(_number(each.change, "+") for _, each in sums_of(question, part)),
        ]
        for label, part in figures.by_split()
    ]
    return _table(["", "rows", "different", "share", "cannot tell", *question.sums], rows)


def _changed(row: Changed) -> str:
    changes = [*map(sentence_of, row.changes[:_MOST_CHANGES])]
    changes += _more(len(row.changes) - _MOST_CHANGES)
    return f"line {row.line}{f' ({row.id})' * bool(row.id)}: {row.reason or '; '.join(changes)}"


def _cautions(question: Question, figures: Figures) -> Iterator[str]:
    if figures.failed_before or figures.failed_after:
        yield (
            f"The old version fails on {count(figures.failed_before, 'row')}, and the new one on "
            f"{figures.failed_after:,}."
        )
    if figures.unfinished:
        yield (
            f"On {count(figures.unfinished, 'row')} the new version stopped at a new call with no "
            "mock. They are different, and are left out of the matrix, the sums and the rules."
        )
    for key, each in sums_of(question, figures):
        if each.missing_before or each.missing_after:
            yield (
                f"{key} is missing or no number in {count(each.missing_before, 'row')} before and "
                f"{each.missing_after:,} after, which add nothing to its sums."
            )


def _table(header: list[str], rows: list[list[str]], most: int | None = None) -> list[str]:
    """The first column is of names, and the others are of numbers."""
    if not rows:
        return []
    shown = [list(map(_cut, header)), *([_cut(name), *rest] for name, *rest in rows[:most])]
    first, *widths = (max(map(len, column)) for column in zip(*shown, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in shown]
    return lines + _more(len(rows) + 1 - len(shown))


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}…"


def _more(left: int) -> list[str]:
    return [f"and {left:,} more"] if left > 0 else []


def _number(number: int | Decimal, sign: str = "") -> str:
    return f"{plain(Decimal(number)):{sign},f}" if number else "0"


def _share(figures: Figures) -> str:
    """A few rows of many are never rounded to none."""
    share = figures.different / figures.total
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
