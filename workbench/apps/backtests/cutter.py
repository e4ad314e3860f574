"""The process that cuts one uploaded dataset into compressed pieces, under a cap on memory.

It has no database and no secrets. The pieces go to a file, so that no process holds them all.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec

from workbench.apps.backtests.compressing import compressed
from workbench.core.datasets.opening import open_dataset
from workbench.core.datasets.records import Layout
from workbench.core.formats.loading import load_project
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.shapes.vocabulary import Vocabulary
from workbench.infra.children import answer_capped

_LENGTH_BYTES = 4


class CutOrder(msgspec.Struct, frozen=True):
    name: str
    source: str
    target: str
    # The project's definitions, whose keys tell a header from a title above it.
    files: dict[str, bytes]


class Cut(msgspec.Struct, frozen=True):
    """What the process answers: the file's layout, or else why it could not be read."""

    layout: Layout | None = None
    problems: tuple[Problem, ...] = ()


def compressed_pieces(target: IO[bytes]) -> Iterator[bytes]:
    while length := target.read(_LENGTH_BYTES):
        yield target.read(int.from_bytes(length))


def _cut(order: CutOrder) -> Cut:
    project = load_project(order.files)
    vocabularies = [Vocabulary.of(project, name) for name in project.rulesets]
    with Path(order.source).open("rb") as source, Path(order.target).open("wb") as target:
        try:
            dataset = open_dataset(source, order.name, vocabularies)
        except ProblemsError as error:
            return Cut(problems=error.problems)
        for piece in dataset.pieces():
            data = compressed(piece)
            target.writelines((len(data).to_bytes(_LENGTH_BYTES), data))
    return Cut(dataset.layout)


def _answer(given: bytes) -> bytes:
    return msgspec.msgpack.encode(_cut(msgspec.msgpack.decode(given, type=CutOrder)))


if __name__ == "__main__":
    sys.exit(answer_capped(_answer))
