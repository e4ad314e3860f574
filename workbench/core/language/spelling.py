"""Tells a slip of the fingers from a different name."""

import re
from collections.abc import Collection
from functools import lru_cache


def misspelt(word: str, names: Collection[str]) -> str | None:
    """The name that the word was surely meant to be. None if it is one, or is like none."""
    if word in names:
        return None
    return next((name for name in names if _is_typo(word, name)), None)


@lru_cache(maxsize=4096)
def _is_typo(word: str, name: str) -> bool:
    a, b = squeezed(word), squeezed(name)
    if a == b:
        return True
    # A shared `order.` must not make `order.id` and `order.no` look alike.
    (a_holder, _, a_last), (b_holder, _, b_last) = a.rpartition("."), b.rpartition(".")
    if a_holder == b_holder:
        a, b = a_last, b_last
    swapped = sorted(a) == sorted(b) and len(a) == 3
    allowed = int(swapped) if max(len(a), len(b)) < 4 else 1 if len(b) < 8 else 2
    return abs(len(a) - len(b)) <= allowed and _distance(a, b) <= allowed


def squeezed(name: str) -> str:
    """`Order ID`, `order_id` and `orderId` are all `orderid`."""
    return "".join(name.casefold().replace("_", " ").replace("-", " ").split())


def in_words(name: str) -> str:
    """`minAge` is `min Age`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)


def _distance(a: str, b: str) -> int:
    """Letters added, dropped, changed or swapped with a neighbour."""
    rows = [list(range(len(b) + 1))]
    for i, x in enumerate(a, 1):
        row = [i]
        for j, y in enumerate(b, 1):
            row.append(min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (x != y)))
            if i > 1 and j > 1 and x == b[j - 2] and y == a[i - 2]:
                row[j] = min(row[j], rows[-2][j - 2] + 1)
        rows.append(row)
    return rows[-1][-1]
