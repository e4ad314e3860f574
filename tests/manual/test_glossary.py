"""The code's names are held to the glossary."""

import ast
import re
from collections import Counter
from pkgutil import resolve_name

import pytest

from tests.manual.tables import DOCS

SOURCE = {path: ast.parse(path.read_text()) for path in (DOCS.parent / "workbench").rglob("*.py")}
NODES = [node for tree in SOURCE.values() for node in ast.walk(tree)]
CLASSES = Counter(node.name for node in NODES if isinstance(node, ast.ClassDef))
WORDS = re.findall(r"^\| ([^|]+) \|.*\| `(.+)` \|$", (DOCS / "glossary.md").read_text(), re.M)
NAMED_BY_DJANGO = {"Meta", "Migration", "Command"}


@pytest.mark.parametrize(("word", "place"), WORDS)
def test_each_word_is_the_name_of_its_class(word, place):
    named = resolve_name(f"workbench.{place}")
    assert f"{named.__module__}.{named.__name__}" == f"workbench.{place}"
    assert named.__name__.lower() == re.sub(r"[ -]", "", word.lower())


def test_a_class_name_is_defined_at_most_twice():
    """The second is the same thing in another form, such as its row or its shape in the API."""
    assert {name for name, times in CLASSES.items() if times > 2} <= NAMED_BY_DJANGO


def test_no_word_is_imported_under_a_name_without_it():
    words = {place.rpartition(".")[2] for _, place in WORDS}
    assert len(words) > 30
    disguised = {
        f"{alias.name} as {alias.asname}"
        for node in NODES
        if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith("workbench"))
        for alias in node.names
        if alias.name in words and alias.name not in (alias.asname or alias.name)
    }
    assert disguised == set()
