from datetime import UTC, date
from decimal import Decimal

import pytest

from workbench.core.faults import BadValue
from workbench.core.language.intake import take_context
from workbench.core.shapes.fields import read_context
from workbench.core.yaml.nodes import read_documents


def taken(kind, value):
    (node,) = read_documents(f"k: {{DataType: '{kind}', Value: {value}}}".encode())
    return take_context(read_context(node, {}, "context"), UTC)["k"]


@pytest.mark.parametrize(
    ("kind", "value", "meant"),
    [
        ("Long", "'9007199254740993'", Decimal(9007199254740993)),
        ("Double", "'0.1'", Decimal("0.1")),
        ("Float", "2.5", Decimal("2.5")),
        ("short", "-3", Decimal(-3)),
        ("Byte", "'255'", Decimal(255)),
        ("Url", "'https://a.test/?b=1'", "https://a.test/?b=1"),
        ("List", "[1, a, [b]]", [1, "a", ["b"]]),
        ("List", """'[1.10, "a"]'""", [Decimal("1.10"), "a"]),
        ("List", "[{DataType: Long, Value: '2'}]", [2]),
        ("List<Date>", "[2026-01-31, null]", [date(2026, 1, 31), None]),
        ("ListOfLong", "['1', 2]", [1, 2]),
        ("StringList", "[00170, 1.10, true]", ["00170", "1.10", "true"]),
        ("Double[]", """'["1.5"]'""", [Decimal("1.5")]),
        ("Integer", "['1', '2']", [1, 2]),
        ("String", "'[a]'", "[a]"),
        ("StringList", "null", None),
    ],
)
def test_other_engines_types_are_ours(kind, value, meant):
    assert taken(kind, value) == meant


@pytest.mark.parametrize(
    ("kind", "value", "said"),
    [
        ("Long", "many", "is not a number"),
        ("LongList", "[1, many]", "is not a number"),
        ("StringList", "'a, b'", "is not a list"),
        ("List", "'[1,'", "not valid JSON"),
        ("List<Lung>", "[]", "is not a DataType"),
    ],
)
def test_a_value_that_is_not_of_its_type_is_refused(kind, value, said):
    with pytest.raises(BadValue, match=said):
        taken(kind, value)
