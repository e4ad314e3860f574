"""Changing the draft, and checking it."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require_paths
from workbench.apps.projects.queries import get_project, visible_problems
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.save_files import save_files
from workbench.core.language.wording import count
from workbench.core.model.problems import Problem
from workbench.mcp.finding import find_project
from workbench.mcp.tool import (
    Arguments,
    Caller,
    OptionalProject,
    ProjectName,
    ToolAnswer,
    ToolEffect,
    listing,
    tool,
)

_MARKED = (
    "The file stays marked until a person accepts its diff in the workbench. "
    "Until then no script or request that it can reach will run."
)


class UpsertItem(Arguments, frozen=True):
    project: ProjectName
    path: Annotated[str, Meta(description="In the project, such as actions/notify/action.yaml.")]
    content: Annotated[str | None, Meta(description="The whole file's text. null removes it.")]
    revision: Annotated[
        Annotated[int, Meta(ge=1, lt=2**31)] | None,
        Meta(
            description="The revision that you read. If the file changed since, nothing is saved."
        ),
    ] = None


class Validate(Arguments, frozen=True):
    project: OptionalProject = None


@tool("Save a file", Right.EDIT, ToolEffect.REPLACES)
def upsert_item(caller: Caller, given: UpsertItem) -> ToolAnswer:
    """Create or replace one file of the draft (a definition, a script or cases), and get its
    problems. A file with problems is still saved. It stays marked until a person accepts its diff.
    Give revision, so that you never overwrite what a person saved after you read."""
    actor, path = caller.actor, given.path
    project = get_project(actor, given.project)
    # A save that changes nothing needs no right, which would confirm a guess at a hidden file.
    require_paths(actor, project, [path])
    changes = {path: None if given.content is None else given.content.encode()}
    if given.revision is None:
        saved = edit_files(actor, project, lambda draft: changes)
    else:
        saved = save_files(actor, project, given.revision, changes)
    problems = visible_problems(actor, project) if actor.scope else saved.problems
    if saved.changed:
        done = "Removed" if given.content is None else "Saved"
        text = f"{done} {path}, in revision {saved.revision}. {_MARKED}"
    else:
        state = "is not there" if given.content is None else "already has this content"
        text = f"Nothing changed: {path} {state}, in revision {saved.revision}."
    data = {"project": project.name, "path": path, "revision": saved.revision}
    return ToolAnswer(
        f"{text}\n{_told(problems)}", data | {"changed": bool(saved.changed), "problems": problems}
    )


@tool("Validate a project", Right.READ)
def validate(caller: Caller, given: Validate) -> ToolAnswer:
    """List every problem in the draft's files, each with its file and line. It runs no case."""
    project = find_project(caller.actor, given.project)
    problems = visible_problems(caller.actor, project)
    return ToolAnswer(_told(problems), {"project": project.name, "problems": problems})


def _told(problems: Sequence[Problem]) -> str:
    return listing(f"{count(len(problems), 'problem')}:", problems) if problems else "No problems."
