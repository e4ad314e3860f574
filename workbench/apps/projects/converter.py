"""The process that reads one upload, under a cap on memory. It has no database and no secrets."""

import sys

import msgspec

from workbench.core.importing.records import NO_HINTS, Imported, SheetHints
from workbench.core.importing.sources import MAX_SOURCE_BYTES, import_files
from workbench.core.model.problems import Problem, ProblemsError
from workbench.infra.children import answer_capped

_MOST_PROBLEMS = 1000


class Order(msgspec.Struct, frozen=True):
    sources: dict[str, bytes]
    existing: dict[str, bytes]
    automation: str | None
    name: str
    hints: SheetHints = NO_HINTS


class Conversion(msgspec.Struct, frozen=True):
    """What the converter answers. Without `imported`, the problems say why the sources could not be
    read."""

    imported: Imported | None = None
    problems: tuple[Problem, ...] = ()


def _answer(given: bytes) -> bytes:
    order = msgspec.msgpack.decode(given, type=Order)
    try:
        imported = import_files(
            order.sources, order.existing, order.automation, order.name, order.hints
        )
    except ProblemsError as error:
        return msgspec.msgpack.encode(Conversion(problems=error.problems[:_MOST_PROBLEMS]))
    answer = msgspec.msgpack.encode(Conversion(imported))
    if len(answer) > MAX_SOURCE_BYTES:
        raise MemoryError  # the web process would have to hold it
    return answer


if __name__ == "__main__":
    sys.exit(answer_capped(_answer))
