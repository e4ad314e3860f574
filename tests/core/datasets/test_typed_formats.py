"""JSON lines, workbooks and Parquet."""

import io
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.datetime import MAC_EPOCH

pytestmark = pytest.mark.usefixtures("small_pieces")


def test_json_lines_may_each_have_other_keys(opened):
    lines = [
        '{"id": 7, "amount": 0.1000000000000000000001, "decision": "old"}',
        "",
        '{"amount": 1,',
        "[1]",
        '{"amount": 1e9999}',
        '{"amount": ' + "[" * 5000 + "]" * 5000 + "}",
        '{"amount": 2, "purpose": " 007 ", "debts": [{"monthly": 5}], "asOf": "2025-01-02"}',
    ]
    found = opened("\r\n".join(lines), name="rows.jsonl")
    assert found.inputs == {
        1: {"amount": Decimal("0.1000000000000000000001")},
        7: {"amount": 2, "purpose": " 007 ", "debts": [{"monthly": 5}]},
    }
    words = ("not valid JSON", "not an object", "too large", "nested too deeply")
    assert [word in found.causes[line] for line, word in enumerate(words, 3)] == [True] * 4
    assert (found.rows[0].id, found.rows[-1].as_of) == ("7", datetime(2025, 1, 2, tzinfo=UTC))


def test_a_line_that_misspells_an_input_is_bad(opened):
    lines = '{"amount": 1, "purpose": "a", "purpos": "b"}\n{"amount": 2, "purpos": "b"}'
    found = opened(lines, name="rows.jsonl")
    assert list(found.inputs) == [1]
    assert found.causes == {2: '"purpos" is not an input. Did you mean "purpose"?'}


def test_one_json_document_is_refused_with_the_remedy(refusal):
    assert "jq -c" in refusal('[\n{"amount": 1}\n]', name="rows.json")


def workbook(rows, change=lambda book: None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.title = "Loans"
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("is_1904", [False, True])
def test_a_workbooks_cells_keep_their_types(opened, is_1904):
    def change(book):
        book.epoch = MAC_EPOCH if is_1904 else book.epoch
        book.active["C4"].number_format = "00000"

    rows = [
        ["Loans of 2025"],
        ["Amount", "Born", "Purpose", "Insured"],
        [1.234, date(1990, 2, 1), "007", True],
        ["1.234,5", 31444 if is_1904 else 32906, 1234, 0],
    ]
    assert opened(workbook(rows, change), name="rows.xlsx").inputs == {
        3: {
            "amount": Decimal("1.234"),
            "born": date(1990, 2, 1),
            "purpose": "007",
            "insured": True,
        },
        4: {
            "amount": Decimal("1234.5"),
            "born": date(1990, 2, 2),
            "purpose": "01234",
            "insured": False,
        },
    }


def test_an_error_or_an_unsaved_formula_spoils_a_row_only_in_an_input(opened):
    rows = [["amount", "note"], ["=1+1"], ["#DIV/0!"], [1, "#N/A"], [2, "=A5"], [3, "a", "stray"]]
    found = opened(workbook(rows), name="rows.xlsx")
    assert list(found.inputs) == [4, 5]
    assert "no saved result" in found.causes[2] and "#DIV/0!" in found.causes[3]
    assert "has no heading" in found.causes[6]


def test_a_merged_cell_holds_in_each_row_and_a_caption_is_no_row(opened):
    def change(book):
        book.active.merge_cells("A2:B2")
        book.active.merge_cells("B3:B6")

    rows = [["amount", "purpose"], ["January"], [1, "car"], [2], [3], [4], [5]]
    found = opened(workbook(rows, change), name="rows.xlsx")
    assert [each.get("purpose") for each in found.inputs.values()] == ["car"] * 4 + [None]
    assert not found.causes


def test_the_sheet_with_the_inputs_is_read_and_the_others_are_named(opened):
    def change(book):
        book.create_sheet("Read me", 0).append(["Exported", "today"])
        book.create_sheet("Empty")

    found = opened(workbook([["amount"], [1]], change), name="rows.xlsx")
    assert found.inputs == {2: {"amount": 1}}
    assert found.reader.warnings == ['Only the sheet "Loans" is read, and not "Read me".']


def with_part(data, name, content):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        parts = {each: old.read(each) for each in old.namelist()}
        for each, part in (parts | {name: content(parts.get(name))}).items():
            new.writestr(each, part)
    return file.getvalue()


def test_shared_texts_are_joined_from_their_runs_without_their_phonetic_guides(opened):
    texts = "<sst><si><t>amount</t></si><si><t>purpose</t></si><si><r><t>東</t></r><r><t>京</t></r><rPh><t>トウ</t></rPh></si></sst>"
    sheet = '<x:worksheet xmlns:x="x"><x:row><x:c t="s"><x:v>0</x:v></x:c><x:c t="s"><x:v>1</x:v></x:c></x:row><x:row><x:c><x:f>1+1</x:f><x:v>2</x:v></x:c><x:c t="s"><x:v>2</x:v></x:c></x:row></x:worksheet>'
    link = b'<Relationship Id="t" Type="x/sharedStrings" Target="texts.xml"/></Relationships>'
    data = with_part(workbook([]), "xl/texts.xml", lambda _: texts)
    data = with_part(
        data, "xl/_rels/workbook.xml.rels", lambda old: old.replace(b"</Relationships>", link)
    )
    data = with_part(data, "xl/worksheets/sheet1.xml", lambda _: sheet)
    assert opened(data, name="rows.xlsx").inputs == {2: {"amount": 2, "purpose": "東京"}}


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda data: data[:-200], "is damaged"),
        (lambda data: b"amount\n1", "not an xlsx workbook"),
        (
            lambda data: with_part(data, "xl/worksheets/sheet1.xml", lambda old: old[:-30]),
            "is damaged",
        ),
        (lambda data: with_part(data, "big", lambda _: bytes(11 * 2**20)), "would unpack to 11 MB"),
    ],
)
def test_a_workbook_that_cannot_be_read_is_refused(refusal, spoil, said):
    assert said in refusal(spoil(workbook([["amount"], [1]])), name="rows.xlsx")


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, row_group_size=2)
    return file.getvalue()


def test_parquet_keeps_decimals_dates_and_nested_values(opened):
    debt = pa.struct([("monthly", pa.float32()), ("since", pa.timestamp("ns"))])
    data = parquet(
        amount=pa.array([Decimal("12345678901234567890.12")], pa.decimal128(30, 2)),
        born=[date(1990, 2, 1)],
        asOf=pa.array([1_735_725_600_000_000_001], pa.timestamp("ns", "Europe/Oslo")),
        purpose=pa.array([b"car"]).dictionary_encode(),
        insured=[1.0],
        debts=pa.array([[{"monthly": 0.1, "since": 1}]], pa.list_(debt)),
        tags=pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
    )
    found = opened(data, name="rows.parquet")
    assert found.inputs[1] == {
        "amount": Decimal("12345678901234567890.12"),
        "born": date(1990, 2, 1),
        "purpose": "car",
        "insured": True,
        "debts": [{"monthly": Decimal("0.1"), "since": "1970-01-01T00:00:00"}],
    }
    assert found.rows[0].as_of == datetime(2025, 1, 1, 10, tzinfo=UTC)
    assert found.reader.column("tags")(found.rows[0]) == {"a": 1}


def test_in_parquet_nan_is_missing_and_what_is_no_value_spoils_its_row(opened):
    born = pa.array([0, 0, 0, 0, 2**31 - 1], pa.date32())
    data = parquet(amount=[0.1, float("nan"), None, float("inf"), 1], born=born)
    found = opened(data, name="any name")
    assert [each.get("amount") for each in found.inputs.values()] == [Decimal("0.1"), None, None]
    assert "infinity" in found.causes[4] and "under born cannot be read" in found.causes[5]


def test_parquet_that_is_cut_short_or_too_long_is_refused(refusal, monkeypatch):
    data = parquet(amount=list(range(11)))
    assert "damaged or cut short" in refusal(data[:-9], name="rows.parquet")
    monkeypatch.setattr("workbench.core.datasets.records.MAX_ROWS", 10)
    assert refusal(data, name="r").startswith("r:1: This dataset is over the limit of 10 rows")
