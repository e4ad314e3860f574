"""Runs a case's `check` as any script is run, and reads its answer."""

import shlex
from collections.abc import Sequence
from decimal import Decimal

from workbench.core.expectations.checks import CHECKED, OwnCheck, given_to, settings_of
from workbench.core.expectations.findings import Finding, verdict
from workbench.core.language.codec import to_json
from workbench.core.language.values import Context, show
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Action, Script
from workbench.core.model.effects import CannotRun
from workbench.core.model.expectations import Expected, Plain
from workbench.core.model.observation import Observation
from workbench.core.model.outside import Outside, ScriptRun
from workbench.core.model.together import together
from workbench.core.rules.asking import json_in
from workbench.core.testing.sandbox import Sandbox

_LONGEST_REASON = 500
_STORES = ("records", "files")  # which may be large, so they are given once
_FORM = 'It must print {"pass": true or false, "score": a number, "reason": a text}'


def checked(
    case: Case,
    expected: Expected,
    turns: Sequence[Observation],
    sandbox: Sandbox,
    whole: bool = False,
) -> dict[str, Finding]:
    """The grade of its check, if it has one: of the last of `turns`, or with `whole` of them all.

    Raises CannotRun unless the program ends well and says whether it passes.
    """
    for each in expected.expectations:
        if each.check == OwnCheck.key and isinstance(each, Plain) and sandbox.outside:
            folder = sandbox.project.automations[case.automation].folder
            return {CHECKED: _run(each, turns, whole, sandbox.outside, folder, case.file)}
    return {}


def _run(
    check: Plain,
    turns: Sequence[Observation],
    whole: bool,
    outside: Outside,
    folder: str,
    file: str,
) -> Finding:
    settings = settings_of(check)
    command = tuple(settings["command"])
    given = given_to(check, together(turns) if whole else turns[-1])
    if whole:
        own = (given_to(check, turn).items() for turn in turns)
        given["turns"] = [{k: v for k, v in turn if k not in _STORES} for turn in own]
    limits = {key: settings[key] for key in ("timeout", "network") if key in settings}
    beside = file.rpartition("/")[0] or f"{folder}/tests"
    script = Script(command, folder=folder, beside=beside, **limits)
    name = f"check {show(shlex.join(command), 80)}"
    try:
        ran = outside.run_script(
            Action("check", script=script),
            to_json(given),
            {},
            dry=False,
            confined=True,
        )
        said = _answer(ran)
    except CannotRun as fault:
        raise CannotRun(f"The {name} gave no verdict. {fault}") from None
    message = f"the {name} {'passed' if said['pass'] else 'failed'}"
    if said.get("score") is not None:
        message += f" with a score of {show(said['score'])}"
    if reason := " ".join((said.get("reason") or "").split())[:_LONGEST_REASON]:
        message += f": {reason}"
    told = {key: said[key] for key in ("pass", "score") if said.get(key) is not None}
    return verdict(said["pass"], message, {"pass": True}, told)


def _answer(ran: ScriptRun) -> Context:
    if ran.fault:
        raise CannotRun(ran.fault)
    if ran.exit_code:
        last = ran.stderr.strip().rpartition("\n")[2][:_LONGEST_REASON]
        raise CannotRun(f"It exited with code {ran.exit_code}" + (f": {last}" if last else "."))
    said = json_in(ran.stdout) or json_in(ran.stdout.strip().rpartition("\n")[2])
    if not (
        isinstance(said, dict)
        and type(said.get("pass")) is bool
        and isinstance(said.get("score"), Decimal | None)
        and isinstance(said.get("reason"), str | None)
    ):
        raise CannotRun(f"{_FORM}, and printed {show(ran.stdout.strip(), 200)}.")
    return said
