"""Whether two runs ended differently. Which rules matched on the way is no part of that."""

from workbench.core.language.keys import flatten
from workbench.core.language.values import Value, same
from workbench.core.model.observation import AiAnswer, Call, Observation


def differ(a: Observation, b: Observation) -> bool:
    if not same(_effects(a), _effects(b)):
        return True
    return a.errors != b.errors or a.warnings != b.warnings or bool(differing_keys(a, b))


def differing_keys(a: Observation, b: Observation) -> list[str]:
    """A null and a missing key are alike, as they are to a rule."""
    if same(a.context, b.context):
        return []
    ours, theirs = flatten(a.context), flatten(b.context)
    return [key for key in ours | theirs if not same(ours.get(key), theirs.get(key))]


def _effects(observed: Observation) -> list[Value]:
    return [
        [each.name, each.inputs if isinstance(each, Call) else each.prompt]
        for each in observed.journal
        if not isinstance(each, AiAnswer)
    ]
