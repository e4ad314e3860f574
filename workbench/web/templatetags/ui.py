"""The design system's tags: icons, fields, statuses and times."""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

from django import template
from django.forms import BoundField
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from workbench.core.language.values import Value, show

register = template.Library()

# Verdicts, rows, runs and truths: each is an icon, a word and a colour.
STATUSES = {
    "passed": ("circle-check", "Passed", "good"),
    "failed": ("circle-x", "Failed", "bad"),
    "error": ("octagon-alert", "Error", "bad"),
    "soft": ("triangle-alert", "Soft", "warn"),
    "incomplete": ("circle-help", "Incomplete", "warn"),
    "skipped": ("circle-slash", "Skipped", "quiet"),
    "pass": ("check", "Pass", "good"),
    "fail": ("x", "Fail", "bad"),
    "warn": ("triangle-alert", "Warning", "warn"),
    "notes": ("sticky-note", "Note", "quiet"),
    "skip": ("circle-slash", "Skipped", "quiet"),
    "unjudged": ("eye-off", "Cannot be judged", "warn"),
    "flaky": ("refresh-cw", "Flaky", "warn"),
    "queued": ("clock", "Queued", "accent"),
    "running": ("loader-circle", "Running", "accent"),
    "cancelled": ("ban", "Cancelled", "quiet"),
    "interrupted": ("octagon-alert", "Interrupted", "bad"),
    "waiting": ("clock", "Waiting", "accent"),
    "sending": ("loader-circle", "Sending", "accent"),
    "sent": ("circle-check", "Sent", "good"),
    "completed": ("circle-check", "Completed", "good"),
    "timed-out": ("clock", "Timed out", "bad"),
    "erased": ("trash-2", "Erased", "quiet"),
    "stalled": ("triangle-alert", "Stalled", "warn"),
    "ran": ("circle-check", "Ran", "good"),
    "dry-run": ("eye", "Dry run", "quiet"),
    "unproven": ("circle-help", "No proof", "warn"),
    "compared": ("git-compare-arrows", "Compared", "quiet"),
    "better": ("arrow-up", "Better", "good"),
    "worse": ("arrow-down", "Worse", "bad"),
    "not-shown": ("circle-help", "No difference shown", "quiet"),
    "stale": ("history", "Stale", "warn"),
    "problems": ("circle-alert", "Problems", "bad"),
    "not-run": ("circle-dashed", "Not run", "quiet"),
    "no-cases": ("circle-dashed", "No cases", "quiet"),
    "published": ("tag", "Published", "accent"),
    "promoted": ("tag", "Promoted", "accent"),
    "ready": ("upload", "Ready", "good"),
    "unguarded": ("upload", "Unproven", "warn"),
    "failing": ("circle-x", "Failing", "bad"),
    "in-review": ("users", "In review", "accent"),
    "blocked": ("lock", "Blocked", "warn"),
    "met": ("circle-check", "Met", "good"),
    "not-required": ("circle-minus", "Not required", "quiet"),
    "not-checked": ("circle-dashed", "Not checked", "quiet"),
    "approved": ("circle-check", "Approved", "good"),
    "rejected": ("circle-x", "Rejected", "bad"),
    "outdated": ("history", "Outdated", "warn"),
    "unmet": ("circle-x", "Lacking", "warn"),
    "proved": ("circle-check", "Proved", "good"),
    "tested": ("flask-conical", "Tested", "accent"),
    "broken": ("circle-x", "Broken", "bad"),
    "not-decided": ("circle-help", "Not decided", "warn"),
    "covered": ("circle-check", "Covered", "good"),
    "gaps": ("eye-off", "Gaps", "warn"),
    "unmatched": ("circle-x", "Never matched", "bad"),
    "dead": ("ban", "Cannot match", "warn"),
    "off": ("ban", "Off", "quiet"),
    "true": ("check", "True", "good"),
    "false": ("x", "False", "bad"),
    "unknown": ("circle-help", "Unknown", "warn"),
}
TIERS = {
    "read-only": ("eye", "quiet"),
    "soft": ("undo-2", "accent"),
    "hard": ("triangle-alert", "warn"),
    "irreversible": ("octagon-alert", "bad"),
}


# A list of cases draws the same few of these hundreds of times.
@register.simple_tag
@lru_cache(maxsize=512)
def icon(name: str, classes: str = "") -> SafeString:
    return format_html(
        '<svg class="icon {}" aria-hidden="true"><use href="{}#{}"/></svg>',
        classes,
        static("vendor/lucide/sprite.svg"),
        name,
    )


@register.filter
def first_line(message: str) -> str:
    return message.strip().partition("\n")[0]


@register.filter
def before_traceback(message: str) -> str:
    """An error is a sentence, and after a blank line whatever the user's program said."""
    return message.partition("\n\n")[0]


@register.filter
def traceback(message: str) -> str:
    rest = message.partition("\n\n")[2].strip("\n")
    return rest and format_html('<pre class="traceback">{}</pre>', rest)


@register.simple_tag
@lru_cache(maxsize=512)
def status(name: str, look: str = "status") -> SafeString:
    """`look` is "status" (icon and word), "badge" (the same in a pill) or "mark" (icon alone)."""
    symbol, word, tone = STATUSES[str(name or "not-run")]
    drawn = icon(symbol, "spin" if name == "running" else "")
    if look == "mark":
        return format_html(
            '<span class="mark {}" role="img" aria-label="{}" title="{}">{}</span>',
            *(tone, word, word, drawn),
        )
    return format_html('<span class="{} {}">{}{}</span>', look, tone, drawn, word)


@register.inclusion_tag("ui/field.html")
def field(
    bound: BoundField, label: str, hint: str = "", fault: str = "", look: str = "", **attrs: Any
) -> dict[str, str]:
    """A form's field under its label. `look` adds classes; the rest are HTML attributes."""
    attrs |= {"class": f"input {look}".strip(), "id": False, "aria-invalid": bool(fault) and "true"}
    return {"control": bound.as_widget(attrs=attrs), "label": label, "hint": hint, "fault": fault}


@register.simple_tag
def tier(name: str) -> SafeString:
    symbol, tone = TIERS[str(name)]
    return format_html('<span class="badge {}">{}{}</span>', tone, icon(symbol), name)


@register.filter
def tone(name: str) -> str:
    return STATUSES[str(name or "not-run")][2]


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"


@register.filter
def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return ""
    if milliseconds < 1:
        return "<1 ms"
    if milliseconds < 1000:
        return f"{milliseconds:.0f} ms"
    seconds = milliseconds / 1000
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {seconds % 60:.0f} s"


@register.filter
def ago(moment: datetime | None) -> str:
    """A time as "5 min ago". The page's script keeps it current and adds the local time."""
    if moment is None:
        return ""
    minutes = int((timezone.now() - moment).total_seconds() // 60)
    if minutes < 1:
        words = "just now"
    elif minutes < 60:
        words = f"{minutes} min ago"
    elif minutes < 24 * 60:
        words = f"{minutes // 60} h ago"
    else:
        words = f"{moment.day} {moment:%b %Y}"
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), words)


@register.filter
def shown(value: Value) -> str:
    """A value for people: text is quoted, so that "10" and 10 can be told apart."""
    return show(value, 2000)


@register.filter
def coded(message: str) -> SafeString:
    """The core's messages are also read in a terminal, so they put code between backticks."""
    return mark_safe(re.sub(r"`([^`\n]+)`", r'<code class="token">\1</code>', escape(message)))


@register.filter
def pairs(mapping: Mapping[str, Value]) -> list[tuple[str, Value]]:
    """In a template, `mapping.items` would find a user's own key named "items" first."""
    return list(mapping.items())
