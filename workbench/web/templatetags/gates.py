"""How a gate and its reasons are drawn."""

from collections.abc import Mapping
from uuid import UUID

from django import template
from django.utils.html import format_html

from workbench.apps.projects.models import Automation
from workbench.apps.releases.gate import Gate
from workbench.web.releases.checklist import fix_of, stage_of
from workbench.web.templatetags.ui import STATUSES, icon

register = template.Library()
register.filter("stage", stage_of)
register.filter("fix", fix_of)


@register.simple_tag
def gate_badge(gates: Mapping[UUID, Gate], automation: Automation) -> str:
    """Beside a verdict. A draft is usually not ready, so that is drawn without alarm."""
    if (gate := gates.get(automation.pk)) is None:
        return ""
    symbol, word, tone = STATUSES[stage_of(gate)]
    return format_html(
        '<span class="badge {}" title="{}">{}{}</span>',
        "" if tone == "warn" else tone,
        " ".join(reason.message for reason in gate.reasons) or word,
        icon(symbol),
        word,
    )
