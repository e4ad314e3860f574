from collections.abc import Mapping
from contextlib import closing
from typing import Any

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Automation
from workbench.apps.projects.queries import get_case
from workbench.apps.runs.outside import Starter, world_for
from workbench.apps.runs.prompts import as_shown, require_discreet
from workbench.apps.runs.recordings import recording_paths
from workbench.apps.runs.runnable import choose_environment, runnable_draft
from workbench.apps.runs.services.sandbox_run import draft_case, now, pinned
from workbench.core.language.keys import read
from workbench.core.model.cases import Case
from workbench.core.testing import whatif
from workbench.core.testing.runner import RunOptions
from workbench.core.testing.whatif import vary


def what_if(
    actor: Actor,
    automation: Automation,
    baseline: Case,
    modified: Case,
    environment: str | None = None,
) -> whatif.Comparison:
    """Run both in the sandbox, on one reading of the clock, and tell what differs."""
    draft = runnable_draft(actor, automation)
    environment = choose_environment(draft.definitions, environment)
    clock = now()
    sides = [pinned(side, automation, clock) for side in (baseline, modified)]
    for side in sides:
        require_discreet(draft.definitions, side)
    starter, paths = Starter.of(actor), recording_paths(draft, (s for s in sides if s.replay))
    world = world_for(
        automation.project, draft, automation.name, environment, starter, recordings=paths
    )
    with closing(world):
        found = whatif.what_if(
            draft.definitions,
            sides[0],
            sides[1],
            RunOptions(environment=environment, trace=True),
            world,
        )
    before, after = as_shown(actor, automation.project, [found.baseline, found.modified])
    changes = tuple(each for each in found.changes if not each.path.startswith("prompts"))
    return msgspec.structs.replace(found, baseline=before, modified=after, changes=changes)


def vary_case(
    actor: Actor,
    automation: Automation,
    case: str | Mapping[str, Any],
    values: Mapping[str, Any],
    mocks: list[Any] | None = None,
    as_of: str | None = None,
) -> tuple[Case, Case]:
    """The two sides of a what-if, from plain data. `case` is an id, or a case written out."""
    # Read as a case, so that the changes get a case's types and its checks for typos.
    given = {"input": {"context": values}, "mocks": mocks, "asOf": as_of}
    changed = draft_case(actor, automation, {k: v for k, v in given.items() if v is not None})
    typed = {key: read(changed.steps[0].input.context, key) for key in values}
    if isinstance(case, str):
        baseline = get_case(actor, automation, case)
    else:
        baseline = draft_case(actor, automation, case)
    return baseline, vary(baseline, typed, None if mocks is None else changed.mocks, changed.as_of)
