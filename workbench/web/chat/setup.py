"""The speaker, context and mocks of a conversation as a form, for the Runner and for What if."""

from django.http import QueryDict
from msgspec.structs import replace

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.core.language.values import Context
from workbench.core.model.definitions import Assistant
from workbench.core.yaml.typed import typed_names
from workbench.web.place import Place
from workbench.web.scenario.form import ScenarioForm, scenario_form


def require_assistant(place: Place) -> None:
    place.require(Right.TEST)
    if not isinstance(place.definition, Assistant):
        name = place.automation.name
        raise Invalid(f"Only an assistant can be talked to, and {name} is not one.")


def chat_scenario(place: Place, document: Context, prefix: str) -> ScenarioForm:
    form = scenario_form(place.loaded, place.automation.name, document, prefix)
    # The inputs of a rule set among its tools are the model's to give, and no part of the context.
    own = tuple(e for e in form.inputs.declared if e.kept or e.key in place.definition.inputs)
    is_remote = len(place.remote_environments) == len(place.loaded.environments)
    return replace(
        form,
        inputs=replace(form.inputs, declared=own, suggestions=()),
        blank_mocks=() if is_remote else form.blank_mocks,
    )


def known_roles(place: Place) -> list[str]:
    tools = filter(None, map(place.loaded.actions.get, place.loaded.uses(place.automation.name)))
    return sorted({role for tool in tools for role in tool.roles})


def read_speaker(form: QueryDict) -> Context:
    actor = {"id": form.get("actor", "").strip(), "roles": typed_names(form.get("roles", ""))}
    return {key: value for key, value in actor.items() if value}
