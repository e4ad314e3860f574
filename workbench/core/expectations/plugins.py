"""The expectations of installed packages: the class that an author writes, and its kind.

An author's check is handed one field of the observation, and only if all of it was seen. So it
needs to know nothing of channels or masks, and cannot pass on what is hidden.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, ClassVar, NamedTuple, get_type_hints

from workbench.core.expectations.calls import unreported
from workbench.core.expectations.findings import Finding, unjudged, verdict
from workbench.core.expectations.kind import (
    KINDS,
    ExpectationKind,
    ExpectationTopic,
    FormEntry,
    JudgedRun,
)
from workbench.core.expectations.masks import masks_in
from workbench.core.expectations.replies import YES_OR_NO
from workbench.core.expectations.values import field_of, sights_of_path
from workbench.core.expectations.wording import is_blank
from workbench.core.faults import BadValue
from workbench.core.language.spelling import squeezed
from workbench.core.language.values import Value, show
from workbench.core.model.channels import Extent, Sight
from workbench.core.model.effects import CannotRun
from workbench.core.model.expectations import Plain
from workbench.core.shapes.basic import FLAG, NUMBER, PHRASE, Shape, integer, list_of
from workbench.core.shapes.reading import Reader
from workbench.core.yaml.nodes import Node

_KEY = re.compile("[a-z][A-Za-z0-9]*")
_SAID = ("reply", "replyJson", "topics", "citations")
_SUBJECTS = ("context", "calls", "workResult", "records", "files", "stdout", *_SAID)


class PluginExpectation:
    """The base of a plug-in's expectation: a dataclass whose one field is what a case writes.

    `label` names it in forms, and `about` is the field of the observation that `check` is given.
    """

    label: ClassVar[str]
    about: ClassVar[str] = "context"

    def check(self, found: Any) -> bool | str:
        """True passes. False fails, and so does a text, which says why."""
        raise NotImplementedError


class _FieldType(NamedTuple):
    shape: Shape[Any]
    entry: FormEntry
    # From the stored value, in which every number is a decimal.
    restore: Callable[[Any], object]


_FIELD_TYPES: dict[object, _FieldType] = {
    str: _FieldType(PHRASE, FormEntry("check"), str),
    bool: _FieldType(FLAG, FormEntry("check", start=True, options=YES_OR_NO), bool),
    int: _FieldType(integer(-(10**9)), FormEntry("check", start=1, reads="value"), int),
    Decimal: _FieldType(NUMBER, FormEntry("check", start=1, reads="value"), Decimal),
    list[str]: _FieldType(list_of(PHRASE), FormEntry("check", start=[], reads="texts"), list),
}


class _OfPlugin(ExpectationKind[Plain]):
    """`kind_for` makes a subclass for each. Its cases store a `Plain`, so they open without it."""

    written: ClassVar[Callable[[Any], PluginExpectation]]
    field: ClassVar[_FieldType]

    @classmethod
    def read(cls, node: Node, reader: Reader, name: str) -> Any:
        value = cls.field.shape.read(node, reader, name)
        try:
            cls.written(cls.field.restore(value))
        except (Exception, SystemExit) as error:
            raise BadValue(str(error) if isinstance(error, ValueError) else repr(error)) from error
        return value

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        value, found = expectation.value, field_of(run, self.about)
        for sight in (*self.sights(expectation, run), *masks_in(found)):
            if sight.extent is not Extent.ALL:
                return unjudged(sight.why, value)
        if found is None or (self.about == "reply" and is_blank(found)):
            return verdict(False, f"there was no {self.about} to check for {self.key}", value)
        said = self._check(value, found)
        message = f"{self.key} {'holds' if said is True else 'does not hold'} for {show(value)}"
        return verdict(said is True, said if isinstance(said, str) else message, value)

    def _check(self, value: Value, found: Value) -> bool | str:
        try:
            said = type(self).written(self.field.restore(value)).check(found)
        except (Exception, SystemExit) as error:
            fault = f"raised {error!r}"
        else:
            if type(said) is bool or (type(said) is str and said):
                return said
            fault = f"gave {said!r:.80} in place of True, False or a reason"
        raise CannotRun(
            f"The expectation {self.key} {fault}. Report it to whoever keeps the package "
            f"{KINDS.plugin_of(self.key)}."
        )

    def sights(self, expectation: Plain, run: JudgedRun) -> Iterator[Sight]:
        yield from sights_of_path((self.about,), run)
        for at, call in enumerate(run.observed.calls if self.about == "calls" else ()):
            yield from unreported(call, "inputs")
            yield from sights_of_path(("calls", str(at), "outputs"), run)


def kind_for(key: str, written: Any) -> ExpectationKind[Plain]:
    """Raises TypeError to tell the author what is wrong with the class."""
    sections = {kind.section for kind in KINDS.built_in().values()}
    if not _KEY.fullmatch(key) or key in ("soft", "key", *sections):
        raise TypeError("its name must be one word in camelCase that `expected` does not have")
    is_subclass = isinstance(written, type) and issubclass(written, PluginExpectation)
    if not (is_subclass and hasattr(written, "__dataclass_fields__")):
        raise TypeError("it must be a dataclass that derives from PluginExpectation")
    types = [get_type_hints(written)[each.name] for each in dataclasses.fields(written)]
    if len(types) != 1 or types[0] not in _FIELD_TYPES:
        raise TypeError("it must have one field: a str, bool, int, Decimal or list[str]")
    field, own = _FIELD_TYPES[types[0]], {"about": written.about, "label": written.label}
    if own["about"] not in _SUBJECTS:
        raise TypeError(f"its about must be one of {', '.join(_SUBJECTS)}")
    topic = ExpectationTopic.REPLY if own["about"] in _SAID else ExpectationTopic.RUN
    entry = dataclasses.replace(field.entry, topic=topic)
    kind: type[_OfPlugin] = type(
        key, (_OfPlugin,), own | {"key": key, "written": written, "field": field, "entry": entry}
    )
    kind.shape = Shape(kind.read, field.shape.schema)
    return kind()


def plugin_key(heading: str) -> str | None:
    """The plug-in's expectation that a column names, in any letter case."""
    return next((key for key in KINDS.plugged_in() if squeezed(key) == squeezed(heading)), None)


def takes_text(key: str) -> bool:
    """Whether it is a plug-in's that takes a text, so that a cell of `007` stays as it is."""
    kind = KINDS[key] if key in KINDS.plugged_in() else None
    return isinstance(kind, _OfPlugin) and kind.field.shape is PHRASE
