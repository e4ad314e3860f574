"""Renames a rule, in its rule set and in every case and invariant that names it."""

from collections.abc import Mapping

from workbench.core.formats.layout import owner_of
from workbench.core.formats.validation import validate
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import RuleSet
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import Files, ParsedProject
from workbench.core.renaming.carrying import RenameExtent, carry, left_alone, text_of
from workbench.core.renaming.plan import RenamePlan, refuse
from workbench.core.renaming.subject import RenameSubject
from workbench.core.yaml import edits, typed
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, find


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
            subjects[name] = RenameSubject(old, new, rules=rules, own_rule=name == automation)
    extent = RenameExtent(subjects, RenameSubject(old, new))
    written = carry(files, before, extent)
    return RenamePlan(
        "rule", old, new, written, to_check=tuple(left_alone(files, written, before, extent))
    )


def follow_renamed_rules(files: Files, path: str, renamed: Mapping[str, str]) -> dict[str, bytes]:
    """The files that change once all else follows the rules of the rule set at `path`, which have
    their new names already. `renamed` gives the old name for each of those.

    Where that cannot be proved nothing follows, and a case with an old name is a problem.
    """
    try:
        text, pending = open_text(files[path]), {}
        for at, rule in enumerate(typed.as_list(find(read(text), ("rules",)))):
            new = typed.shown_text(find(rule, ("name",)))
            old, was_anothers = renamed.get(new, new), new in renamed.values()
            if old != new and (was_anothers or _is_named_elsewhere(files, path, old)):
                text, pending[old] = edits.set_value(text, ("rules", at, "name"), old), new
        after = {**files, path: close_text(files[path], text)}
        while pending:
            # Rules that have traded names go by way of one that nobody has.
            old = next((old for old, new in pending.items() if new not in pending), min(pending))
            if (new := pending.pop(old)) in pending:
                pending[f"{new}-{old}"], new = new, f"{new}-{old}"
            after |= rename_rule(after, owner_of(path) or "", old, new).written
    except (EditRefused, ProblemsError):
        return {}
    return {each: data for each, data in after.items() if data != files[each]}


def _is_named_elsewhere(files: Files, path: str, name: str) -> bool:
    """A quick look, since most rules that get a name are new. Invariants are in its own file."""
    return any(name in text_of(data) for each, data in files.items() if each != path) or (
        "invariants" in text_of(files[path])
    )


def ruleset_named(project: ParsedProject, name: str) -> RuleSet:
    if name not in project.rulesets:
        remedy = suggest(name, project.rulesets) if name not in project.automations else ""
        refuse(
            f'There is no rule set "{name}", and only those have keys and rules to rename.{remedy}'
        )
    return project.rulesets[name]
