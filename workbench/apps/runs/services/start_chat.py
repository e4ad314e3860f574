from typing import Any
from uuid import UUID

import msgspec

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.projects.models import Automation
from workbench.apps.runs.models import Chat
from workbench.apps.runs.runnable import choose_environment, runnable_draft
from workbench.apps.runs.services.sandbox_run import now, pinned
from workbench.core.formats.cases import read_case
from workbench.core.model.cases import REAL_TOOLS
from workbench.core.model.definitions import Kind


class Opening(msgspec.Struct, frozen=True):
    """What holds for every turn of a chat, as plain data in the shape of a case file."""

    actor: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    mocks: list[Any] | None = None
    fixtures: dict[str, Any] | None = None
    as_of: str | None = None

    def document(self) -> dict[str, Any]:
        given = {"actor": self.actor, "context": self.context}
        # A case has to say something. Each turn puts its own message in this one's place.
        spoken = {"message": "…"} | {key: v for key, v in given.items() if v is not None}
        rest = {"mocks": self.mocks, "fixtures": self.fixtures, "asOf": self.as_of}
        return {"input": spoken} | {key: value for key, value in rest.items() if value}


_PLAIN = Opening()


@atomic_on_draft
def start_chat(
    actor: Actor,
    automation: Automation,
    opening: Opening = _PLAIN,
    environment: str | None = None,
    suggestion_id: UUID | None = None,
) -> Chat:
    """Open a conversation with the newest draft. Nothing is asked until something is said."""
    project = automation.project
    draft = runnable_draft(actor, automation)
    if automation.kind != Kind.ASSISTANT:
        raise Invalid(f"{automation.name} is not an assistant.", code="not-an-assistant")
    environment = choose_environment(draft.definitions, environment)
    case = read_case(draft.definitions, automation.name, opening.document())
    is_remote = draft.definitions.is_remote(automation.name, environment)
    if is_remote and case.has_stand_ins and not case.is_scripted:
        raise Invalid(f"In {environment}, {REAL_TOOLS}")
    chat = Chat.objects.create(
        project=project,
        automation=automation,
        revision=project.revisions.get(number=draft.number),
        started_by=actor.user,
        by_ai=actor.is_ai,
        environment=environment,
        content_hash=Automation.objects.get(pk=automation.pk).content_hash,
        suggestion_id=suggestion_id,
        case=pinned(case, automation, now()),
    )
    audit.record(actor, "chat.start", str(chat.pk), project.pk)
    return chat
