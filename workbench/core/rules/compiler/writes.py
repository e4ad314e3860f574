"""Writes to the context as Python source."""

from collections.abc import Mapping

from workbench.core.language.conditions import Operand
from workbench.core.language.keys import is_index, segments
from workbench.core.rules.compiler.conditions import ConditionWriter
from workbench.core.rules.compiler.known import ANYTHING, NOTHING, Known, a_list, only
from workbench.core.rules.compiler.source import Code
from workbench.core.rules.program import Reading, items_at


class SetWriter(ConditionWriter):
    """`rule`, wherever it is a parameter, is the source of the name of the rule that is firing."""

    def __init__(self, reading: Reading, known: Mapping[str, Known]) -> None:
        super().__init__(reading.project, known)
        self.reading = reading
        self._written: set[str] | None = None  # by the source so far; None if others may have

    def _wrote(self, key: str, known: Known) -> None:
        """For a write that is not in this source."""
        self.forget(head_of(key), ANYTHING if "." in key else known)
        if self._written is not None:
            self._written.add(key)

    def _set(self, key: str, value: Code, rule: str) -> None:
        (head, *path), name, value = segments(key), self.name(key), self.settled(value)
        held = self.known.get(head, ANYTHING)
        known = held.after_write(tuple(path), value.known)
        if path and (path[1:] or is_index(path[0]) or not held.is_only(dict)):
            self.emit(f"run.rule = {rule}", f"run.set({name}, {value.text})")
            self._wrote(key, ANYTHING)
            self.forget(head, known)
            return
        before = Code("None", NOTHING) if held == NOTHING else self.key(key)
        if before.known.may_be_null and value.known != NOTHING:
            is_new = [f"{before.text} is None"] * (before.known != NOTHING)
            is_new += [f"{value.text} is not None"] * value.known.may_be_null
            if self._written is None or key in self._written:
                is_new.append(f"{name} not in derived")
            self.emit(f"if {' and '.join(is_new)}: " * bool(is_new) + f"derived.append({name})")
        text = value.text
        if path:
            others = "" if held == NOTHING else f"**({self.load(head).text} or {{}}), "
            text = f"{{{others}{self.name(path[0])}: {text}}}"
        self._wrote(key, known)
        self.emit(f"{self.variable(head, known)} = context[{self.name(head)}] = {text}")
        self.emit(f"writers[{name}] = {rule}")

    def _append(self, key: str, operand: Operand, rule: str) -> None:
        held = self.key(key)
        items, slowly = self.temporary(held.text), f"{self.name(items_at)}(run, {self.name(key)})"
        self.emit(f"if {items} is None: {items} = ()")
        with self.block(f"elif type({items}) is not list or len({items}) >= 64:"):
            self.emit(f"run.rule = {rule}", f"{items} = {slowly}")
        value = self.value(operand, 1)
        earlier = held.known.item if list in held.known.kinds else only()
        self._set(key, Code(f"[*{items}, {value.text}]", a_list(earlier.either(value.known))), rule)


def head_of(key: str) -> str:
    return key.partition(".")[0]
