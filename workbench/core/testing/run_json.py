"""A run as JSON, a result at a time. The bytes are those of `to_json(report.report())`."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from workbench.core.language.codec import to_json
from workbench.core.model.observation import Usage, total_usage
from workbench.core.model.results import CaseResult, RunReport
from workbench.core.testing.shelf import Spool

_EMPTY = b'"results":[]'


class JsonWriter:
    def __init__(self) -> None:
        self._spool = Spool()
        self._usage: Usage | None = None

    def add(self, result: CaseResult) -> None:
        entry = to_json(result.report())
        self._spool.write(b"," + entry if self._spool.size else entry)
        if result.usage:
            self._usage = total_usage([self._usage, result.usage])

    def blocks(
        self, report: RunReport, extra: Mapping[str, object] | None = None
    ) -> Iterator[bytes]:
        """The results are those that were added, and not the report's."""
        head = replace(report, results=(), release=None).report()
        optional = {"usage": self._usage, "release": report.release}
        tail = {name: value for name, value in optional.items() if value} | dict(extra or {})
        before, _, after = to_json(head | tail).partition(_EMPTY)
        yield before + _EMPTY[:-1]
        yield from self._spool.blocks()
        yield b"]" + after

    def close(self) -> None:
        self._spool.close()
