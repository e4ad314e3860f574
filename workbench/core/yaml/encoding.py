"""Between a file's bytes and the text that is edited, whose lines always end in a line feed."""

import codecs
import re
from collections import Counter

from workbench.core.text import FileFault, decode, encoding_of
from workbench.core.yaml.merging import opcodes
from workbench.core.yaml.tree import EditRefused

_ENDING = re.compile(r"\r\n|\r|\n")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def open_text(data: bytes) -> str:
    return with_line_feeds(_decode(data)[2])


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def close_text(original: bytes, text: str) -> bytes:
    """`text` in the encoding of `original`, each unchanged line with the ending that it had."""
    mark, encoding, before = _decode(original)
    if with_line_feeds(before) == text:
        return original
    written = _with_endings(before, text)
    try:
        return mark + written.encode(encoding)
    except UnicodeEncodeError:
        # Windows-1252 has no room for it. The mark tells a spreadsheet that this is UTF-8.
        return codecs.BOM_UTF8 + written.encode("utf-8", "replace")


def _decode(data: bytes) -> tuple[bytes, str, str]:
    try:
        text = decode(data)
    except FileFault as fault:
        raise EditRefused(str(fault)) from None
    marked = ((mark, encoding) for mark, encoding in _MARKS if data.startswith(mark))
    mark, encoding = next(marked, None) or (b"", encoding_of(data))
    return mark, encoding, text


def _with_endings(before: str, text: str) -> str:
    endings = _ENDING.findall(before)
    counts = Counter(endings)
    usual = counts.most_common(1)[0][0] if counts else "\n"
    if len(counts) < 2:
        return text.replace("\n", usual)
    *lines, last = text.split("\n")
    kept = [usual] * len(lines)
    for tag, start, end, low, high in opcodes(_ENDING.split(before)[:-1], lines):
        if tag == "equal" or end - start == high - low:
            kept[low:high] = endings[start:end]
    # A lone CR before an empty line's LF would read as one ending.
    for at in range(len(lines) - 1, 0, -1):
        if kept[at - 1] == "\r" and kept[at] == "\n" and not lines[at]:
            kept[at] = "\r\n"
    return "".join(line + ending for line, ending in zip(lines, kept, strict=True)) + last
