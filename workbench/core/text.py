"""Bytes to text, however an editor or a spreadsheet saved them."""

import codecs
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.limits import MAX_FILE_BYTES

# Any bytes are Latin-1, so the library stops there and never guesses. Such a file is refused.
_UNREADABLE = "latin-1"
NOT_TEXT = (
    "This is not readable text: it is damaged, or in an encoding other than UTF-8, "
    "UTF-16 and Windows-1252. Save the file as UTF-8."
)


class FileFault(BadValue):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def check_size(data: bytes) -> None:
    if len(data) > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // 1024**2
        raise FileFault(1, f"This file is over the limit of {limit} MB. Split it into several.")


class Decoded(NamedTuple):
    """A file's text, and how it was saved."""

    text: str
    encoding: str
    mark: bytes  # of byte order, if it had one

    def encode(self, text: str) -> bytes:
        """Other text, saved the same way."""
        try:
            return self.mark + text.encode(self.encoding)
        except UnicodeEncodeError:
            # Windows-1252 has no room for it. The mark tells a spreadsheet that this is UTF-8.
            return codecs.BOM_UTF8 + text.encode("utf-8", "replace")


def decode(data: bytes, declared: str = "") -> str:
    """The text of a project's file. `declared` is an encoding that its format lets it name."""
    check_size(data)
    text = decoded(data, declared).text
    refuse_binary(text)
    return text


def decoded(data: bytes, declared: str = "") -> Decoded:
    """By the byte-order mark, or else as UTF-8, or else as Windows-1252. Any size is taken."""
    if data.isascii():  # most files are, and the library is slow to import
        return Decoded(data.decode().removesuffix("\x1a"), "utf-8", b"")
    import logging

    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").disabled = True  # it takes an empty text for a failure
    encodings = ["utf-8", declared or "utf-8", "windows-1252", _UNREADABLE]
    found = UnicodeDammit(data, user_encodings=encodings)
    encoding, marked = found.original_encoding or _UNREADABLE, found.detector.sniffed_encoding
    if encoding == _UNREADABLE != declared or marked not in (None, encoding):
        text = found.markup.decode(marked or "utf-8", "replace")
        refuse_binary(text)
        raise FileFault(text.partition("\ufffd")[0].count("\n") + 1, NOT_TEXT)
    # The library overlooks a UTF-16 mark with nothing after it, as PowerShell makes empty files.
    text = "" if data == codecs.BOM_UTF16_LE else found.unicode_markup or ""
    mark = data[: len(data) - len(found.markup)]
    return Decoded(text.lstrip("\ufeff").removesuffix("\x1a"), encoding, mark)


def refuse_binary(text: str) -> None:
    if "\0" in text:
        raise FileFault(
            text.count("\n", 0, text.index("\0")) + 1,
            "This line holds a NUL character, as a binary file does, or UTF-16 without a "
            "byte-order mark. Remove it, or save the file as UTF-8 text.",
        )
