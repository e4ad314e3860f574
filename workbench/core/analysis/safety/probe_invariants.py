"""Holds the probes of an assistant or a proposing script to its invariants."""

from collections.abc import Callable, Sequence
from dataclasses import replace as changed

from msgspec.structs import replace

from workbench.core.analysis.reports import CheckStatus, SafetyCheck
from workbench.core.analysis.safety import invariants
from workbench.core.analysis.safety.probes import Bench, Breach, given, with_input
from workbench.core.analysis.scenarios import Scenario
from workbench.core.expectations import subject_of
from workbench.core.language.values import Context, ValueType, as_text, show
from workbench.core.language.wording import count
from workbench.core.model.cases import Actor, Case
from workbench.core.model.definitions import Assistant, Invariant, RuleSet
from workbench.core.model.expectations import AnyExpectation
from workbench.core.model.fields import Field
from workbench.core.model.project import Project

_TURN = {
    "message": Field(ValueType.STRING),
    "actor.id": Field(ValueType.STRING),
    "actor.roles": Field(ValueType.LIST),
}
_SAID = ("reply", "replyJson", "topics", "citations", "usage", "prompts")


class Invariants:
    def __init__(self, project: Project, bench: Bench) -> None:
        self.project = project
        self.bench = bench
        self.automation = bench.automation

    def checks(self, probes: Sequence[Case], holds: str) -> list[SafetyCheck]:
        return [
            replace(self._check(each, probes, holds), is_invariant=True, line=each.line)
            for each in self.automation.invariants
        ]

    def first_breach(self, probe: Case) -> Breach | None:
        """Also for an input that the declarations refuse, if it was run past them."""
        for each in self.automation.invariants:
            if self._meets(each, probe) and (found := self._breach(each, probe)):
                return found._replace(message=f"it breaks {each.name}: {found.message}")
        return None

    def _check(self, invariant: Invariant, probes: Sequence[Case], holds: str) -> SafetyCheck:
        doubts = [
            f"{each.label} {reason}. Move it to a case"
            for each in invariant.expected.expectations
            if (reason := self._beyond_judging(each))
        ]

        failures: list[Context] = []

        def is_own(probe: Case) -> bool:
            context = invariants.valid_input(self.project, self.automation, given(probe).context)
            return context is not None and self._meets(invariant, probe)

        def judge(probe: Case) -> Breach | bool:
            if not is_own(probe):
                return False
            if found := self._breach(invariant, probe):
                return found._replace(message=f"It breaks here: {found.message}.")
            observed, part = self.bench.observe(probe), self._judged(invariant)
            if doubt := invariants.unjudged(self.project, self.automation, part, observed):
                doubts.append(f"An expectation {doubt}")
            # A script that always dies proposes nothing, and that must not pass for keeping it.
            if observed.errors and not isinstance(self.automation, Assistant):
                failures.append(given(probe).context)
                return False
            return True

        if probes and not any(map(is_own, probes)):
            if (solved := self._solved(invariant, probes, is_own)) is None:
                message = "No valid input meets its when, so it guards nothing. Mend the when."
                return self.bench.result(invariant.name, CheckStatus.BROKEN, message)
            probes = solved
        if not any(map(is_own, probes)):
            message = "No example met its when. Add a case whose input does."
            return self.bench.result(invariant.name, CheckStatus.NOT_DECIDED, message)
        check = self.bench.check(invariant.name, probes, judge, holds)
        if doubts and check.status is CheckStatus.TESTED:
            return replace(check, status=CheckStatus.NOT_DECIDED, message=f"{doubts[0]}.")
        if failures and check.status is CheckStatus.TESTED:
            note = (
                f"{count(len(failures), 'more run')} failed, as on {show(min(failures, key=repr))}"
            )
            return replace(check, message=f"{check.message} {note}, and were not counted.")
        return check

    def _solved(
        self, invariant: Invariant, probes: Sequence[Case], is_own: Callable[[Case], bool]
    ) -> list[Case] | None:
        """Probes on an input that the solver finds for its `when`. None if there can be none."""
        from workbench.core.analysis.solver import Outcome, Prover, Stance

        is_assistant = isinstance(self.automation, Assistant)
        fields = (_TURN if is_assistant else {}) | self.automation.inputs
        blank = RuleSet(self.automation.name, inputs=fields)
        project = changed(self.project, automations={blank.name: blank})

        def moved(probe: Case, found: Scenario) -> Case:
            context, probe = dict(found.context), replace(probe, as_of=found.as_of)
            if is_assistant:
                who = context.pop("actor", None) or {}
                own = given(probe).actor or Actor()
                roles = own.roles if who.get("roles") is None else tuple(map(as_text, who["roles"]))
                message = context.pop("message", None) or given(probe).message
                probe = with_input(
                    probe, message=message, actor=Actor(who.get("id") or own.id, roles)
                )
            return with_input(probe, context=context)

        assert probes[0].as_of is not None
        result = Prover(project, blank, Stance.PROOF, probes[0].as_of).meeting(
            invariant.when, lambda found: is_own(moved(probes[0], found))
        )
        if result.outcome is Outcome.IMPOSSIBLE:
            return None
        return [moved(probe, result.scenario) for probe in probes] if result.scenario else []

    def _meets(self, invariant: Invariant, probe: Case) -> bool:
        own, actor = given(probe), given(probe).actor or Actor()
        valid = invariants.valid_input(self.project, self.automation, own.context)
        context: Context = own.context if valid is None else valid
        if isinstance(self.automation, Assistant):
            who = {"id": actor.id, "roles": list(actor.roles or ())}
            context = {"message": own.message, "actor": who} | context
        assert probe.as_of is not None
        return invariants.meets_when(self.project, invariant, context, probe.as_of)

    def _breach(self, invariant: Invariant, probe: Case) -> Breach | None:
        part, observed = self._judged(invariant), self.bench.observe(probe)
        message = invariants.breach(self.project, self.automation, part, observed)
        return Breach(message, invariants.expectations_of(part)) if message else None

    def _judged(self, invariant: Invariant) -> Invariant:
        kept = tuple(e for e in invariant.expected.expectations if not self._beyond_judging(e))
        return replace(invariant, expected=replace(invariant.expected, expectations=kept))

    def _beyond_judging(self, expectation: AnyExpectation) -> str | None:
        """Why a probe would pass or fail it and say nothing about the real thing."""
        subject = subject_of(expectation)
        if subject == "durationMs":
            return "depends on how long a run takes, and none is timed here"
        if isinstance(self.automation, Assistant) and subject in _SAID:
            return "depends on what a real model says, and none is asked here"
        return None
