import pytest

from workbench.core.sheets.grid import Grid
from workbench.core.yaml.tree import EditRefused


@pytest.mark.parametrize(
    ("row", "column", "block", "expected"),
    [
        (1, 0, "1\t2\n3\t4\n", "a,set.b\n1,2\n3,4\n"),
        (1, 1, "2\n\n4", "a,set.b\n,2\n,\n,4\n"),
        (1, 0, "A\tset.b\n1\t2", "a,set.b\n1,2\n"),
        (0, 0, "x\ty\tset.z\n1\t2\t3\n4\t5\t", "x,y,set.z\n1,2,3\n4,5,\n"),
        (1, 0, '"007"\t"say ""two""\nlines"\n', 'a,set.b\n"""007""","say ""two""\nlines"\n'),
        (1, 0, '"x", "y"\t5"\n"z"\t1,5', 'a,set.b\n"""x"", ""y""","5"""\n"""z""","1,5"\n'),
    ],
)
def test_a_new_table_grows_to_hold_a_block(row, column, block, expected):
    grid = Grid(Grid.start(["a", "set.b"]))
    grid.paste(row, column, block)
    assert grid.text() == expected


def test_cells_with_no_heading_above_them_are_refused():
    with pytest.raises(EditRefused, match="2 columns wide, and there is room for 1"):
        Grid(Grid.start(["a", "set.b"])).paste(1, 1, "1\t2")


def test_a_pasted_formula_stays_text_among_cases(editor):
    form = editor("shipping", tab="tests", case="light")
    assert "&#x27;=1+1" in form.post("draft", do="paste 1 0 a b\t1\t2\r\n=1+1\t2\t4").text
