"""A pytest plug-in that imports `language/operators.py` with two more entries in its source.

`multipleOf` says as little as an entry can. `divisibleBy` is the same with a meaning in the solver.
"""

import sys
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path

MODULE = "workbench.core.language.operators"
FIRST = "    EQUALS = "
ADDED = """
    MULTIPLE_OF = "multipleOf", OperatorSpec(
        "is a multiple of", _multiple, "The operand goes into the number.", ("3", "6", "7"),
    )
    DIVISIBLE_BY = "divisibleBy", OperatorSpec(
        "is divisible by", _multiple, "The operand goes into the number.", ("3", "6", "7"),
        solve=lambda s, a, b: s.numbers(lambda x, y: _divides(s.terms, x, y), a, b),
    )
"""
HELPERS = """
def _multiple(a, b, zone):
    if type(a) is type(b) is Decimal:
        return not (Fraction(a) % Fraction(b) if b else a)

def _divides(t, x, y):
    by_zero = t.eq(y, 0)
    return t.when(by_zero, t.eq(x, 0), t.is_whole(t.over(x, t.pick(by_zero, 1, y))))
"""


class Adding(SourceFileLoader):
    @classmethod
    def find_spec(cls, name, path, target=None):
        if name != MODULE:
            return None
        spec = PathFinder.find_spec(name, path)
        spec.loader = cls(name, spec.origin)
        return spec

    def get_code(self, name):
        source = Path(self.path).read_text()
        assert source.count(FIRST) == 1
        added = f"from fractions import Fraction\n{HELPERS}{source.replace(FIRST, ADDED + FIRST)}"
        return compile(added, self.path, "exec")


sys.meta_path.insert(0, Adding)
