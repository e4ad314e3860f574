import codecs

import pytest

from workbench.core.sheets.grid import Grid
from workbench.core.yaml import documents, edits
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.merging import merge
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import Bare, EditRefused

RULES = """\
# Agreed with finance
description: Refunds   # keep short
rules:
  # Gold comes first
  - name: gold
    when: {key: code, equals: 00170}  # legacy code
    then:
      # the rate is 1.10
      - set: {rate: 1.10, country: NO}

  # Everyone else
  - name: rest
    then: [{warn: 'Sorry'}]
"""


def test_setting_a_value_changes_only_its_characters():
    edited = edits.set_value(RULES, ("rules", 0, "when", "key"), "postcode")
    assert edited == RULES.replace("key: code", "key: postcode")


def test_setting_a_whole_rule_touches_only_what_differs():
    rule = read(RULES)["rules"][0]
    edited = edits.set_value(RULES, ("rules", 0), {**rule, "name": "platinum"})
    assert edited == RULES.replace("name: gold", "name: platinum")


def test_a_new_key_takes_its_place_in_the_given_order():
    edited = edits.set_value(RULES, ("rules", 1, "priority"), Bare("5"), ("priority", "then"))
    assert edited == RULES.replace("name: rest\n", "name: rest\n    priority: 5\n")


def test_quotes_are_kept_and_added_where_text_would_change_type():
    assert "{warn: 'It''s late'}" in edits.set_value(
        RULES, ("rules", 1, "then", 0, "warn"), "It's late"
    )
    assert 'name: "1.10"' in edits.set_value(RULES, ("rules", 1, "name"), "1.10")


def test_comments_travel_with_a_moved_rule():
    head, rest = RULES.split("rules:\n")
    gold, other = rest.rstrip("\n").split("\n\n")
    assert edits.move(RULES, ("rules",), 1, 0) == f"{head}rules:\n{other}\n\n{gold}\n"


def test_a_removed_rule_takes_only_its_own_comments():
    assert edits.remove(RULES, ("rules", 1)) == RULES.split("\n  # Everyone")[0]


def test_a_comment_survives_when_its_clause_becomes_a_list():
    clause = read(RULES)["rules"][0]["when"]
    edited = edits.replace(RULES, ("rules", 0, "when"), [clause, {"condition": "big"}])
    assert (
        "    when:  # legacy code\n      - {key: code, equals: 00170}\n      - condition: big\n"
        in edited
    )


def test_editing_through_an_alias_leaves_the_anchor_alone():
    edited = edits.set_value("a: &x {n: 1, m: 2}\nb: *x\n", ("b", "n"), Bare("9"))
    assert edited == "a: &x {n: 1, m: 2}\nb: {n: 9, m: 2}\n"


def test_editing_an_anchor_leaves_its_aliases_with_the_old_value():
    edited = edits.set_value("a: &x {n: 1}\nb: *x\n", ("a", "n"), Bare("9"))
    assert edited == "a: &x {n: 9}\nb: {n: 1}\n"


def test_a_merged_key_is_overridden_in_place():
    text = "a: &x {n: 1, m: 2}\nb:\n  <<: *x\n"
    assert edits.set_value(text, ("b", "n"), Bare("9")) == text + "  n: 9\n"
    assert edits.remove(text, ("b", "n")) == "a: &x {n: 1, m: 2}\nb:\n  m: 2\n"


@pytest.mark.parametrize("text", ["a: [1", "a: 1\na: 2\n", "a: &x [*x]", "a: 1\n---\nb: 2\n"])
def test_text_that_cannot_be_read_is_refused(text):
    with pytest.raises(EditRefused):
        edits.set_value(text, ("c",), "x")


def test_renaming_onto_another_key_is_refused():
    with pytest.raises(EditRefused, match="already"):
        edits.rename("a: 1\nb: 2\n", ("a",), "b")


def test_documents_are_replaced_added_and_removed_by_position():
    text = "# All cases\n\na: 1\n---\n# two\nb: 2\n---\nc: 3"
    assert [documents.position_at(text, line) for line in (3, 6, 8)] == [0, 1, 2]
    assert documents.replace(text, 1, "b: 5") == "# All cases\n\na: 1\n---\nb: 5\n---\nc: 3"
    assert documents.add(text, "d: 4\n") == text + "\n---\nd: 4\n"
    assert documents.remove(text, 1) == "# All cases\n\na: 1\n---\nc: 3"
    assert documents.remove(text, 0) == "# All cases\n---\n# two\nb: 2\n---\nc: 3"


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (b"", "cp1252"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_the_encoding_and_each_line_ending_are_kept(mark, encoding):
    original = mark + "a: é\r\nb: 2\nc: 3\r\n".encode(encoding)
    text = open_text(original)
    assert close_text(original, text) == original
    edited = close_text(original, edits.set_value(text, ("d",), "x"))
    assert edited == original + "d: x\r\n".encode(encoding)


def test_a_character_that_the_encoding_lacks_turns_the_file_into_utf8():
    assert close_text("é\n".encode("cp1252"), "é→\n") == codecs.BOM_UTF8 + "é→\n".encode()


def test_changes_to_different_lines_merge():
    merged = merge("a\nb\nc\n", "A\nb\nc\n", "a\nb\nc\nd\n")
    assert (merged.text, merged.clashes) == ("A\nb\nc\nd\n", 0)


def test_changes_to_one_line_clash_and_the_rest_still_merges():
    merged = merge("a\nb\nc\n", "mine\nb\nc\n", "theirs\nb\nC\n")
    assert (merged.text, merged.clashes) == ("mine\nb\nC\n", 1)


def test_two_documents_added_at_once_are_both_kept():
    merged = merge("a: 1\n", "a: 1\n---\nb: 2\n", "a: 1\n---\nc: 3\n")
    assert (merged.text, merged.clashes) == ("a: 1\n---\nc: 3\n---\nb: 2\n", 0)


SHEET = 'Refunds;;\n;;\nCaseId;Total;Expected.refund\n"a";12,5; 6,25\n\nb;"two\nlines"\n'


def test_a_cell_edit_leaves_the_title_the_delimiter_and_other_cells_alone():
    grid = Grid(SHEET)
    assert grid.text() == SHEET
    assert (grid.header, grid.lines()) == (2, [1, 2, 3, 4, 5, 6])
    grid.set(3, 0, "a")
    grid.set(3, 1, 'x;"y"')
    grid.set(5, 2, "7")
    assert grid.text() == SHEET.replace("12,5", '"x;""y"""').replace('lines"', 'lines";7')


def test_rows_and_columns_are_added_moved_and_removed_below_the_title():
    grid = Grid(SHEET)
    grid.add_column("tags")
    grid.remove_column(1)
    grid.move_row(5, 3)
    grid.remove_row(5)
    grid.duplicate_row(3)
    grid.add_row()
    assert grid.text() == 'Refunds;;\n;;\nCaseId;Expected.refund;tags\nb;;\nb;;\n"a"; 6,25;\n;;\n'


def test_a_title_row_is_not_the_grids_to_change():
    with pytest.raises(EditRefused):
        Grid(SHEET).set(0, 0, "x")
