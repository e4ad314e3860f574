"""GoRules decision graphs (JDM), with the tests inside them."""

import re

from workbench.core.importing.records import Imported, ImportSource

_MARK = re.compile(
    rb'"type"\s*:\s*"(?:input|output|decisionTable|expression|switch)Node"|vnd\.gorules\.decision'
)


def claims(source: ImportSource) -> list[str]:
    """Nothing is parsed, so that a damaged graph is still told what is wrong with it."""
    return [name for name, data in source.files.items() if _MARK.search(data.replace(b"\0", b""))]


def convert(source: ImportSource) -> Imported:
    from workbench.core.importing.jdm.writing import import_graphs

    return import_graphs(source.files)
