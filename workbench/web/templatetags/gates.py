"""How a gate and its reasons are drawn."""

from collections.abc import Mapping
from uuid import UUID

from django import template
from django.utils.html import format_html

from workbench.apps.projects.models import Automation
from workbench.apps.releases.gate import Gate
from workbench.apps.runs.models import Target
from workbench.web.releases_checklist import fix_of, stage_of
from workbench.web.templatetags.ui import STATUSES, icon

register = template.Library()
register.filter("stage", stage_of)
register.filter("fix", fix_of)


@register.filter
def target_status(target: Target) -> str:
    """Of this automation's share of the run, whatever became of the others'."""
    if target.run.status != "finished":
        return str(target.run.status)
    if target.green:
        return "passed"
    return "failed" if target.failed or target.error else "unproven"


@register.simple_tag
def gate_badge(gates: Mapping[UUID, Gate], automation: Automation) -> str:
    """Beside a verdict. A draft is usually not ready, so that is drawn without alarm."""
    if (gate := gates.get(automation.pk)) is None:
        return ""
    symbol, word, tone = STATUSES[stage_of(gate)]
    return format_html(
        '<span class="badge {}" title="{}">{}<span class="narrow-hidden">{}</span></span>',
        "" if tone == "warn" else tone,
        " ".join(reason.message for reason in gate.reasons) or word,
        icon(symbol),
        word,
    )
