"""Lists of tools, as MCP servers and model APIs write them. Each tool becomes an action."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from workbench.core.faults import BadValue
from workbench.core.formats.loading import load_project
from workbench.core.formats.project_shapes import NAME_PATTERN, NAME_RULE
from workbench.core.importing.records import Imported, ImportSource, LeftOut
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.values import Context, Value, show
from workbench.core.language.wording import count
from workbench.core.model.definitions import Action, Assistant, Tier
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files, ParsedProject
from workbench.core.text import decode
from workbench.core.yaml import edits
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.tree import EditRefused, Path, to_tree
from workbench.core.yaml.writing import dump_yaml

_SCHEMA_KEYS = ("inputSchema", "input_schema", "parameters")
_OF_A_FUNCTION = (None, "function", "custom")


class Tool(NamedTuple):
    name: str
    description: str
    schema: Context
    tier: Tier


def claims(source: ImportSource) -> list[str]:
    return [name for name, data in source.files.items() if _listing(name, data) is not None]


def convert(source: ImportSource) -> Imported:
    ((name, data),) = source.files.items()
    return import_tools(name, _listing(name, data) or [], source.existing, source.automation)


def _listing(name: str, data: bytes) -> list[Value] | None:
    """A list of tools, a request or a `tools/list` result that has one, or a JSON-RPC answer."""
    try:
        found = from_json(decode(data))
    except BadValue as fault:
        if not any(f'"{key}"'.encode() in data for key in _SCHEMA_KEYS):
            return None
        raise ProblemsError([Problem(name, 1, f"Its tools cannot be read: {fault}")]) from None
    for key in ("result", "tools"):
        found = found.get(key, found) if type(found) is dict else found
    entries = found if type(found) is list else []
    is_listing = any(
        type(each) is dict and (each.get("type") == "function" or each.keys() & _SCHEMA_KEYS)
        for each in entries
    )
    return entries if is_listing else None


def _tool(entry: Any) -> Tool:
    """Raises BadValue, which says why it cannot be an action."""
    if type(entry) is not dict:
        raise BadValue("It is no object with a name and a schema.")
    schema = next((entry[key] for key in _SCHEMA_KEYS if entry.get(key) is not None), None)
    kind, name = entry.get("type"), entry.get("name")
    if kind not in _OF_A_FUNCTION or (kind == "custom" and schema is None):
        raise BadValue(f"Its type is {show(kind)}. Only a function with a schema can be an action.")
    if type(name) is not str or not NAME_PATTERN.fullmatch(name):
        raise BadValue(f"An action has its tool's name, which must be {NAME_RULE}. Rename it.")
    if schema is not None and type(schema) is not dict:
        raise BadValue("Its schema is no object.")
    description = entry.get("description")
    return Tool(
        name,
        description if type(description) is str else "",
        {"type": "object", "properties": {}} if schema is None else schema,
        _tier(entry.get("annotations")),
    )


def _tier(hints: Value) -> Tier:
    if type(hints) is dict and hints.get("readOnlyHint") is True:
        return Tier.READ_ONLY
    is_additive = type(hints) is dict and hints.get("destructiveHint") is False
    return Tier.HARD if is_additive else Tier.IRREVERSIBLE


def import_tools(
    source: str, listing: Sequence[Value], existing: Files, assistant: str | None = None
) -> Imported:
    """New tools become actions, and those that were imported before get their schemas anew.

    The assistant gains the new ones, or all of them if it has never listed any.
    """
    project = load_project(existing)
    owner = project.automations.get(assistant or "")
    if owner and not isinstance(owner, Assistant):
        message = f"These are an assistant's tools, and {assistant} is not one."
        raise ProblemsError([Problem(source, 1, message)])
    # On macOS and Windows, names that differ in case would be one folder.
    taken = {name.lower(): each.folder for name, each in project.automations.items()}
    files, left_out, tools = dict[str, bytes](), list[LeftOut](), dict[str, Tool]()

    def note(name: Value, why: object) -> None:
        left_out.append(LeftOut(source, 1, f"The tool {show(name)}", str(why)))

    for number, entry in enumerate(listing, 1):
        if type(entry) is dict and type(entry.get("function")) is dict:
            entry = entry["function"]
        try:
            tool = _tool(entry)
        except BadValue as fault:
            named = entry.get("name") or entry.get("type") if type(entry) is dict else None
            note(named or f"#{number}", fault)
            continue
        folder = Action(tool.name).folder
        if (holder := taken.setdefault(tool.name.lower(), folder)) != folder:
            note(tool.name, f"Its name is taken by {holder}. Rename one of them.")
        elif tools.setdefault(tool.name, tool).schema != tool.schema:
            note(tool.name, "It is listed twice, with different schemas. The first is kept.")
    new = [name for name in tools if name not in project.actions]
    for name, tool in tools.items():
        action = project.actions.get(name)
        if action is None:
            files[Action(name).file] = _action_file(tool)
        elif to_json(action.input_schema) == to_json(tool.schema):
            files[action.file] = existing[action.file]
        elif why := _why_kept(action, project, assistant):
            note(name, why)
        else:
            files[action.file] = with_values(existing, action.file, {("inputSchema",): tool.schema})
    changed = sum(existing.get(path, data) != data for path, data in files.items())
    made = [f"{count(len(tools), 'tool')} from {source}: {len(new)} new, {changed} changed."]
    if risky := [name for name in new if tools[name].tier is Tier.IRREVERSIBLE]:
        made.append(f"Irreversible until you set another tier: {', '.join(risky)}.")
    if isinstance(owner, Assistant):
        own = list(owner.tools)
        listed = own + [name for name in (new if own else tools) if name not in own]
        files[owner.file] = with_values(
            existing, owner.file, {("tools",): listed} if listed else {}
        )
        if missing := [name for name in tools if name not in listed]:
            made.append(f"Not among the tools in {owner.file}, and left so: {', '.join(missing)}.")
    return Imported(
        files, tuple(made), tuple(left_out), edited=tuple(files.keys() & existing.keys())
    )


def _action_file(tool: Tool) -> bytes:
    described = {"description": tool.description} if tool.description else {}
    return dump_yaml(described | {"tier": tool.tier.value, "inputSchema": tool.schema}).encode()


def _why_kept(action: Action, project: ParsedProject, assistant: str | None) -> str | None:
    if action.input_schema is None:
        return f"{action.file} is kept. To have it follow the tool, give it `inputSchema: {{}}`."
    users = [
        name
        for name, each in project.automations.items()
        if isinstance(each, Assistant) and action.name in each.tools
    ]
    if assistant and users and assistant not in users:
        return f"{users[0]} has a tool of that name with another schema, which is kept."
    return None


def with_values(files: Files, file: str, values: dict[Path, Value]) -> bytes:
    """The file with those values set, and its comments and all else as they were."""
    try:
        text = open_text(files[file])
        for path, value in values.items():
            text = edits.set_value(text, path, to_tree(value))
        return close_text(files[file], text)
    except (EditRefused, BadValue, KeyError) as refusal:
        message = f"Nothing was imported, since this file cannot be changed: {refusal}"
        raise ProblemsError([Problem(file, 1, message)]) from None
