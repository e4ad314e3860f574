"""What an agent is told about a comparison of variants."""

from msgspec.structs import asdict

from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queries.variants import rates_of
from workbench.apps.runs.services.renew_identity import renew_identity
from workbench.core.testing.rates import Difference, VariantRates, percent, span
from workbench.mcp.tool import Caller, ToolAnswer, listing

_MOST_DIFFERENCES = 50


def of_comparison(caller: Caller, run: TestRun) -> ToolAnswer:
    # An agent that still asks about its run is still there.
    renew_identity(caller.actor, run)
    url = caller.site + run.path
    data = {
        "id": run.pk,
        "kind": "comparison",
        "status": run.status,
        "url": url,
        "done": run.done,
        "planned": run.planned,
        "message": run.message,
    }
    if (rates := rates_of(caller.actor, run)) is None:
        then = f"Call get_run with the id {run.pk}." if run.is_active else "It gives no rates."
        text = f"The comparison is {run.status}, at {run.done:,} of {run.planned:,} tries. {then}"
        return ToolAnswer("\n".join(filter(None, (text, run.message, url))), data)
    lines = [rates.conclusion, *map(_rate_line, rates.variants), *rates.notes]
    if differences := rates.differences:
        heading = "Tries passed, in the cases that differ:"
        lines.append(listing(heading, map(_difference_line, differences), _MOST_DIFFERENCES))
    shown = {"differences": differences[:_MOST_DIFFERENCES], "differing": len(differences)}
    return ToolAnswer("\n".join([*lines, url]), data | asdict(rates) | shown)


def _rate_line(rates: VariantRates) -> str:
    if rates.pass_rate is None:
        return f"{rates.name}: no case ran."
    error = rates.first_error and f" First error, in {rates.first_error}"
    return f"{rates.name}: {percent(rates.pass_rate)} ({span(rates.interval)}).{error}"


def _difference_line(difference: Difference) -> str:
    passed = ", ".join(f"{name} {number}" for name, number in difference.passed.items())
    return f"{difference.case_id}: {passed}"
