"""Reading results: a run's list, one result in full, and one case's verdict over its runs."""

from collections.abc import Iterable

import msgspec
from django.db.models import Q, QuerySet
from msgspec.structs import replace

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.models import WORST_FIRST, ChunkCases, Result, TestRun
from workbench.apps.runs.queries.report import details_of
from workbench.apps.runs.queries.runs import require_plain, require_reader
from workbench.core.language.codec import unpack
from workbench.core.model.cases import Case
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import CaseResult
from workbench.core.testing.replay import explain
from workbench.infra.fields import storable

_HISTORY = 12


class OpenedResult(msgspec.Struct, frozen=True):
    row: Result
    result: CaseResult
    definitions: ParsedProject

    @property
    def case(self) -> Case:
        return _case_of(self.row)


def list_results(
    actor: Actor, run: TestRun, verdicts: Iterable[str] = (), search: str = ""
) -> QuerySet[Result]:
    """Summaries, worst first."""
    require_reader(actor, run)
    results = run.results.prefetch_related("automation").order_by("rank", "position")
    if wanted := set(verdicts):
        results = results.filter(rank__in=[n for n, v in enumerate(WORST_FIRST) if v in wanted])
    if text := storable(search.strip()):
        results = results.filter(
            Q(case_id__icontains=text)
            | Q(suite__icontains=text)
            | Q(message__icontains=text)
            | Q(warning__icontains=text)
            | Q(automation__name__icontains=text)
        )
    return results


def results_after(actor: Actor, run: TestRun, result_id: int) -> QuerySet[Result]:
    """In order of arrival. A run commits under one lock, so no id arrives out of turn."""
    require_reader(actor, run)
    return run.results.filter(pk__gt=result_id).select_related("detail").order_by("pk")


def result_at(actor: Actor, run: TestRun, position: int) -> Result:
    require_reader(actor, run)
    # Not `first`: asked to order by id, SQLite walks the whole run.
    rows = run.results.filter(position=position).select_related("automation", "detail")
    if (row := next(iter(rows[:1]), None)) is None:
        raise NotFound(f"This run has no result number {position}.")
    return row


def result_of_case(actor: Actor, run: TestRun, case_id: str, automation: str | None) -> Result:
    require_reader(actor, run)
    require_plain(run, "name one by its case")
    rows = run.results.filter(case_id=case_id).select_related("automation").order_by("position")
    found = list(rows)
    if automation:  # as the run's own report calls it, or else as it is called now
        then = [row for row in found if row.automation.name_at(run.revision.number) == automation]
        found = then or [row for row in found if row.automation.name == automation]
    if not found:
        raise NotFound(f"This run has no result for the case {storable(case_id)}.")
    if len(found) > 1:
        names = " and ".join(each.automation.name for each in found)
        raise Invalid(f"{names} each have a case {case_id}. Name the automation too.")
    return found[0]


def get_result(actor: Actor, run: TestRun, position: int) -> OpenedResult:
    """One result in full, with its trace and the case as it was when it ran."""
    row = result_at(actor, run, position)
    variant = row.target.variant if run.is_comparison else ""
    name = row.automation.name_at(run.revision.number)
    definitions = snapshot_of(run.revision).with_variant(name, variant).definitions
    result = with_traces(run, details_of(actor, run, [row])[0])
    return OpenedResult(row, result, definitions)


def with_traces(run: TestRun, result: CaseResult) -> CaseResult:
    """Each step of a rule set's result gets its trace, made again if it was not stored."""
    definitions = snapshot_of(run.revision).definitions

    def traced(seen: Observation) -> Observation:
        return replace(seen, trace=explain(definitions, result.automation, seen))

    if result.observed is None or result.automation not in definitions.rulesets:
        return result
    earlier = tuple(map(traced, result.earlier))
    return replace(result, observed=traced(result.observed), earlier=earlier)


def _case_of(row: Result) -> Case:
    earlier = ChunkCases.objects.filter(chunk__run=row.run_id, first_position__lte=row.position)
    chunk_id = earlier.order_by("-first_position").values_list("pk", flat=True)[0]
    first, text = ChunkCases.objects.values_list("first_position", "packed").get(pk=chunk_id)
    packed = msgspec.json.decode(text, type=list[msgspec.Raw])
    return unpack(bytes(packed[row.position - first]), Case)


class Past(msgspec.Struct, frozen=True):
    result: Result
    # What ran is not what ran the time before.
    is_changed: bool


def case_history(actor: Actor, of: Result) -> list[Past]:
    """The results of the same case around this one, newest first. A comparison's are not."""
    require(actor, of.run.project, Right.READ, of.automation)
    if of.run.is_comparison:
        return []
    results = Result.objects.filter(
        automation=of.automation_id, case_id=of.case_id, run__is_comparison=False
    )
    if actor.scope:
        results = results.filter(run__automation=actor.scope)
    results = results.select_related("target", "run__started_by", "run__revision").defer(
        "run__revision__changed", "run__revision__reviews"
    )
    # Targets are numbered as runs start.
    earlier, later = list(results.order_by("-target_id")[: _HISTORY + 1]), []
    if earlier[0].target_id != of.target_id:
        later = list(results.filter(target__gt=of.target_id).order_by("target_id")[: _HISTORY - 1])
        before = results.filter(target__lte=of.target_id)
        earlier = list(before.order_by("-target_id")[: _HISTORY + 1])
    room = max(_HISTORY // 2, _HISTORY - len(earlier))
    found = later[:room][::-1] + earlier
    return [
        Past(each, _content(each) != _content(before))
        for each, before in zip(found[:_HISTORY], found[1:] + found[-1:], strict=False)
    ]


def _content(result: Result) -> tuple[str, str]:
    return result.target.content_hash, result.target.connections_hash
