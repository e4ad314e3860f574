"""The file that `--rows` reads, and the one that `--out` writes."""

import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.adapters.target import refuse
from workbench.adapters.writing import whole_file
from workbench.core.datasets.opening import DatasetFile, open_dataset
from workbench.core.datasets.records import Format
from workbench.core.datasets.writing import MAX_SHEET_ROWS, SUFFIXES, Form, writing
from workbench.core.shapes.vocabulary import Vocabulary


def read_rows(path: Path, vocabularies: Iterable[Vocabulary]) -> DatasetFile:
    with path.open("rb") as file:
        if file.seekable():
            return open_dataset(file, str(path), vocabularies)
        with tempfile.TemporaryFile() as copy:  # of a pipe
            shutil.copyfileobj(file, copy)
            return open_dataset(copy, str(path), vocabularies)


def out_format(out: Path, source: Path, rows: int = 0) -> Format:
    """Refuses a file that cannot take that many rows of results, or that is their source."""
    if (format := SUFFIXES.get(out.suffix.lower())) is None:
        refuse(f'--out takes a .csv, .xlsx or .jsonl file, not "{out.name}".')
    if out.is_dir():
        refuse(f"--out: {out} is a folder. Name a file.")
    if out.exists() and out.samefile(source):
        refuse(f"--out would replace {source}, which holds the rows. Name another file.")
    if format is Format.XLSX and rows > MAX_SHEET_ROWS:
        refuse(f"A workbook holds at most {MAX_SHEET_ROWS:,} rows. Give --out a .csv file.")
    return format


@contextmanager
def rows_file(out: Path, form: Form) -> Iterator[Callable[[bytes], object]]:
    """Gives the function that takes `form.encode(rows)`. The file appears whole, or not at all."""
    # By default SIGTERM ends the process on the spot, which would leave the unfinished file.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with whole_file(out) as stream, writing(stream, form) as write:
            yield write
    finally:
        signal.signal(signal.SIGTERM, before)
