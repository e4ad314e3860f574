"""An input that an analysis found, as a page shows it and as the Runner is seeded with it."""

from collections.abc import Iterable

import msgspec

from workbench.apps.accounts.errors import NotFound
from workbench.apps.analyses.queries import get_analysis
from workbench.core.analysis.reports import Finding, Mutation, Safety, Survivor, Verification
from workbench.core.analysis.scenarios import Scenario, case_document
from workbench.core.formats.documents import mock_document
from workbench.core.language.times import time_text
from workbench.core.language.values import Context, flatten, show
from workbench.core.model.definitions import RuleSet
from workbench.web.bench.whatif import scenario_of
from workbench.web.forms import number
from workbench.web.place import Place

LONGEST_VALUE = 200


class Witness(msgspec.Struct, frozen=True):
    """An input that an analysis found. `url` opens it in the Runner, for those who have one."""

    values: list[tuple[str, str]]
    mocks: list[str]
    as_of: str
    url: str


def witness_of(context: Context, mocks: Iterable[Context], url: str, as_of: str = "") -> Witness:
    values = [(key, show(value, LONGEST_VALUE)) for key, value in flatten(context).items()]
    return Witness(values, [told for mock in mocks if (told := _told(mock))], as_of, url)


def _told(mock: Context) -> str:
    """An action that answers with nothing is not worth a mention."""
    if key := mock.get("ai"):
        return f"the AI says {'yes' if mock.get('matches') else 'no'} about {key}"
    name = mock.get("action") or mock.get("human")
    if name is None:
        return show(mock, LONGEST_VALUE)
    if "error" in mock:
        return f"{name} fails"
    return f"{name} answers {show(mock['outputs'], LONGEST_VALUE)}" if mock.get("outputs") else ""


def witness_url(place: Place, analysis_id: object, position: int) -> str:
    if not place.has_sandbox:
        return ""
    return place.url(tab="runner", analysis=analysis_id, witness=position)


def of_scenario(place: Place, scenario: Scenario, url: str) -> Witness:
    definition = place.definition
    rules = definition.rules if isinstance(definition, RuleSet) else ()
    is_dated = any(rule.effective or rule.expires for rule in rules)
    as_of = time_text(scenario.as_of) if is_dated else ""
    return witness_of(scenario.context, map(mock_document, scenario.mocks), url, as_of)


def witness_document(place: Place, analysis_id: str, position: str) -> Context:
    """What the Runner's form takes, from the finding, survivor or check at that position."""
    analysis, at = get_analysis(place.actor, analysis_id), number(position)
    report, ruleset = analysis.report, place.definition
    if analysis.automation_id == place.automation.pk and isinstance(ruleset, RuleSet):
        if isinstance(report, Safety) and at < len(report.checks):
            check = report.checks[at]
            return scenario_of(check.case or {"input": {"context": check.counterexample}})
        found = [each.witness for each in _witnessed(report)]
        if at < len(found) and (scenario := found[at]) and not place.automation.problems:
            return scenario_of(case_document(scenario, place.loaded, ruleset, "witness"))
    raise NotFound("That input is no longer there. Open it again from Verify or Safety.")


def _witnessed(report: object) -> tuple[Finding, ...] | tuple[Survivor, ...]:
    if isinstance(report, Verification):
        return report.findings
    return report.survivors if isinstance(report, Mutation) else ()
