"""The table of expectations in cases.md."""

from tests.manual.tables import markdown
from workbench.core.expectations import KINDS
from workbench.core.model.channels import Channel


def example_of(kind):
    written = f"{kind.key}: {kind.example}"
    return f"{kind.section}: {{{written}}}" if kind.section else written


def reads(kind):
    if kind.key == "check":
        return "all that it is given"
    is_by_path = len(kind.reads) == len(Channel)
    return "what the path names" if is_by_path else ", ".join(kind.reads) or "no channel"


def table():
    rows = (
        [f"`{'.'.join(kind.path)}`", kind.sentence, f"`{example_of(kind)}`", reads(kind)]
        for kind in KINDS.built_in().values()
    )
    return markdown(["Key under `expected`", "Passes when", "Example", "Reads"], rows)
