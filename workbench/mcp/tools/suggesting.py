"""Asking a person to run what an AI may not."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from workbench.apps.accounts.rights import Right
from workbench.apps.projects.queries import get_project
from workbench.apps.suggestions.items import find_project
from workbench.apps.suggestions.services.suggest_test import suggest_test as store
from workbench.core.language.codec import to_json
from workbench.mcp.run_answers import about_suggestion
from workbench.mcp.tool import Answer, Arguments, Caller, Effect, OptionalProject, tool


class SuggestTest(Arguments, frozen=True):
    type: Annotated[
        Literal["action-type", "tool", "action", "ruleset", "assistant"],
        Meta(description="action-type, tool or action for an action; ruleset; or assistant."),
    ]
    name: Annotated[str, Meta(description="The item's name.")]
    project: OptionalProject = None
    inputs: Annotated[dict[str, Any], Meta(description="An object: each input and its value.")] = {}
    reason: Annotated[str, Meta(description="One sentence for the user: what this tests.")] = ""


@tool("Suggest a test", Right.TEST, Effect.ADDS)
def suggest_test(caller: Caller, given: SuggestTest) -> Answer:
    """Suggest a test for the user to run. It executes nothing: it appears in the Test output strip,
    where the user reviews the inputs and runs it. This is the only way to have an action tested.
    Afterwards get_run, with the id in the structured answer, shows what they ran."""
    if given.project is None:
        project = find_project(caller.actor, given.type, given.name)
    else:
        project = get_project(caller.actor, given.project)
    stored = store(caller.actor, project, given.type, given.name, given.inputs, given.reason)
    text = (
        f"Suggested a test of {stored.type} {stored.name} with inputs "
        f"{to_json(stored.inputs).decode()}. The user can run it from the Test output strip; "
        "ask them to tell you the result."
    )
    return Answer(text, about_suggestion(caller, stored))
