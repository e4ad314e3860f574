"""`check`: the user's own program judges the observation."""

from collections.abc import Iterator
from typing import Any

from workbench.core.expectations.findings import Finding, unjudged
from workbench.core.expectations.kind import ExpectationKind, FormEntry, JudgedRun, register
from workbench.core.expectations.masks import masks_in
from workbench.core.expectations.values import sights_of_path
from workbench.core.language.values import Context, Value
from workbench.core.model.channels import OF_A_RUN, Channel, Extent, Sight, untold
from workbench.core.model.expectations import Plain
from workbench.core.model.observation import FIELDS, Observation
from workbench.core.shapes.basic import FLAG, Form, list_of, one_of, shape
from workbench.core.shapes.commands import COMMAND, SECONDS
from workbench.core.shapes.reading import Reader
from workbench.core.yaml.nodes import Map, Node

# Prompts are for a project's owners alone, and a reason could quote them.
_GIVEN = tuple(name for name in FIELDS if name != "prompts")
CHECKED = "\0check"  # its key among the grades, which no rubric can have
_NAMES = {"topics": Channel.TOPICS, "citations": Channel.CITATIONS}
_IN_FULL = Form(
    "a check",
    {"command": COMMAND, "reads": list_of(one_of(*_GIVEN)), "timeout": SECONDS, "network": FLAG},
    required=("command",),
).build(
    lambda values, node, reader: {k: list(v) if type(v) is tuple else v for k, v in values.items()}
)


@shape({"anyOf": [COMMAND.schema, _IN_FULL.schema]})
def CHECK(node: Node, reader: Reader, name: str) -> Any:
    return (_IN_FULL if isinstance(node, Map) else COMMAND).read(node, reader, name)


def settings_of(check: Plain) -> Context:
    return check.value if isinstance(check.value, dict) else {"command": check.value}


def given_to(check: Plain, observed: Observation) -> Context:
    """What the program may look at. What was never told is left out, lest it pass for empty."""
    names = settings_of(check).get("reads") or [
        name
        for name in (*_GIVEN, "unseen")
        if name not in _NAMES or observed.sight(_NAMES[name]).extent is not Extent.NONE
    ]
    if "records" in names:  # which leaves out the collections that are in files
        names = [*names, "changedRecords"]
    report: dict[str, Value] = observed.report()
    return {name: report[name] for name in names if name in report}


def _may_have(channel: Channel, run: JudgedRun) -> bool:
    """What runs here has no topics or citations but those that it tells of."""
    project, observed = run.project, run.observed
    is_untold = observed.seen.get(channel) in (None, *untold(channel).values())
    is_remote = any(project.is_remote(run.automation.name, each) for each in project.environments)
    return not is_untold or (is_remote and not observed.scripted)


@register
class OwnCheck(ExpectationKind[Plain]):
    key = "check"
    label = "Your own check"
    sentence = "that command is given the observation, and answers `{pass: true}`"
    example = "[python3, tone.py]"
    shape = CHECK
    entry = FormEntry("code", start=[], reads="command", example="python3 tone.py")

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        command = settings_of(expectation)["command"]
        return run.grades.get(CHECKED) or unjudged("no script runs from here", command)

    def sights(self, expectation: Plain, run: JudgedRun) -> Iterator[Sight]:
        """Nothing tells what a program looks at, so it rests on all that it is given."""
        observed, given = run.observed, given_to(expectation, run.observed)
        yield from masks_in(given)
        if reads := settings_of(expectation).get("reads"):
            yield from (sight for name in reads for sight in sights_of_path((name,), run))
            return
        told = (each for each in _NAMES.values() if _may_have(each, run))
        for sight in (*map(observed.sight, (*OF_A_RUN, *told)), *sights_of_path(("context",), run)):
            remedy = "" if sight.mock else "; if the check needs less, list that under its reads"
            yield Sight(sight.extent, sight.why + remedy)
