"""The functions of expressions, a table for each topic."""

from tests.manual.tables import markdown
from workbench.core.language.functions import FUNCTIONS

TIMES = {"date", "dateTime", "time", "duration"}


def built_in():
    return {name: FUNCTIONS[name] for name in sorted(FUNCTIONS) if not FUNCTIONS.plugin_of(name)}


def topic_of(function):
    if function.apply.__module__.endswith(".intervals"):
        return "ranges"
    first = function.parameters[0] if function.takes else None
    kind = first.type if first and first.type != "any" else function.gives
    if {kind, function.gives} & TIMES:
        return "times"
    if "object" in (kind, function.gives):
        return "others"
    if first.name == "list":
        return "lists"
    return {"number": "numbers", "text": "text"}.get(kind, "others")


def table(topic):
    rows = (
        [f"`{function.signature(name)}`", function.summary, f"`{function.example}`"]
        for name, function in built_in().items()
        if topic_of(function) == topic
    )
    return markdown(["Function", "Gives", "Example"], rows)
