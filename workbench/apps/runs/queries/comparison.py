"""One run against another."""

from collections import defaultdict

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queries.runs import require_plain, require_reader
from workbench.core.model.results import Verdict

_VERDICTS = {verdict.value: verdict for verdict in Verdict}


class Shift(msgspec.Struct, frozen=True):
    automation: str
    case_id: str
    before: Verdict | None
    after: Verdict | None
    position: int | None
    message: str
    position_before: int | None = None


class RunComparison(msgspec.Struct, frozen=True):
    """The cases that differ between two runs. A case that passed in both runs, or that either one
    skipped, is in none of these."""

    newly_failing: tuple[Shift, ...] = ()
    fixed: tuple[Shift, ...] = ()
    # The verdict flipped, though the content and the environment were the same.
    flaky: tuple[Shift, ...] = ()
    still_failing: tuple[Shift, ...] = ()
    added: tuple[Shift, ...] = ()
    removed: tuple[Shift, ...] = ()


def compare_runs(actor: Actor, before: TestRun, after: TestRun) -> RunComparison:
    require_reader(actor, before)
    require_reader(actor, after)
    for each in before, after:
        require_plain(each, "compare it with another run")
    if before.project_id != after.project_id:
        raise Invalid("Only runs of the same project can be compared.")
    unchanged = {name for name, *_ in _contents(before) & _contents(after)}
    rows = before.results.order_by("position").values_list(
        "automation__name", "case_id", "verdict", "position"
    )
    earlier = {
        (name, case): (_VERDICTS[verdict], at) for name, case, verdict, at in rows.iterator()
    }
    groups: dict[str, list[Shift]] = defaultdict(list)
    later = after.results.order_by("position").values_list(
        "automation__name", "case_id", "verdict", "position", "message"
    )
    for name, case_id, verdict, position, message in later.iterator():
        was, at = earlier.pop((name, case_id), (None, None))
        now = _VERDICTS[verdict]
        if was is now is Verdict.PASSED:
            continue
        shift = Shift(name, case_id, was, now, position, message, at)
        if group := _group(shift, name in unchanged):
            groups[group].append(shift)
    groups["removed"] = [Shift(*key, was, None, None, "", at) for key, (was, at) in earlier.items()]
    return RunComparison(**{group: tuple(shifts) for group, shifts in groups.items()})


def _contents(run: TestRun) -> set[tuple[str, ...]]:
    return set(
        run.targets.values_list(
            "automation__name", "content_hash", "connections_hash", "run__environment"
        )
    )


def _group(shift: Shift, is_same_content: bool) -> str | None:
    if shift.before is None:
        return "added"
    if Verdict.SKIPPED in (shift.before, shift.after):
        return None
    passed, passes = shift.before is Verdict.PASSED, shift.after is Verdict.PASSED
    if passed == passes:
        return None if passes else "still_failing"
    if is_same_content:
        return "flaky"
    return "fixed" if passes else "newly_failing"
