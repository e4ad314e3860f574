from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any

import msgspec

from workbench.adapters.world import World
from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Automation
from workbench.apps.projects.queries import get_case
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.runs.outside import Starter, without_secrets, world_for
from workbench.apps.runs.prompts import as_shown, require_discreet
from workbench.apps.runs.recordings import recording_paths
from workbench.apps.runs.runnable import choose_environment, runnable_draft
from workbench.apps.runs.services.sandbox_run import draft_case
from workbench.core.language.keys import read
from workbench.core.model.cases import Case
from workbench.core.testing import whatif
from workbench.core.testing.runner import RunOptions
from workbench.core.testing.varying import saying, set_up, vary


def what_if(
    actor: Actor,
    automation: Automation,
    baseline: Case,
    modified: Case,
    environment: str | None = None,
    variant: str | None = None,
    instructions: str | None = None,
) -> whatif.Comparison:
    """Run both in the sandbox, on one reading of the clock, and tell what differs.

    `variant` and `instructions` change the assistant on the modified side. Nothing is saved.
    """
    draft, name = runnable_draft(actor, automation), automation.name
    definitions = draft.definitions
    chosen = choose_environment(definitions, environment)
    # Access was checked for this automation, whichever the cases name.
    sides = [msgspec.structs.replace(side, automation=name) for side in (baseline, modified)]
    for side in sides:
        require_discreet(definitions, side)
    changed = set_up(definitions, name, chosen, variant, instructions)
    starter, paths = Starter.of(actor), recording_paths(draft, (s for s in sides if s.replay))
    with ExitStack() as worlds:

        def world_of(revision: Snapshot) -> World:
            made = world_for(automation.project, revision, name, chosen, starter, recordings=paths)
            return worlds.enter_context(closing(made))

        world = world_of(draft)
        # A variant may have another connection, and the guards must be those of that one.
        other = world_of(draft.with_variant(name, variant)) if variant else world
        options, setting = RunOptions(chosen, trace=True), whatif.Setting(changed, other)
        found = whatif.what_if(definitions, sides[0], sides[1], options, world, setting)
    results = without_secrets(found.baseline, world), without_secrets(found.modified, other)
    before, after = as_shown(actor, automation.project, results)
    changes = tuple(each for each in found.changes if not each.path.startswith("prompts"))
    return msgspec.structs.replace(found, baseline=before, modified=after, changes=changes)


def vary_case(
    actor: Actor,
    automation: Automation,
    case: str | Mapping[str, Any],
    values: Mapping[str, Any],
    mocks: list[Any] | None = None,
    as_of: str | None = None,
    speaker: Mapping[str, Any] | None = None,
    message: str | None = None,
    step: int | None = None,
) -> tuple[Case, Case]:
    """The two sides of a what-if, from plain data. `case` is an id, or a case written out."""
    # Read as a case, so that the changes get a case's types and its checks for typos.
    said = {"context": values} | ({} if speaker is None else {"actor": speaker})
    given = {"input": said, "mocks": mocks, "asOf": as_of}
    changed = draft_case(actor, automation, {k: v for k, v in given.items() if v is not None})
    typed = changed.steps[0].input
    if isinstance(case, str):
        baseline = get_case(actor, automation, case)
    else:
        baseline = draft_case(actor, automation, case)
    modified = vary(
        baseline,
        {key: read(typed.context, key) for key in values},
        None if mocks is None else changed.mocks,
        changed.as_of,
        typed.actor,
    )
    return baseline, saying(modified, message, step)
