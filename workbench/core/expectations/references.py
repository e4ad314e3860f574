"""`records.sameAsAfter`: the records are as some reference calls would have left them."""

from collections.abc import Iterable
from typing import Any

from workbench.core.expectations.findings import Finding, unjudged
from workbench.core.expectations.kind import ExpectationKind, JudgedRun, register
from workbench.core.expectations.values import RECORD, sights_of_path
from workbench.core.language.values import Context
from workbench.core.language.wording import suggest
from workbench.core.model.channels import Channel, Sight
from workbench.core.model.expectations import Plain
from workbench.core.shapes.basic import FLAG, NAME, Form, is_null, list_of, shape, wrong
from workbench.core.shapes.reading import Reader
from workbench.core.yaml.nodes import Map, Node

COMPARED = "\0sameAsAfter"  # its key among the grades, which no rubric can have
_CALL = Form("a reference call", {"call": NAME, "with": RECORD, "mayBeRefused": FLAG}, ("call",))


def _call(values: dict[str, Any], node: Map, reader: Reader) -> Context:
    name, line = values["call"], node.lines["call"]
    if (action := reader.actions.get(name)) is None:
        reader.problem(line, f'There is no action "{name}".{suggest(name, reader.actions)}')
    elif action.simulate is None:
        reader.problem(line, f"{name} has no simulate, so it cannot change records. Remove it.")
    return {_CALL.keys[key]: value for key, value in values.items()}


_CALLS = list_of(_CALL.build(_call))


@shape(_CALLS.schema)
def _REFERENCE(node: Node, reader: Reader, name: str) -> list[Context]:
    if is_null(node):
        raise wrong(node, name, "a list of calls, or [] for records that stay as they were")
    return list(_CALLS.read(node, reader, name))


@register
class SameAsAfter(ExpectationKind[Plain]):
    section, key = "records", "sameAsAfter"
    about = "records"
    label = "Records as after these calls"
    sentence = (
        "the records are the same as after simulating only those calls on the fixtures. "
        "`[]` means that nothing changed"
    )
    example = "[{call: findOrder, with: {id: 17}}]"
    shape = _REFERENCE
    reads = (Channel.RECORDS,)

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        found = run.grades.get(COMPARED)
        return found or unjudged("reference calls are simulated only when a case is run")

    def sights(self, expectation: Plain, run: JudgedRun) -> Iterable[Sight]:
        return sights_of_path(("records",), run)
