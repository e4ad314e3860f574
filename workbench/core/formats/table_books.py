"""A rule set's tables as a workbook, with what an import needs to put them back."""

import hashlib
from collections.abc import Iterator, Sequence

from workbench.core.faults import BadValue
from workbench.core.formats.table_cells import SETS
from workbench.core.model.definitions import RuleSet
from workbench.core.model.project import Files, ParsedProject
from workbench.core.model.steps import Aggregate, Hit, LookupStep
from workbench.core.sheets.reader import read_sheet
from workbench.core.sheets.writing import MAX_CELL, NewSheet, workbook_bytes
from workbench.core.yaml.outline import tree_of
from workbench.core.yaml.rendering import flow
from workbench.core.yaml.tree import Path, Tree, find

# The labels above the headings.
FILE, HIT, OPTIONS = "Table", "Hit policy", "Options"
INPUTS, DELIMITER, VERSION = "Inputs", "Delimiter", "Version"
DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
Policy = tuple[Hit, Aggregate | None]
Written = tuple[Path, dict[str, Tree]]  # a lookup step, and where it is in its file


def export_tables(
    project: ParsedProject, files: Files, ruleset: RuleSet, only: Sequence[str] = ()
) -> bytes:
    """One sheet for each table, or for those whose paths are given. Raises BadValue."""
    paths = [table.file for table in ruleset.tables.values() if not only or table.file in only]
    if not paths:
        raise BadValue(f"No rule of {ruleset.name} looks up {'that' if only else 'a'} table")
    return workbook_bytes([_sheet(project, files, ruleset, path) for path in paths])


def _sheet(project: ParsedProject, files: Files, ruleset: RuleSet, path: str) -> NewSheet:
    sheet = read_sheet(files[path])
    facts = {FILE: path, **settings_of(project, files, ruleset, path)}
    facts[INPUTS] = inputs_of(files, ruleset, path)
    if sheet.delimiter != ",":
        facts[DELIMITER] = DELIMITERS.get(sheet.delimiter, sheet.delimiter)
    facts[VERSION] = version_of(project, files, ruleset, path)
    return NewSheet(
        table_name(path).removesuffix(".csv"),
        [(label, value) for label, value in facts.items() if value],
        sheet.header.cells,
        [row.cells for row in sheet.rows],
        [at for at, text in enumerate(sheet.header.cells) if SETS.match(text)],
    )


def table_name(path: str) -> str:
    """As a lookup step names it."""
    return path.split("/", 2)[2]


def settings_of(
    project: ParsedProject, files: Files, ruleset: RuleSet, path: str
) -> dict[str, str]:
    """How the table is looked up. Steps that differ have their policies listed, and no options."""
    steps = steps_on(project, ruleset, path)
    policies = dict.fromkeys(policy_text((step.hit, step.aggregate)) for step in steps)
    options = {options_text(step) for _, step in written_steps(files, ruleset, path)}
    return {HIT: ", ".join(policies), OPTIONS: options.pop() if len(options) == 1 else ""}


def inputs_of(files: Files, ruleset: RuleSet, path: str) -> str:
    """The declarations of the table's keys, as they are written. How a cell reads rests on them."""
    keys = {key for table in ruleset.tables.values() if table.file == path for key in table.keys}
    declared = find(tree_of(files[ruleset.file]), ("inputs",))
    own = {k: v for k, v in declared.items() if k in keys} if isinstance(declared, dict) else {}
    text = flow(own) if own else ""
    return text if len(text) < MAX_CELL // 2 else ""


def version_of(project: ParsedProject, files: Files, ruleset: RuleSet, path: str) -> str:
    """By this an import tells whether the project has changed since the export."""
    settings = repr(settings_of(project, files, ruleset, path)).encode()
    return f"v{hashlib.sha256(settings + files[path]).hexdigest()[:10]}"


def steps_on(project: ParsedProject, ruleset: RuleSet, path: str) -> list[LookupStep]:
    return [step for step, table in project.reach(ruleset.name).lookups if table.file == path]


def policy_text(policy: Policy) -> str:
    return " ".join(filter(None, policy))


def options_text(step: dict[str, Tree]) -> str:
    options = {key: step[key] for key in step if key not in ("lookup", "hit", "aggregate")}
    return flow(options) if options else ""


def written_steps(files: Files, ruleset: RuleSet, path: str) -> list[Written]:
    """The steps in the rule set's own file that look up the table."""

    def within(tree: Tree, at: Path) -> Iterator[Written]:
        if isinstance(tree, list):
            for index, item in enumerate(tree):
                yield from within(item, (*at, index))
        elif isinstance(tree, dict) and tree.get("lookup") == table_name(path):
            yield at, tree
        elif isinstance(tree, dict):
            for key in ("rules", "then", "else"):
                yield from within(tree.get(key, ""), (*at, key))

    return list(within(tree_of(files[ruleset.file]), ()))
