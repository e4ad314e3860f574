"""The workbench's tree: automations, and one window onto however many cases there are."""

import msgspec
from django.db.models import QuerySet
from django.http import QueryDict

from workbench.apps.projects.models import Case
from workbench.apps.projects.unaccepted import unaccepted_paths
from workbench.apps.runs.queries.cases import find_cases, find_in_project, with_verdicts
from workbench.apps.runs.queries.standing import Standing
from workbench.core.model.results import Verdict
from workbench.web.forms import number
from workbench.web.groups import KindGroup, by_kind, owner_of
from workbench.web.place import Place

WINDOW = 80
CREATABLE = ("ruleset", "assistant", "action")
STATUSES = (*(verdict.value for verdict in Verdict), "not-run")


class Search(msgspec.Struct, frozen=True):
    """What was typed in the search box: words, and `s:failed` for a status."""

    text: str
    verdicts: tuple[str, ...]
    fault: str

    @classmethod
    def parse(cls, typed: str) -> "Search":
        words, verdicts, fault = [], [], ""
        for word in typed.split():
            if not word.lower().startswith("s:"):
                words.append(word)
            elif meant := [name for name in STATUSES if name.startswith(word[2:].lower())]:
                # Someone hunting for failures must not be told that there are none among errors.
                verdicts += [*meant, "error"] if meant == ["failed"] else meant
            else:
                fault = f"{word} is no status. Try s:{', s:'.join(STATUSES)}."
        return cls(" ".join(words), tuple(verdicts), fault)


class Tree(msgspec.Struct, frozen=True):
    groups: list[KindGroup]
    searching: bool
    fault: str
    cases: list[Case]
    first: int
    total: int
    # The names of automations with changes by an AI that nobody has accepted.
    unaccepted: frozenset[str]


def build_tree(place: Place, standings: list[Standing], query: QueryDict) -> Tree:
    typed = query.get("q", "").strip()
    search = Search.parse(typed)
    if typed:
        cases = find_in_project(place.actor, place.project, search.text, search.verdicts)
        wanted = search.text.lower()
        named = [each for each in standings if wanted in each.automation.name.lower()]
        standings = [] if search.verdicts or search.fault else named
    else:
        cases = find_cases(place.actor, place.automation)
    total = 0 if search.fault else cases.count() if typed else place.automation.case_count
    first = max(0, min(_first(cases, query, bool(typed)), total - WINDOW))
    window = with_verdicts(cases[first : first + WINDOW]) if total else []
    groups = by_kind(standings, CREATABLE if place.can_edit and not typed else ())
    marked = frozenset(map(owner_of, unaccepted_paths(place.actor, place.project)))
    return Tree(groups, bool(typed), search.fault, window, first, total, marked)


def _first(cases: QuerySet[Case], query: QueryDict, searching: bool) -> int:
    """Where the page has scrolled to or, on arrival, a little before the chosen case."""
    if asked := query.get("from"):
        return number(asked)
    if searching or not query.get("case"):
        return 0
    chosen = cases.filter(case_id=query["case"]).order_by().values_list("position", flat=True)
    return next(iter(chosen), 0) - WINDOW // 2
