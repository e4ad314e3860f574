"""Reading a project."""

from typing import Annotated, Any

from msgspec import Meta

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import VisibleDraft, list_automations, visible_draft
from workbench.apps.projects.unaccepted import list_unaccepted
from workbench.core.formats.layout import owner_of
from workbench.core.formats.schemas import FILE_PATTERNS, json_schemas
from workbench.core.language.codec import to_json
from workbench.core.language.wording import count
from workbench.core.model.definitions import Kind
from workbench.mcp.finding import find_item, find_project, projects_meant, unknown
from workbench.mcp.tool import Arguments, Caller, OptionalProject, ToolAnswer, listing, tool

# In bytes: more would crowd everything else out of an agent's context.
_ITEM_BUDGET, _FILE_BUDGET = 40_000, 400_000
_MOST_ITEMS = 200


class ListItems(Arguments, frozen=True):
    project: Annotated[str | None, Meta(description="By default, all your projects.")] = None


class GetItem(Arguments, frozen=True):
    project: OptionalProject = None
    name: Annotated[str | None, Meta(description="An item's name or id, for all its files.")] = None
    path: Annotated[str | None, Meta(description="Or one file's path in the project.")] = None


class GetSchema(Arguments, frozen=True):
    type: Annotated[str | None, Meta(description=f"One of {', '.join(FILE_PATTERNS)}.")] = None


@tool("List items", Right.READ)
def list_items(caller: Caller, given: ListItems) -> ToolAnswer:
    """List projects with their rule sets, actions and assistants, and the files that they share."""
    projects, texts = [], []
    items: list[dict[str, Any]] = []
    for project in projects_meant(caller.actor, given.project):
        draft = visible_draft(caller.actor, project)
        shared = sorted(path for path in draft.files if not owner_of(path))
        found = list_automations(caller.actor, project)
        projects.append({"name": project.name, "revision": draft.revision, "sharedFiles": shared})
        items += map(_summary, found)
        heading = f"{project.name}, revision {draft.revision}: {count(len(found), 'item')}"
        lines = [*map(_line, found), *shared]
        texts.append(listing(heading, lines, _MOST_ITEMS))
    text = "\n".join(texts) or "You are not a member of any project. Ask an owner to add you."
    return ToolAnswer(text, {"projects": projects, "items": items})


@tool("Read an item or a file", Right.READ)
def get_item(caller: Caller, given: GetItem) -> ToolAnswer:
    """Read an item's definition, script and cases by name, or one file by path. Pass the revision
    in the answer to upsert_item."""
    if given.name is not None and given.path is None:
        item = find_item(caller.actor, given.project, given.name)
        draft = visible_draft(caller.actor, item.project)
        paths = [path for path in draft.files if path.startswith(f"{item.folder}/")]
        paths.sort(key=lambda path: (path != item.file, path.count("/"), path))
        text, data = _opened(caller, item.project, draft, paths, _ITEM_BUDGET)
        problems = f"\n{listing('Problems:', item.problems)}" if item.problems else ""
        return ToolAnswer(f"{_line(item)}{problems}\n{text}", _summary(item) | data)
    if given.path is not None and given.name is None:
        project = find_project(caller.actor, given.project)
        draft = visible_draft(caller.actor, project)
        if given.path not in draft.files:
            raise unknown(f"This key can read no file named {given.path}.", given.path, draft.files)
        return ToolAnswer(*_opened(caller, project, draft, [given.path], _FILE_BUDGET))
    raise Invalid("Send either name, such as refund-policy, or path, such as conditions.yaml.")


@tool("Get a file's schema", Right.READ)
def get_schema(caller: Caller, given: GetSchema) -> ToolAnswer:
    """Get the JSON Schema of a type of YAML file. With no type, list the types and their paths."""
    if given.type is None:
        lines = (f"{name}: {', '.join(paths)}" for name, paths in FILE_PATTERNS.items())
        return ToolAnswer(listing("Send one of these as type:", lines), {"types": FILE_PATTERNS})
    name = Kind.ACTION.value if given.type in ("action-type", "tool") else given.type
    if name not in FILE_PATTERNS:
        raise Invalid(f"There is no such type. Send one of: {', '.join(FILE_PATTERNS)}.")
    schema, paths = json_schemas()[name], FILE_PATTERNS[name]
    text = f"The schema of {', '.join(paths)}:\n{to_json(schema).decode()}"
    return ToolAnswer(text, {"type": name, "paths": paths, "schema": schema})


def _summary(item: Automation) -> dict[str, Any]:
    return {
        "id": item.pk,
        "project": item.project.name,
        "name": item.name,
        "type": item.kind,
        "path": item.file,
        "description": item.description,
        "cases": item.case_count,
        "problems": item.problems,
    }


def _line(item: Automation) -> str:
    facts = [item.kind, count(item.case_count, "case")]
    if problems := item.problems:
        facts.append(count(len(problems), "problem"))
    return f"{item.name} ({', '.join(facts)}) {item.description}".rstrip()


def _opened(
    caller: Caller, project: Project, draft: VisibleDraft, paths: list[str], budget: int
) -> tuple[str, dict[str, Any]]:
    """A file comes whole or not at all: an agent would save a part back as if it were the whole."""
    scope = list_automations(caller.actor, project)[0] if caller.actor.scope else None
    marked = {each.path for each in list_unaccepted(caller.actor, project, scope)}
    files, texts = [], [f"Revision {draft.revision} of {project.name}."]
    for path in paths:
        data = draft.files[path]
        content, why = _text_of(data, budget)
        budget -= 0 if content is None else len(data)
        file = {"path": path, "content": content, "bytes": len(data), "unaccepted": path in marked}
        files.append(file | ({"leftOut": why} if why else {}))
        mark = " (not yet accepted by a person)" if path in marked else ""
        texts.append(f"=== {path}{mark}\n{why or content}")
    return "\n".join(texts), {"project": project.name, "revision": draft.revision, "files": files}


def _text_of(data: bytes, budget: int) -> tuple[str | None, str]:
    if len(data) > budget:
        remedy = "Use `casewright download`" if len(data) > _FILE_BUDGET else "Ask for it by path"
        return None, f"Left out: it has {len(data):,} bytes. {remedy}."
    try:
        return data.decode(), ""
    except UnicodeDecodeError:
        return None, "Left out: it is not UTF-8 text."
