"""What a green suite cannot show: verify, mutation, generated cases and safety."""

from typing import Annotated

from msgspec import Meta

from workbench.apps.accounts.rights import Right
from workbench.apps.analyses.kinds import AnalysisKind
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.runs.queries.runs import wait_for
from workbench.mcp.analysis_answers import of_analysis
from workbench.mcp.finding import find_item
from workbench.mcp.tool import Arguments, Caller, OptionalProject, ToolAnswer, ToolEffect, tool
from workbench.mcp.tools.testing import PATIENCE, Wait


class OfItem(Arguments, frozen=True):
    name: Annotated[str, Meta(description="The item's name or id.")]
    project: OptionalProject = None
    wait: Wait = PATIENCE


class CheckSafety(OfItem, frozen=True):
    seed: Annotated[int | None, Meta(description="An earlier check's, to repeat it.")] = None
    examples: Annotated[
        int | None, Meta(description="How many inputs to try where nothing is proved: 500.")
    ] = None


@tool("Verify", Right.READ)
def verify(caller: Caller, given: OfItem) -> ToolAnswer:
    """Find what is wrong with an item without running it: rules that never fire, conflicting
    writes, keys that nothing supplies and more. Each finding has its file, line and fix."""
    return _analyse(caller, given, AnalysisKind.VERIFY)


@tool("Check safety", Right.TEST, ToolEffect.ADDS)
def check_safety(caller: Caller, given: CheckSafety) -> ToolAnswer:
    """Check an item's invariants and what the tiers of its actions ask. A broken check comes with
    an input that breaks it. No action runs, so an obligation that needs one stays unmet
    until a person checks it on the Safety tab."""
    return _analyse(caller, given, AnalysisKind.SAFETY, seed=given.seed, examples=given.examples)


@tool("Find gaps in the tests", Right.TEST, ToolEffect.ADDS)
def mutate(caller: Caller, given: OfItem) -> ToolAnswer:
    """Change a rule set in one small way at a time, and list the mistakes that no case would
    notice. For an assistant it gives the tools that no case calls."""
    return _analyse(caller, given, AnalysisKind.MUTATE)


@tool("Generate tests", Right.TEST, ToolEffect.ADDS)
def generate_tests(caller: Caller, given: OfItem) -> ToolAnswer:
    """Have the solver write the cases that a rule set lacks. They expect what the rules do today,
    right or wrong, so they are stored as suggestions for a person to confirm."""
    return _analyse(caller, given, AnalysisKind.GENERATE)


def _analyse(caller: Caller, given: OfItem, kind: str, **options: int | None) -> ToolAnswer:
    item = find_item(caller.actor, given.project, given.name)
    analysis = start_analysis(caller.actor, item, kind, **options)
    wait_for(analysis, given.wait)
    return of_analysis(analysis)
