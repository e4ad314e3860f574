"""Checks that each output which a rule set declares is one that it can have."""

from collections.abc import Iterator

from workbench.core.language.keys import is_index, overlap, segments
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import RuleSet
from workbench.core.model.fields import Field
from workbench.core.model.problems import Problem
from workbench.core.model.project import ParsedProject


def check_outputs(project: ParsedProject, problems: list[Problem]) -> None:
    """A misspelt output would always be null, and so never count as different in a back-test."""
    faulty = {each.file for each in problems}  # what was not read may well supply it
    for name, ruleset in project.rulesets.items():
        if ruleset.outputs and not any(project.touches(name, file) for file in faulty):
            problems += (
                Problem(ruleset.file, field.line, fault)
                for key, field in ruleset.outputs.items()
                for fault in _faults(project, ruleset, key, field)
            )


def _faults(project: ParsedProject, ruleset: RuleSet, key: str, field: Field) -> Iterator[str]:
    reach = project.reach(ruleset.name)
    known = {*reach.writes, *reach.awaited, *reach.declared}
    known.update(() if ruleset.inputs else reach.reads)
    if any(map(is_index, segments(key))):
        yield f'The output "{key}" is one item of a list. Declare the whole list.'
    elif not any(overlap(key, each) for each in known):
        remedy = suggest(key, known) or " Set it in a rule, or remove it."
        yield f'No input, rule, table, action or human step supplies the output "{key}".{remedy}'
    if _is_marked(field):
        yield (
            f'"{key}" is an output of the rule set, so it cannot be secret, untrusted or from: ai. '
            "Mark the input or the action that it comes from."
        )


def _is_marked(field: Field) -> bool:
    marks = field.secret, field.untrusted, field.from_ai
    return any(marks) or any(map(_is_marked, field.items.values()))
