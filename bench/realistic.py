"""The public `evaluate` beside zen-engine, on the policies in `policies/`: work as teams do it."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from bench.against_zen import Facts, compared, expressions, graph, table, zen_of
from bench.measuring import Ratio
from workbench import load

POLICIES = Path(__file__).with_name("policies")


def measure() -> Iterator[Ratio]:
    rng, project = random.Random(1), load(POLICIES)
    motor, orders = (project.ruleset(name).evaluate for name in ("motor", "orders"))
    yield compared(
        "a motor insurance quote",
        lambda facts: motor(facts).context,
        zen_of(MOTOR),
        lambda: [driver(rng) for _ in range(500)],
        partial(_agree, ("decision", "refusals", "referrals", "premium", "monthly", "interest")),
    )
    for size in 5, 50:
        yield compared(
            f"pricing {size} order lines",
            lambda facts: orders(facts).context,
            zen_of(_ORDERS),
            partial(_orders, rng, size),
            partial(_agree, ("priced", "discount", "shipping", "review", "total")),
        )


def _agree(keys: tuple[str, ...], ours: Facts, theirs: Facts) -> bool:
    return all(_as_zen_gives(ours.get(key)) == theirs.get(key) for key in keys)


def _as_zen_gives(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_zen_gives(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_zen_gives, value))
    return float(value) if isinstance(value, Decimal) else value


def driver(rng: random.Random) -> Facts:
    starts, age = date(2026, 1, 1) + timedelta(rng.randrange(365)), rng.randrange(6600, 31500)

    def before(days: int) -> str:
        day = starts - timedelta(days)
        return str(day.replace(day=min(day.day, 28)))  # the engines differ on a month's last days

    return {
        "born": before(age),
        "licensed": before(rng.randrange(30, age - 6500)),
        "starts": before(0),
        "movedIn": before(rng.randrange(3000)),
        "occupation": rng.choice(["office"] * 5 + ["trade", "courier", "retired", "student"]),
        "parking": rng.choice(["garage", "drive", "street"]),
        "cover": rng.choice(["third-party", "theft", "full", "full"]),
        "region": rng.choice(["city", "town", "country"]),
        "carValue": int(min(200_000, rng.lognormvariate(9.6, 0.7))) + 1,
        "power": rng.randrange(50, 220),
        "distance": rng.randrange(2, 45) * 1000,
        "points": rng.choice([0] * 30 + [3, 4, 6, 9, 12]),
        "excess": rng.choice([150, 300, 500, 1000]),
        "instalments": rng.choice([4, 6, 12, 12]),
        "modified": rng.random() < 0.05,
        "banned": rng.random() < 0.01,
        "claims": [
            {
                "cost": round(rng.lognormvariate(7.2, 1), 2),
                "atFault": rng.random() < 0.5,
                "kind": rng.choice(["collision", "collision", "theft", "glass"]),
            }
            for _ in range(rng.randrange(4))
        ],
    }


def _orders(rng: random.Random, size: int) -> list[Facts]:
    def line() -> Facts:
        return {
            "sku": f"S{rng.randrange(10**6)}",
            "category": rng.choice(["books", "food", "tools", "toys"]),
            "quantity": rng.choice([1, 1, 1, 2, 3, 5, 12, 24]),
            "price": rng.randrange(50, 12_000) / 100,
            "weight": rng.randrange(20, 3000),
        }

    def order() -> Facts:
        tier, country = rng.choice(["gold", "silver", "basic"]), rng.choice(["FI", "SE", "DE"])
        coupon = rng.choice([{}, {}, {"coupon": "TOYS10"}])
        lines = [line() for _ in range(size)]
        return {"customer": {"tier": tier, "country": country}, "lines": lines, **coupon}

    return [order() for _ in range(2500 // size)]


def _codes(tests: dict[str, str]) -> str:
    found = ", ".join(f"({test}) ? '{code}' : null" for code, test in tests.items())
    return f"filter([{found}], # != null)"


# Each has as few nodes as it can, since zen-engine pays for every one.
MOTOR = graph(
    table(
        ["carValue"],
        ["base", "age"],
        [
            (value, base, "d(starts).diff(born, 'year')")
            for value, base in [
                ("<= 5000", "310"),
                ("(5000..20000]", "310 + (carValue - 5000) * 0.021"),
                ("(20000..50000]", "625 + (carValue - 20000) * 0.017"),
                ("> 50000", "1135 + (carValue - 50000) * 0.024"),
            ]
        ],
        passThrough=True,
    ),
    table(
        ["age"],
        ["band"],
        zip(
            ["< 25", "[25..35)", "[35..60)", "[60..75)", ">= 75"],
            ["'young'", "'early'", "'mid'", "'senior'", "'late'"],
            strict=True,
        ),
        passThrough=True,
    ),
    table(
        ["band", "region", "power"],
        ["factor"],
        [
            ("'young'", "'city'", "", "2.6"),
            ("'young'", "", "> 100", "2.4"),
            ("'young'", "", "", "1.9"),
            ("'early'", "'city'", "> 120", "1.7"),
            ("'early'", "", "", "1.25"),
            ("'mid'", "'country'", "<= 100", "0.85"),
            ("'mid'", "'city'", "", "1.2"),
            ("'mid'", "", "", "1"),
            ("'senior'", "", "", "0.95"),
            ("", "", "", "1.45"),
        ],
        passThrough=True,
    ),
    expressions(
        {
            "claimed": "sum(map(claims, #.cost))",
            "loading": "1 + min([round($.claimed / 20000, 2), 0.6]) "
            "+ (points > 3 ? 0.04 * (points - 3) : 0)",
            "discount": "(parking == 'garage' ? 0.05 : 0) "
            "+ (distance < 8000 and band in ['mid', 'senior'] ? 0.07 : 0)",
            "net": "round(base * factor * $.loading * (1 - $.discount) - excess * 0.1, 2)",
            "premium": "round(max([$.net, 150]) * 1.255, 2)",
            "monthly": "round($.premium * 0.0075 / (1 - 1.0075 ^ (0 - instalments)), 2)",
            "share": "round($.premium / carValue, 4)",
            "refusals": _codes(
                {
                    "YOUNG": "age < 19",
                    "OLD": "d(starts).add(12, 'month').diff(born, 'year') > 85",
                    "BANNED": "banned",
                    "POINTS": "points >= 10",
                    "VALUE": "carValue < 1000 or carValue > 90000",
                    "POWER": "d(starts).diff(licensed, 'month') < 24 and power > 150",
                    "LOSS": "some(claims, #.atFault and #.cost > 9000)",
                    "SHARE": "$.share > 0.6",
                }
            ),
            "referrals": _codes(
                {
                    "USE": "occupation == 'courier' and distance > 30000",
                    "MODIFIED": "modified and cover in ['theft', 'full']",
                    "ADDRESS": "parking == 'street' and d(starts).diff(movedIn, 'month') < 3",
                    "THEFTS": "count(claims, #.kind == 'theft') >= 2",
                    "SHARE": "$.share > 0.3 and $.share <= 0.6",
                    "EXCESS": "excess > carValue * 0.2",
                }
            ),
            "decision": "len($.refusals) > 0 ? 'refuse' : len($.referrals) > 0 ? 'refer' : 'quote'",
            "interest": "$.decision == 'quote' ? $.monthly * instalments - $.premium : null",
        }
    ),
)
_NET = "round(#.quantity * #.price * (#.quantity >= 10 ? 0.9 : 1), 2)"
_ORDERS = graph(
    table(
        ["customer.tier", "customer.country"],
        ["rebate", "freeFrom"],
        [
            ("'gold'", "'FI'", "0.08", "0"),
            ("'gold'", "", "0.08", "300"),
            ("'silver'", "'FI'", "0.03", "500"),
            ("'silver'", "", "0.03", "1500"),
            ("", "", "0", "2500"),
        ],
        passThrough=True,
    ),
    expressions(
        {
            "priced": f"map(lines, {{sku: #.sku, net: {_NET}, "
            f"tax: round({_NET} * (#.category in ['books', 'food'] ? 0.14 : 0.255), 2)}})",
            "subtotal": "sum(map($.priced, #.net))",
            "tax": "sum(map($.priced, #.tax))",
            "weight": "sum(map(lines, #.quantity * #.weight))",
            "discount": "round($.subtotal * rebate, 2) "
            "+ (coupon == 'TOYS10' and count(lines, #.category == 'toys') >= 2 ? 10 : 0)",
            "shipping": "$.subtotal >= freeFrom ? 0 : 4.9 + ceil($.weight / 1000) * 0.6",
            "review": "some(lines, #.quantity * #.price > 2000)",
            "total": "$.subtotal - $.discount + $.tax + $.shipping",
        }
    ),
)
