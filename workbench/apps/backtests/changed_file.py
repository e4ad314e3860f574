"""A back-test's rows that are not the same, as the CSV that `what-if --out` writes."""

from collections.abc import Iterator

from workbench.apps.accounts.actor import Actor
from workbench.apps.backtests.compressing import expanded
from workbench.apps.backtests.models import Backtest
from workbench.apps.backtests.rows import finished_source
from workbench.apps.backtests.sources import ComparedRow, RowSource
from workbench.core.backtest.changed_rows import headings_of, outcome_of
from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.notes import Notes
from workbench.core.datasets.records import Format, Layout
from workbench.core.datasets.writing import Form
from workbench.core.language.values import Value

_OF_EXECUTIONS = Layout("", Format.CSV, ("execution", "environment", "createdAt", "input"))


def changed_csv(actor: Actor, backtest: Backtest) -> Iterator[bytes]:
    """The file in blocks, each executed when it is asked for. Access is checked at once."""
    return _blocks(backtest, finished_source(actor, backtest))


def _blocks(backtest: Backtest, source: RowSource) -> Iterator[bytes]:
    question = backtest.question
    layout = backtest.dataset.layout if backtest.dataset else _OF_EXECUTIONS
    form = Form(Format.CSV, headings_of(question, layout))
    numbers = list(backtest.parts.order_by("number").values_list("number", flat=True))
    yield form.encode([form.headings])
    for number in numbers:
        # If the dataset is deleted meanwhile, this raises: a short file must not look whole.
        notes = expanded(backtest.parts.values_list("notes", flat=True).get(number=number), Notes)
        endings = (notes.courses[each].ending for each in notes.taken)
        if places := [at for at, ending in enumerate(endings) if ending is not Ending.SAME]:
            rows = zip(places, source.rows({number: places}, trace=False), strict=True)
            yield form.encode(
                [*_own(backtest, row), *outcome_of(question, notes.note(at), row.replayed)]
                for at, row in rows
            )


def _own(backtest: Backtest, row: ComparedRow) -> list[Value]:
    if backtest.dataset_id:
        return list(row.cells.values())
    if (execution := row.execution) is None:
        return [row.id, None, None, None]
    return [row.id, execution.environment, execution.created_at, row.cells]
