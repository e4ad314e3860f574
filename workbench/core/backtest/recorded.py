"""A draft executed over what a real execution recorded. Nothing outside is asked."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from workbench.core.backtest.comparing import (
    Comparer,
    Departs,
    Ending,
    Replayed,
    cannot_tell,
    departed,
)
from workbench.core.expectations.masks import is_masked
from workbench.core.language.keys import flatten, overlap
from workbench.core.language.values import Context, Value, ValueType, same, show
from workbench.core.model.definitions import Action, Rule, Tier
from workbench.core.model.effects import CannotRun, Halt
from workbench.core.model.fields import Fields
from workbench.core.model.observation import (
    AiAnswer,
    Call,
    Entry,
    How,
    HumanAnswer,
    Observation,
)
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import reach_of
from workbench.core.model.steps import CallStep, Step
from workbench.core.rules.engine import execute_ruleset
from workbench.core.testing.replay import Replay
from workbench.core.testing.secret_inputs import has_secrets, plain_key

_SHOWN = 200


class _Recorded(Replay):
    """Effects that answer from a real journal. An answer holds only for the very question that it
    was given to."""

    def __init__(self, journal: Iterable[Entry], moment: datetime, about: list[Value]) -> None:
        """`about` has the value that each AI answer was about, which a journal does not keep."""
        # A blocked call never reached its action, so nobody knows what that would have said.
        super().__init__((each for each in journal if each.how is not How.BLOCKED), moment)
        answers = (each for each in self.entries if isinstance(each, AiAnswer))
        self.answers = list(zip(answers, about, strict=False))

    def call(self, action: Action, inputs: Context) -> Call:
        with suppress(CannotRun):
            return super().call(action, inputs)
        doing = f"call {action.name} with {show(inputs, _SHOWN)}"
        if action.tier is Tier.READ_ONLY:
            raise _unrecorded(doing)
        raise Departs(doing, Call(action.name, inputs, None, None, action.tier, How.LIVE))

    def ask_model(self, key: str, question: str, value: Value) -> AiAnswer:
        for answer, about in self.answers:
            if (answer.key, answer.question) == (key, question) and same(about, value):
                return answer
        raise _unrecorded(f"ask the AI {show(question, _SHOWN)} about {show(value, _SHOWN)}")

    def ask_person(self, name: str, prompt: str) -> HumanAnswer:
        with suppress(CannotRun):
            return self._take(HumanAnswer, name, lambda e: (e.name, e.prompt) == (name, prompt))
        doing = f"ask a person ({name}) {show(prompt, _SHOWN)}"
        if any(isinstance(each, HumanAnswer) and each.name == name for each in self.entries):
            raise _unrecorded(doing)
        raise Departs(doing, HumanAnswer(name, prompt, {}, How.LIVE))


class _Listening(Replay):
    def __init__(self, journal: Iterable[Entry], moment: datetime) -> None:
        super().__init__(journal, moment)
        self.about: list[Value] = []

    def ask_model(self, key: str, question: str, value: Value) -> AiAnswer:
        self.about.append(value)
        return super().ask_model(key, question, value)


def replay_over(
    draft: ParsedProject,
    released: ParsedProject,
    name: str,
    recorded: Observation,
    comparer: Comparer | None = None,
) -> Replayed:
    """`recorded` is what the rule set did as it was in `released`, and it ran to its end."""
    if comparer is None:
        outputs = (key for each in (released, draft) for key in each.rulesets[name].outputs)
        comparer = Comparer(tuple(dict.fromkeys(outputs)))
    if has_secrets(released, name):
        if key := _needed_secret(draft, released, name, recorded):
            return cannot_tell(f"It depends on {key}, which is secret and was not kept.")
        if _replay(released, released, name, recorded, Comparer()).ending is not Ending.SAME:
            return cannot_tell("It depends on a secret that was not kept.")
    return _replay(draft, released, name, recorded, comparer)


def _replay(
    draft: ParsedProject,
    released: ParsedProject,
    name: str,
    recorded: Observation,
    comparer: Comparer,
) -> Replayed:
    if recorded.as_of is None:
        return cannot_tell("Its clock was not recorded.")
    listening = _Listening(recorded.journal, recorded.as_of)
    if any(isinstance(each, AiAnswer) for each in recorded.journal):
        with suppress(Halt):
            execute_ruleset(released, released.rulesets[name], recorded.input, listening)
    effects = _Recorded(recorded.journal, recorded.as_of, listening.about)
    try:
        after = execute_ruleset(draft, draft.rulesets[name], recorded.input, effects)
    except Departs as departure:
        return departed(recorded, departure)
    except Halt as halt:
        return cannot_tell(str(halt))
    return comparer.compare(recorded, after)


def _needed_secret(
    draft: ParsedProject, released: ParsedProject, name: str, recorded: Observation
) -> str:
    """A masked key that the rules do more with than hand on. Its mask would mislead them."""
    outputs = (each.outputs or {} for each in recorded.journal if not isinstance(each, AiAnswer))
    contexts = (recorded.input, recorded.context, *outputs)
    masked = {key for each in contexts for key, value in flatten(each).items() if is_masked(value)}
    for project in released, draft:
        looked_at = project.once(("looked at", name), partial(_looked_at, project, name))
        for key in sorted(masked):
            if any(overlap(key, each) for each in looked_at):
                return key
    return ""


def _looked_at(project: ParsedProject, name: str) -> set[str]:
    """The keys that are read or checked, and not just handed to an action that takes any text."""

    def checked(fields: Fields) -> set[str]:
        return {k for k, f in fields.items() if f.type is not ValueType.STRING or f.values}

    def reading(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(without_copies(s) if isinstance(s, CallStep) else s for s in steps)

    def without_copies(step: CallStep) -> CallStep:
        strict = checked(project.actions[step.action].inputs)
        return replace(
            step, inputs=tuple(p for p in step.inputs if p[0] in strict or not plain_key(p[1]))
        )

    def rule_reading(rule: Rule) -> Rule:
        return replace(rule, then=reading(rule.then), otherwise=reading(rule.otherwise))

    whole = project.reach(name)
    used = (project.rulesets[n] for n in (name, *whole.automations) if n in project.rulesets)
    rulesets = {r.name: replace(r, rules=tuple(map(rule_reading, r.rules))) for r in used}
    action_sets = {each: reading(project.action_sets[each]) for each in whole.action_sets}
    reach = reach_of(name, {**project.automations, **rulesets}, project.conditions, action_sets)
    return reach.reads | checked(whole.declared) | checked(whole.outputs)


def _unrecorded(doing: str) -> CannotRun:
    return CannotRun(f"The draft would {doing}, and no answer to that was recorded.")
