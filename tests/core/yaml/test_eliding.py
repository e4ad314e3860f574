"""A large value that is left out of an editor comes back whole, whatever is edited around it."""

import json

import pytest

from workbench.core.yaml import edits
from workbench.core.yaml.eliding import elide, require_intact, restore
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused

LINES = [f"line {n}: “é” # not a comment" for n in range(2500)]
BLOCK = "".join(f"      {line}\n" for line in LINES)
ITEMS = "".join(f"    - {{sku: s{n}, qty: 0{n}}}  # item\n" for n in range(1500))
HEAD, FOOT = "caseId: big\ninput:\n  context:\n    n: 1\n", "expected:\n  facts: {}\n"
CASES = {
    "block": f"{HEAD}    doc: |\n{BLOCK}{FOOT}",
    "block that keeps blank lines": f"{HEAD}    doc: |+\n{BLOCK}\n\n{FOOT}",
    "block at the very end": f"{HEAD}    doc: >\n{BLOCK.rstrip()}",
    "plain": f"{HEAD}    doc: {'a,b ' * 20_000}end  # why\n{FOOT}",
    "unindented list": f"{HEAD}    doc:\n{ITEMS}    after: 2\n{FOOT}",
    "wide mapping": f"{HEAD}    doc:\n" + "".join(f"      key{n}: {n}\n" for n in range(4000)),
    "anchor": f"{HEAD}    doc: &doc |\n{BLOCK}    same: *doc\n{FOOT}",
    "two": f"{HEAD}    doc: |\n{BLOCK}    items:\n{ITEMS}{FOOT}",
    "json": json.dumps(
        {"caseId": "big", "input": {"context": {"n": 1, "doc": LINES, "b": "x" * 9000}}},
        separators=(",", ":"),
    ),
}
CONTEXT = "input", "context"
EDITS = [
    lambda text: edits.set_value(text, ("description",), "Edited", ["caseId", "description"]),
    lambda text: edits.set_value(text, (*CONTEXT, "n"), "two"),
    lambda text: edits.set_value(text, (*CONTEXT, "added"), ["a"]),
    lambda text: edits.rename(text, (*CONTEXT, "doc"), "renamed"),
    lambda text: edits.remove(text, (*CONTEXT, "n")),
    lambda text: edits.nest(text, ["input", "expected"], "steps"),
]


@pytest.mark.parametrize("name", CASES)
def test_edits_give_what_they_would_with_the_value_in_place(name):
    original = CASES[name]
    assert len(elide(original)) < 400 and "caseId" in elide(original)
    for first in range(3):
        whole, shown = original, elide(original)
        for edit in EDITS[first::3]:
            whole, shown = edit(whole), edit(shown)
        require_intact(shown, original)
        assert read(restore(shown, original)) == read(whole)


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"json"}))
def test_a_value_that_did_not_move_keeps_its_bytes(name):
    shown = elide(CASES[name]).replace("caseId: big", "caseId: other")
    assert restore(shown, CASES[name]) == CASES[name].replace("caseId: big", "caseId: other")


def test_text_that_is_no_longer_yaml_still_holds_the_value():
    broken = elide(CASES["block"]).replace("    doc:", "  [ doc:")
    assert BLOCK in restore(broken, CASES["block"])


def test_a_note_that_was_typed_into_is_refused_and_one_that_was_replaced_is_not():
    original = CASES["block"]
    for typed in elide(original).replace("kept", "keptx"), elide(original).replace(')"', ')x"'):
        with pytest.raises(EditRefused, match="would be lost"):
            require_intact(typed, original)
    replaced = edits.set_value(elide(original), (*CONTEXT, "doc"), "short")
    require_intact(replaced, original)
    assert restore(replaced, original) == replaced


def test_a_case_of_ordinary_size_and_a_long_list_of_expectations_are_shown_whole():
    small = f"{HEAD}    doc: {'x' * 30_000}\n"
    listed = "expected:\n  assertions:\n" + "  - {key: n, equals: 1}\n" * 3000
    assert (elide(small), elide(listed)) == (small, listed)
