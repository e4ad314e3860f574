"""Expectations that hold for the wrong reason, which only the observed values can show."""

from collections.abc import Iterator

from workbench.core.language.conditions import Clause, Condition, Expr, walk
from workbench.core.language.grammar import item_fields, parse
from workbench.core.language.keys import descend, is_index, segments
from workbench.core.language.operators import Operator
from workbench.core.language.spelling import misspelt
from workbench.core.language.values import Context, Value
from workbench.core.shapes.vocabulary import Vocabulary, keys_in


def vacuity_of(condition: Condition, context: Context, vocabulary: Vocabulary) -> str | None:
    fields: set[str] = set()
    for part in walk(condition, vocabulary.project.conditions):
        if isinstance(part, Expr):
            fields.update(item_fields(parse(part.source)))
        elif (
            isinstance(part, Clause)
            and part.operator is Operator.IS_NULL
            and (slip := missing_index(context, part.key))
        ):
            return slip
    return _misspelt_field(fields, context, vocabulary) if fields else None


def _misspelt_field(fields: set[str], context: Context, vocabulary: Vocabulary) -> str | None:
    """`count(lines[prcie > 10]) = 0` is true whatever the prices are."""
    keys = (*keys_in(context), *vocabulary.declared, *vocabulary.written)
    names = sorted({name for key in keys for name in key.split(".")})
    for name in sorted(fields):
        if meant := misspelt(name, names):
            return f'no item has the field {name}. Did you mean "{meant}"?'
    return None


def missing_index(root: Context, key: str) -> str | None:
    """As a key, `lines.price` finds nothing whatever the lines hold."""
    meant = next(_places(root, segments(key)), None)
    if meant is None or meant == segments(key):
        return None
    return f"{key} does not look into a list's items; name one, as in {'.'.join(meant)}"


def _places(value: Value, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if value is None:
        return
    if not path:
        yield ()
    elif type(value) is list and not is_index(path[0]):
        for at, item in enumerate(value):
            yield from ((str(at), *rest) for rest in _places(item, path))
    else:
        yield from ((path[0], *rest) for rest in _places(descend(value, path[:1]), path[1:]))
