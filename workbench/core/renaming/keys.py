"""Renames a key of a rule set, in every rule set that shares it and in all their cases."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from workbench.core.formats.layout import is_recording, is_yaml, owner_of
from workbench.core.formats.validation import Validation, validate
from workbench.core.language import paths, ranges
from workbench.core.language.conditions import Named, walk
from workbench.core.language.keys import is_index
from workbench.core.language.spelling import squeezed
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import Assistant
from workbench.core.model.fields import Fields, declared_keys
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import ACTION_SETS_FILE, CONDITIONS_FILE, Files, ParsedProject
from workbench.core.renaming.carrying import RenameExtent, carry, left_alone, text_of
from workbench.core.renaming.key_change import CONTEXT, KeyChange, place_of
from workbench.core.renaming.plan import RenamePlan, refuse
from workbench.core.renaming.rules import ruleset_named
from workbench.core.renaming.subject import RenameSubject, word
from workbench.core.renaming.substituting import Substitution
from workbench.core.shapes.vocabulary import Vocabulary, keys_in
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Scalar, Seq, read_documents


def rename_key(files: Files, automation: str, old: str, new: str) -> RenamePlan:
    """`new` is the whole key, or only its last part. A key stays in the object that holds it."""
    before = validate(files)
    project = before.project
    ruleset_named(project, automation)
    change = _asked(old, new)
    change = replace(change, is_loose=_is_loose(project, automation, change))
    extent = _extent(files, before, automation, change)
    _require_readable(files, before, extent)
    family = [name for name in extent.subjects if name in project.rulesets]
    _refuse_outside_keys(project, family, change)
    _refuse_built_in_parts(before, family, change)
    if not (written := carry(files, before, extent)):
        keys = [key for key in keys_of_ruleset(project, automation) if key != change.label]
        inner = [f' Did you mean "{key}"?' for key in keys if key.endswith(f".{old}")]
        refuse(f'{automation} has no key "{old}".{inner[0] if inner else suggest(old, keys)}')
    notes = (
        *_warnings(files, project, automation, extent),
        *left_alone(files, written, before, extent),
    )
    return RenamePlan("key", change.label, change.new_label, written, to_check=notes)


def _asked(old: str, new: str) -> KeyChange:
    for key in (old, new):
        names = key.split(".")
        if not all(names) or any(n != n.strip() for n in names) or not key.isprintable():
            refuse(f'"{key}" is not a key. Write names joined by single dots, like order.total.')
        if "`" in key or is_index(names[-1]):
            refuse(
                f'"{key}" cannot be renamed, or be a new name: it has a backtick or is a number.'
            )
    was, (*holder, name) = place_of(old), place_of(new)
    if holder and tuple(holder) != was[:-1]:
        refuse(
            f"A rename changes the last part of a key, and cannot move {old} to {new}. "
            "To rename the object that holds it, name that as the key."
        )
    if name == was[-1]:
        refuse(f'The key is called "{name}" already.')
    return KeyChange(was, name)


def _require_readable(files: Files, before: Validation, extent: RenameExtent) -> None:
    """What a file with a problem says is known only in part, so it must have no bearing."""
    project, old = before.project, extent.shared.keys.old
    used = [word(name) for name in (*extent.subjects, *extent.conditions, *extent.action_sets)]

    def has_bearing(path: str) -> bool:
        text, owner = text_of(files[path]), project.automations.get(owner_of(path) or "")
        if owner is None:
            return path in (CONDITIONS_FILE, ACTION_SETS_FILE)
        if owner.name in extent.subjects:
            return path == owner.file or any(squeezed(name) in squeezed(text) for name in old)
        is_used = any(owner.name in project.uses(name) for name in extent.subjects)
        return path == owner.file and (is_used or any(each.search(text) for each in used))

    if unsure := set(filter(has_bearing, {each.file for each in before.problems} & files.keys())):
        message = "A key's rename needs to read these files whole. Mend their problems first."
        raise ProblemsError(
            [Problem("", 0, message), *(each for each in before.problems if each.file in unsure)]
        )


def keys_of_ruleset(project: ParsedProject, name: str) -> list[str]:
    """Those that can be asked for: each key, and each object or list that holds one."""
    places = set(map(place_of, _keys_of(project, name)))
    return sorted({".".join(place[: at + 1]) for place in places for at in range(len(place))})


def _keys_of(project: ParsedProject, name: str) -> list[str]:
    vocabulary = Vocabulary.of(project, name)
    return [*vocabulary.declared, *vocabulary.written, *vocabulary.read]


def _is_loose(project: ParsedProject, name: str, change: KeyChange) -> bool:
    """A key that only a heading names is found in the input in any letter case."""
    reach, loosely = project.reach(name), replace(change, is_loose=True)
    headings = (key for _, table in reach.lookups for key in table.loose)
    return any(
        loosely.meets(key) and key not in reach.writes and key not in reach.declared
        for key in headings
    )


def _extent(files: Files, before: Validation, start: str, change: KeyChange) -> RenameExtent:
    """Rule sets share a key when one runs the other, or when both use a condition or an action
    set that has it. Two that only run the same third one keep theirs apart."""
    project = before.project
    having = {n for n in project.rulesets if any(map(change.meets, _keys_of(project, n)))}
    conditions = {name: set(_conditions_of(files, project, name)) for name in project.rulesets}
    family, size = {start}, 0
    while size < len(family):
        size = len(family)
        informed = _informed(change, before, family)
        shared = RenameSubject(change.old[-1], change.name, informed, CONTEXT)
        used = set().union(*(conditions[name] for name in family))
        named = _changed(shared, CONDITIONS_FILE, project.conditions, used)
        done = set().union(*(project.reach(name).action_sets for name in family))
        action_sets = _changed(shared, ACTION_SETS_FILE, project.action_sets, done)
        for name in project.rulesets:
            if (
                family.intersection(project.uses(name))
                or (name in having and any(name in project.uses(each) for each in family))
                or conditions[name] & named
                or project.reach(name).action_sets & action_sets
            ):
                family = family | {name}
    subjects = {name: shared for name in project.rulesets if name in family}
    for name, automation in project.automations.items():
        if isinstance(automation, Assistant) and family.intersection(project.uses(name)):
            rivals = tuple(_rivals(project, automation, family, change))
            subjects[name] = replace(shared, context=None, tools=frozenset(family), rivals=rivals)
        elif name not in family and (both := named & set(_conditions_of(files, project, name))):
            refuse(
                f'The condition "{min(both)}" reads "{change.label}" both for {start} and for '
                f"{automation.folder}, where that is another key. Give each a condition first."
            )
    # One that holds a changed condition must not be used for another key either.
    named |= {name for name in project.conditions if named & set(_within(project, [name]))} & used
    return RenameExtent(subjects, shared, named, action_sets)


def _changed(
    subject: RenameSubject, file: str, parts: Mapping[str, object], used: set[str]
) -> set[str]:
    substitute = Substitution(subject, file).of
    return {name for name, each in parts.items() if name in used and substitute(each) != each}


def _informed(change: KeyChange, before: Validation, family: set[str]) -> KeyChange:
    """With all that the rule sets and their cases tell of the context's shape."""
    vocabularies = [Vocabulary.of(before.project, name) for name in family]
    supplied = _supplied(before.project, family)
    keys = {change.label, *supplied, *_given_by_cases(before, family)}
    places = set(map(place_of, keys.union(*(each.read for each in vocabularies))))
    lists = {place for each in vocabularies for place in _declared_lists(each.fields, CONTEXT)}
    lookups = (step for each in vocabularies for step, _ in each.reach.lookups)
    return replace(
        change,
        known=frozenset(place[: at + 1] for place in places for at in range(len(place))),
        supplied=frozenset(place_of(key)[0] for key in supplied),
        declared_lists=frozenset(lists | {place_of(step.into) for step in lookups if step.into}),
    )


def _declared_lists(fields: Fields, within: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for key, field in fields.items():
        place = (*within, *place_of(key))
        if field.items or (field.each and field.each.type.value not in ("Object", "List")):
            yield place
            yield from _declared_lists(field.items, place)


def _conditions_of(files: Files, project: ParsedProject, name: str) -> Iterator[str]:
    """The named conditions that its rules, assumptions, invariants and cases use, at any depth."""
    if not project.conditions:
        return
    own = project.reach(name).conditions if name in project.rulesets else ()
    names = set(own)
    for path, data in files.items():
        if owner_of(path) == name and is_yaml(path) and "condition" in text_of(data):
            with suppress(FileFault):
                names.update(each for node in read_documents(data, []) for each in _named_in(node))
    yield from _within(project, names)


def _named_in(node: Node) -> Iterator[str]:
    if isinstance(node, Map) and node.entries.keys() == {"condition"}:
        if isinstance(name := node.entries["condition"], Scalar):
            yield name.text
    elif isinstance(node, Map | Seq):
        for each in node.entries.values() if isinstance(node, Map) else node.items:
            yield from _named_in(each)


def _within(project: ParsedProject, names: Iterable[str]) -> Iterator[str]:
    parts = (part for name in names for part in walk(Named(name), project.conditions))
    return (part.name for part in parts if isinstance(part, Named))


def _rivals(
    project: ParsedProject, assistant: Assistant, family: set[str], change: KeyChange
) -> Iterator[str]:
    for name in project.uses(assistant.name):
        if action := project.actions.get(name):
            keys = [*action.inputs, *action.outputs]
        else:
            keys = _keys_of(project, name) if name in project.rulesets.keys() - family else []
        if any(map(change.meets, keys)):
            yield name


def _refuse_outside_keys(project: ParsedProject, family: list[str], change: KeyChange) -> None:
    """Neither the old name nor the new may be one that an action gives, and the new one may not
    be that of a rule set that shares the context."""
    taken = KeyChange((*change.old[:-1], change.name), change.old[-1], change.is_loose)
    for name in family:
        vocabulary = Vocabulary.of(project, name)
        for used in project.uses(name):
            keys = _keys_of(project, used) if used in project.automations else []
            file = project.automations[used].file if keys else ""
            if used in project.actions:
                keys = [*declared_keys(project.actions[used].outputs), *project.reach(used).writes]
                if any(map(change.meets, keys)):
                    message = (
                        f'"{change.label}" comes from the action {used}, and so from outside. '
                        "It would go on arriving under that name."
                    )
                    raise ProblemsError([Problem(file, 1, message)])
            if used not in family and any(_is_in(taken, key) for key in keys):
                message = f'{used} has a key "{taken.label}" already, and shares it with {name}.'
                raise ProblemsError([Problem(file, 1, f"{message} Choose another name.")])
        is_supplied = any(map(change.meets, (*vocabulary.declared, *vocabulary.written)))
        is_awaited = any(map(change.meets, vocabulary.reach.awaited))
        if is_awaited and vocabulary.is_strict and not is_supplied and _open_actions(project, name):
            refuse(
                f'Nothing in {name} supplies "{change.label}", so it may come from the action '
                f"{_open_actions(project, name)[0]}, which declares no outputs. Declare them first."
            )


def _refuse_built_in_parts(before: Validation, family: list[str], change: KeyChange) -> None:
    """`born.year` is a key only if something gives it. Otherwise it is the year of a date."""
    if len(change.old) > 1 and change.old[-1] in (*paths.PROPERTIES, *ranges.PROPERTIES):
        given = (*_supplied(before.project, family), *_given_by_cases(before, family))
        if not any(_is_in(change, key) for key in given):
            refuse(
                f'Nothing gives "{change.label}", so "{change.old[-1]}" may be a part of a date, '
                "a duration or a range, whose name is fixed. If it is a key, declare it first."
            )


def _supplied(project: ParsedProject, family: Iterable[str]) -> list[str]:
    vocabularies = (Vocabulary.of(project, name) for name in family)
    return [key for each in vocabularies for key in (*each.declared, *each.written)]


def _given_by_cases(before: Validation, family: Collection[str]) -> set[str]:
    steps = (step for case in before.cases if case.automation in family for step in case.steps)
    return {key for step in steps for key in keys_in(step.input.context)}


def _is_in(change: KeyChange, key: str) -> bool:
    return change.meets(key) and len(place_of(key)) >= len(change.old)


def _open_actions(project: ParsedProject, name: str) -> list[str]:
    actions = map(project.actions.get, project.uses(name))
    return [action.name for action in actions if action and not action.outputs]


def _warnings(
    files: Files, project: ParsedProject, start: str, extent: RenameExtent
) -> Iterator[Problem]:
    change = extent.shared.keys
    old, new = change.label, change.new_label
    for name, subject in extent.subjects.items():
        file = project.automations[name].file
        if subject.context is None:
            recorded = any(is_recording(path) and owner_of(path) == name for path in files)
            again = " Record its cases again." * recorded
            yield Problem(file, 1, f'Its model or agent will see "{new}" for "{old}".{again}')
            continue
        ruleset, vocabulary = project.rulesets[name], Vocabulary.of(project, name)
        if name != start:
            yield Problem(file, 1, f'{name} shares "{old}" with {start}, so it changes too.')
        is_written = any(map(change.meets, vocabulary.written))
        if (line := _line_of(vocabulary.reach.declared, change, ruleset.inputs)) or not is_written:
            message = f'Live callers and datasets send "{old}". They must send "{new}"'
            yield Problem(file, line or 1, f"{message} once this is published.")
        if (line := _line_of(ruleset.outputs, change, ruleset.outputs)) or (
            is_written and not ruleset.outputs
        ):
            message = f'Live callers read "{old}", and datasets may record it. It will be "{new}"'
            yield Problem(file, line or 1, f"{message} once this is published.")
        if any(map(change.meets, vocabulary.reach.awaited)):
            for action in _open_actions(project, name):
                message = f'It declares no outputs. If it gives "{old}", it must now give "{new}".'
                yield Problem(project.actions[action].file, 1, message)


def _line_of(fields: Fields, change: KeyChange, own: Fields) -> int:
    """Of the key's declaration: 1 if that is in another file, and 0 if there is none."""
    key = next(filter(change.meets, fields), None)
    return 0 if key is None else own[key].line if key in own else 1
