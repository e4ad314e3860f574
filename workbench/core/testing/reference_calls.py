"""Simulates the calls of a `sameAsAfter` on fresh fixtures, and compares the records."""

from workbench.core.assistants.toolbox import taken_inputs
from workbench.core.expectations.differences import MOST_SHOWN, between, bounded
from workbench.core.expectations.findings import Finding, verdict
from workbench.core.faults import BadValue
from workbench.core.language.values import Context, show
from workbench.core.language.wording import count
from workbench.core.model.effects import CannotRun
from workbench.core.model.records import Collection, StartingRecords
from workbench.core.rules.calling import input_faults
from workbench.core.testing.record_store import RecordStore
from workbench.core.testing.sandbox import Sandbox


def compare_with_reference(calls: list[Context], sandbox: Sandbox) -> Finding:
    """Raises CannotRun if a call is refused that does not say that it may be."""
    actual, zone = sandbox.store, sandbox.project.zone
    expected = RecordStore(sandbox.project, actual.fixtures)
    for call in calls:
        _simulate(call, expected, sandbox)
    empty = Collection(StartingRecords())
    ours, theirs = actual.collections, expected.collections
    found = bounded(
        difference
        for name in ours | theirs
        for difference in between(name, theirs.get(name, empty), ours.get(name, empty), zone)
    )
    if not found:
        how = f"as after the {count(len(calls), 'reference call')}" if calls else "unchanged"
        return verdict(True, f"the records were {how}")
    first, more = found[0], len(found) - 1
    message = f"{first.field} was {first.actual}, expected {first.expected}"
    if more:
        message += f", and {count(more, 'other difference')}" + " or more" * (more == MOST_SHOWN)
    return verdict(False, message)._replace(differences=found)


def _simulate(call: Context, store: RecordStore, sandbox: Sandbox) -> None:
    name, given, zone = call["call"], call.get("with", {}), sandbox.project.zone
    action = sandbox.project.actions.get(name)
    if action is None or action.simulate is None:
        raise CannotRun(f"sameAsAfter calls {name}, which is no action with simulate.")
    try:
        inputs = taken_inputs(action, given, zone)
        if faults := input_faults(action, inputs, zone):
            raise BadValue("; ".join(faults))
        store.simulate(action, inputs, sandbox.moment, sandbox.outside)
    except BadValue as refusal:
        if not call.get("mayBeRefused"):
            raise CannotRun(
                f"The reference call of {name} with {show(given)} was refused: "
                f"{str(refusal).rstrip('.')}. Mend it in sameAsAfter, or add mayBeRefused: true."
            ) from None
