"""The table of operators in rules.md."""

from tests.manual.tables import markdown
from workbench.core.language.operators import Operator


def table():
    rows = []
    for each in Operator:
        operand, meets, fails = each.spec.example
        example = f"`{each}: {operand}` is true of `{meets}`, false of `{fails}`"
        rows.append([f"`{each}`", each.spec.takes, each.spec.manual, example])
    return markdown(["Operator (any letter case)", "Operand", "True when", "Example"], rows)
