"""Mocks as forms: what an action, an AI clause or a person answers in the sandbox."""

from decimal import Decimal

import msgspec
from django.http import QueryDict

from workbench.core.formats.nodes import parse_value
from workbench.core.language.codec import pack
from workbench.core.language.values import Context, Value, as_text, show
from workbench.core.model.project import Project
from workbench.web.named import number
from workbench.web.scenario.sheet import BLANK, Sheet, read_sheet, sheet_of
from workbench.web.scenario.values import ScenarioError, carried, field_text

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


def mock_form(project: Project, automation: str, name: str, mock: Context) -> MockForm:
    kind = next((each for each in KINDS if each in mock), "")
    target = as_text(mock[kind]) if kind else show(mock)
    if kind == "model":
        target = "A script"
    action = project.actions.get(target) if kind == "action" else None
    reach = project.reach(automation)
    answers = reach.answers.get(target, {}) if kind == "human" else {}
    awaited = tuple(sorted(reach.reads - reach.declared.keys() - reach.writes))
    when = mock.get("when")
    simple = when if _is_simple(when) else None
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
        outputs=sheet_of(
            f"{name}.outputs",
            action.outputs if action else answers,
            mock.get("outputs"),
            () if answers else awaited,
        ),
        error=_text(mock.get("error")),
        times=_text(mock.get("times")),
        inputs=tuple(
            dict.fromkeys(
                [*(action.inputs if action else ()), *([simple["key"]] if simple else ())]
            )
        ),
        when_key=simple["key"] if simple else "",
        when_text=field_text(simple["equals"]) if simple else "",
        when_other=show(when) if when is not None and not simple else "",
    )


def blank_mocks(project: Project, automation: str, prefix: str) -> tuple[MockForm, ...]:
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
