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

    def _after(self, key: str, value: Known) -> Known:
        """What is known of the key's first name, once it has been written."""
        if self._written is not None:
            self._written.add(key)
        head, *path = segments(key)
        return self.known.get(head, ANYTHING).after_write(tuple(path), value)

    def _may_write(self, key: str, value: Known) -> None:
        """For a write that is not in this source."""
        head = head_of(key)
        self.forget(head, self.known.get(head, ANYTHING).either(self._after(key, value)))

    def _set(self, key: str, value: Code, rule: str) -> None:
        (head, *path), name, value = segments(key), self.name(key), self.settled(value)
        slowly = f"run.rule = {rule}; run.set({name}, {value.text})"
        if any(map(is_index, path)):
            self.emit(slowly)
            self.forget(head, self._after(key, value.known))
            return
        is_first = self.known.get(head) == NOTHING
        holders = [Code("None", NOTHING)] * len(path) if is_first else self._holders(key, slowly)
        before = Code("None", NOTHING) if is_first else self.key(key)
        if before.known.may_be_null and value.known != NOTHING:
            is_new = [f"{before.text} is None"] * (before.known != NOTHING)
            is_new += [f"{value.text} is not None"] * value.known.may_be_null
            if self._written is None or key in self._written:
                is_new.append(f"{name} not in derived")
            self.emit(f"if {' and '.join(is_new)}: " * bool(is_new) + f"derived.append({name})")
        text = value.text
        for holder, inner in zip(reversed(holders), reversed(path), strict=True):
            others = f"**({holder.text}{' or {}' * holder.known.may_be_null}), " * (not is_first)
            text = f"{{{others}{self.name(inner)}: {text}}}"
        variable = self.variable(head, self._after(key, value.known))
        self.emit(f"{variable} = context[{self.name(head)}] = {text}", f"writers[{name}] = {rule}")

    def _holders(self, key: str, refusal: str) -> list[Code]:
        """The objects around a key, outermost first. `refusal` raises for what is no object."""
        found: list[Code] = []
        for name in segments(key)[:-1]:
            if found:
                known = found[-1].known.fields.get(name, ANYTHING)
                inner = Code(f"{found[-1].text}.get({self.name(name)})", known)
            held = self.settled(self.unless_null(found[-1:], inner)) if found else self.load(name)
            if not held.known.is_only(dict):
                self.emit(
                    f"if {held.text} is not None and type({held.text}) is not dict: {refusal}"
                )
            found.append(held)
        return found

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
