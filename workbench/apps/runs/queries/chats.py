from enum import Enum, auto
from uuid import UUID

import msgspec
from django.db.models import QuerySet
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_readable
from workbench.apps.projects.snapshots import newest_snapshot, snapshot_of
from workbench.apps.runs.models import Chat
from workbench.apps.runs.prompts import sees_prompts
from workbench.apps.runs.queries.runs import newest_first, with_related
from workbench.core.connections import Role, plays
from workbench.core.language.codec import unpack
from workbench.core.language.values import Context
from workbench.core.model.cases import CaseStep
from workbench.core.model.definitions import Assistant
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject


class TakenTurn(msgspec.Struct, frozen=True, omit_defaults=True):
    """One with an `error` could not run, and the conversation goes on as if it was never said."""

    number: int
    step: CaseStep
    observed: Observation | None = None
    error: str = ""
    missing_mock: Context | None = None
    # Stored before it is taken. If its process dies, that record is what remains of it.
    is_underway: bool = False
    is_resumed: bool = False  # what is underway is the rest of a turn that waited


class Reconnection(Enum):
    SAME = auto()
    FOLLOWS = auto()  # it has changed, and the conversation goes on over the new one
    LOST = auto()  # it has changed, and only a new conversation can use it


def get_chat(actor: Actor, chat_id: UUID | str) -> Chat:
    return get_readable(actor, with_related(Chat), chat_id, "chat")


def list_chats(
    actor: Actor, project: Project, automation: Automation | None = None
) -> QuerySet[Chat]:
    """Newest first."""
    return newest_first(Chat, actor, project, automation)


def turns_of(actor: Actor, chat: Chat) -> list[TakenTurn]:
    """Those that have ended."""
    return turns_so_far(actor, chat)[0]


def turns_so_far(actor: Actor, chat: Chat) -> tuple[list[TakenTurn], TakenTurn | None]:
    """Those that have ended, and the one that is being taken."""
    require(actor, chat.project, Right.READ, chat.automation)
    hidden = {"resume": None} | ({} if sees_prompts(actor, chat.project) else {"prompts": None})
    replace = msgspec.structs.replace
    # One query, or a turn that ended between two would seem to have been cut off.
    rows = list(chat.turns.order_by("number").values_list("packed", "chat__busy_until"))
    stored = (unpack(text, TakenTurn) for text, _ in rows)
    turns = [replace(t, observed=t.observed and replace(t.observed, **hidden)) for t in stored]
    is_busy = bool(rows and rows[-1][1] and rows[-1][1] > timezone.now())
    return (turns[:-1], turns[-1]) if is_busy and turns[-1].is_underway else (turns, None)


def connection_now(chat: Chat) -> Reconnection:
    """What has become of its connection since the revision that it talks to."""
    assistant = snapshot_of(chat.revision).definitions.automations[chat.case.automation]
    assert isinstance(assistant, Assistant)
    old, new = (
        _address(each.definitions, assistant.connection, chat.environment)
        for each in (snapshot_of(chat.revision), newest_snapshot(chat.project))
    )
    if old == new or chat.case.is_scripted:
        return Reconnection.SAME
    # A model or an agent is told the conversation anew each turn. A remote assistant keeps it.
    is_movable = old and new and old[0] == new[0] and not plays(old[0], Role.REMOTE)
    has_begun = any(not turn.error for turn in stored_turns(chat))
    unchanged = Automation.objects.filter(pk=chat.automation_id, content_hash=chat.content_hash)
    follows = new and (is_movable or not has_begun) and unchanged.exists()
    return Reconnection.FOLLOWS if follows else Reconnection.LOST


def _address(project: ParsedProject, name: str, environment: str) -> tuple[str, Context] | None:
    found = project.connection(name, environment) if environment in project.environments else None
    # Who may use it is asked of the newest draft anyway.
    settings = {k: v for k, v in found.settings.items() if k != "allowAiKeys"} if found else {}
    return (found.type, settings) if found else None


def stored_turns(chat: Chat) -> list[TakenTurn]:
    """For services, and never to be shown: `resume` may hold a remote conversation's token."""
    packed = chat.turns.order_by("number").values_list("packed", flat=True)
    return [unpack(text, TakenTurn) for text in packed]
