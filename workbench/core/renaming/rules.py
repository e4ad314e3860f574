"""Renames a rule, in its rule set and in every case and invariant that names it."""

from workbench.core.formats.validation import validate
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import RuleSet
from workbench.core.model.project import Files, ParsedProject
from workbench.core.renaming.carrying import Extent, carry, left_alone
from workbench.core.renaming.plan import RenamePlan, refuse
from workbench.core.renaming.subject import Subject


def rename_rule(files: Files, automation: str, old: str, new: str) -> RenamePlan:
    before = validate(files)
    project = before.project
    ruleset = ruleset_named(project, automation)
    names = [rule.name for rule in ruleset.rules]
    if old not in names:
        refuse(f'{automation} has no rule "{old}".{suggest(old, names)}')
    if names.count(old) > 1:
        refuse(f'{automation} has two rules named "{old}", so no case says which it means.')
    if not new or new != new.strip() or not new.isprintable():
        refuse("A rule's name is one line of text, with no space at its ends.")
    subjects = {}
    for name in dict.fromkeys([automation, *project.automations]):
        if name == automation or automation in project.uses(name):
            prefix = "" if name == automation else f"{automation}/"
            if prefix + new in project.rule_names(name):
                refuse(f'{name} already has a rule "{prefix}{new}". Nothing was changed.')
            rules = {prefix + old: prefix + new}
            subjects[name] = Subject(old, new, rules=rules, own_rule=name == automation)
    extent = Extent(subjects, Subject(old, new))
    written = carry(files, before, extent)
    return RenamePlan(
        "rule", old, new, written, to_check=tuple(left_alone(files, written, before, extent))
    )


def ruleset_named(project: ParsedProject, name: str) -> RuleSet:
    if name not in project.rulesets:
        remedy = suggest(name, project.rulesets) if name not in project.automations else ""
        refuse(
            f'There is no rule set "{name}", and only those have keys and rules to rename.{remedy}'
        )
    return project.rulesets[name]
