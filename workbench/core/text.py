"""Bytes to text, however an editor or a spreadsheet saved them."""

import codecs

from workbench.core.faults import BadValue
from workbench.core.limits import MAX_FILE_BYTES

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class FileFault(BadValue):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def check_size(data: bytes) -> None:
    if len(data) > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // 1024**2
        raise FileFault(1, f"This file is over the limit of {limit} MB. Split it into several.")


def encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if len(data) > 1 and (data[0] == 0) != (data[1] == 0):
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        data.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def decode(data: bytes) -> str:
    check_size(data)
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FileFault(line, "This is not readable text. Save the file as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise FileFault(line, "This is a binary file, not text. Save it as text, in UTF-8.")
    return text.lstrip("\ufeff").removesuffix("\x1a")
