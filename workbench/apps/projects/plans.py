"""A plan limits how many cases an automation may grow to. It never limits running them."""

from workbench.apps.accounts.errors import Conflict
from workbench.apps.projects.indexing import Survey
from workbench.apps.projects.models import Plan, Project

CASE_LIMITS: dict[Plan, int | None] = {
    Plan.FREE: 5,
    Plan.PRO: 50,
    Plan.TEAM: 200,
    Plan.ENTERPRISE: None,
}


class OverLimit(Conflict):
    code = "plan-limit"

    def __init__(self, plan: str, limit: int, automation: str, count: int, had: int) -> None:
        kept = f" It may keep the {had:,} that it had, but not gain any." if had > limit else ""
        message = (
            f"Nothing was saved: {automation} would have {count:,} cases, and the {plan} plan "
            f"allows {limit} for each automation.{kept} Remove {count - max(limit, had):,} of "
            "them, or ask the server's admin for a larger plan, then save again."
        )
        super().__init__(message, plan=plan, limit=limit, automation=automation, count=count)


def case_limit(project: Project) -> int | None:
    return CASE_LIMITS[Plan(project.plan)]


def admit_cases(project: Project, found: Survey) -> dict[str, int]:
    """Refuse a save that raises a count over the limit. Hand the answer to `hold_places`.

    A typo can hide a whole file's cases. So while an automation has problems it keeps the places
    that it had: mending it is then no rise, but cases that came in hidden still are one.
    """
    rows = list(project.automations.present())
    had = {row.name: max(row.case_count, row.held_cases) for row in rows}
    gone = had.keys() - found.definitions.automations.keys()
    # An automation that is renamed goes and comes in one save, and takes its places along.
    vacated = sorted(had[name] for name in gone)
    limit, held = case_limit(project), dict.fromkeys(gone, 0)
    for entry in sorted(found.entries, key=lambda each: -each.case_count):
        places = vacated.pop() if vacated and entry.name not in had else had.get(entry.name, 0)
        if limit is not None and entry.case_count > max(limit, places):
            raise OverLimit(project.plan, limit, entry.name, entry.case_count, places)
        held[entry.name] = places if entry.problems else 0
    before = {row.name: row.held_cases for row in rows}
    return {name: places for name, places in held.items() if places != before.get(name, 0)}


def hold_places(project: Project, held: dict[str, int]) -> None:
    for name, places in held.items():
        project.automations.filter(name=name).update(held_cases=places)
