"""A command to run, and how long it may take."""

from decimal import Decimal

from workbench.core.shapes.basic import NUMBER, TEXT, list_of, shape, wrong
from workbench.core.shapes.reading import Reader
from workbench.core.yaml.nodes import Node


@shape({"type": "number", "exclusiveMinimum": 0, "maximum": 3600})
def SECONDS(node: Node, reader: Reader, name: str) -> Decimal:
    seconds = NUMBER.read(node, reader, name)
    if not 0 < seconds <= 3600:
        raise wrong(node, name, "a number of seconds, above 0 and at most 3600")
    return seconds


@shape({"type": "array", "items": TEXT.schema, "minItems": 1})
def COMMAND(node: Node, reader: Reader, name: str) -> tuple[str, ...]:
    words = list_of(TEXT).read(node, reader, name)
    if not words or (len(words) == 1 and " " in words[0] and "/" not in words[0].split()[0]):
        raise wrong(
            node, name, "a list of words, such as [python3, refund.py], since no shell runs it"
        )
    return words
