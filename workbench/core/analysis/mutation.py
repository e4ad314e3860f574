"""Mutation: which mistakes in a rule set its cases would miss."""

from collections.abc import Sequence
from datetime import datetime

from workbench.core.analysis.assumptions import resting_on
from workbench.core.analysis.coverage import CoverageFold, tool_coverage
from workbench.core.analysis.mutants.killing import MutationRun, Ran, offline_cases, run_offline
from workbench.core.analysis.reports import Mutation, Progress, Survivor, unwatched
from workbench.core.language.wording import count, first_few
from workbench.core.model.definitions import Assistant, RuleSet
from workbench.core.model.project import Files, ParsedProject
from workbench.core.model.results import Verdict
from workbench.core.testing.replay import explain

_MOST_NAMED = 5
_OVER_BUDGET = (
    " It met too many hard questions, and gave the later ones only a quick try. "
    "More cases leave it fewer to ask."
)


def mutate(
    project: ParsedProject, files: Files, name: str, now: datetime, progress: Progress = unwatched
) -> Mutation:
    """Raises ProblemsError if the automation or its cases have problems."""
    automation = project.automations[name]
    if isinstance(automation, Assistant):
        return _of_assistant(project, files, automation, now)
    if not isinstance(automation, RuleSet):
        return Mutation(0, 0, 0, (), notes=(f"{name} is an action, so it has no rules to change.",))
    mutating = MutationRun(project, files, automation, now)
    killed, equivalent, alive = mutating.fates(progress)
    survivors = tuple(
        Survivor(name, m.rule, m.file, m.line, m.kind, f"No test notices if {m.change}.", witness)
        for m, witness in alive.items()
    )
    fold = CoverageFold(project)
    for observed in (each for ran in mutating.ran for each in ran.observations):
        fold.add(explain(project, name, observed))
    notes = _left_out(name, mutating.ran)
    if undecided := sum(each.witness is None for each in survivors):
        notes.append(
            f"For {count(undecided, 'survivor')} of {name}, the solver found no input that shows "
            "the change, and no proof that there is none." + _OVER_BUDGET * mutating.is_over_budget
        )
    if equivalent and automation.assume:
        proved = f"{count(equivalent, 'change')} to {name} can make no difference."
        notes.append(proved + resting_on(automation))
    total = killed + len(survivors)
    return Mutation(total, killed, equivalent, survivors, (fold.of(automation),), tuple(notes))


def _left_out(name: str, ran: Sequence[Ran]) -> list[str]:
    left = [each.case.case_id for each in ran if each.result.verdict is not Verdict.PASSED]
    if not ran:
        return [f"{name} has no cases, so no change could be noticed. Generate or write some."]
    if len(left) == len(ran):
        return [
            f"No case of {name} passes as it is ({count(len(left), 'case')} left out), "
            "so no change could be noticed. Make one pass first."
        ]
    if not left:
        return []
    named = first_few(left, _MOST_NAMED)
    return [
        f"Left out {len(left)} of the {len(ran)} cases of {name}: {named}. "
        "Only a case that passes, with no live model, can notice a change."
    ]


def _of_assistant(
    project: ParsedProject, files: Files, assistant: Assistant, now: datetime
) -> Mutation:
    cases = offline_cases(project, files, assistant.name, now)
    ran = [Ran(case, run_offline(project, case)) for case in cases if case.is_scripted]
    coverage = tool_coverage(assistant, (turn for each in ran for turn in each.observations))
    notes = [f"{assistant.name} is an assistant, so it has no rules to change."]
    if live := len(cases) - len(ran):
        notes.append(
            f"Left out {count(live, 'case')} for a live model. "
            "`casewright test --coverage` runs those too."
        )
    return Mutation(0, 0, 0, (), (coverage,), tuple(notes))
