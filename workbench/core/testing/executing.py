"""One execution of any kind of automation, in a sandbox."""

from collections.abc import Callable
from time import perf_counter_ns

from msgspec.structs import replace

from workbench.core.actions.acting import execute_action
from workbench.core.actions.tiers import dry_in_cases
from workbench.core.assistants.conversing import Conversation
from workbench.core.model.cases import CaseStep
from workbench.core.model.channels import OF_A_RUN, Channel, Seen
from workbench.core.model.definitions import Action, Automation, RuleSet
from workbench.core.model.observation import Observation, milliseconds_since, total_usage
from workbench.core.model.project import ParsedProject
from workbench.core.rules.engine import execute_ruleset, prepare
from workbench.core.rules.stubs import missed_output
from workbench.core.testing.replay import execute_traced, explain
from workbench.core.testing.sandbox import Sandbox


def execute_step(
    automation: Automation | Conversation,
    step: CaseStep,
    sandbox: Sandbox,
    trace: bool,
    is_enough: Callable[[Observation], bool] | None = None,
) -> Observation:
    if isinstance(automation, RuleSet):
        prepare(sandbox.project, automation)
    before, start = sandbox.store.snapshot(), perf_counter_ns()
    if isinstance(automation, RuleSet):
        execute = execute_traced if trace else execute_ruleset
        observed = execute(sandbox.project, automation, step.input.context, sandbox)
        seen = _seen(sandbox.project, automation, observed)
    elif isinstance(automation, Action):
        observed = _own_case(automation, step, sandbox)
        seen = observed.seen
    else:
        assert isinstance(automation, Conversation)
        observed = automation.turn(step, sandbox, is_enough)
        seen = observed.seen
    doubts, sandbox.warnings = list(dict.fromkeys(sandbox.warnings)), []
    usage, sandbox.usage = sandbox.usage, None
    return replace(
        observed,
        warnings=observed.warnings + doubts,
        duration_ms=observed.duration_ms or milliseconds_since(start),
        changes=observed.changes + sandbox.store.changes_since(before),
        records=sandbox.store.records(),
        written=sandbox.store.snapshot(),
        record_files=sandbox.store.fixtures.record_files,
        files=dict(sandbox.files),
        usage=total_usage([observed.usage, usage]),
        seen=seen,
    )


def _seen(project: ParsedProject, ruleset: RuleSet, observed: Observation) -> Seen:
    hole = missed_output(
        project, ruleset, observed, lambda: explain(project, ruleset.name, observed)
    )
    return OF_A_RUN | {Channel.CONTEXT: hole} if hole else OF_A_RUN


def _own_case(action: Action, step: CaseStep, sandbox: Sandbox) -> Observation:
    project, outside = sandbox.project, sandbox.outside
    dry = outside is None or dry_in_cases(action, project.environments[outside.environment])
    observed = execute_action(
        project, action, step.input.context, outside, sandbox.moment, files=sandbox.files, dry=dry
    )
    sandbox.files = observed.files
    return observed
