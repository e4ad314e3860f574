"""Reads zip files without trusting them: sizes are checked before anything is unpacked."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from workbench.core.limits import MAX_FILE_BYTES
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.text import FileFault, check_size

MEGABYTE = 1024**2
MAX_ENTRIES = 10_000
MAX_UNPACKED = 100 * MEGABYTE
_MAX_RATIO = 200  # the dullest real sheet packs to about a fortieth
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
_DAMAGED = "This file is damaged or cut short. Save or download it again."


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def check_entries(archive: zipfile.ZipFile, packed: int, most: int) -> None:
    """Refuses what is encrypted, or would unpack to over `most` bytes or out of all proportion."""
    for entry in archive.infolist():
        if entry.flag_bits & 1:
            raise FileFault(1, "This file is protected by a password. Save it without one.")
        # Python unpacks the other methods with no bound on one block's size.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise FileFault(1, "This is packed in an unusual way. Make an ordinary zip file.")
    size = sum(entry.file_size for entry in archive.infolist())
    limit = min(most, max(10 * MEGABYTE, _MAX_RATIO * packed))
    if size > limit:
        raise FileFault(
            1,
            f"This would unpack to {size // MEGABYTE:,} MB, and the limit for a file of its "
            f"size is {limit // MEGABYTE} MB. Split it into several.",
        )


class Archive(zipfile.ZipFile):
    """A zip file that is not trusted. Raises FileFault for an archive that is too large, encrypted
    or damaged."""

    fp = None  # a refusal may come before ZipFile has set it, and closing looks at it

    def __init__(self, data: bytes) -> None:
        check_size(data)
        if data.count(b"PK\x01\x02") > MAX_ENTRIES:
            raise FileFault(1, f"This holds more files than the limit of {MAX_ENTRIES:,}.")
        try:
            super().__init__(io.BytesIO(data))
        except _DAMAGE:
            raise FileFault(1, _DAMAGED) from None
        check_entries(self, len(data), MAX_UNPACKED)

    def chunks(self, name: str) -> Iterator[bytes]:
        """In pieces, since one whole read unpacks all there is before it checks the stated size."""
        try:
            source: IO[bytes] = super().open(name)
            with source:
                while chunk := source.read(MEGABYTE):
                    yield chunk
        except _DAMAGE:
            raise FileFault(1, _DAMAGED) from None


def read_zip(name: str, data: bytes) -> dict[str, bytes]:
    """The files by their paths, without what an operating system slips in."""
    files = {}
    try:
        with Archive(data) as archive:
            for entry in archive.infolist():
                path = PurePosixPath(entry.filename.replace("\\", "/"))
                if path.is_absolute() or ".." in path.parts or ":" in "".join(path.parts[:1]):
                    raise FileFault(1, f'"{path}" lies outside the archive. Pack the folder again.')
                is_litter = any(part[0] == "." or part == "__MACOSX" for part in path.parts)
                if is_litter or not path.parts or entry.filename.endswith(("/", "\\")):
                    continue
                if entry.file_size > MAX_FILE_BYTES:
                    limit = MAX_FILE_BYTES // MEGABYTE
                    raise FileFault(1, f'"{path}" is over the limit of {limit} MB. Split it.')
                if str(path) in files:
                    raise FileFault(1, f'"{path}" is in the archive twice. Pack the folder again.')
                files[str(path)] = b"".join(archive.chunks(entry.filename))
    except FileFault as fault:
        raise ProblemsError([Problem(name, fault.line, str(fault))]) from None
    return files
