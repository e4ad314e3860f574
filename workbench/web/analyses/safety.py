"""The Safety tab: what each tier still lacks, and how each invariant and check ended."""

import msgspec
from django.http import HttpRequest
from django.template.loader import render_to_string

from workbench.apps.analyses.kinds import AnalysisKind
from workbench.apps.analyses.models import Analysis
from workbench.apps.analyses.queries import latest_analysis
from workbench.core.analysis.reports import NEEDS, CheckStatus, Obligation, Safety, SafetyCheck
from workbench.core.formats.sentences import Fragments
from workbench.core.language.wording import count
from workbench.core.model.definitions import Action, Tier
from workbench.web.analyses.witness import Witness, witness_of, witness_url
from workbench.web.editors.definition_editor import invariants_in
from workbench.web.place import Place, bench_url

_WORST_FIRST = list(reversed(Tier))
_URGENT_FIRST = (CheckStatus.BROKEN, CheckStatus.NOT_DECIDED)


class Need(msgspec.Struct, frozen=True):
    """An obligation, as the tab shows it. `status` is as it is drawn: what was met in older content
    is only stale."""

    title: str
    message: str
    status: str
    remedy: str
    url: str


class TierRow(msgspec.Struct, frozen=True):
    name: str
    url: str
    tier: Tier
    needs: list[Need]


class CheckRow(msgspec.Struct, frozen=True):
    """A safety check, as the tab shows it. With no `check`, it is an invariant that has not been
    checked."""

    name: str
    status: str
    url: str = ""
    sentence: Fragments = []
    check: SafetyCheck | None = None
    witness: Witness | None = None


def safety_pane(request: HttpRequest, place: Place) -> str:
    analysis = latest_analysis(place.actor, place.automation, AnalysisKind.SAFETY)
    found = analysis.report if analysis else None
    report = found if isinstance(found, Safety) else None
    is_stale = bool(analysis and analysis.is_stale)
    rows = _checks(place, analysis, report) if analysis and report else []
    definition = place.definition
    context = {
        "place": place,
        "checked": analysis,
        "report": report,
        "verdict": _verdict(report) if report else None,
        "can_start": place.can_run and not place.automation.problems,
        "tiers": _tiers(place, report.obligations if report else (), is_stale),
        "invariants": _invariants(place, [r for r in rows if r.check and r.check.is_invariant]),
        "checks": [row for row in rows if row.check and not row.check.is_invariant],
        "takes_invariants": not isinstance(definition, Action) or bool(definition.proposes),
        "adding": place.url(tab="definition", add="invariant") if place.can_edit else "",
    }
    return render_to_string("analysis/safety.html", context, request)


def _verdict(report: Safety) -> tuple[str, str]:
    """A status, and the report in a few words."""
    broken, undecided = (sum(c.status is each for c in report.checks) for each in _URGENT_FIRST)
    unmet = sum(not each.met for each in report.obligations)
    tallies = (broken, "check", "broken"), (undecided, "check", "not decided")
    parts = [
        f"{count(number, noun)} {state}"
        for number, noun, state in (*tallies, (unmet, "obligation", "not met"))
        if number
    ]
    if parts:
        return "broken" if broken else "not-decided" if undecided else "unmet", ", ".join(parts)
    if not (report.checks or report.obligations):
        return "not-required", "There was nothing to check"
    return "met", "Every check holds, and every obligation is met"


def _checks(place: Place, analysis: Analysis, report: Safety) -> list[CheckRow]:
    rows, is_stale = [], analysis.is_stale
    for position, check in enumerate(report.checks):
        witness = None
        if check.counterexample is not None:
            is_own = check.automation == place.automation.name
            url = witness_url(place, analysis.pk, position) if is_own else ""
            witness = witness_of(check.counterexample, (check.case or {}).get("mocks") or (), url)
        status = "stale" if is_stale else check.status.value
        rows.append(CheckRow(check.name, status, check=check, witness=witness))
    return sorted(rows, key=lambda row: row.status not in _URGENT_FIRST)


def _invariants(place: Place, checked: list[CheckRow]) -> list[CheckRow]:
    """Those that are written now, so one that was added since the check is not passed over."""
    listed = invariants_in(place.tree_of(place.definition.file))
    written = {row.name: row.sentence for row in listed}
    own = place.automation.name
    others = [row for row in checked if row.check and row.check.automation != own]
    rows = [row for row in checked if row not in others and row.name in written]
    known = {row.name for row in rows}
    rows += (CheckRow(name, "not-checked") for name in written if name not in known)
    return [
        msgspec.structs.replace(
            row,
            url=place.url(tab="definition", invariant=row.name),
            sentence=written.get(row.name, []),
        )
        for row in rows
    ] + others


def _tiers(place: Place, obligations: tuple[Obligation, ...], is_stale: bool) -> list[TierRow]:
    own, actions = place.automation.name, place.loaded.actions
    reached = [name for name in place.loaded.reach(own).automations if name in actions]
    tiers = {each.action or own: each.tier for each in obligations}
    tiers |= {name: actions[name].tier for name in reached}
    rows = [
        TierRow(
            name,
            bench_url(place.project, name) if name != own and name in actions else "",
            tier,
            [_need(place, each, is_stale) for each in obligations if (each.action or own) == name],
        )
        for name, tier in tiers.items()
    ]
    return sorted(rows, key=lambda row: (_WORST_FIRST.index(row.tier), row.name))


def _need(place: Place, obligation: Obligation, is_stale: bool) -> Need:
    remedy = url = ""
    if not obligation.met and place.can_edit:
        if obligation.needs == "invariant":
            remedy, url = "Add an invariant", place.url(tab="definition", add="invariant")
        elif obligation.needs == "dry-run" and obligation.action in place.loaded.actions:
            remedy, url = "Open the action", bench_url(place.project, obligation.action)
        elif obligation.needs in ("passing-case", "effect-asserted"):
            remedy, url = "Open the tests", place.url(tab="tests")
    status = "stale" if is_stale else "met" if obligation.met else "unmet"
    title = NEEDS.get(obligation.needs, obligation.needs)
    return Need(title, obligation.message, status, remedy, url)
