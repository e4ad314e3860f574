"""What is wrong with a table as a whole, or with the step that looks it up."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal

from workbench.core.formats.reading import Reader
from workbench.core.formats.table_cells import ANYTHING, NARROW
from workbench.core.language.conditions import Literal
from workbench.core.language.values import Value, noun_of, show
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import Table
from workbench.core.model.lookups import outputs_of, rank_of
from workbench.core.model.problems import Problem
from workbench.core.model.steps import Aggregate, LookupStep

_NUMBER = r"[-+−]?[0-9][0-9.,' ]*"
_MONEY = r"[$€£¥]|EUR|USD|GBP|CHF|kr\.?"
_UNIT = rf"{_MONEY}|%|[mk]?g|[mck]m|ml|lbs?|oz|km/h|kWh?|°[CF]|min|(?:hour|day|week|month|year)s?"
_MEASURE = re.compile(rf"(?:{_MONEY})\s*{_NUMBER}|{_NUMBER}\s*(?:{_UNIT})")
_NUMERIC = re.compile(r"[-+<>=≤≥!\[\]()., ]*[0-9][-+<>=≤≥\[\]()., 0-9]*")


def check_numbers(key: str, cells: list[tuple[int, str]], reader: Reader) -> None:
    """Among nothing but numbers, `5 kg` and full-width digits were not meant as text.

    A column that has no number, or has other text, is a column of labels, and stays one.
    """
    suspects, has_numbers = [], False
    for line, text in cells:
        if _NUMERIC.fullmatch(text):
            has_numbers = True
        elif _MEASURE.fullmatch(narrow := text.translate(NARROW)):
            suspects.append((line, text, "Write the number without its unit"))
        elif re.fullmatch(_NUMBER, narrow):
            suspects.append((line, text, f"Write {narrow} in ordinary digits"))
        elif text not in ANYTHING and not _NUMERIC.fullmatch(narrow) and "{" not in text:
            return
    for line, text, remedy in suspects if has_numbers else ():
        reader.problem(
            line,
            f'In the column {key}: "{text}" would be text, but the other cells are numbers. '
            f"{remedy}, or put it in quotes if it is text.",
        )


def lookup_problems(step: LookupStep, table: Table, file: str) -> Iterator[Problem]:
    """`file` is where the step is written."""
    if not table.outputs:
        return
    for option, keys in (
        ("order", [key for key, _ in step.order]),
        ("default", [] if step.into and step.gives_lists else [key for key, _ in step.default]),
    ):
        for key in (key for key in keys if key not in table.outputs):
            message = f'{option} names "{key}", but {step.table} has no column set.{key}.'
            yield Problem(file, step.line, message + suggest(key, table.outputs))
    for row in table.rows if step.order or step.aggregate else ():
        for key, operand in outputs_of(row):
            if isinstance(operand, Literal) and (fault := _fault(step, key, operand.value)):
                yield Problem(table.file, row.line, f"In the column {key}: {fault}.")


def _fault(step: LookupStep, key: str, value: Value) -> str | None:
    order = dict(step.order).get(key)
    if order is not None and rank_of(value, order) is None:
        return f"{show(value)} is not in its order, {show(order)}. Add it there, or change the cell"
    if value is None or step.aggregate in (None, Aggregate.COUNT):
        return None
    if not isinstance(value, Decimal if step.aggregate is Aggregate.SUM else Decimal | date | str):
        return f"{show(value)} is {noun_of(value)}, which has no {step.aggregate}. Write a number"
    return None
