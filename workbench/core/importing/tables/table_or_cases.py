"""Tells a decision table from a sheet of cases."""

import re

from workbench.core.formats.table_cells import SETS
from workbench.core.importing.headings import ColumnUse
from workbench.core.importing.records import SheetsHold
from workbench.core.importing.sheets import Fit
from workbench.core.importing.tables.blocks import Block, is_span, is_test, word
from workbench.core.language.values import ValueType
from workbench.core.model.definitions import RuleSet
from workbench.core.sheets.reader import cell_at, is_remark

BANDED = "it has inputs and outputs, and fits no automation"
_SAMPLE = 200  # rows
_OF_CASES = re.compile(r"(?:test|case|scenario|example)s?(?:cases?|data)?\d*")


def grounds(block: Block, fit: Fit | None, hold: SheetsHold | None) -> str | None:
    """None unless it is a table. Otherwise why it is taken for one, or nothing if that is certain.

    `fit` is how it would read as the cases of one of the project's automations.
    """
    if fit and hold is not SheetsHold.TABLES and _is_plainly_cases(block, fit):
        return None
    takes_corner = (
        fit and block.has_corner and _is_input(fit, next(filter(None, block.header.cells)))
    )
    if any(map(SETS.match, block.header.cells)) or (block.is_marked and not takes_corner):
        return ""
    if block.heads_cases or _OF_CASES.fullmatch(word(block.page.title)) or not block.below:
        return None
    if hold is SheetsHold.TABLES:
        return ""
    is_for_rules = not fit or isinstance(fit.headings.vocabulary.automation, RuleSet)
    if fit and not is_for_rules and not fit.headings.takes_anything:
        return None
    headings = block.header.cells
    for at, heading in enumerate(headings[:-1] if fit else headings):
        texts = [t for row in block.below[:_SAMPLE] if (t := cell_at(row, at)) not in ("", "-")]
        if fit and is_remark(heading) and not _is_input(fit, heading):
            continue
        kind = _type_of(fit, heading) if fit else None
        tests = [] if kind is ValueType.STRING else list(filter(is_test, texts))
        if kind is ValueType.NUMBER or (not fit and at < len(headings) - 1):
            tests += filter(is_span, texts)
        # One such cell among a rule set's cases is a slip, which their import names.
        if tests and (not fit or 3 * len(tests) > len(texts)):
            return f"it has tests such as {tests[0]}"
    if block.band and not (fit and fit.count_of(ColumnUse.EXPECTED)):
        return BANDED
    return None


def _is_plainly_cases(block: Block, fit: Fit) -> bool:
    """A title or a band may be like a table's. Cases that became a table would test nothing."""
    if not fit.count_of(ColumnUse.INPUT) or not fit.count_of(ColumnUse.EXPECTED):
        return False
    if block.facts.get("table", "").startswith("rulesets/"):
        return False
    if block.case_headings == 2:
        return True
    if block.has_corner or any(block.labels()) or any(map(SETS.match, block.header.cells)):
        return False
    if any(is_test(text) for row in block.below[:_SAMPLE] for text in row.cells):
        return False
    # Keys may be named like a band: Condition and Action.
    band = block.band.cells if block.band and not fit.headings.takes_anything else []
    return block.case_headings > 0 or any(_is_input(fit, text) for text in band if text)


def _is_input(fit: Fit, heading: str) -> bool:
    return fit.headings.of(heading).use is ColumnUse.INPUT


def _type_of(fit: Fit, heading: str) -> ValueType | None:
    field = fit.headings.vocabulary.reach.declared.get(fit.headings.of(heading).column)
    return field.type if field else None
