import codecs
import subprocess
import sys

import pytest

from workbench.core.formats.adding_cases import appended
from workbench.core.text import FileFault, decode

SAVED = [
    (b"", "utf-8"),
    (b"", "cp1252"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
]


@pytest.mark.parametrize(("mark", "encoding"), SAVED)
def test_a_file_is_read_and_added_to_as_it_was_saved(mark, encoding):
    data = mark + "a: “é” €\n".encode(encoding)
    assert decode(data) == "a: “é” €\n"
    assert appended(data, "b: ü\n") == data + "---\nb: ü\n".encode(encoding)


def test_a_declaration_in_the_content_is_only_content():
    text = '<?xml version="1.0" encoding="koi8-r"?>,<meta charset="koi8-r">,é'
    assert decode(text.encode("cp1252")) == text
    with pytest.raises(FileFault, match="not readable text"):
        decode(text.encode("cp1252") + b"\x81")


@pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE])
def test_an_empty_file_is_empty_and_nothing_is_logged(data, caplog):
    assert (decode(data), caplog.records) == ("", [])


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        ("a\nb: 「こんにちは」、世界。\n".encode("shift_jis"), 2, "an encoding other than"),
        (codecs.BOM_UTF8 + "é\n\n".encode() + b"\xe9", 3, "damaged"),
        ("a\nb".encode("utf-16")[:-1], 2, "damaged"),
        ("a: é".encode("utf-16-be"), 1, "UTF-16 without a byte-order mark"),
        (b"a\n\0", 2, "binary file"),
        (b"\x89PNG\r\n\x1a\n\0\0\x81", 3, "binary file"),
    ],
)
def test_what_is_not_text_is_refused_with_its_line_and_cause(data, line, cause):
    with pytest.raises(FileFault, match=cause) as refusal:
        decode(data)
    assert refusal.value.line == line


def test_ascii_does_not_pay_for_importing_the_library():
    code = "import sys, workbench.core.text as t; t.decode(b'a'); print('bs4' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
