"""The rows behind a figure: their list, their file, and one row with its two traces."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator

import msgspec
from asgiref.sync import sync_to_async
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.backtests.changed_file import changed_csv
from workbench.apps.backtests.models import Backtest
from workbench.apps.backtests.rows import row_of, rows_behind
from workbench.apps.backtests.services.save_row import save_row
from workbench.apps.backtests.sides import versions_of
from workbench.apps.backtests.sources import ComparedRow
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.models import Revision
from workbench.core.backtest.labels import label_of
from workbench.core.backtest.question import Question
from workbench.core.model.observation import Observation
from workbench.web.backtests.result import of_backtest
from workbench.web.backtests.selection import in_words, which_of
from workbench.web.bench.save_test import run_saved
from workbench.web.flips import Flip, flips_in_replay
from workbench.web.forms import OneOf, PlainForm, TextField, number
from workbench.web.history.lines import in_a_line
from workbench.web.outcome import Firing, KeyValue, Presented, present_unjudged

PAGE_SIZE = 50
BESIDE_THE_FIGURES = 8
FLIPS_IN_A_LINE = 3
RULES = "Rules"


class ListedRow(msgspec.Struct, frozen=True):
    row: ComparedRow
    flips: list[Flip]
    more: int
    given: str


class SaveRowForm(PlainForm):
    name = TextField()
    expects = OneOf(("before", "after"), "Choose which side the test expects.")


@of_backtest
@require_GET
def rows_page(request: HttpRequest, actor: Actor, backtest: Backtest) -> HttpResponse:
    """The result's page asks for the first few, as a part of itself."""
    which, is_part = which_of(request.GET), "HX-Request" in request.headers
    size = BESIDE_THE_FIGURES if is_part else PAGE_SIZE
    wanted = max(number(request.GET.get("page")), 1)
    found = rows_behind(actor, backtest, which, (wanted - 1) * size, size)
    page = Paginator(range(found.total), size).get_page(wanted)
    if page.number != wanted:
        found = rows_behind(actor, backtest, which, (page.number - 1) * size, size)
    context = {
        "project": backtest.project,
        "backtest": backtest,
        "title": in_words(backtest.question, which),
        "page": page,
        "lines": [_line(backtest.question, each) for each in found.rows],
    }
    return render(request, f"backtests/{'first_rows' if is_part else 'rows'}.html", context)


@of_backtest
@require_GET
def download(request: HttpRequest, actor: Actor, backtest: Backtest) -> StreamingHttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="changed-{backtest.pk.hex[:8]}.csv"'}
    blocks = _one_by_one(changed_csv(actor, backtest))
    return StreamingHttpResponse(blocks, "text/csv; charset=utf-8", headers=headers)


@of_backtest
@require_GET
def row_page(request: HttpRequest, actor: Actor, backtest: Backtest, key: str) -> HttpResponse:
    row = row_of(actor, backtest, key)
    found = row.replayed
    before = _presented(backtest, backtest.against_revision, found.before)
    after = _presented(backtest, backtest.revision, found.after)
    can_edit = Right.EDIT in rights_in(actor, backtest.project)
    context = {
        "project": backtest.project,
        "backtest": backtest,
        "row": row,
        "flips": _flips(backtest.question, row),
        "cells": [KeyValue(heading, value, "") for heading, value in row.cells.items()],
        "parting": _parting(before, after) if before and after else [],
        "sides": [("Before", backtest.against, before), ("After", _tried(backtest), after)],
        "can_save": can_edit and before and after and not backtest.automation.removed_at,
    }
    return render(request, "backtests/row.html", context)


@of_backtest
@require_POST
def save(request: HttpRequest, actor: Actor, backtest: Backtest, key: str) -> HttpResponse:
    form = SaveRowForm(request.POST).cleaned()
    saved = save_row(actor, backtest, key, form["name"], expect_before=form["expects"] == "before")
    return run_saved(request, actor, backtest.automation, saved.case_id, saved.path)


async def _one_by_one(blocks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Under ASGI, Django reads any other kind of iterator into a list first."""
    while (block := await sync_to_async(lambda: next(blocks, None))()) is not None:
        yield block


def _tried(backtest: Backtest) -> str:
    return f"revision {backtest.revision.number}"


def _flips(question: Question, row: ComparedRow) -> list[tuple[str, Flip]]:
    """Each with its group's title. The keys that the figures are about come first."""
    before = row.replayed.before
    groups = flips_in_replay(before, row.replayed) if before else []
    found = [(group.title, flip) for group in groups for flip in group.flips]
    ranks = {("Values", key): at for at, key in enumerate(question.counted)}
    return sorted(found, key=lambda each: ranks.get((each[0], each[1].name), len(ranks)))


def _line(question: Question, row: ComparedRow) -> ListedRow:
    found = _flips(question, row)
    flips = [flip for title, flip in found if title != RULES]
    more = max(len(flips) - FLIPS_IN_A_LINE, 0)
    return ListedRow(row, flips[:FLIPS_IN_A_LINE], more, in_a_line(row.cells))


def _presented(backtest: Backtest, side: Revision, seen: Observation | None) -> Presented | None:
    if seen is None or seen.as_of is None:
        return None
    definitions = versions_of(side, backtest.revision)[0]
    return present_unjudged(definitions, backtest.question.ruleset, seen)


def _parting(before: Presented, after: Presented) -> list[tuple[Firing | None, Firing | None]]:
    """The tries of rules that acted on one side at least, and not alike on both."""
    was, now = _by_try(before), _by_try(after)
    # What only the old version tried stays where it was among the others.
    places = {name: at for side in (was, now) for at, name in enumerate(side)}
    pairs = ((was.get(name), now.get(name)) for name in sorted(places, key=places.__getitem__))
    return [(old, new) for old, new in pairs if _deeds(old) != _deeds(new)]


def _by_try(outcome: Presented) -> dict[tuple[str, int], Firing]:
    tries, found = Counter[str](), {}
    for firing in outcome.steps[0].firings:
        tries[firing.trace.rule] += 1
        found[firing.trace.rule, tries[firing.trace.rule]] = firing
    return found


def _deeds(firing: Firing | None) -> object:
    if firing is None or not firing.acted:
        return None
    trace = firing.trace
    return trace.outcome, [(each.path, label_of(each.after)) for each in trace.changes], trace.notes
