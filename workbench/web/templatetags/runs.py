"""How runs and standings are drawn: their status, their counts and their trend."""

from collections.abc import Sequence

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from workbench.apps.runs.models import ActionRun, Target, TestRun
from workbench.apps.runs.queries.standing import Standing
from workbench.core.model.observation import Usage
from workbench.core.model.results import Counts, Row, RowStatus
from workbench.web.outcome import KeyValue, key_values
from workbench.web.templatetags.ui import STATUSES, icon

register = template.Library()

TREND_LENGTH = 12


def _verdict(counts: Counts, green: bool) -> str:
    if green:
        return "passed"
    return "failed" if counts.failed or counts.error else "unproven"


@register.filter
def run_status(run: TestRun) -> str:
    if run.status != "finished":
        return str(run.status)
    return "compared" if run.is_comparison else _verdict(run.counts, run.green)


@register.filter
def target_status(target: Target) -> str:
    """Of this automation's share of the run, whatever became of the others'."""
    if target.run.status != "finished" or target.variant:
        return run_status(target.run)
    return _verdict(target.counts, target.green)


@register.filter
def action_status(run: ActionRun) -> str:
    """Never "passed": a run by hand is judged against nothing."""
    if run.status != "finished":
        return str(run.status)
    if not run.succeeded:
        return "failed"
    return "dry-run" if run.dry else "ran"


@register.filter
def row_status(row: Row) -> str:
    blind = row.status is RowStatus.SKIP and "cannot be judged" in row.message.lower()
    return "unjudged" if blind else str(row.status)


@register.filter
def spent(usage: Usage) -> str:
    """A price is in the connection's own currency, so a cost has no sign."""
    counted = {"in": usage.input_tokens, "out": usage.output_tokens}
    tokens = ", ".join(f"{n:,} {way}" for way, n in counted.items() if n is not None)
    cost = "" if usage.cost is None else f"cost {round(usage.cost, 6).normalize():,f}"
    return " · ".join(filter(None, (tokens and f"tokens {tokens}", cost)))


@register.filter
def failures(run: ActionRun) -> list[str]:
    errors = run.observed.errors if run.observed else []
    return errors or ([run.message] if run.message and not run.succeeded else [])


@register.filter
def outputs(run: ActionRun) -> list[KeyValue]:
    return key_values(run.observed) if run.observed else []


@register.filter
def standing_status(standing: Standing) -> str:
    if standing.latest and standing.state in ("green", "not-green"):
        return _verdict(standing.latest.counts, standing.state == "green")
    return str(standing.state)


@register.filter
def tally(counts: Counts) -> str:
    named = {
        "passed": counts.passed,
        "failed": counts.failed,
        "with an error": counts.error,
        "incomplete": counts.incomplete,
        "soft": counts.soft,
        "skipped": counts.skipped,
    }
    return " · ".join(f"{number:,} {word}" for word, number in named.items() if number)


@register.filter
def run_tally(run: TestRun) -> str:
    """A comparison's verdicts belong to different variants, so their sums would mislead."""
    if run.is_comparison:
        return f"{run.done - run.skipped:,} of {run.planned:,} tries made"
    return tally(run.counts)


@register.filter
def scope(run: TestRun) -> str:
    """What was run, in a few words."""
    name = run.automation.name if run.automation else "Whole project"
    if run.is_comparison:
        base, *others = run.request.variants
        what = f"{', '.join(others)} against {base}" if others else f"the pass rate of {base}"
        return f"{name}: {what}{'' if run.request.takes_all else ', some cases'}"
    if run.is_full:
        return name
    cases = run.selection.cases
    return f"{name} / {next(iter(cases))}" if len(cases) == 1 else f"{name}, some cases"


@register.filter
def elapsed(run: TestRun) -> float | None:
    return (run.finished_at - run.created_at).total_seconds() * 1000 if run.finished_at else None


@register.simple_tag
def verdict_icon(verdict: str) -> SafeString:
    """For a link that says the verdict in its own label."""
    return icon(STATUSES[verdict][0])


@register.simple_tag
def meter(counts: Counts, planned: int = 0) -> SafeString:
    """Drawn as SVG, because the content security policy allows no style attribute."""
    parts = {
        "good": counts.passed,
        "warn": counts.soft + counts.incomplete,
        "quiet": counts.skipped,
        "bad": counts.failed + counts.error,
    }
    whole = max(planned, counts.total, 1)
    # One failure among ten thousand must still show.
    widths = {tone: max(100 * number / whole, 3) for tone, number in parts.items() if number}
    scale = 100 / max(sum(widths.values()), 100)
    bars, left = [], 0.0
    for tone, width in widths.items():
        bars.append((tone, f"{left:.2f}", f"{width * scale:.2f}"))
        left += width * scale
    return format_html(
        '<svg class="meter" viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true">'
        "{}</svg>",
        format_html_join("", '<rect class="{}" x="{}" width="{}" height="1"/>', bars),
    )


@register.simple_tag
def trend(targets: Sequence[Target]) -> SafeString:
    """A bar for each full run, oldest first, as tall as the share of its cases that passed."""
    tones = {"passed": "good", "failed": "bad", "unproven": "warn"}
    bars = [("quiet", 7 * at, 15, 3, "") for at in range(TREND_LENGTH - len(targets))]
    for at, target in enumerate(targets, len(bars)):
        height = 6 + round(12 * target.counts.passed / max(target.counts.total, 1))
        tone = tones[_verdict(target.counts, target.green)]
        bars.append((tone, 7 * at, 18 - height, height, tally(target.counts)))
    green = sum(target.green for target in targets)
    bar = '<rect class="{}" x="{}" y="{}" width="5" height="{}" rx="1.5"><title>{}</title></rect>'
    return format_html(
        '<svg class="trend" width="82" height="18" role="img" aria-label="{}">{}</svg>',
        f"{green} of the last {len(targets)} runs were green" if targets else "No runs yet",
        format_html_join("", bar, bars),
    )
