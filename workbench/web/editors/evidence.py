"""An assistant's evidence: where each piece stands, reviewing it, and the form over its JSON."""

import json
import re
from functools import partial
from itertools import pairwise

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.evidence import EvidenceFile, EvidenceState, list_evidence
from workbench.apps.projects.services.review_evidence import review_evidence
from workbench.core.language.values import as_text
from workbench.web.answers import announce
from workbench.web.editors.editor import FormEditor, Parts
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.widgets import Field, Group
from workbench.web.forms import OneOf, PlainForm, TextField
from workbench.web.place import Place, find_place, in_place

# What brings evidence to each state, and what is said afterwards.
_VERBS = {
    EvidenceState.ACTIVE: ("Promote", "Promoted"),
    EvidenceState.DISABLED: ("Disable", "Disabled"),
    EvidenceState.ARCHIVED: ("Archive", "Archived"),
}
_TONES = {EvidenceState.ACTIVE: "good", EvidenceState.CANDIDATE: "warn"}
_FIELDS = {
    "key": ("Key", "text", "half"),
    "title": ("Title", "text", "half"),
    "when": ("When", "area", "full"),
    "expectedBehavior": ("The assistant should", "area", "full"),
}
_NOTE = "A saved change reaches the model once a reviewer promotes it."
_TOKEN = re.compile(r"""("(?:[^"\\]|\\.)*")(\s*:\s*)?|[{}\[\]]""")


class ReviewForm(PlainForm):
    path = TextField(strip=False)
    digest = TextField()
    state = OneOf(_VERBS, "Choose Promote, Disable or Archive.", coerce=EvidenceState)


def evidence_of(place: Place) -> dict[str, object]:
    """Every field is shown, since every field reaches the model once it is promoted."""
    shown = []
    for each in list_evidence(place.actor, place.project, place.automation):
        data = each.evidence.data if each.evidence else {}
        facts = [(key, as_text(value)) for key, value in data.items() if key != "title"]
        shown.append((each, _TONES.get(each.state, ""), facts, _choices(place, each)))
    return {"evidence": shown}


def _choices(place: Place, file: EvidenceFile) -> list[tuple[str, str]]:
    """Each button's label, and what it sends."""
    return [
        (verb, json.dumps({"path": file.path, "digest": file.digest, "state": state}))
        for state, (verb, _) in _VERBS.items()
        if state != file.state
        and (file.may_promote if state is EvidenceState.ACTIVE else Right.REVIEW in place.rights)
    ]


@require_POST
@in_place
def review(request: HttpRequest, place: Place) -> HttpResponse:
    """Answers with the list alone, so that unsaved edits around it stay."""
    place.require(Right.REVIEW)
    path, digest, state = ReviewForm(request.POST).cleaned().values()
    message, tone = f"{_VERBS[state][1]} {path.rpartition('/')[2]}", "good"
    try:
        review_evidence(place.actor, place.project, path, state, digest)
    except Conflict as conflict:
        message, tone = conflict.message, "bad"
    now = find_place(place.actor, place.project.name, place.automation.name)
    response = render(request, "editors/evidence.html", {"place": now, **evidence_of(now)})
    return announce(response, message, tone=tone)


class EvidenceEditor(FormEditor):
    def obstacle(self) -> str:
        try:
            _texts(self.draft.text)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return f"It is not one JSON object with text for {', '.join(_FIELDS)}."
        return ""

    def parts(self, text: str) -> Parts:
        shown: list[Field] = []
        for key, value in _texts(text).items():
            label, kind, style = _FIELDS[key]
            kind = "area" if "\n" in value else kind
            change = partial(_changed, key)
            shown.append(Field(kind, f"f.{key}:value", label, value, change, style=style))
        notes = [_NOTE]
        if others := [key for key in _members(text) if key not in _FIELDS]:
            notes.append(f"Kept as written, and edited in the JSON: {', '.join(others)}")
        return {"form": [Group("fields", shown), *map(fields.note, notes)]}


def _members(text: str) -> dict[str, msgspec.Raw]:
    """Left as they are written, so that no number is spelled anew."""
    return msgspec.json.decode(text, type=dict[str, msgspec.Raw])


def _texts(text: str) -> dict[str, str]:
    members = _members(text)
    return {key: msgspec.json.decode(members.get(key, b'""'), type=str) for key in _FIELDS}


def _changed(key: str, text: str, entered: str) -> str:
    if (span := _span(text, key)) is not None:
        return text[: span[0]] + msgspec.json.encode(entered.strip()).decode() + text[span[1] :]
    changed = msgspec.json.encode({**_members(text), key: entered.strip()})
    return msgspec.json.format(changed, indent=2).decode() + "\n"


def _span(text: str, key: str) -> tuple[int, int] | None:
    """Where the text of that top-level key is written. The last counts, as it does when read."""
    depth, found = 0, None
    for token, following in pairwise(_TOKEN.finditer(text)):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if depth == 1 and token[2] and msgspec.json.decode(token[1]) == key:
            found = following.span()
    return found
