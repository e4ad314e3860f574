"""Turns what users already have into ordinary project files.

An importer is a row of `IMPORTERS` and a module with the two functions of `ImporterModule`. The
command, the dialog, the messages and the manual all say what they know of it from its row.
"""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from collections.abc import Iterable

    from workbench.core.importing.records import Imported, ImportSource


class ImporterModule(Protocol):
    def claims(self, source: "ImportSource") -> "Iterable[str]":
        """The names of the files that are its own. No later importer is offered them."""

    def convert(self, source: "ImportSource") -> "Imported":
        """What those files become. Raises ProblemsError if they cannot be read."""


class Importer(NamedTuple):
    module: str  # in this package; it is imported when a file has one of the suffixes
    label: str  # as it reads in a list: "Casewright imports …"
    becomes: str  # for the manual
    suffixes: tuple[str, ...] = ("",)  # in lower case; any name, if the content has to tell
    together: bool = False  # its files refer to each other, so they are not converted one by one

    def load(self) -> ImporterModule:
        return import_module(f"{__name__}.{self.module}")


SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")

# In the order in which they claim and convert: automations come before the cases for them.
IMPORTERS = (
    Importer(
        "dmn",
        "DMN models with their TCK test files",
        "a rule set, its tables and its cases; see [DMN](dmn.md)",
        together=True,
    ),
    Importer(
        "fabrix",
        "AI Fabrix role assistant folders",
        "an assistant and its cases",
        ("role-assistant.yaml", "role-assistant.yml"),
        together=True,
    ),
    Importer(
        "jdm",
        "GoRules decision graphs",
        "a rule set, its tables and its cases; see [GoRules](gorules.md)",
        (".json",),
        together=True,
    ),
    Importer(
        "tools",
        "lists of MCP, OpenAI or Anthropic tools",
        "[an action for each tool](#lists-of-tools)",
        (".json",),
    ),
    Importer(
        "tables",
        "decision tables in CSV or xlsx",
        "a rule set with its tables; see [Tables in spreadsheets](spreadsheets.md)",
        SHEET_SUFFIXES,
    ),
    Importer(
        "sheets",
        "cases in CSV or xlsx",
        "files in an automation's `tests/`. That includes [Copilot Studio's test sets and the "
        "Power CAT Kit's sheets](#copilot-studios-tests)",
        SHEET_SUFFIXES,
    ),
    Importer(
        "copilot",
        "Copilot Studio tests",
        "[an assistant's cases](#copilot-studios-tests)",
        (".yaml", ".yml"),
    ),
)


def importable() -> str:
    """Everything that can be imported, as part of a sentence."""
    *labels, last = (importer.label for importer in IMPORTERS)
    return f"{', '.join(labels)} and {last}"
