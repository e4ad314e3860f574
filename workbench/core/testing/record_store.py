"""A case's records, and the actions that are simulated on them."""

import os
from collections.abc import Mapping
from contextlib import closing
from datetime import datetime
from functools import cached_property
from typing import Any

import msgspec

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Record
from workbench.core.language.intake import take_context
from workbench.core.language.keys import merged, read
from workbench.core.language.operators import equal
from workbench.core.language.spelling import misspelt
from workbench.core.language.values import Context, Value, as_text, same, show
from workbench.core.model.cases import Fixtures
from workbench.core.model.definitions import Action, Operation, Simulation, Simulator
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import as_outputs
from workbench.core.model.outside import Outside
from workbench.core.model.project import ParsedProject
from workbench.core.model.records import Collection, StartingRecords, Written, own_id

NO_SCRIPT = "no script is run here"
Snapshot = dict[str, Written]


class _Get(Record, frozen=True, forbid_unknown_fields=True):
    get: str
    id: Any


class _Find(Record, frozen=True, forbid_unknown_fields=True):
    find: str
    where: dict[str, Any] = {}


class _Outputs(Record, frozen=True, forbid_unknown_fields=True):
    outputs: Any
    writes: dict[str, dict[str, dict[str, Any] | None]] = {}


class _Error(Record, frozen=True, forbid_unknown_fields=True):
    error: str
    writes: Any = None  # which a refusal drops


_Line = _Get | _Find | _Outputs | _Error
_LINES: dict[str, type[_Line]] = {"get": _Get, "find": _Find, "outputs": _Outputs, "error": _Error}


class RecordStore:
    """A case's collections. Raises CannotRun if a fixture cannot be used."""

    def __init__(self, project: ParsedProject, fixtures: Fixtures) -> None:
        self.project = project
        self.fixtures = fixtures
        self.collections: dict[str, Collection] = {}
        try:
            for name, records in fixtures.records.items():
                taken = [take_context(record, project.zone) for record in records]
                self.collections[name] = Collection(StartingRecords(taken))
        except BadValue as fault:
            raise CannotRun(f"In the fixtures: {fault}.") from None
        for name, path in fixtures.record_files.items():
            self.collections[name] = Collection(project.records_in(path))

    def collection(self, name: str) -> Collection:
        """One that no fixture gives starts empty."""
        if name not in self.collections:
            self.collections[name] = Collection(StartingRecords())
        return self.collections[name]

    def records(self) -> dict[str, list[Context]]:
        """Each collection whole, but for those in files."""
        files = self.fixtures.record_files
        return {name: held.value() for name, held in self.collections.items() if name not in files}

    def snapshot(self) -> Snapshot:
        return {name: dict(held.written) for name, held in self.collections.items()}

    def restore(self, snapshot: Mapping[str, Written]) -> None:
        for name, written in snapshot.items():
            self.collection(name).written = dict(written)

    def changes_since(self, before: Snapshot) -> int:
        changes = 0
        for name, held in self.collections.items():
            earlier = Collection(held.start, before.get(name, {}))
            changes += sum(not same(earlier.get(id_), now) for id_, now in held.written.items())
        return changes

    def simulate(
        self, action: Action, inputs: Context, moment: datetime, outside: Outside | None
    ) -> Context:
        """The action's outputs. Raises BadValue, having written nothing, if it cannot be done."""
        if isinstance(action.simulate, Simulation):
            return self._operate(action.simulate, inputs)
        if outside is None:
            mock = {"action": action.name, "outputs": {}}
            raise CannotRun(
                f"A script simulates {action.name}, and {NO_SCRIPT}. Add under mocks: {show(mock)}",
                mock,
            )
        return self._ask_script(action, inputs, moment, outside)

    def _operate(self, simulation: Simulation, inputs: Context) -> Context:
        operation, name, zone = simulation.operation, simulation.collection, self.project.zone
        held = self.collection(name)
        given = {key: value for key, value in inputs.items() if value is not None}
        wanted = {key: read(inputs, key) for key in simulation.identity}
        if absent := [key for key, value in wanted.items() if value is None]:
            raise BadValue(f"{', '.join(absent)} must be given to find a record in {name}")
        is_search = operation is Operation.SEARCH
        found = held.matching(wanted or given, zone) if wanted or is_search else {}
        id_, changes = own_id(given), given
        if held.start.is_mapping and len(wanted) == 1:
            ((key, value),) = wanted.items()
            id_ = as_text(value)
            # The mapping's id stands for the field that the record lacks.
            if (record := held.get(id_)) is not None and read(record, key) is None:
                found[id_], changes = record, {k: v for k, v in given.items() if k != key}
        if is_search:
            return {"records": list(found.values())}
        if len(found) > 1:
            raise BadValue(f"{len(found)} records in {name} match {show(wanted)}")
        if operation is Operation.CREATE and found:
            raise BadValue(f"a record in {name} already matches {show(wanted)}")
        if not found:
            if operation not in (Operation.CREATE, Operation.UPSERT):
                raise BadValue(f"no record in {name} matches {show(wanted)}")
            held.add(given, id_)
            return {"record": given, "outcome": "created"}
        ((id_, record),) = found.items()
        if operation is Operation.GET:
            return {"record": record}
        if operation is Operation.DELETE:
            held.written[id_] = None
            return {"record": record, "outcome": "deleted"}
        updated = merged(record, changes)
        if equal(record, updated, zone):
            return {"record": record, "outcome": "unchanged"}
        held.written[id_] = updated
        return {"record": updated, "outcome": "updated"}

    @cached_property
    def _session(self) -> str:
        return os.urandom(8).hex()

    def _ask_script(
        self, action: Action, inputs: Context, moment: datetime, outside: Outside
    ) -> Context:
        assert isinstance(action.simulate, Simulator)
        said = {"action": action.name, "inputs": inputs, "now": moment, "session": self._session}
        zone = self.project.zone
        with closing(outside.open_simulator(action)) as script:
            while isinstance(line := _understood(script.exchange(said), action), _Get | _Find):
                if isinstance(line, _Get):
                    said = {"record": self._named(line.get, action).get(as_text(line.id))}
                    continue
                try:
                    said = {"records": self._named(line.find, action).matching(line.where, zone)}
                except BadValue as fault:  # which must not pass for the tool's own error
                    raise CannotRun(
                        f"The simulator of {action.name} asked badly: {fault}."
                    ) from None
            script.rest()
        if isinstance(line, _Error):
            raise BadValue(line.error)
        for name, written in line.writes.items():
            held = self._named(name, action)
            for id_, record in written.items():
                if not equal(held.get(id_), record, zone):
                    held.written[id_] = record
        return {} if line.outputs is None else as_outputs(line.outputs)

    def _named(self, name: str, action: Action) -> Collection:
        if meant := misspelt(name, self.collections):
            raise CannotRun(
                f'The simulator of {action.name} used the records "{name}". Did it mean "{meant}"? '
                f"If not, add {name}: [] to the fixtures."
            )
        return self.collection(name)


def _understood(line: Value, action: Action) -> _Line:
    kinds = [_LINES[key] for key in line if key in _LINES]
    fault = f"a line has exactly one of {', '.join(_LINES)}"
    try:
        found = msgspec.convert(line, kinds[0]) if len(kinds) == 1 else None
    except msgspec.ValidationError as error:
        found, fault = None, str(error)
    if isinstance(found, _Error) and not found.error.strip():
        found, fault = None, "an error says why"
    if found is None:
        raise CannotRun(f"The simulator of {action.name} answered {show(line)}, but: {fault}.")
    return found
