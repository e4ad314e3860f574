"""The process that reads one upload, under a cap on memory. It has no database and no secrets."""

import resource
import sys
from contextlib import suppress

import msgspec

from workbench.core.importing.records import Imported
from workbench.core.importing.sources import MAX_SOURCE_BYTES, import_files
from workbench.core.model.problems import Problem, ProblemsError

OUT_OF_MEMORY = 12
_MOST_PROBLEMS = 1000


class Order(msgspec.Struct, frozen=True):
    sources: dict[str, bytes]
    existing: dict[str, bytes]
    automation: str | None
    name: str


class Conversion(msgspec.Struct, frozen=True):
    """What the converter answers. Without `imported`, the problems say why the sources could not be
    read."""

    imported: Imported | None = None
    problems: tuple[Problem, ...] = ()


def _answer(order: Order) -> bytes:
    try:
        imported = import_files(order.sources, order.existing, order.automation, order.name)
    except ProblemsError as error:
        return msgspec.msgpack.encode(Conversion(problems=error.problems[:_MOST_PROBLEMS]))
    answer = msgspec.msgpack.encode(Conversion(imported))
    if len(answer) > MAX_SOURCE_BYTES:
        raise MemoryError  # the web process would have to hold it
    return answer


def main(memory: int, seconds: int) -> int:
    # The limit on processor time ends it even if the server has died meanwhile.
    for limit, most in (resource.RLIMIT_AS, memory), (resource.RLIMIT_CPU, seconds):
        with suppress(ValueError, OSError):  # a lower limit is in force, or macOS has none
            resource.setrlimit(limit, (most, most))
    try:
        answer = _answer(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Order))
    except MemoryError:
        return OUT_OF_MEMORY
    sys.stdout.buffer.write(answer)
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
