"""The expectations that a form shows as a label and one field."""

from dataclasses import dataclass, replace

from workbench.core.expectations import KINDS
from workbench.core.expectations.kind import Entry, Topic
from workbench.core.expectations.outcomes import ExitCode, LifecycleState
from workbench.core.expectations.replies import YES_OR_NO
from workbench.core.formats.editing.tree import Path, Tree
from workbench.core.formats.editing.values import to_tree
from workbench.web.editors.forms import fields

_READINGS = {"text": fields.TEXT, "texts": fields.TEXTS, "value": fields.VALUE}
_STATES_OF_A_RUN = {state: state for state in ("completed", "failed")}


@dataclass(frozen=True)
class Offer:
    """A registered kind, or `soft`, as the form needs it."""

    path: Path
    label: str
    entry: Entry

    @property
    def start(self) -> Tree:
        return to_tree(self.entry.start)

    @property
    def reading(self) -> fields.Reading:
        return _READINGS[self.entry.reads]


def _offers(topic: Topic) -> tuple[Offer, ...]:
    """Those that repeat come first."""
    offers = (Offer(kind.path, kind.label, kind.entry) for kind in KINDS.values() if kind.entry)
    own = [each for each in offers if each.entry.topic is topic]
    return tuple(sorted(own, key=lambda each: topic is Topic.RUN and not each.entry.repeats))


_SOFT = Offer(("soft",), "Failures only warn", Entry("circle-minus", start=True, options=YES_OR_NO))
_OF_RUNS = (*_offers(Topic.RUN), _SOFT)
OF_REPLIES, OF_TOOLS = _offers(Topic.REPLY), _offers(Topic.TOOLS)
OF_AUTOMATIONS = tuple(
    replace(each, entry=replace(each.entry, options=_STATES_OF_A_RUN))
    if each.path == (LifecycleState.key,)
    else each
    for each in _OF_RUNS
)
OF_ASSISTANTS = (*OF_REPLIES, *OF_TOOLS, *(e for e in _OF_RUNS if e.path != (ExitCode.key,)))
