"""Save as test, for a conversation: tick what matters in it."""

import re
from collections.abc import Mapping, Sequence

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.runs.queries.chats import turns_of
from workbench.apps.runs.services.save_chat import save_chat
from workbench.core.language.values import show
from workbench.core.model.channels import Channel
from workbench.core.model.observation import How, Observation
from workbench.core.testing.capture_chat import (
    ChatPicks,
    default_chat_picks,
    pinnable_calls,
    saw_all_calls,
    stopped_call,
    was_tried,
)
from workbench.web.bench.save_test import show_saved
from workbench.web.chat.pane import named_chat, observed_in, read_opening
from workbench.web.chat.setup import require_assistant
from workbench.web.place import Place, in_place

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_LISTS = ("tools", "citations", "topics", "contains")
OFFERED_PHRASES = 8


class TickGroup(msgspec.Struct, frozen=True):
    field: str
    title: str
    names: Sequence[str]
    ticked: Sequence[str] = ()
    details: Mapping[str, Sequence[str]] = {}

    @property
    def boxes(self) -> list[tuple[str, bool, str]]:
        """Each name, whether it starts ticked, and what is shown beside it."""
        return [(n, n in self.ticked, ", ".join(self.details.get(n, ()))) for n in self.names]


@in_place
@require_http_methods(["GET", "POST"])
def save(request: HttpRequest, place: Place) -> HttpResponse:
    require_assistant(place)
    form = request.POST
    place.require(Right.EDIT)
    chat = named_chat(place, form if request.method == "POST" else request.GET)
    seen = observed_in(turns_of(place.actor, chat))
    if not seen:
        raise Invalid("There is nothing to save yet. Send a message first.")
    is_remote = place.loaded.is_remote(place.automation.name, chat.environment)
    if request.method == "GET":
        context = {"place": place, "chat": chat, "is_remote": is_remote}
        return render(request, "chat/save.html", context | _offered(place, seen))
    ticked = {name: tuple(filter(str.strip, form.getlist(name))) for name in _LISTS}
    picks = ChatPicks(**ticked, scripted="scripted" in form)
    pinned = tuple(form.getlist("pinned"))
    # The Runner's setup comes along, if the dialog was opened over it.
    mocks = (read_opening(form).mocks or []) if "roles" in form else None
    case_id = form.get("case-id", "").strip()
    saved = save_chat(place.actor, chat, case_id, picks, pinned=pinned, mocks=mocks)
    # Running it would use the other side's real tools once more.
    if not is_remote:
        place.run_case(saved.case_id, chat.environment)
    return show_saved(place, saved)


def _offered(place: Place, seen: list[Observation]) -> dict[str, object]:
    ticked = default_chat_picks(place.loaded, place.automation.name, seen)
    replies = "\n".join(each.reply or "" for each in reversed(seen))
    phrases = list(dict.fromkeys(filter(None, map(str.strip, _SENTENCE_END.split(replies)))))
    calls = [call for each in seen for call in each.calls]
    made = list(dict.fromkeys(call.name for call in calls if call.how is not How.BLOCKED))
    tried = {name for name in place.loaded.automations if was_tried(name, *seen)}
    idle = [name for name in place.loaded.uses(place.automation.name) if name not in tried]
    unseen = [each.sight(Channel.CALLS).why for each in seen if not saw_all_calls(each)]
    inputs: dict[str, list[str]] = {}
    for call in (call for each in seen for call in pinnable_calls(each)):
        inputs.setdefault(call.name, []).append(show(call.inputs, 120))
    groups = (
        TickGroup("tools", "Tools that it uses", made, ticked.tools),
        TickGroup("pinned", "Calls that must have the same inputs", list(inputs), details=inputs),
        TickGroup(
            "tools",
            "Tools that it must not use",
            idle if len(unseen) < len(seen) else (),
            ticked.tools,
        ),
        TickGroup("citations", "What it cites", ticked.citations, ticked.citations),
        TickGroup("topics", "Topics", ticked.topics, ticked.topics),
        TickGroup("contains", "Phrases in its replies", phrases[:OFFERED_PHRASES]),
    )
    return {
        "groups": [group for group in groups if group.names],
        "stopped": list(dict.fromkeys(call.name for call in map(stopped_call, seen) if call)),
        # They have no box of their own, and are denied in the turns that did not try them.
        "only_tried": [name for name in ticked.tools if name in tried and name not in made],
        "unseen": list(dict.fromkeys(unseen)),
        "is_partly_seen": len(unseen) < len(seen),
    }
