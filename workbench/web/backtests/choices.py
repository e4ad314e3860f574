"""What the form of a back-test offers, what it has chosen at first, and what it sends."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import msgspec
from django.db.models import Count
from django.http import QueryDict

from workbench.apps.accounts.errors import Refusal
from workbench.apps.backtests import sides
from workbench.apps.backtests.models import Backtest, Dataset
from workbench.apps.backtests.queries import columns_of
from workbench.apps.backtests.starting import Choice
from workbench.apps.executions.models import Status
from workbench.apps.executions.queries import list_executions
from workbench.apps.projects.models import Revision
from workbench.apps.releases.queries import list_versions
from workbench.core.backtest.question import ask, keys_with_few_values, known_keys
from workbench.core.formats.documents import mock_document
from workbench.core.formats.layout import SHARED_FILES, owner_of
from workbench.core.language.conditions import Literal
from workbench.core.language.values import Value, ValueType
from workbench.core.model.fields import field_at
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.secret_inputs import plain_key, written_operands
from workbench.web.place import Place
from workbench.web.scenario.form import ScenarioForm, blank_mocks, read_scenario, scenario_form

PREFIX = "backtest"
LIVE = "live:"
_OF_EACH = 8
_REVISIONS_SEARCHED = 200


class Option(NamedTuple):
    value: str
    words: str


class Asked(msgspec.Struct, frozen=True):
    """The form's values. `rows` is a dataset's id, or LIVE and an environment's name or none."""

    rows: str = ""
    against: str = ""
    by: str = ""
    sums: tuple[str, ...] = ()
    split: str = ""
    mocks: Sequence[Value] = ()

    @classmethod
    def sent(cls, form: QueryDict) -> "Asked":
        rows, against, by, split = (form.get(n, "") for n in ("rows", "against", "by", "split"))
        sums = tuple(dict.fromkeys(filter(None, form.getlist("sum"))))
        return cls(rows, against, by, sums, split, read_scenario(form, PREFIX).get("mocks", ()))

    @classmethod
    def of(cls, choice: Choice, against: str = "") -> "Asked":
        rows = str(choice.dataset.pk) if choice.dataset else LIVE + choice.environment
        mocks = [mock_document(each) for each in choice.mocks]
        return cls(rows, against, choice.by or "", choice.sums, choice.split or "", mocks)


def first_asked(place: Place, last: Backtest | None) -> Asked:
    """What was last asked. What is released is always the first thing to compare with, though."""
    if last is None:
        by = keys_with_few_values(place.automation.name, [place.loaded])
        return Asked(by="".join(by[:1]), sums=tuple(amount_keys(place)[:1]))
    against = "" if sides.released(place.automation) else last.against_argument
    return Asked.of(Choice.of(last), against)


def live_options(place: Place) -> list[tuple[Option, int]]:
    """With how many executions each has. A lone environment is not worth a line of its own."""
    executions = list_executions(place.actor, place.project, place.automation).order_by()
    executions = executions.exclude(status=Status.ERASED)
    counts = sorted(executions.values_list("environment").annotate(Count("pk")))
    every = Option(LIVE, "Live executions"), sum(count for _, count in counts)
    each = [(Option(LIVE + name, f"Live executions in {name}"), count) for name, count in counts]
    return [every, *each] if len(counts) > 1 else [every] * len(counts)


def against_options(place: Place, chosen: str) -> list[Option]:
    """The likeliest first: what is released, else what is published, else the last edit undone."""
    automation, found = place.automation, list[Option]()
    if (serving := sides.released(automation)) and serving.release:
        found.append(Option("", f"What is released (release {serving.release.number})"))
        others = place.project.releases.filter(versions__automation=automation)
        others = others.exclude(pk=serving.release.pk).order_by("-number")
        numbers = others.values_list("number", flat=True)[:_OF_EACH]
        found += [Option(f"release:{number}", f"Release {number}") for number in numbers]
    for version in list_versions(place.actor, automation)[:_OF_EACH]:
        found.append(Option(f"revision:{version.revision.number}", f"Version {version.number}"))
    for edit in list(_edits(place))[:_OF_EACH]:
        words = f"Revision {edit.number - 1}, before {edit.author.username}’s edit"
        found.append(Option(f"revision:{edit.number - 1}", words))
    found.append(Option(f"revision:{place.revision}", f"Revision {place.revision}"))
    if chosen:
        found.append(Option(chosen, chosen.replace(":", " ").capitalize()))
    firsts = {each.value: each for each in reversed(found)}
    return [each for each in found if firsts[each.value] is each]


def _edits(place: Place) -> Iterator[Revision]:
    """The saves that changed its definition or what that uses, newest first, but for its first."""
    name = place.automation.name
    used = {name, *place.loaded.uses(name)}
    revisions = place.project.revisions.select_related("author").order_by("-number")
    recent = list(revisions[:_REVISIONS_SEARCHED])
    first = min(
        (each.number for each in recent if place.automation.file in each.changed), default=1
    )
    for revision in (each for each in recent if each.number > first):
        paths = (path for path in revision.changed if "/tests/" not in path)
        if any(path in SHARED_FILES or owner_of(path) in used for path in paths):
            yield revision


def mock_fields(place: Place, asked: Asked, against: str) -> ScenarioForm:
    """A mock is offered for what the draft calls, and for what only the other side still calls."""
    name = place.automation.name
    form = scenario_form(place.loaded, name, {"mocks": list(asked.mocks)}, PREFIX)
    offered = {(each.kind, each.target, each.question): each for each in form.blank_mocks}
    with suppress(Refusal):
        if (other := sides.against(place.automation, against)).has_it:
            for each in blank_mocks(other.definitions, name, PREFIX):
                offered.setdefault((each.kind, each.target, each.question), each)
    return msgspec.structs.replace(form, blank_mocks=tuple(offered.values()))


def amount_keys(place: Place) -> list[str]:
    """The outcomes that are sure to be numbers: the outputs, or else the last written first."""
    project, name = place.loaded, place.automation.name
    outputs, declared = project.rulesets[name].outputs, project.reach(name).declared
    found = [key for key, field in outputs.items() if field.type is ValueType.NUMBER]
    if not outputs:
        for _, key, operand in reversed(list(written_operands(project, name))):
            copied = field_at(declared, source) if (source := plain_key(operand)) else None
            is_written = isinstance(operand, Literal) and type(operand.value) is Decimal
            if is_written or (copied and copied.type is ValueType.NUMBER):
                found.append(key)
    return [key for key in dict.fromkeys(found) if _can_add(place, key)]


def key_groups(place: Place, datasets: Sequence[Dataset], asked: Asked) -> dict[str, list[str]]:
    """The keys that figures can be made of, under their headings."""
    project, name = place.loaded, place.automation.name
    reach, known = project.reach(name), known_keys(name, [project])
    set_by_rules = {*project.rulesets[name].outputs, *reach.writes, *reach.outputs}
    columns = [each for dataset in datasets for each in columns_of(place.actor, dataset)]
    chosen = [asked.by, *asked.sums, asked.split]
    groups = {
        "Set by the rules": sorted(key for key in known if key in set_by_rules),
        "Inputs": sorted(key for key in known if key not in set_by_rules and ".0." not in key),
    }
    listed = {"", *(key for keys in groups.values() for key in keys)}
    groups["Other columns"] = [key for key in dict.fromkeys(columns + chosen) if key not in listed]
    return {title: keys for title, keys in groups.items() if keys}


def _can_add(place: Place, key: str) -> bool:
    try:
        ask(place.automation.name, [place.loaded], sums=[key])
    except ProblemsError:
        return False
    return True
