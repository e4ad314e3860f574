"""`minPassRate`, which is a suite's and not its cases'."""

import re
from decimal import Decimal

from workbench.core.formats.layout import is_defaults, test_files
from workbench.core.language.keys import ABSENT
from workbench.core.model.project import Files
from workbench.core.shapes.basic import shape, wrong
from workbench.core.shapes.reading import Reader
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Scalar

KEY = "minPassRate"
_PERCENT = r"^([0-9]{1,3}(?:\.[0-9]{1,6})?)\s?%$"


@shape({"type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": _PERCENT})
def MIN_PASS_RATE(node: Node, reader: Reader, name: str) -> Decimal:
    if reader.file.count("/") > 4:
        remedy = "Move it up, to the _defaults.yaml of the folder directly under tests."
        raise FileFault(node.line, f"{name} is for a whole suite. {remedy}")
    rate = None
    if isinstance(node, Scalar):
        percent = re.match(_PERCENT, node.text)
        rate = Decimal(percent[1]) / 100 if percent else node.number
    if type(rate) is not Decimal or not 0 <= rate <= 1:
        raise wrong(node, name, "a number from 0 to 1, such as 0.95, or a percentage such as 95%")
    return rate


def read_min_pass_rates(files: Files, folder: str) -> dict[str, Decimal]:
    """An automation's, by the name of the suite's folder. Under "" is that of all the others.

    What is wrong with one is told when the cases are read.
    """
    found = {}
    for path in filter(is_defaults, test_files(files, folder)):
        reader = Reader(path, [])
        if isinstance(node := reader.document(files[path]), Map) and KEY in node.entries:
            rate = MIN_PASS_RATE.attempt(node.entries[KEY], reader, KEY)
            if rate is not ABSENT:
                found["".join(path.split("/")[3:-1])] = rate
    return found
