"""The manual's table of expectations is the registry's."""

from pathlib import Path

from workbench.core.expectations import KINDS
from workbench.core.model.channels import Channel

MANUAL = Path(__file__).parents[3] / "docs" / "cases.md"


def reads(kind):
    is_by_path = len(kind.reads) == len(Channel)
    return "what the path names" if is_by_path else ", ".join(kind.reads) or "no channel"


def table():
    rows = (
        f"| `{'.'.join(kind.path)}` | {kind.sentence} | {reads(kind)} |\n"
        for kind in KINDS.values()
    )
    return "| Key under `expected` | Passes when | Reads |\n| --- | --- | --- |\n" + "".join(rows)


def test_the_manual_lists_every_kind_as_its_class_describes_it():
    assert f"\n{table()}\n" in MANUAL.read_text(), f"Put this in docs/cases.md:\n\n{table()}"
