"""The tree's rows of cases. Every live update draws them all, and a template is too slow."""

from html import escape
from typing import Any
from urllib.parse import quote

from django import template
from django.utils.safestring import SafeString, mark_safe

from workbench.web.place import Place, bench_url
from workbench.web.templatetags.ui import icon, status

register = template.Library()

_SCRIPTED = (
    '<span class="mark quiet scripted-mark" role="img" aria-label="scripted" '
    'title="Scripted: proves the guards, not the model">{}</span>'
)
_REPLAYED = (
    '<span class="mark quiet scripted-mark" role="img" aria-label="replayed" '
    'title="Replayed: a recording answered in the model’s place">{}</span>'
)


@register.simple_tag
def case_rows(place: Place, cases: list[Any], chosen: str) -> SafeString:
    """`cases` come from `with_verdicts`."""
    return mark_safe("".join(_row(place, case, chosen) for case in cases))


def _row(place: Place, case: Any, chosen: str) -> str:
    name, query = escape(case.case_id), f"?tab=tests&amp;case={quote(case.case_id, safe='')}"
    if case.automation_id == place.automation.pk:
        link = f'id="case-{case.position}" href="{query}" data-nav title="{name}"'
        link += ' aria-current="true"' if case.case_id == chosen else ""
    else:
        owner = escape(case.automation.name)
        path = escape(bench_url(place.project, case.automation.name))
        link = f'id="case-{case.automation_id}-{case.position}" href="{path}{query}" data-nav'
        link += f' title="{owner} / {name}"'
        name += f' <span class="muted small">{owner}</span>'
    mark = status(case.verdict, "mark")
    verdict = (
        f'<span class="row outdated">{mark}<span class="sr-only">(stale)</span></span>'
        if case.stale
        else f'<span class="row">{mark}</span>'
    )
    scripted = _SCRIPTED.format(icon("scroll-text")) if case.scripted else ""
    scripted = scripted or (_REPLAYED.format(icon("history")) if case.replayed else "")
    return (
        f'<a class="tree-item" {link}>{verdict}<span class="truncate">{name}</span>{scripted}</a>'
    )
