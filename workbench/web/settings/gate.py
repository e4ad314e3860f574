"""Settings: what the gate asks before a publish, and what each environment asks of a release."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from workbench.apps.accounts.errors import Invalid
from workbench.apps.releases.queries import environment_rules
from workbench.apps.releases.services.set_gate import set_environment_rule, set_gate
from workbench.web.settings.access import Owned, changed, for_owners

_SWITCHES = {
    "require_tests": (
        "Require tests to pass",
        "All its cases are green, Verify finds no error, and nothing has changed since.",
    ),
    "require_approval": (
        "Require approval",
        "A reviewer who did not write the change has approved this very content.",
    ),
    "require_safety": (
        "Require safety",
        "A safety check of this very content meets what its tiers ask, and finds nothing broken.",
    ),
}
_OF_AN_ENVIRONMENT = ("require_approval", "require_green_before")


def section(owned: Owned) -> dict[str, object]:
    rules = environment_rules(owned.actor, owned.project)
    before = ["", *(rule.environment for rule in rules)]
    return {
        "switches": [
            (name, title, asks, getattr(owned.project, name))
            for name, (title, asks) in _SWITCHES.items()
        ],
        "environments": list(zip(rules, before, strict=False)),
    }


@require_POST
@for_owners
def switch(request: HttpRequest, owned: Owned) -> HttpResponse:
    """It names the state that is wanted, so a page that is behind cannot flip it the wrong way."""
    name, state = request.POST.get("switch", ""), request.POST.get("state")
    environment = request.POST.get("environment", "")
    if name not in (_OF_AN_ENVIRONMENT if environment else _SWITCHES) or state not in ("on", "off"):
        raise Invalid("The gate has no such switch. Reload the page and try again.")
    wanted = {name: state == "on"}
    if environment:
        set_environment_rule(owned.actor, owned.project, environment, **wanted)
    else:
        set_gate(owned.actor, owned.project, **wanted)
    return changed(f"Switched {state}")
