"""The inputs that a proposing script is tried on."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import cycle

from workbench.core.analysis.safety.hints import Hints, hints_of
from workbench.core.analysis.safety.inputs import Inputs, draw
from workbench.core.analysis.safety.invariants import valid_input
from workbench.core.analysis.safety.probes import distinct, given, with_input
from workbench.core.language.keys import flatten
from workbench.core.model.cases import Case, CaseStep, Input
from workbench.core.model.definitions import Action
from workbench.core.model.project import Files, Project

_NUMBER = re.compile(r"(?<![\w.])\d{1,15}(?:\.\d{1,15})?(?![\w.])")
_QUOTED = re.compile(r"""(["'])([^"'\n\\]{1,40})\1""")
_MOST_CONSTANTS = 40
_MOST_BYTES = 100_000


def starts(project: Project, action: Action, cases: Sequence[Case], now: datetime) -> list[Case]:
    """Each valid input of its cases, with that case's files."""
    return distinct(
        Case(
            action.name,
            "",
            (CaseStep(Input(context)),),
            as_of=case.as_of or now,
            fixtures=case.fixtures,
        )
        for case in cases
        for step in case.steps
        if (context := valid_input(project, action, step.input.context)) is not None
    )


def generated(
    project: Project,
    action: Action,
    files: Files,
    own: Sequence[Case],
    now: datetime,
    seed: int,
    examples: int,
) -> Iterator[Case]:
    """Each borrows a case's files, and what that case gives beyond the declared inputs."""
    hints = hints_of(project, action)
    _note_constants(hints, action, files)
    for probe in own:
        for key, value in flatten(given(probe).context).items():
            hints.add(key, value)
    declared = {key.partition(".")[0] for key in action.inputs}
    contexts = Inputs(hints, project.zone, now).contexts(action.inputs)
    blank = Case(action.name, "", (CaseStep(),), as_of=now)
    for drawn, base in zip(draw(contexts, seed, examples), cycle(own or [blank])):
        extra = {key: value for key, value in given(base).context.items() if key not in declared}
        if (context := valid_input(project, action, extra | drawn)) is not None:
            yield with_input(base, context=context)


def _note_constants(hints: Hints, action: Action, files: Files) -> None:
    """A script in any language has its thresholds and labels in its text."""
    words = action.script.command if action.script else ()
    named = (files.get(f"{action.folder}/{word.removeprefix('./')}", b"") for word in words)
    text = "\n".join([*words, *(data[:_MOST_BYTES].decode(errors="ignore") for data in named)])
    keys = {part for key in [*action.inputs, *action.outputs] for part in key.split(".")}
    for number in list(dict.fromkeys(_NUMBER.findall(text)))[:_MOST_CONSTANTS]:
        hints.add("", Decimal(number))
    quoted = dict.fromkeys(each for _, each in _QUOTED.findall(text) if each not in keys)
    for each in list(quoted)[:_MOST_CONSTANTS]:
        hints.add("", each)
