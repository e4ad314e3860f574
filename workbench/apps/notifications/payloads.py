"""A delivery as the body of a webhook, in each format. Whatever people wrote stays plain text."""

from collections.abc import Callable
from html import escape
from typing import Any

from workbench.apps.notifications.models import Delivery, WebhookFormat

Payload = dict[str, Any]

_OPEN = "Open in Casewright"


def _slack(delivery: Delivery, link: str) -> Payload:
    """A link and not a button, for which Slack wants an app that answers."""

    def plain(text: str) -> Payload:
        return {"type": "plain_text", "text": escape(text, quote=False), "emoji": False}

    headline = plain(_headline(delivery))
    texts = [headline, *([plain(delivery.note)] if delivery.note else [])]
    texts.append({"type": "mrkdwn", "text": f"<{escape(link)}|{_OPEN}>", "verbatim": True})
    blocks = [{"type": "section", "text": each} for each in texts]
    return {"text": headline["text"], "mrkdwn": False, "unfurl_links": False, "blocks": blocks}


def _teams(delivery: Delivery, link: str) -> Payload:
    """A TextRun, unlike a TextBlock, is not read as Markdown."""

    def plain(text: str, weight: str) -> Payload:
        # Two braces would begin a card's DATE or TIME function.
        run = {"type": "TextRun", "text": text.replace("{{", "{ { "), "weight": weight}
        return {"type": "RichTextBlock", "inlines": [run]}

    note = [plain(delivery.note, "Default")] if delivery.note else []
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [plain(_headline(delivery), "Bolder"), *note],
        "actions": [{"type": "Action.OpenUrl", "title": _OPEN, "url": link}],
    }
    kind = "application/vnd.microsoft.card.adaptive"
    attachment = {"contentType": kind, "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _json(delivery: Delivery, link: str) -> Payload:
    said = {"project": delivery.project.name, "text": delivery.text, "note": delivery.note}
    return {
        "type": delivery.event,
        "timestamp": delivery.created_at.isoformat().replace("+00:00", "Z"),
        "data": {**said, "url": link, **delivery.facts},
    }


def _headline(delivery: Delivery) -> str:
    return f"{delivery.project.name}: {delivery.text}"


PAYLOADS: dict[str, Callable[[Delivery, str], Payload]] = {
    WebhookFormat.SLACK: _slack,
    WebhookFormat.TEAMS: _teams,
    WebhookFormat.JSON: _json,
}
