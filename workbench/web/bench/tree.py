"""The workbench's tree: automations, and one window onto however many cases there are."""

import msgspec
from django.db.models import QuerySet
from django.http import QueryDict

from workbench.apps.projects.models import Case
from workbench.apps.projects.unaccepted import unaccepted_paths
from workbench.apps.runs.queries.cases import find_cases, find_in_project, with_verdicts
from workbench.apps.runs.queries.standing import Standing
from workbench.core.formats.layout import owner_of
from workbench.core.model.results import Verdict
from workbench.web.forms import number
from workbench.web.groups import KindGroup, by_kind
from workbench.web.place import Place

WINDOW = 80
STATUSES = (*(verdict.value for verdict in Verdict), "not-run")


class Tree(msgspec.Struct, frozen=True):
    groups: list[KindGroup]
    searching: bool
    fault: str
    cases: list[Case]
    first: int
    total: int
    # The names of automations with changes by an AI that nobody has accepted.
    unaccepted: frozenset[str | None]


def build_tree(place: Place, standings: list[Standing], query: QueryDict) -> Tree:
    typed = query.get("q", "").strip()
    text, verdicts, fault = _search(typed)
    if typed:
        cases = find_in_project(place.actor, place.project, text, verdicts)
        named = [each for each in standings if text.lower() in each.automation.name.lower()]
        standings = [] if verdicts or fault else named
    else:
        cases = find_cases(place.actor, place.automation)
    total = 0 if fault else cases.count() if typed else place.automation.case_count
    first = max(0, min(_first(cases, query, bool(typed)), total - WINDOW))
    window = with_verdicts(cases[first : first + WINDOW]) if total else []
    groups = by_kind(standings, even_empty=place.can_edit and not typed)
    marked = frozenset(map(owner_of, unaccepted_paths(place.actor, place.project)))
    return Tree(groups, bool(typed), fault, window, first, total, marked)


def _search(typed: str) -> tuple[str, tuple[str, ...], str]:
    """The words in the search box, the statuses asked for as `s:failed`, and any fault."""
    words, verdicts, fault = [], [], ""
    for word in typed.split():
        if not word.lower().startswith("s:"):
            words.append(word)
        elif meant := [name for name in STATUSES if name.startswith(word[2:].lower())]:
            # Someone hunting for failures must not be told that there are none among errors.
            verdicts += [*meant, "error"] if meant == ["failed"] else meant
        else:
            fault = f"{word} is no status. Try s:{', s:'.join(STATUSES)}."
    return " ".join(words), tuple(verdicts), fault


def _first(cases: QuerySet[Case], query: QueryDict, searching: bool) -> int:
    """Where the page has scrolled to or, on arrival, a little before the chosen case."""
    if asked := query.get("from"):
        return number(asked)
    if searching or not query.get("case"):
        return 0
    chosen = cases.filter(case_id=query["case"]).order_by().values_list("position", flat=True)
    return next(iter(chosen), 0) - WINDOW // 2
