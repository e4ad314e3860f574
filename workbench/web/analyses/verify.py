"""The Verify tab: what is wrong with the rules, and what the tests would miss."""

import msgspec
from django.http import HttpRequest
from django.template.loader import render_to_string

from workbench.apps.analyses.kinds import AnalysisKind
from workbench.apps.analyses.models import Analysis
from workbench.apps.analyses.queries import latest_analysis
from workbench.core.analysis.reports import Finding, Mutation, Severity, Verification
from workbench.core.model.definitions import Kind, RuleSet
from workbench.web.analyses.overlays import overlay_of
from workbench.web.analyses.witness import Witness, of_scenario, witness_url
from workbench.web.place import Place

LISTED_FINDINGS = 100
_ABOUT_CASES = ("untested", "wording-only")


class FindingRow(msgspec.Struct, frozen=True):
    finding: Finding
    where: str
    url: str
    witness: Witness | None


def verify_pane(request: HttpRequest, place: Place, *, is_live: bool = False) -> str:
    verified, mutated, generated = (
        latest_analysis(place.actor, place.automation, kind)
        for kind in (AnalysisKind.VERIFY, AnalysisKind.MUTATE, AnalysisKind.GENERATE)
    )
    is_sound = not place.automation.problems
    context: dict[str, object] = {
        "place": place,
        "verified": verified,
        "mutated": mutated,
        "generated": generated,
        "can_verify": is_sound,
        "can_start": is_sound and place.can_run,
        # Verify runs nothing, so it needs nobody's leave. One that was cancelled stays so.
        # Opening the tab always asks: a report of the same content is reused for a day.
        "is_due": is_sound and (not is_live or verified is None or verified.is_stale),
        "has_gaps": place.definition.kind is not Kind.ACTION,
        "has_rules": place.definition.kind is Kind.RULESET,
    }
    if verified and isinstance(report := verified.report, Verification):
        context |= _findings(place, verified, report)
    if mutated and isinstance(mutation := mutated.report, Mutation):
        context["overlay"] = overlay_of(place, mutated, mutation)
    return render_to_string("analysis/verify.html", context, request)


def _findings(place: Place, analysis: Analysis, report: Verification) -> dict[str, object]:
    ranked = sorted(enumerate(report.findings), key=lambda at: at[1].severity is not Severity.ERROR)
    errors = len(report.errors)
    rows = []
    for position, finding in ranked[:LISTED_FINDINGS]:
        url = witness_url(place, analysis.pk, position)
        witness = of_scenario(place, finding.witness, url) if finding.witness else None
        rows.append(FindingRow(finding, *_whereabouts(place, finding), witness))
    tone = "bad" if errors else "warn" if rows or report.unchecked else "good"
    return {
        "score": f"{report.score.normalize():f}",
        "score_tone": "quiet" if analysis.is_stale else tone,
        "errors": errors,
        "warnings": len(ranked) - errors,
        "findings": rows,
        "unchecked": [
            (each, place.url(tab="definition", file=each.file)) for each in report.unchecked
        ],
        "unlisted": len(ranked) - len(rows),
    }


def _whereabouts(place: Place, finding: Finding) -> tuple[str, str]:
    """What to call its place, and the address that opens it."""
    definition = place.definition
    if finding.code in _ABOUT_CASES:
        return "the tests", place.url(tab="tests")
    if isinstance(definition, RuleSet) and finding.file == definition.file:
        if finding.code == "unused-input":
            return "the inputs", place.url(tab="definition", settings=1)
        if finding.code == "bad-output":
            return "the outputs", place.url(tab="definition", settings=1)
        named = [rule for rule in definition.rules if rule.name == finding.subject]
        above = [rule for rule in definition.rules if rule.line <= finding.line]
        is_of_key = finding.code in ("conflicting-writes", "unsupplied-key")
        if rules := above if is_of_key else named:
            return rules[-1].name, place.url(tab="definition", rule=rules[-1].name)
    label = finding.file.removeprefix(f"{definition.folder}/")
    return f"{label}:{finding.line}", place.url(tab="definition", file=finding.file)
