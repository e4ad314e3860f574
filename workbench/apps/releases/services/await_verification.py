from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Automation
from workbench.apps.releases.gate import Gate, gate
from workbench.apps.releases.reasons import ReasonCode
from workbench.apps.releases.verifying import start_verifying
from workbench.apps.runs.queries.runs import wait_for

# Less than a proxy commonly waits for an answer.
_PATIENCE = 45


def await_verification(actor: Actor, automation: Automation) -> Gate:
    """The gate, once Verify has had a moment to answer. Never call it inside a transaction."""
    found = gate(actor, automation)
    if all(reason.code is not ReasonCode.NOT_VERIFIED for reason in found.reasons):
        return found
    for analysis in start_verifying(actor, [found.automation]):
        wait_for(analysis, _PATIENCE)
    return gate(actor, automation)
