"""What a conversation starts from: who is speaking, the context and the mocks."""

from contextlib import suppress
from datetime import timedelta

import msgspec
from django.http import QueryDict
from msgspec.structs import replace

from workbench.adapters.variables import Variables
from workbench.apps.accounts.errors import NotFound
from workbench.apps.projects.vault import Vault
from workbench.apps.runs.models import Chat
from workbench.apps.runs.services.start_chat import Opening
from workbench.core.formats.writing import case_document
from workbench.core.language.codec import pack
from workbench.core.language.values import Context
from workbench.core.model.definitions import Assistant
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import ProblemsError
from workbench.web.bench.whatif import saved_document
from workbench.web.place import Place
from workbench.web.scenario.form import ScenarioForm, read_scenario, scenario_form
from workbench.web.scenario.values import carried

PREFIX = "chat"


class Setup(msgspec.Struct, frozen=True):
    scenario: ScenarioForm
    actor: str
    roles: str
    known_roles: list[str]
    fixtures: str
    message: str


def setup_form(place: Place, chat: Chat | None, latest: Chat | None, case_id: str) -> Setup:
    """That of the conversation on show, or of the chosen case, or as it was last time."""
    source = chat or latest
    document, message = _document_of(source) if source else {}, ""
    if case_id and not chat:
        with suppress(NotFound, ProblemsError):
            document = saved_document(place, case_id)
            document |= document.get("steps", [{}])[0]
            message = document.get("input", {}).get("message", "")
    elif not chat:
        # A script fits one conversation only.
        document["mocks"] = [mock for mock in document.get("mocks", ()) if "model" not in mock]
    name, actions = place.automation.name, place.loaded.actions
    actor = document.get("input", {}).get("actor", {})
    tools = (actions[each] for each in place.loaded.uses(name) if each in actions)
    return Setup(
        scenario=_scenario(place, document),
        actor=actor.get("id", ""),
        roles=", ".join(actor.get("roles", ())),
        known_roles=sorted({role for tool in tools for role in tool.roles}),
        fixtures=pack(document["fixtures"]) if "fixtures" in document else "",
        message=message,
    )


def _scenario(place: Place, document: Context) -> ScenarioForm:
    form = scenario_form(place.loaded, place.automation.name, document, PREFIX)
    # The inputs of a rule set among its tools are the model's to give, and no part of the context.
    own = tuple(e for e in form.inputs.declared if e.kept or e.key in place.definition.inputs)
    is_remote = len(place.remote_environments) == len(place.loaded.environments)
    return replace(
        form,
        inputs=replace(form.inputs, declared=own, suggestions=()),
        blank_mocks=() if is_remote else form.blank_mocks,
    )


def _document_of(chat: Chat) -> Context:
    document, as_of = case_document(chat.case), chat.case.as_of
    if as_of and abs(as_of - chat.created_at) < timedelta(minutes=1):
        del document["asOf"]  # nobody chose it: it was "now"
    return document


def read_opening(form: QueryDict) -> Opening:
    scenario = read_scenario(form, PREFIX)
    actor = {"id": form.get("actor", "").strip(), "roles": _roles(form.get("roles", ""))}
    fixtures = form.get("fixtures")
    return Opening(
        actor={key: value for key, value in actor.items() if value} or None,
        context=scenario.get("input", {}).get("context"),
        mocks=scenario.get("mocks"),
        fixtures=carried(fixtures, dict) if fixtures else None,
        as_of=scenario.get("asOf"),
    )


def _roles(typed: str) -> list[str]:
    return [role.strip() for role in typed.split(",") if role.strip()]


def lacking(place: Place, environment: str) -> str:
    """What has to be set before the assistant can answer; empty if nothing does."""
    assert isinstance(place.definition, Assistant)
    name = place.definition.connection
    connection = place.loaded.connection(name, environment)
    if connection is None:
        return (
            f"There is no connection named {name} in {environment}. Add it in Settings."
            if name
            else "It has no connection. Add one in Settings, and choose it under Definition."
        )
    try:
        Variables(Vault(place.project).read).fill(name, connection.settings)
    except CannotRun as unset:
        return str(unset)
    return ""
