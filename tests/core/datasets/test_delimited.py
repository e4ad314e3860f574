import csv
import io
import random
import tracemalloc
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from workbench.core.datasets.opening import open_dataset
from workbench.core.datasets.reading import RowReader


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_reads_as_a_european_spreadsheet_saves_it(opened, encoding, end):
    text = 'Loans;2025\n\nID;As of;AMOUNT;Purpose;"Note\n"\na1;2025-03-01;1.234,5;café;x\n;;;\n7;;2.000;;\n'
    found = opened(text.replace("\n", end).encode(encoding))
    assert found.inputs == {
        5: {"amount": Decimal("1234.5"), "purpose": "café"},
        7: {"amount": 2000},
    }
    first, second = found.rows
    assert (first.id, first.as_of) == ("a1", datetime(2025, 3, 1, tzinfo=UTC))
    assert (second.id, second.as_of) == ("7", None)
    assert found.reader.column("Note")(first) == "x" and "Note" not in first.input


def test_a_cell_thousands_of_rows_away_settles_the_order_of_day_and_month(opened):
    rows = "amount,born\n" + "1,01/02/1990\n" * 2500
    assert opened(rows + "1,13/02/1990").inputs[2]["born"] == date(1990, 2, 1)
    assert opened(rows + "1,02/13/1990").inputs[2]["born"] == date(1990, 1, 2)
    assert "could be read two ways" in opened(rows).causes[2]


def test_a_bad_row_is_named_and_the_rest_go_on(opened):
    found = opened("amount,purpose,asOf\n5 kg,a,\n1,a,,extra\n#REF!,a,\n1,a,soon\n2,b,\n")
    assert found.inputs == {6: {"amount": 2, "purpose": "b"}}
    words = ("not a number", "has no heading", "spreadsheet's error", "In the column asOf")
    assert [word in found.causes[line] for line, word in enumerate(words, 2)] == [True] * 4


@pytest.mark.parametrize("later", ["", '3,"fine",x\n', "3,a,x\n" * 3000])
def test_a_stray_quote_spoils_only_its_own_row(opened, later):
    found = opened(f'amount,purpose,note\n1,"car,x\n2,home,x\n{later}')
    assert list(found.causes) == [2] and "does not close" in found.causes[2]
    assert len(found.inputs) == 1 + later.count("\n")


def test_two_stray_quotes_do_not_make_one_cell_of_the_rows_between(opened):
    found = opened('amount,purpose,note\n1,"car,x\n2,home,x\n3,pipe 5",x\n4,a,x\n')
    assert "runs on to line 4" in found.causes[2] and list(found.inputs) == [5]


def test_a_stray_quote_in_the_header_is_refused(refusal):
    assert refusal('amount,"note\n1,a\n2,"b"\n3,c').startswith('rows.csv:1: A quote (")')


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("seed", range(5))
def test_quoted_cells_are_whole_wherever_the_pieces_are_cut(opened, seed):
    pick, text = random.Random(seed), io.StringIO()
    notes = [
        f"a{''.join(pick.choices(['b', ',', chr(34), chr(10), ' '], k=8))}z" for _ in range(80)
    ]
    csv.writer(text).writerows([("amount", "purpose"), *enumerate(notes)])
    found = opened(text.getvalue())
    assert [each["purpose"] for each in found.inputs.values()] == notes
    assert len(found.pieces) > 20


def test_units_totals_and_repeated_headers_are_no_rows(opened):
    found = opened("id,amount\n,EUR\na,1\nid,amount\nb,2\nc,4\nTotal,7\n")
    assert list(found.inputs) == [3, 5, 6]
    assert found.reader.warnings == [
        "Line 2 is left out, as a row of units.",
        "Line 7 is left out, as a row of totals.",
    ]
    assert list(opened("id,amount\na,1\nb,2\nTotal,7\n").inputs) == [2, 3, 4]


def test_the_unnamed_index_that_pandas_writes_is_carried(opened):
    assert opened(",amount\n0,5\n1,6\n").inputs == {2: {"amount": 5}, 3: {"amount": 6}}


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"", "1: This dataset has no rows"),
        (b"amount\n\n", "1: This dataset has no rows"),
        (b"amount\n1\n\x00", "3: This line holds a NUL"),
        (b"amount\n1\n\x81\xe9", "3: This is not readable text"),
        (b"\x1f\x8b\x08", "1: This file is compressed"),
        (b"amount\n1\n" + b"9" * 1_100_000, "3: This row is over the limit of 1 MB"),
        (b"amount" + b",a" * 2000 + b"\n1", "1: This dataset is over the limit of 2,000 columns"),
    ],
    ids=range(7),
)
def test_what_is_no_dataset_is_refused(refusal, data, said):
    assert refusal(data).startswith(f"rows.csv:{said}")


@pytest.mark.parametrize(("limit", "said"), [("MAX_ROWS", "10 rows"), ("MAX_BYTES", "0 MB")])
def test_too_many_rows_or_bytes_are_refused(refusal, monkeypatch, limit, said):
    monkeypatch.setattr(f"workbench.core.datasets.records.{limit}", 10)
    assert f"over the limit of {said}" in refusal("amount\n" + "1\n" * 11)


def test_memory_does_not_grow_with_the_rows(opened, monkeypatch):
    monkeypatch.setattr("workbench.core.datasets.lines.PIECE_SIZE", 2**14)
    monkeypatch.setattr("workbench.core.datasets.reading._REMEMBERED", 400)
    project = opened("amount\n1").project

    def peak(rows):
        file = io.BytesIO(b"id,amount\n" + b"".join(b"r%d,%d\n" % (n, n) for n in range(rows)))
        tracemalloc.start()
        try:
            dataset = open_dataset(file, "rows.csv")
            reader = RowReader(dataset.layout, project, "loan")
            assert sum(len(reader.read(piece)) for piece in dataset.pieces()) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40_000) < 1.3 * peak(5_000)
