"""Warnings of what a change does, although no row of a back-test may show it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from workbench.core.backtest.question import Question
from workbench.core.language.keys import lies_in
from workbench.core.language.wording import first_few
from workbench.core.model.definitions import Rule
from workbench.core.model.project import ParsedProject
from workbench.core.rules.admitting import Standing, admission_of

_MOST_NAMED = 12


def unseen_changes(
    question: Question,
    before: ParsedProject,
    after: ParsedProject,
    has_clocks: bool,
    dropped: Iterable[str] = (),
) -> list[str]:
    """`has_clocks` is whether rows have times of their own. `dropped` are the keys of the columns
    that only the old version takes for inputs."""
    name = question.ruleset
    admission = admission_of(after, after.rulesets[name])
    refused = [key for key in dropped if admission.standing(key) is Standing.REFUSED]
    lists = {
        "Callers no longer get {}, which the new version leaves out of its outputs.": _lost(
            name, before, after
        ),
        "The new version would refuse a caller who still sends {}. Here it was not sent.": refused,
        "A row that runs before a rule's date shows nothing of what happens then: {}.": list(
            _dated(question, before, after, has_clocks)
        ),
    }
    found = [text.format(first_few(names, _MOST_NAMED)) for text, names in lists.items() if names]
    if before.rulesets[name].outputs and not after.rulesets[name].outputs:
        found.append("The new version declares no outputs, so its callers get the whole context.")
    return found


def _lost(name: str, before: ParsedProject, after: ParsedProject) -> list[str]:
    given = before.rulesets[name].outputs or sorted(before.reach(name).writes)
    kept = after.rulesets[name].outputs
    return [key for key in given if kept and not any(lies_in(key, each) for each in kept)]


def _dated(
    question: Question, before: ParsedProject, after: ParsedProject, has_clocks: bool
) -> Iterator[str]:
    """The rules that are yet to start, and the dates that the change sets after some row's."""
    known = set(_dates(before, question.ruleset))
    for date in _dates(after, question.ruleset):
        rule, verb, moment = date
        is_new, is_to_come = date not in known, moment > question.as_of
        if (is_new and has_clocks) or (is_to_come and (is_new or verb == "starts")):
            yield f"{rule} {verb} on {moment.astimezone(after.zone).date()}"


def _dates(project: ParsedProject, name: str) -> Iterator[tuple[str, str, datetime]]:
    for label, rule in _rules(project, name):
        for verb, moment in ("starts", rule.effective), ("expires", rule.expires):
            if moment and rule.enabled:
                yield label, verb, moment


def _rules(project: ParsedProject, name: str) -> Iterator[tuple[str, Rule]]:
    for each in dict.fromkeys((name, *project.reach(name).automations)):
        for rule in project.rulesets[each].rules if each in project.rulesets else ():
            yield f"{each}/" * (each != name) + rule.name, rule
