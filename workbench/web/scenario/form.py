"""What a case supplies (inputs, mocks and the clock) as a form, and back as a case document."""

from collections.abc import Mapping
from datetime import date, tzinfo

import msgspec
from django.http import QueryDict

from workbench.core.language.codec import pack
from workbench.core.language.times import parse_time, wall_clock
from workbench.core.language.values import Context, Value
from workbench.core.model.project import Project
from workbench.core.rules.admitting import Standing, admission_of
from workbench.web.scenario.mocks import MockForm, blank_mocks, mock_form, read_mock
from workbench.web.scenario.sheet import Kept, Sheet, read_sheet, sheet_of
from workbench.web.scenario.values import ScenarioError, carried

__all__ = ["ScenarioError", "ScenarioForm", "read_scenario", "scenario_form"]


class ScenarioForm(msgspec.Struct, frozen=True):
    prefix: str
    inputs: Sheet
    mocks: tuple[MockForm, ...]
    blank_mocks: tuple[MockForm, ...]
    as_of: str
    as_of_kept: str
    time_zone: str
    ai_connection: str | None
    allow_live_ai: bool

    @property
    def is_scripted(self) -> bool:
        return any(mock.kind == "model" for mock in self.mocks)


def scenario_form(
    project: Project, automation: str, document: Mapping[str, Value], prefix: str = "case"
) -> ScenarioForm:
    reach = project.reach(automation)
    given, mocks, as_of = (document.get(key) for key in ("input", "mocks", "asOf"))
    context = given.get("context") if isinstance(given, Mapping) else None
    clock = _clock_text(as_of, project.zone)
    ruleset = project.rulesets.get(automation)

    def is_open(key: str) -> bool:
        return (
            ruleset is None or admission_of(project, ruleset).standing(key) is not Standing.REFUSED
        )

    declared = {key: field for key, field in reach.declared.items() if is_open(key)}
    return ScenarioForm(
        prefix=prefix,
        inputs=sheet_of(
            f"{prefix}.input", declared, context, tuple(filter(is_open, sorted(reach.reads)))
        ),
        mocks=tuple(
            mock_form(project, automation, f"{prefix}.mock.{at}", mock)
            for at, mock in enumerate(mocks if isinstance(mocks, list) else ())
            if isinstance(mock, dict)
        ),
        blank_mocks=blank_mocks(project, automation, prefix),
        as_of=clock,
        as_of_kept="" if as_of is None else pack(Kept((), as_of, clock)),
        time_zone=project.time_zone,
        ai_connection=project.ai,
        allow_live_ai=document.get("allowLiveAi") is True,
    )


def read_scenario(data: QueryDict, prefix: str = "case") -> Context:
    """Those of `asOf`, `input`, `mocks` and `allowLiveAi` that the form gives."""
    context = read_sheet(data, f"{prefix}.input")
    parts = {
        "asOf": _read_clock(data, prefix),
        "input": {"context": context} if context else None,
        "mocks": [read_mock(data, name) for name in data.getlist(f"{prefix}.mock")],
        "allowLiveAi": f"{prefix}.live-ai" in data,
    }
    return {key: part for key, part in parts.items() if part}


def _clock_text(as_of: Value, zone: tzinfo) -> str:
    """Spelled exactly as a browser's picker gives it back."""
    moment = parse_time(as_of, zone) if isinstance(as_of, str) else as_of
    if not isinstance(moment, date):
        return ""
    naive = getattr(moment, "tzinfo", zone) is None
    local = moment if naive else wall_clock(moment, zone)
    return local.isoformat()[:19].removesuffix(":00")


def _read_clock(data: QueryDict, prefix: str) -> Value:
    text, packed = data.get(f"{prefix}.as-of", "").strip(), data.get(f"{prefix}.as-of-kept")
    if packed and (kept := carried(packed, Kept)).text == text:
        return kept.value
    # Left without an offset, a time is read in the project's own time zone.
    return f"{text}:00" if len(text) == len("2026-01-31T09:00") else text
