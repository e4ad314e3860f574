"""`run --rows`: a rule set decides every row of a file."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

import typer

from workbench.adapters.pool import pool, workers_for
from workbench.adapters.row_files import out_format, read_rows, rows_file
from workbench.adapters.target import Target
from workbench.cli.output import Exit, print_json, say, section
from workbench.cli.progress import progress_bar
from workbench.core.backtest.deciding import CANNOT_TELL, Decider
from workbench.core.datasets.records import Layout, Piece
from workbench.core.datasets.writing import Form
from workbench.core.formats.loading import load_project
from workbench.core.language.codec import pack, unpack
from workbench.core.language.wording import count
from workbench.core.model.cases import Case, Mock
from workbench.core.model.observation import State
from workbench.core.model.project import Files
from workbench.core.shapes.vocabulary import Vocabulary

_MOST_LISTED, _MOST_PRINTED = 1000, 10
_FAILED = State.FAILED.value


class _DecidedPiece(NamedTuple):
    """What a worker sends back of one piece."""

    counts: Counter[str]  # of each state
    warned: int
    named: list[tuple[str, int, str]]  # the state, line and cause of each row with no decision
    written: bytes


def decide_rows(
    target: Target, asked: Case, rows: Path, out: Path | None, workers: int | None, as_json: bool
) -> NoReturn:
    """`asked` names the rule set, and holds the mocks and the clock."""
    name, project = asked.automation, target.project
    if out:
        out_format(out, rows)
    with progress_bar(as_json) as show:
        show(0, 0, f"Reading {rows}")
        dataset = read_rows(rows, [Vocabulary.of(project, name)])
    layout, as_of = dataset.layout, asked.as_of or datetime.now(UTC).replace(microsecond=0)
    decider = Decider(project, name, layout, as_of, asked.mocks)
    form = Form(out_format(out, rows, layout.rows), decider.headings) if out else None
    start = partial(_start, target.files, name, layout, as_of, pack(asked.mocks), form)
    counts, warned = Counter[str](), 0
    named: dict[str, list[dict[str, object]]] = {CANNOT_TELL: [], _FAILED: []}
    with ExitStack() as stack:
        mapped = stack.enter_context(pool(start, workers_for(layout.pieces, workers)))
        write = stack.enter_context(rows_file(out, form)) if out and form else None
        show = stack.enter_context(progress_bar(as_json))
        for done in mapped(dataset.pieces()):
            counts, warned = counts + done.counts, warned + done.warned
            for state, line, cause in done.named:
                if len(named[state]) < _MOST_LISTED:
                    named[state].append({"line": line, "cause": cause})
            if write:
                write(done.written)
            show(counts.total(), layout.rows, f"{counts.total():,} of {layout.rows:,} rows")
    warnings = decider.warnings + [f"The rules gave warnings on {count(warned, 'row')}."] * (
        warned > 0
    )
    if as_json:
        print_json(
            {
                "total": counts.total(),
                "completed": counts[State.COMPLETED.value],
                "failed": counts[_FAILED],
                "cannotTell": counts[CANNOT_TELL],
                "failedRows": named[_FAILED],
                "cannotTellRows": named[CANNOT_TELL],
                "warnings": warnings,
            }
        )
    else:
        _print(counts, named, warnings, out)
    code = Exit.FAILED if counts[_FAILED] else Exit.GREEN
    raise typer.Exit(Exit.NO_PROOF if counts[CANNOT_TELL] else code)


def _print(
    counts: Counter[str],
    named: dict[str, list[dict[str, object]]],
    warnings: list[str],
    out: Path | None,
) -> None:
    for state, heading in (_FAILED, "Failed"), (CANNOT_TELL, "Cannot tell"):
        lines = [f"line {each['line']}: {each['cause']}" for each in named[state][:_MOST_PRINTED]]
        if lines:
            left = counts[state] - len(lines)
            section(heading, lines + [f"and {left:,} more"] * (left > 0))
            say()
    for warning in warnings:
        say(warning, "yellow")
    total = count(counts.total(), "row")
    say(f"Wrote {total} to {out}." if out else "To keep what was decided, add --out decided.csv.")
    say(
        f"{total}: {counts[State.COMPLETED.value]:,} completed, {counts[_FAILED]:,} failed, "
        f"{counts[CANNOT_TELL]:,} cannot tell.",
        "yellow" if counts[CANNOT_TELL] else "red" if counts[_FAILED] else "green",
        bold=True,
    )


def _start(
    files: Files, name: str, layout: Layout, as_of: datetime, mocks: str, form: Form | None
) -> Callable[[Piece], _DecidedPiece]:
    decider = Decider(load_project(files), name, layout, as_of, unpack(mocks, tuple[Mock, ...]))
    return partial(_work, decider, form)


def _work(decider: Decider, form: Form | None, piece: Piece) -> _DecidedPiece:
    counts, warned, named, values = Counter[str](), 0, [], []
    for each in decider.decide(piece):
        counts[each.state] += 1
        warned += bool(each.observed.warnings)
        if each.state in (_FAILED, CANNOT_TELL):
            named.append((each.state, each.row.line, " ".join(each.observed.errors)))
        if form:
            values.append(decider.values_of(each))
    return _DecidedPiece(counts, warned, named, form.encode(values) if form else b"")
