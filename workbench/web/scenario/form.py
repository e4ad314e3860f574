"""What a case supplies (inputs, mocks and the clock) as a form, and back as a case document.

A mock is what an action, an AI clause or a person answers in the sandbox.
"""

from collections.abc import Mapping
from datetime import date, tzinfo
from decimal import Decimal

import msgspec
from django.http import QueryDict

from workbench.core.language.codec import pack
from workbench.core.language.times import parse_time, wall_clock
from workbench.core.language.values import Context, Value, as_text, show
from workbench.core.model.observation import RETURNS
from workbench.core.model.project import ParsedProject
from workbench.core.rules.admitting import Standing, admission_of
from workbench.core.yaml.nodes import parse_value
from workbench.web.forms import number
from workbench.web.scenario.sheet import (
    BLANK,
    Kept,
    ScenarioError,
    Sheet,
    SheetEntry,
    carried,
    field_text,
    read_sheet,
    sheet_of,
)

KINDS = {
    "action": ("Action", "zap"),
    "ai": ("AI clause", "sparkles"),
    "human": ("Human step", "user"),
    "model": ("in the model's place", "scroll-text"),
}


class MockForm(msgspec.Struct, frozen=True):
    name: str
    kept: str
    kind: str
    noun: str
    icon: str
    target: str
    question: str
    matches: bool
    outputs: Sheet
    error: str
    times: str
    inputs: tuple[str, ...]
    when_key: str
    when_text: str
    # A condition with more to it than "this input is that" is shown, and kept as it is.
    when_other: str


def mock_form(project: ParsedProject, automation: str, name: str, mock: Context) -> MockForm:
    kind = next((each for each in KINDS if each in mock), "")
    target = as_text(mock[kind]) if kind else show(mock)
    if kind == "model":
        target = "A script"
    action = project.actions.get(target) if kind == "action" else None
    reach = project.reach(automation)
    answers = reach.answers.get(target, {}) if kind == "human" else {}
    awaited = tuple(sorted(reach.reads - reach.declared.keys() - reach.writes))
    fields, given = action.outputs if action else answers, mock.get("outputs")
    outputs = sheet_of(f"{name}.outputs", fields, given, () if answers else awaited)
    if action and action.input_schema is not None and not (fields or given):
        # An imported tool declares no outputs, and its result may be any value.
        outputs = msgspec.structs.replace(outputs, others=(SheetEntry(RETURNS),))
    when = mock.get("when")
    simple = when if _is_simple(when) else None
    inputs = [*(action.inputs if action else ()), *([simple["key"]] if simple else ())]
    noun, icon = KINDS.get(kind, ("Mock", "braces"))
    return MockForm(
        name=name,
        kept=pack(mock),
        kind=kind,
        noun=noun,
        icon=icon,
        target=target,
        question=_text(mock.get("question")),
        matches=mock.get("matches") is True,
        outputs=outputs,
        error=_text(mock.get("error")),
        times=_text(mock.get("times")),
        inputs=tuple(dict.fromkeys(inputs)),
        when_key=simple["key"] if simple else "",
        when_text=field_text(simple["equals"]) if simple else "",
        when_other=show(when) if when is not None and not simple else "",
    )


def blank_mocks(project: ParsedProject, automation: str, prefix: str) -> tuple[MockForm, ...]:
    """One for everything that this automation can ask of the outside world."""
    reach = project.reach(automation)
    wanted: list[Context] = [{"action": n} for n in reach.automations if n in project.actions]
    keys = [key for key, _ in reach.questions]
    for key, question in sorted(reach.questions):
        # Naming the question ties the mock to its wording, so it is done only to tell two apart.
        which = {"question": question} if keys.count(key) > 1 else {}
        wanted.append({"ai": key, **which, "matches": True})
    wanted += [{"human": name} for name in sorted(reach.humans)]
    return tuple(mock_form(project, automation, f"{prefix}.mock.{BLANK}", m) for m in wanted)


def read_mock(data: QueryDict, name: str) -> Context:
    mock: Context = carried(data.get(f"{name}.kept", ""), dict)
    error, times = data.get(f"{name}.error", ""), data.get(f"{name}.times", "").strip()
    if "ai" in mock:
        mock["matches"] = data.get(f"{name}.matches") == "yes"
    elif data.get(f"{name}.answer") == "error":
        mock.pop("outputs", None)
        mock["error"] = error or "failed"
    elif "action" in mock or "human" in mock:
        mock.pop("error", None)
        outputs = read_sheet(data, f"{name}.outputs")
        if outputs or mock.get("outputs"):
            mock["outputs"] = outputs
    if times != _text(mock.get("times")):
        if times and not number(times):
            raise ScenarioError(f"A mock is used a whole number of times, not {times}.")
        _set(mock, "times", Decimal(times) if times else None)
    if f"{name}.when-key" in data:
        key, text = data.get(f"{name}.when-key", ""), data.get(f"{name}.when-text", "")
        if key and not text.strip():
            raise ScenarioError(f"Say what {key} must be for the mock to answer.")
        _set(mock, "when", {"key": key, "equals": parse_value(text)} if key else None)
    return mock


def _is_simple(when: Value) -> bool:
    shaped = isinstance(when, dict) and when.keys() == {"key", "equals"}
    return shaped and type(when["key"]) is str and not isinstance(when["equals"], dict)


def _text(value: Value) -> str:
    return "" if value is None else as_text(value)


def _set(mock: Context, key: str, value: Value) -> None:
    if value is None:
        mock.pop(key, None)
    else:
        mock[key] = value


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
    project: ParsedProject, automation: str, document: Mapping[str, Value], prefix: str = "case"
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
