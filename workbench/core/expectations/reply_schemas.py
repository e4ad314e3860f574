"""`jsonSchema`: the reply is JSON of a given shape."""

from collections.abc import Iterable

from workbench.core.expectations.findings import Finding, verdict
from workbench.core.expectations.kind import (
    Across,
    ExpectationKind,
    ExpectationTopic,
    FormEntry,
    JudgedRun,
    register,
)
from workbench.core.expectations.masks import masks_in
from workbench.core.faults import BadValue
from workbench.core.language.values import Context, show
from workbench.core.model.channels import Channel, Sight
from workbench.core.model.effects import CannotRun
from workbench.core.model.expectations import Plain
from workbench.core.model.input_schemas import faults_against, require_strict
from workbench.core.shapes.basic import VALUE, as_map, shape
from workbench.core.shapes.reading import Reader
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Node


@shape({"type": "object"})
def SCHEMA(node: Node, reader: Reader, name: str) -> Context:
    schema: Context = VALUE.read(as_map(node, name), reader, name)
    try:
        require_strict(schema, name)
    except BadValue as fault:
        raise FileFault(node.line, f"This cannot judge a reply: {fault}") from None
    return schema


@register
class JsonSchema(ExpectationKind[Plain]):
    key = "jsonSchema"
    label = "Reply fits a schema"
    sentence = "the reply is JSON, with or without a code fence, and that JSON Schema allows it"
    example = "{type: object, required: [orderId]}"
    shape = SCHEMA
    entry = FormEntry(
        "braces",
        ExpectationTopic.REPLY,
        start={"type": "object"},
        reads="value",
        example="{type: object, required: [orderId]}",
    )
    about = "replyJson"
    reads = (Channel.REPLY,)
    spans = Across.LAST

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        schema, reply, value = expectation.value, run.observed.reply, run.observed.reply_json
        if value is None:
            said = f"the reply is not JSON: {show(reply)}" if reply else "there was no reply"
            return verdict(False, said, schema, reply)
        try:
            faults = faults_against(schema, value, self.key)
        except BadValue as fault:
            raise CannotRun(f"The reply cannot be judged: {fault}") from None
        message = f"does not fit the schema: {'; '.join(faults)}" if faults else "fits the schema"
        return verdict(not faults, f"the reply {message}", schema, value)

    def sights(self, expectation: Plain, run: JudgedRun) -> Iterable[Sight]:
        return [*super().sights(expectation, run), *masks_in(run.observed.reply)]
