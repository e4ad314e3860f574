"""Bytes that wait for the totals which must be written above them."""

from collections.abc import Iterator

_BLOCK = 256 * 1024


class Spool:
    """Small amounts stay in memory, and the rest goes to a temporary file without a name."""

    def __init__(self) -> None:
        from tempfile import SpooledTemporaryFile

        self._file = SpooledTemporaryFile(_BLOCK)  # noqa: SIM115 - close() closes it
        self._pending = bytearray()
        self.size = 0

    def write(self, data: bytes) -> None:
        self._pending += data
        self.size += len(data)
        if len(self._pending) >= _BLOCK:
            self._flush()

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        self._flush()
        end = self.size if end is None else end
        for at in range(start, end, _BLOCK):
            self._file.seek(at)
            yield self._file.read(min(_BLOCK, end - at))

    def close(self) -> None:
        self._file.close()

    def _flush(self) -> None:
        if self._pending:
            self._file.seek(self.size - len(self._pending))
            self._file.write(self._pending)
            self._pending.clear()
