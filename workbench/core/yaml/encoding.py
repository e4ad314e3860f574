"""Between a file's bytes and the text that is edited, whose lines always end in a line feed."""

import re
from collections import Counter

from workbench.core.text import FileFault, decode, decoded
from workbench.core.yaml.merging import opcodes
from workbench.core.yaml.tree import EditRefused

_ENDING = re.compile(r"\r\n|\r|\n")


def open_text(data: bytes) -> str:
    return with_line_feeds(_decode(data))


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def close_text(original: bytes, text: str) -> bytes:
    """`text` in the encoding of `original`, each unchanged line with the ending that it had."""
    before = _decode(original)
    if with_line_feeds(before) == text:
        return original
    return decoded(original).encode(_with_endings(before, text))


def _decode(data: bytes) -> str:
    try:
        return decode(data)
    except FileFault as fault:
        raise EditRefused(str(fault)) from None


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
