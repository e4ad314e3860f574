"""One turn of a chat. It is taken in the request, and any process can take the next."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Q
from msgspec.structs import replace

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, announce
from workbench.apps.projects.snapshots import newest_snapshot, snapshot_of
from workbench.apps.runs.models import Chat
from workbench.apps.runs.outside import Starter, world_for
from workbench.apps.runs.queries.chats import (
    Reconnection,
    TakenTurn,
    connection_now,
    stored_turns,
    turns_of,
)
from workbench.core.formats.cases import read_case
from workbench.core.language.codec import pack
from workbench.core.model.cases import CaseStep
from workbench.core.model.effects import CannotRun, Halt
from workbench.core.model.observation import Observation, State
from workbench.core.testing.chatting import continue_chat, decided
from workbench.infra.leases import LeaseFields, lapsed

MOST_TURNS = 100
LONGEST_MESSAGE = 100_000
_CUT_OFF = "The server stopped before the assistant had answered."
_LEASES = LeaseFields(due="busy_until")

Entries = Sequence[Mapping[str, Any]]


def say(
    actor: Actor, chat: Chat, message: str = "", answers: Entries = (), approvals: Entries = ()
) -> TakenTurn:
    """With no message, the answers and approvals are for the last turn, which goes on from them."""
    _require_starter(actor, chat)
    if not (message.strip() or answers or approvals):
        raise Invalid("Write a message first.")
    if len(message) > LONGEST_MESSAGE:
        raise Invalid(f"A message is at most {LONGEST_MESSAGE:,} characters.", code="too-large")
    step = _step(chat, message, answers, approvals)
    with _alone(chat):
        stored = stored_turns(chat)
        earlier = [turn for turn in stored if not turn.error]
        if len(stored) >= MOST_TURNS:
            raise Invalid(f"A chat has at most {MOST_TURNS} turns. Start a new one.")
        _follow_connection(chat)
        waiting = waited = None
        if not message.strip():
            waiting = _waiting(earlier)
            earlier.pop()
            waited = waiting.observed
            assert waited is not None
            step = decided(snapshot_of(chat.revision).definitions, waiting.step, waited, step)
        number = stored[-1].number + 1 if stored else 1
        begun = TakenTurn(number, step, error=_CUT_OFF, is_underway=True, is_resumed=bool(waiting))
        chat.turns.create(number=number, packed=pack(begun))
        turn = _take(actor, chat, earlier, TakenTurn(number, step), waited)
        if waiting and not turn.error:
            turn = replace(turn, number=waiting.number)
        with transaction.atomic():
            chat.turns.filter(number=turn.number).update(packed=pack(turn))
            chat.turns.filter(number__gt=turn.number).delete()
    if chat.suggestion_id:
        announce(chat.project_id, Topic.RUNS, chat.suggestion_id)
    return next(each for each in turns_of(actor, chat) if each.number == turn.number)


def answer(actor: Actor, chat: Chat, value: Any) -> TakenTurn:
    """Answer the question that the last turn ended on, or approve (True) or reject its call."""
    _require_starter(actor, chat)
    observed = _waiting([turn for turn in stored_turns(chat) if not turn.error]).observed
    assert observed is not None
    assert observed.waiting is not None
    key = observed.waiting.key
    if observed.lifecycle_state is State.APPROVAL_REQUIRED:
        return say(actor, chat, approvals=[{"when": {"capability": key}, "value": value}])
    # A live model invents its keys, and may choose another when this is run as a case.
    is_fixed = observed.waiting.missing or observed.scripted
    when = {"when": {"questionKey": key}} if is_fixed else {}
    return say(actor, chat, answers=[{**when, "value": value}])


def _require_starter(actor: Actor, chat: Chat) -> None:
    require(actor, chat.project, Right.TEST, chat.automation)
    if (chat.started_by_id, chat.by_ai) != (actor.user.pk, actor.is_ai):
        raise Forbidden("Only whoever started a chat can go on with it. Start one of your own.")


def _waiting(turns: list[TakenTurn]) -> TakenTurn:
    if not (turns and turns[-1].observed and turns[-1].observed.waiting):
        raise Conflict("The assistant is not waiting for an answer.", code="not-waiting")
    return turns[-1]


def _step(chat: Chat, message: str, answers: Entries, approvals: Entries) -> CaseStep:
    entries = {"answers": list(answers), "approvals": list(approvals)}
    document = {"input": {"message": "…"}} | {key: v for key, v in entries.items() if v}
    definitions = snapshot_of(chat.revision).definitions
    (step,) = read_case(definitions, chat.case.automation, document).steps
    return replace(step, input=replace(chat.case.steps[0].input, message=message))


def _follow_connection(chat: Chat) -> None:
    """Nothing is ever sent to an address that has since been corrected."""
    newest = chat.project.revisions.defer("changed").latest("number")
    found = connection_now(chat)
    if found is Reconnection.LOST:
        message = "The assistant's connection has changed since this chat began. Start a new one."
        raise Conflict(message, code="changed-since")
    if found is Reconnection.FOLLOWS:
        chat.revision = newest
        chat.save(update_fields=["revision"])


def _take(
    actor: Actor, chat: Chat, earlier: list[TakenTurn], turn: TakenTurn, waited: Observation | None
) -> TakenTurn:
    pinned, newest = snapshot_of(chat.revision), newest_snapshot(chat.project)
    # A chat can stay open for days, and evidence that was withdrawn meanwhile has no place in it.
    revision = replace(pinned, evidence=pinned.evidence & newest.evidence)
    case = replace(chat.case, steps=tuple(each.step for each in (*earlier, turn)))
    world = world_for(chat.project, revision, case.automation, chat.environment, Starter.of(actor))
    seen = [each.observed for each in earlier if each.observed]
    try:
        observed = continue_chat(revision.definitions, case, seen, world, waited)
        return replace(turn, observed=observed)
    except Halt as halt:
        missing = halt.missing_mock if isinstance(halt, CannotRun) else None
        error = world.mask(str(halt))
        return replace(turn, observed=halt.observed, error=error, missing_mock=missing)
    finally:
        world.close()


@contextmanager
def _alone(chat: Chat) -> Iterator[None]:
    """Two turns at once would each go on from a conversation that the other is changing."""
    free = Q(busy_until=None) | lapsed("busy_until")
    if (lease := _LEASES.take(Chat.objects.filter(pk=chat.pk), free)) is None:
        raise Conflict("The assistant is still answering. Wait for it.", code="still-running")
    try:
        with lease.kept_alive():
            yield
    finally:
        lease.release()
