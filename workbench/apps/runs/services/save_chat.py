from typing import Any

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.models import Chat
from workbench.apps.runs.queries.chats import stored_turns
from workbench.apps.runs.services.save_as_test import SavedCase, add_test, case_name
from workbench.apps.runs.services.start_chat import Opening
from workbench.core.formats.cases import read_case
from workbench.core.model.cases import Case
from workbench.core.testing.capture_chat import ChatPicks, capture_chat, default_chat_picks


def save_chat(
    actor: Actor,
    chat: Chat,
    case_id: str,
    picks: ChatPicks | None = None,
    suite: str = "saved",
    pinned: tuple[str, ...] = (),
    mocks: list[Any] | None = None,
) -> SavedCase:
    """Write a case that expects what was seen in the chat. Nothing is said again.

    `mocks` are the chat's, as they have been edited since.
    """
    require(actor, chat.project, Right.EDIT, chat.automation)
    return add_test(actor, chat.automation, chat_case(chat, case_id, picks, pinned, mocks), suite)


def chat_case(
    chat: Chat,
    case_id: str,
    picks: ChatPicks | None = None,
    pinned: tuple[str, ...] = (),
    mocks: list[Any] | None = None,
) -> Case:
    turns = [turn for turn in stored_turns(chat) if not turn.error]
    if not turns:
        raise Invalid("The assistant has not answered yet, so there is nothing to save.")
    seen = [turn.observed for turn in turns if turn.observed]
    definitions = snapshot_of(chat.revision).definitions
    picks = picks or default_chat_picks(definitions, chat.case.automation, seen)
    typed = read_case(definitions, chat.case.automation, Opening(mocks=mocks).document()).mocks
    return capture_chat(
        definitions,
        msgspec.structs.replace(chat.case, steps=tuple(turn.step for turn in turns)),
        seen,
        case_name(case_id),
        picks,
        pinned,
        None if mocks is None else typed,
    )
