"""What an agent is told about what an assistant did."""

from typing import Any

from workbench.apps.runs.models import Chat
from workbench.apps.runs.queries.chats import Turn
from workbench.core.expectations.calls import called
from workbench.core.model.conversation import Blind
from workbench.core.model.observation import How, Observation


def seen_in(observed: Observation) -> dict[str, Any]:
    """What the assistant said nothing of is null, since an empty list would claim too much."""
    used = {
        Blind.TOOLS: called(observed),
        Blind.TOPICS: observed.topics,
        Blind.CITATIONS: observed.citations,
    }
    return {
        "lifecycleState": observed.lifecycle_state,
        "reply": observed.reply,
        **{what.value: None if what in observed.unjudged else list(used[what]) for what in used},
        "blocked": [call.name for call in observed.calls if call.how is How.BLOCKED],
        "calls": observed.field("calls"),
        "waiting": observed.waiting,
        "errors": observed.errors,
        "scripted": observed.scripted,
        "usage": observed.usage,
    }


def uses_line(seen: dict[str, Any]) -> str:
    def names(found: list[str] | None) -> str:
        return "not reported" if found is None else ", ".join(found) or "none"

    kinds = [*(what.value for what in Blind), *(["blocked"] if seen["blocked"] else [])]
    script = " Scripted: no model was asked." if seen["scripted"] else ""
    return "; ".join(f"{kind}: {names(seen[kind])}" for kind in kinds) + f".{script}"


def about_turn(chat: Chat, turn: Turn) -> dict[str, Any]:
    return {
        "chat": chat.pk,
        "turn": turn.number,
        "message": turn.step.input.message,
        "error": turn.error or None,
        "observed": seen_in(turn.observed) if turn.observed else None,
    }


def turn_text(turn: Turn) -> str:
    observed = turn.observed
    if turn.error or observed is None:
        return f"That turn could not run: {turn.error}"
    lines = [
        f"Reply: {observed.reply}" if observed.reply else "No reply.",
        f"The turn ended in {observed.lifecycle_state}. {uses_line(seen_in(observed))}",
        *observed.errors,
    ]
    if observed.waiting:
        lines.append(f"It waits on {observed.waiting.key}: {observed.waiting.prompt}")
    return "\n".join(lines)
