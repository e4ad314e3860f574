"""The arithmetic of pass rates. Each share is one case's: its passes over its tries."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from statistics import NormalDist

TAIL = 0.025  # on each side, of a 95% interval and of a two-sided test at 5%
_MOST_EXACT = 200  # differences, beyond which the normal curve is as good
_FINEST = 120  # steps into which a difference is weighed


def interval(shares: Sequence[float]) -> tuple[float, float]:
    """Where the mean of such shares lies, at 95%.

    This is Gaffke's bound for a mean of numbers from 0 to 1. With one try a case it is
    Clopper and Pearson's, and it narrows as far as repeats make the cases more alike.
    """
    return _lower(shares), 1 - _lower([1 - share for share in shares])


def _lower(shares: Sequence[float]) -> float:
    """A low quantile of their mean under random weights, with one more case that never passes.

    That mean is taken to follow the beta distribution with its range, mean and variance.
    """
    if not (top := max(shares, default=0)):
        return 0.0
    scaled = [0.0, *(share / top for share in shares)]
    mean = math.fsum(scaled) / len(scaled)
    variance = math.fsum((each - mean) ** 2 for each in scaled) / len(scaled) / (len(scaled) + 1)
    weight = mean * (1 - mean) / variance - 1
    low, high = 0.0, mean
    for _ in range(30):
        middle = (low + high) / 2
        is_below = _beta_below(middle, mean * weight, (1 - mean) * weight) < TAIL
        low, high = (middle, high) if is_below else (low, middle)
    return low * top


def _beta_below(x: float, a: float, b: float) -> float:
    """The beta distribution's share below x, by a series whose terms shrink up to its mean."""
    total, term, n = 0.0, 1.0, 0
    while term > total * 1e-10:
        total += term
        term *= x * (a + b + n) / (a + 1 + n)
        n += 1
    scale = math.lgamma(a + b) - math.lgamma(a + 1) - math.lgamma(b)
    return total * math.exp(scale + a * math.log(x) + b * math.log1p(-x))


def is_gain(differences: Sequence[Fraction]) -> bool:
    """Whether so large a sum would be rare if each case's sign were a coin's toss.

    This is one side of the sign-flip test. It takes six cases that differ, at the least.
    """
    found = [each for each in differences if each]
    steps = min(math.lcm(*{each.denominator for each in found}), _FINEST)
    weights = [math.ceil(abs(each) * steps) for each in found]
    against = sum(weight for weight, each in zip(weights, found, strict=True) if each < 0)
    if 2 * against >= sum(weights):
        return False
    if len(weights) > _MOST_EXACT:
        chance = NormalDist(sum(weights) / 2, math.hypot(*weights) / 2)
        return chance.cdf(against + math.gcd(*weights) / 2) <= TAIL
    ways = [1] + [0] * against  # in which the cases that lose can weigh 0, 1, 2 …
    for weight in weights:
        ways[weight:] = map(sum, zip(ways[weight:], ways, strict=False))
    return bool(sum(ways) / 2 ** len(weights) <= TAIL)


def all_pass(cases: Sequence[tuple[int, int]]) -> list[float]:
    """For each k, the chance that k tries of a case all pass. A case is its passes and tries."""
    alike = Counter(cases)
    return [
        math.fsum(math.comb(c, k) / math.comb(n, k) * times for (c, n), times in alike.items())
        / len(cases)
        for k in range(1, min((tries for _, tries in alike), default=0) + 1)
    ]
