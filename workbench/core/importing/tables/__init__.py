"""Decision tables in a workbook or a CSV file, and the cases on the sheets beside them."""

from workbench.core.importing.records import Imported, ImportSource, SheetsHold
from workbench.core.importing.tables.books import Book


def claims(source: ImportSource) -> list[str]:
    if source.hints.hold is SheetsHold.CASES:
        return []
    return [name for name in source.files if Book(name, source).has_tables()]


def convert(source: ImportSource) -> Imported:
    (name,) = source.files
    return Book(name, source).imported()
