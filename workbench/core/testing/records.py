"""A case's records, and the actions that are simulated on them."""

from collections.abc import Mapping
from datetime import tzinfo
from itertools import count

from workbench.core.language.comparing import equal
from workbench.core.language.faults import BadValue
from workbench.core.language.intake import take_context
from workbench.core.language.keys import merged, read
from workbench.core.language.values import Context, same, show
from workbench.core.model.definitions import Operation, Simulation

Snapshot = dict[tuple[str, int], Context]


class RecordStore:
    def __init__(self, fixtures: Mapping[str, list[Context]], zone: tzinfo) -> None:
        self.zone = zone
        self._ids = count()
        self._collections = {
            name: {next(self._ids): take_context(record, zone) for record in records}
            for name, records in fixtures.items()
        }

    def records(self) -> dict[str, list[Context]]:
        return {name: list(held.values()) for name, held in self._collections.items()}

    def snapshot(self) -> Snapshot:
        collections = self._collections.items()
        return {(name, at): record for name, held in collections for at, record in held.items()}

    def changes_since(self, before: Snapshot) -> int:
        if not self._collections:
            return 0
        after = self.snapshot()
        return sum(not same(before.get(at), after.get(at)) for at in before.keys() | after.keys())

    def simulate(self, simulation: Simulation, inputs: Context) -> Context:
        """The action's outputs. Raises BadValue, having written nothing, if it cannot be done."""
        operation, name = simulation.operation, simulation.collection
        held = self._collections.setdefault(name, {})
        given = {key: value for key, value in inputs.items() if value is not None}
        wanted = {key: read(inputs, key) for key in simulation.identity}
        if absent := [key for key, value in wanted.items() if value is None]:
            raise BadValue(f"{', '.join(absent)} must be given to find a record in {name}")
        if operation is Operation.SEARCH:
            return {"records": [held[at] for at in self._matching(held, wanted or given)]}
        found = self._matching(held, wanted) if wanted else []
        if len(found) > 1:
            raise BadValue(f"{len(found)} records in {name} match {show(wanted)}")
        if operation is Operation.CREATE and found:
            raise BadValue(f"a record in {name} already matches {show(wanted)}")
        if not found:
            if operation not in (Operation.CREATE, Operation.UPSERT):
                raise BadValue(f"no record in {name} matches {show(wanted)}")
            held[next(self._ids)] = given
            return {"record": given, "outcome": "created"}
        record = held[found[0]]
        if operation is Operation.GET:
            return {"record": record}
        if operation is Operation.DELETE:
            return {"record": held.pop(found[0]), "outcome": "deleted"}
        updated = merged(record, given)
        if equal(record, updated, self.zone):
            return {"record": record, "outcome": "unchanged"}
        held[found[0]] = updated
        return {"record": updated, "outcome": "updated"}

    def _matching(self, held: dict[int, Context], wanted: Context) -> list[int]:
        return [
            at
            for at, record in held.items()
            if all(equal(read(record, key), value, self.zone) for key, value in wanted.items())
        ]
