"""A list of tests, bare or under `tests:`, as Copilot Studio's tooling writes it."""

from collections.abc import Iterator, Sequence

from workbench.core.formats.case_shapes import CASE, Values
from workbench.core.formats.expectation_shapes import EXPECTED
from workbench.core.model.cases import Input
from workbench.core.shapes.basic import FLAG, NAME, PHRASE, Form, members
from workbench.core.shapes.reading import Reader
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Scalar, Seq

_OURS = ("description", "tags", "skip", "metadata", "allowLiveAi")
TEST = Form(
    "a test",
    {
        "name": NAME,
        "utterance": PHRASE,
        "expect": EXPECTED,
        "continueConversation": FLAG,
        **{key: CASE.shapes[key] for key in _OURS},
    },
    required=("utterance",),
)


def is_test_list(node: Node) -> bool:
    if isinstance(node, Seq):
        return any(isinstance(item, Map) and "utterance" in item.entries for item in node.items)
    return isinstance(node, Map) and "tests" in node.entries and "caseId" not in node.entries


def case_ids(names: Sequence[str]) -> list[str]:
    """That tooling lets a name be left out or used again. A repeat takes a number."""
    wanted = [name or f"test {at}" for at, name in enumerate(names, 1)]
    taken, last, ids = set(wanted), dict[str, int](), []
    for name in wanted:
        found = name
        while name in last and found in taken:
            last[name] += 1
            found = f"{name}-{last[name]}"
        last.setdefault(name, 1)
        taken.add(found)
        ids.append(found)
    return ids


def _name_of(test: Node) -> str:
    name = test.entries.get("name") if isinstance(test, Map) else None
    return name.text if isinstance(name, Scalar) and not name.is_null else ""


def read_test_list(node: Node, reader: Reader) -> Iterator[tuple[int, Values]]:
    """Other keys at the top are that tooling's own settings, and are passed over."""
    if isinstance(node, Map):
        for key in (node.entries.keys() & {*CASE.shapes, "expect"}) - {"description", "metadata"}:
            reader.problem(
                node.lines[key], f'"{key}" has no effect beside tests. Move it to _defaults.yaml.'
            )
        node = node.entries["tests"]
    above: str | None = None
    tests = members(node)
    for case_id, test in zip(case_ids([_name_of(test) for test in tests]), tests, strict=True):
        try:
            values = TEST.read(test, reader)
        except FileFault as fault:
            reader.fault(fault)
            continue
        values.pop("name", None)
        values["case_id"] = case_id
        values["input"] = Input(message=values.pop("utterance", None))
        if "expect" in values:
            values["expected"] = values.pop("expect")
        if values.pop("continue_conversation", False):
            values["continues"] = above
        above = values["case_id"]
        yield test.line, values
