"""Files to a Project. It never raises: what is wrong is in `problems`, and the rest is loaded."""

from collections.abc import Iterable
from dataclasses import replace as changed
from datetime import UTC
from functools import partial
from typing import Any

from msgspec.structs import replace

from workbench.core.connections import CONNECTIONS, Role, playing, plays
from workbench.core.formats.assumptions import with_assumptions
from workbench.core.formats.definition_shapes import FORMS, STEPS
from workbench.core.formats.invariants import check_invariants
from workbench.core.formats.knowledge_files import with_documents
from workbench.core.formats.layout import find_automations
from workbench.core.formats.outputs import check_outputs
from workbench.core.formats.project_shapes import PROJECT
from workbench.core.formats.record_files import may_hold_records
from workbench.core.formats.renames import read_renames
from workbench.core.formats.self_references import check_expansion
from workbench.core.formats.simulators import with_simulator_folder
from workbench.core.formats.tables import check_tables, lookup_problems, read_table
from workbench.core.formats.variants import variant_faults
from workbench.core.language.conditions import ALWAYS
from workbench.core.language.keys import ABSENT, overlap
from workbench.core.language.spelling import misspelt
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import (
    ASK,
    PLACEHOLDER,
    Action,
    Assistant,
    Automation,
    Kind,
    Mode,
    RuleSet,
    Table,
    Tier,
)
from workbench.core.model.fields import Fields
from workbench.core.model.input_schemas import fields_of
from workbench.core.model.lookups import keys_written
from workbench.core.model.problems import Problem
from workbench.core.model.project import (
    ACTION_SETS_FILE,
    CONDITIONS_FILE,
    PROJECT_FILE,
    Environment,
    Files,
    ParsedProject,
    default_environments,
)
from workbench.core.model.reach import all_steps
from workbench.core.model.records import RecordFile
from workbench.core.model.steps import HumanStep, LookupStep
from workbench.core.shapes.basic import Form, Shape, map_of
from workbench.core.shapes.conditions import CONDITION
from workbench.core.shapes.fields import FIELDS
from workbench.core.shapes.reading import Reader, Recall, afresh
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node

CONDITIONS = map_of(CONDITION)
ACTION_SETS = map_of(STEPS)
_CLASSES: dict[Kind, type[Automation]] = {
    Kind.RULESET: RuleSet,
    Kind.ACTION: Action,
    Kind.ASSISTANT: Assistant,
}


def load_project(files: Files, recall: Recall = afresh) -> ParsedProject:
    """With `recall`, a caller can supply the automations and tables that were read before."""
    problems: list[Problem] = []
    project = _settings(files, Reader(PROJECT_FILE, problems))
    kinds = find_automations(files, problems)
    read_renames(files, problems)
    shared = {
        file: Reader(file, problems).document(files.get(file, b""))
        for file in (CONDITIONS_FILE, ACTION_SETS_FILE)
    }
    names = _names(
        project, kinds, shared, sound_settings=all(p.file != PROJECT_FILE for p in problems)
    )
    actions: dict[str, Action] = {}
    base = Reader("", problems, project.zone, names, actions, recall=recall)

    loaded: dict[str, Automation] = {}
    for name in sorted(kinds, key=lambda name: kinds[name] is not Kind.ACTION):
        loaded[name] = automation = _automation(_CLASSES[kinds[name]](name), files, base)
        if isinstance(automation, Action):
            loaded[name] = actions[name] = with_simulator_folder(automation, files, problems)
    sharing = changed(base, inputs=_agreed(loaded.values()))
    project = changed(
        project,
        automations={name: loaded[name] for name in kinds},
        record_files={p: _record_file(p, files, recall) for p in files if may_hold_records(p)},
        conditions=_named(CONDITIONS, shared, changed(sharing, file=CONDITIONS_FILE), ALWAYS),
        action_sets=_named(ACTION_SETS, shared, changed(sharing, file=ACTION_SETS_FILE), ()),
    )
    tabled = {
        name: _with_tables(each, project, files, base) for name, each in project.rulesets.items()
    }
    project = changed(project, automations={**project.automations, **tabled})
    check_expansion(project, problems)
    assuming = {n: with_assumptions(each, project, problems) for n, each in tabled.items()}
    project = changed(project, automations={**project.automations, **assuming})
    check_tables(project, problems)
    check_invariants(project, problems)
    check_outputs(project, problems)
    _check_human_steps(project, problems)
    _check_variants(project, files, problems)
    _check_models(project, files, problems)
    return changed(project, problems=tuple(sorted(set(problems))))


def _record_file(path: str, files: Files, recall: Recall) -> RecordFile:
    found: RecordFile = recall([path], "records", lambda: RecordFile(files[path]))
    return found


def _agreed(automations: Iterable[Automation]) -> Fields:
    """For the files that rule sets share: the inputs on whose type they all agree."""
    declared = [pair for a in automations if isinstance(a, RuleSet) for pair in a.inputs.items()]
    last = dict(declared)
    disputed = {key for key, field in declared if field.type is not last[key].type}
    return {key: field for key, field in last.items() if key not in disputed}


def _read(form: Form, data: bytes, reader: Reader) -> tuple[dict[str, Any], dict[str, int]]:
    node = reader.document(data)
    if isinstance(node, Map) and "inputs" in node.entries:
        # They say how the rest is read, wherever in the file they stand.
        declared = FIELDS.attempt(node.entries["inputs"], changed(reader, problems=[]), "inputs")
        reader.inputs = {} if declared is ABSENT else declared
    try:
        values = {} if node is None else form.read(node, reader)
    except FileFault as fault:
        reader.fault(fault)
        values = {}
    return values, node.lines if isinstance(node, Map) else {}


def _settings(files: Files, reader: Reader) -> ParsedProject:
    if PROJECT_FILE not in files:
        reader.problem(
            1, "There is no project.yaml. Add one with `format: 1` and `name: my-project`."
        )
        return ParsedProject()
    values, lines = _read(PROJECT, files[PROJECT_FILE], reader)
    zone = values.get("time_zone", UTC)
    environments = {k: Environment(k, **v) for k, v in values.get("environments", {}).items()}
    project = ParsedProject(
        name=values.get("name", ""),
        time_zone=str(zone),
        zone=zone,
        environments=environments or default_environments(),
        connections=values.get("connections", {}),
        ai=values.get("ai"),
    )
    if project.ai and not reader.problems:
        changed(reader, names={"connection": _connections(project)}).refer(
            "connection", project.ai, lines["ai"]
        )
    return project


def _connections(project: ParsedProject) -> list[str]:
    overrides = (name for each in project.environments.values() for name in each.connections)
    return list(dict.fromkeys([*project.connections, *overrides]))


def _names(
    project: ParsedProject,
    kinds: dict[str, Kind],
    shared: dict[str, Node | None],
    sound_settings: bool,
) -> dict[str, list[str]]:
    """What a broken file defines cannot be known, so references to it raise no false alarms."""
    names = {kind.noun: [name for name in kinds if kinds[name] is kind] for kind in Kind}
    names["capability"] = names["action"] + names["rule set"]
    if sound_settings:
        names |= {"connection": _connections(project), "environment": list(project.environments)}
    for noun, file in (("condition", CONDITIONS_FILE), ("action set", ACTION_SETS_FILE)):
        if isinstance(node := shared[file], Map):
            names[noun] = list(node.entries)
    return names


def _named(
    shape: Shape[dict[str, Any]], shared: dict[str, Node | None], reader: Reader, stand_in: Any
) -> dict[str, Any]:
    node = shared[reader.file]
    found = ABSENT if node is None else shape.attempt(node, reader, reader.file)
    if found is ABSENT or not isinstance(node, Map):
        return {}
    return {name: found.get(name, stand_in) for name in node.entries}


def _automation(empty: Automation, files: Files, base: Reader) -> Automation:
    if empty.file not in files:
        return empty
    sources = [each.file for each in base.actions.values() if each.file in files]
    if isinstance(empty, Assistant):
        inside, tests = f"{empty.folder}/", f"{empty.folder}/tests/"
        sources += (p for p in files if p.startswith(inside) and not p.startswith(tests))
    reader = changed(base, file=empty.file)
    return reader.once(partial(_defined, empty, files), base.names, sources)


def _defined(empty: Automation, files: Files, reader: Reader) -> Automation:
    values, lines = _read(FORMS[empty.kind], files[empty.file], reader)
    automation = replace(empty, **values)
    if isinstance(automation, RuleSet):
        _check_rules(automation, reader)
    elif isinstance(automation, Action):
        if automation.input_schema is not None:
            inputs = fields_of(automation.input_schema, lines["inputSchema"])
            automation = replace(automation, inputs=inputs)
        _check_action(automation, lines, reader)
    else:
        variants = {
            name: replace(each, changes=each.changes | _tools(each.changes, reader))
            for name, each in automation.variants.items()
        }
        automation = replace(automation, variants=variants, **_tools(values, reader))
        automation = with_documents(automation, files, reader)
    return automation


def _tools(written: dict[str, Any], reader: Reader) -> dict[str, Any]:
    """An assistant's fields for the `tools` that are written, with the built-in one set apart."""
    if "tools" not in written:
        return {}
    asks = ASK in written["tools"] and ASK not in reader.names["capability"]
    own = tuple(name for name in written["tools"] if not (asks and name == ASK))
    return {"tools": own, "asks_user": asks}


def _check_action(action: Action, lines: dict[str, int], reader: Reader) -> None:
    if action.http and action.script:
        line = max(lines["http"], lines["script"])
        reader.problem(line, "An action is either http or script. Remove one of them.")
    if "inputs" in lines and "inputSchema" in lines:
        line = max(lines["inputs"], lines["inputSchema"])
        reader.problem(line, "An action has either inputs or inputSchema. Remove one of them.")
    if action.http and action.inputs:
        for name in PLACEHOLDER.findall(action.http.path):
            if not any(overlap(name, key) for key in action.inputs):
                reader.problem(
                    lines["http"],
                    f"The path has {{{name}}}, which is no input.{suggest(name, action.inputs)}",
                )
    if action.proposes and "tier" in lines and action.tier is not Tier.READ_ONLY:
        reader.problem(lines["proposes"], "Only an action of the tier read-only can use proposes.")
    if action.proposes and (meant := misspelt(action.proposes, action.outputs)):
        reader.problem(
            lines["proposes"], f'There is no output "{action.proposes}". Did you mean "{meant}"?'
        )


def _check_rules(ruleset: RuleSet, reader: Reader) -> None:
    lines: dict[str, int] = {}
    for rule in ruleset.rules:
        if rule.name in lines:
            message = (
                f'A rule named "{rule.name}" is already on line {lines[rule.name]}. Rename one.'
            )
            reader.problem(rule.line, message)
        lines.setdefault(rule.name, rule.line)
        if rule.otherwise and ruleset.mode is Mode.INFERENCE:
            reader.problem(
                rule.else_line,
                f'else has no meaning in inference mode. Give "{rule.name}" a second rule instead.',
            )


def _line_of(files: Files, file: str, *keys: str) -> int:
    node, found = Reader(file, []).document(files[file]), 1
    for key in keys:
        if isinstance(node, Map) and key in node.entries:
            found, node = node.lines[key], node.entries[key]
    return found


def _check_variants(project: ParsedProject, files: Files, problems: list[Problem]) -> None:
    faulty = {each.file for each in problems}  # a key that was not read is not thereby missing
    for each in project.automations.values():
        if isinstance(each, Assistant) and each.file not in faulty:
            problems += (
                Problem(each.file, _line_of(files, each.file, "variants", name, key), message)
                for name in each.variants
                for key, message in variant_faults(project, each, name)
            )


def _check_models(project: ParsedProject, files: Files, problems: list[Problem]) -> None:
    """An agent's `model` is a model's connection. Only an agent can choose the model's name."""
    line = partial(_line_of, files)
    users: dict[tuple[str, ...], str] = {(PROJECT_FILE, "ai"): project.ai or ""}
    for assistant in (a for a in project.automations.values() if isinstance(a, Assistant)):
        users[assistant.file, "connection"] = assistant.connection
        for name, variant in assistant.variants.items():
            place = assistant.file, "variants", name, "connection"
            users[place] = variant.changes.get("connection", "")
    for (file, *at), name in users.items():
        for each in filter(None, (project.connection(name, env) for env in project.environments)):
            is_nameless = "model" in CONNECTIONS[each.type].keys and "model" not in each.settings
            if is_nameless and plays(each.type, Role.MODEL):
                message = f'The connection {name} needs "model", the name of the model to ask.'
                problems.append(Problem(file, line(file, *at), message))
    if any(each.file == PROJECT_FILE for each in problems):
        return  # the connection that is meant may be the broken one
    places = {("connections",): (project.connections, list(project.environments))} | {
        ("environments", name, "connections"): (each.connections, [name])
        for name, each in project.environments.items()
    }
    for keys, (connections, environments) in places.items():
        for name, agent in connections.items():
            model = agent.settings.get("model") if plays(agent.type, Role.AGENT) else None
            if not model or "${" in model:
                continue
            using = (env for env in environments if project.connection(name, env) is agent)
            named = filter(None, (project.connection(model, env) for env in using))
            if model not in (known := _connections(project)):
                message = (
                    f'There is no connection "{model}".{suggest(model, known)} '
                    "An agent's model is the name of a connection, which says where the model is."
                )
            elif wrong := next((each for each in named if not plays(each.type, Role.MODEL)), None):
                needed = " or ".join(playing(Role.MODEL))
                message = (
                    f"The connection {model} is of type {wrong.type}, but this needs {needed}."
                )
            else:
                continue
            problems.append(
                Problem(PROJECT_FILE, line(PROJECT_FILE, *keys, name, "model"), message)
            )


def _check_human_steps(project: ParsedProject, problems: list[Problem]) -> None:
    """A form, an answer and a mock know a step only by its name."""

    def bare(fields: Fields) -> dict[str, object]:
        return {
            key: (replace(each, line=0, description="", items={}), bare(each.items))
            for key, each in fields.items()
        }

    for name in project.rulesets:
        reach = project.reach(name)
        nested = (project.rulesets[n] for n in (name, *reach.automations) if n in project.rulesets)
        places = [(each.file, r.then + r.otherwise) for each in nested for r in each.rules]
        places += [(ACTION_SETS_FILE, project.action_sets.get(n, ())) for n in reach.action_sets]
        for file, step in ((file, step) for file, steps in places for step in steps):
            if isinstance(step, HumanStep) and bare(step.outputs) != bare(reach.answers[step.name]):
                message = (
                    f'Another human step named "{step.name}" in {name} has other outputs. '
                    "Declare the same ones, or rename one of the steps."
                )
                problems.append(Problem(file, step.line, message))


def _with_tables(ruleset: RuleSet, project: ParsedProject, files: Files, base: Reader) -> RuleSet:
    tables: dict[str, Table] = {}
    earlier: set[str] = set()
    for own in (step for rule in ruleset.rules for step in rule.then + rule.otherwise):
        for step in all_steps([own], project.action_sets):
            if not isinstance(step, LookupStep):
                continue
            path = f"{ruleset.folder}/{step.table}"
            if path in files:
                if step.table not in tables:
                    reader = changed(base, file=path, inputs=project.reach(ruleset.name).declared)
                    keys = set(project.keys_of(ruleset.name))
                    table = read_table(files, reader, keys, step.into, earlier)
                    tables[step.table] = table
                    earlier.update(table.keys, keys_written(step, table))
                file = ruleset.file if step is own else ACTION_SETS_FILE
                base.problems.extend(lookup_problems(step, tables[step.table], file))
                continue
            beside = (p.rpartition("/") for p in files if p.lower().endswith(".csv"))
            remedy = suggest(step.table, (name for at, _, name in beside if at == ruleset.folder))
            message = f'There is no table "{step.table}" in {ruleset.folder}.{remedy}'
            base.problems.append(Problem(ruleset.file, own.line, message))
    return replace(ruleset, tables=tables)
