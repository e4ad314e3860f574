"""Every tool, and the one way to call them."""

import logging

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid, Refusal
from workbench.apps.projects.errors import EditConflict
from workbench.core.language.codec import BadValue
from workbench.core.language.wording import suggest
from workbench.core.model.problems import ProblemsError
from workbench.infra import full_disk
from workbench.mcp.tool import Caller, Tool, ToolAnswer, listing
from workbench.mcp.tools import (
    analysing,
    assistants,
    backtesting,
    editing,
    reading,
    testing,
    transcripts,
)

log = logging.getLogger(__name__)

TOOLS = {
    each.name: each
    for family in (reading, editing, testing, analysing, backtesting, assistants, transcripts)
    for each in vars(family).values()
    if isinstance(each, Tool)
}

INSTRUCTIONS = """\
Casewright proves an automation (a rule set, an action or an assistant) before it ships. A project \
is a set of files: rulesets/<name>/ruleset.yaml, actions/<name>/action.yaml with its script, and \
cases in each one's tests/ folder.

The loop:
1. Read: list_items, get_item, and get_schema before you write a kind of file for the first time.
2. Edit: upsert_item, with the revision that get_item gave you.
3. Validate: fix the problems that upsert_item and validate report.
4. Test: ruleset_run_tests or assistant_run_tests. Only "green" is a pass. what_if tries a case \
with other inputs, and assistant_chat talks to an assistant. assistant_compare says whether a \
variant of one is better.
5. Read the failures, and go back to 2. Change an expectation only if it is what is wrong.
6. Go past the examples: verify finds faults without running, mutate what the cases would miss, \
generate_tests suggests the missing cases, and check_safety tries to break the invariants. \
backtest shows whom a change would treat differently, over a dataset or the live executions.
7. Suggest: you cannot run an action. Call suggest_test, ask the user to run it from the Test \
output strip and to tell you the result; get_run has the details.

Never claim that something works before the user reports a passing run. An action is not known to \
work until a person has run it. What you write stays marked until a person accepts its diff. No \
tool executes an action, publishes, approves or reviews. But a remote assistant whose connection \
has allowAiKeys runs its own tools, for real, when you chat with it or run its tests.
"""


def offered(actor: Actor) -> list[Tool]:
    return [each for each in TOOLS.values() if each.right in _as_ai(actor).ceiling]


def call(actor: Actor, name: str, arguments: object, site: str = "") -> ToolAnswer:
    """Whatever goes wrong comes back as an answer that the agent can act on."""
    actor = _as_ai(actor)
    try:
        if name not in TOOLS:
            remedy = suggest(name, (each.name for each in offered(actor)))
            raise Invalid(f"There is no tool named {name}.{remedy}", code="no-such-tool")
        chosen = TOOLS[name]
        actor.require_ceiling(chosen.right)
        return chosen.work(Caller(actor, site), chosen.read(arguments))
    except EditConflict as error:
        remedy = "Read the file again with get_item, and put your change into that."
        text = "\n".join([error.message, remedy, *(clash.diff() for clash in error.clashes)])
        return failure(error.code, text, **error.details())
    except Refusal as error:
        return failure(error.code, error.message, **error.details())
    except ProblemsError as error:
        text = listing("Nothing ran. Fix these problems first:", error.problems)
        return failure("problems", text, problems=error.problems)
    except BadValue as error:
        return failure("invalid", str(error))
    except Exception as error:
        log.exception("Fault in the tool %s", name)
        if full_disk.is_the_cause(error):
            return failure(full_disk.CODE, full_disk.MESSAGE)
        return failure("server-error", "The server met a fault. Its log has the details.")


def failure(code: str, message: str, **details: object) -> ToolAnswer:
    return ToolAnswer(message, {"code": code, "message": message, **details}, is_error=True)


def _as_ai(actor: Actor) -> Actor:
    return msgspec.structs.replace(actor, through_mcp=True)
