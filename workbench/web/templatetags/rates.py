"""How pass rates are drawn: as words, and as a point within its interval."""

from decimal import Decimal

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from workbench.apps.runs.queries.variants import GridCell
from workbench.core.testing.rates import VariantRates, percent, span

register = template.Library()
register.filter("percent", percent)
register.filter("span", span)

_MOST_K = 4


@register.filter
def curve(rates: VariantRates) -> list[tuple[int, float]]:
    """pass^k for each k past the first, which is the rate. Of many, the first few and the last."""
    points = list(enumerate(rates.pass_k, 1))[1:]
    return points if len(points) <= _MOST_K else [*points[: _MOST_K - 1], points[-1]]


@register.filter
def amount(cost: Decimal) -> str:
    return f"{round(cost, 6).normalize():,f}"


@register.filter
def cell_status(cell: GridCell) -> str:
    if not cell.tries:
        return "skipped"
    if cell.passed == cell.tries:
        return "passed"
    return "error" if cell.errors else "flaky" if cell.passed else "failed"


@register.simple_tag
def interval_plot(rates: VariantRates, base: VariantRates) -> SafeString:
    """On a scale from 0 to 100%, with base's rate as a line to read the others against."""
    if rates.pass_rate is None:
        return SafeString()
    low, high, rate, mark = (
        f"{100 * each:.1f}%" for each in (*rates.interval, rates.pass_rate, base.pass_rate or 0)
    )
    return format_html(
        '<svg class="interval" role="img" aria-label="{} passes {}, and likely {}">'
        '<line class="scale" x1="0" x2="100%" y1="50%" y2="50%"/>'
        '<line class="base" x1="{mark}" x2="{mark}" y1="0" y2="100%"/>'
        '<line class="span" x1="{low}" x2="{high}" y1="50%" y2="50%"/>'
        '<circle cx="{rate}" cy="50%" r="5"/></svg>',
        *(rates.name, percent(rates.pass_rate), span(rates.interval)),
        mark=mark,
        low=low,
        high=high,
        rate=rate,
    )
