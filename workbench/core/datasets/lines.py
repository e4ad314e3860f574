"""The lines of a text file of any size, in whichever encoding it was saved."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from workbench.core.archives import MEGABYTE
from workbench.core.datasets.records import MAX_ROW_SIZE, PIECE_ROWS, PIECE_SIZE
from workbench.core.text import NOT_TEXT, FileFault, refuse_binary

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def batches_of_lines(file: IO[bytes]) -> Iterator[list[str]]:
    """About as many at a time as make a piece, without their ends."""
    rest, line = "", 1
    held: list[str] = []
    for block in _blocks(file, _encoding(file)):
        try:
            refuse_binary(block)
        except FileFault as fault:
            raise FileFault(line + fault.line - 1, str(fault)) from None
        *lines, rest = (rest + block).split("\n")
        if max(len(rest), len(lines[0]) if lines else 0) > MAX_ROW_SIZE:
            raise too_long(line)
        line += len(lines)
        held += lines
        whole = len(held) - len(held) % PIECE_ROWS or len(held)
        yield from (held[at : at + PIECE_ROWS] for at in range(0, whole, PIECE_ROWS))
        held = held[whole:]
    if last := held + [rest.removesuffix("\x1a")] * bool(rest):
        yield last


def too_long(line: int) -> FileFault:
    return FileFault(
        line,
        f"This row is over the limit of {MAX_ROW_SIZE // MEGABYTE} MB. "
        "A dataset has one input in each row, or on each line.",
    )


def _encoding(file: IO[bytes]) -> str:
    """By the byte-order mark, or else UTF-8 if all of it is, or else Windows-1252."""
    file.seek(0)
    start = file.read(4)
    if marked := next((name for mark, name in _MARKS.items() if start.startswith(mark)), None):
        return marked
    file.seek(0)
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        while data := file.read(PIECE_SIZE):
            decoder.decode(data)
        decoder.decode(b"", True)
    except UnicodeError:
        return "windows-1252"
    return "utf-8"


def _blocks(file: IO[bytes], encoding: str) -> Iterator[str]:
    file.seek(0)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
    line, is_first = 1, True
    while True:
        data = file.read(PIECE_SIZE)
        try:
            block = decoder.decode(data, not data)
        except UnicodeDecodeError as error:
            refuse_binary(data.decode(encoding, "replace"))
            raise FileFault(line + error.object.count(b"\n", 0, error.start), NOT_TEXT) from None
        yield block.lstrip("\ufeff") if is_first else block
        if not data:
            return
        line, is_first = line + block.count("\n"), False
