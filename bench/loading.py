"""Long tables beside zen-engine: the wait for the first answer, and the speed of later ones."""

import csv
import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from bench.against_zen import Evaluate, Facts, compared, graph, table, zen_of
from bench.measuring import Ratio
from workbench import load

ROWS = 5000
ROUNDS = 7
ZONES = ["north", "south", "east", "west", "islands"]
SERVICES = ["economy", "standard", "express", "overnight"]
COUNTRIES = [a + b for a in "ABCDEFGH" for b in "KLMNO"]
FIRST_DAY = date(1990, 1, 1)


class Kind(NamedTuple):
    """A kind of table. Its cells are written as both engines read them, but for `_for_zen`."""

    name: str
    keys: dict[str, str]  # each with its type
    outputs: tuple[str, ...]
    row: Callable[[int, random.Random], Sequence[str]]
    facts: Callable[[int, random.Random], Facts]  # that the row of that number may match
    is_declared: bool = True
    hit: str = "first"
    aggregate: str | None = None
    has_formulas: bool = False
    inputs: int = 2000  # in a round; fewer where ZEN reads the rows one by one


def _price(rng: random.Random) -> str:
    return f"{rng.randrange(100, 100_000) / 100:.2f}"


def _code(n: int) -> str:
    return f"SKU-{n * 7919 % 1_000_003:07}"


def _day(n: int) -> str:
    return str(FIRST_DAY + timedelta(n))


def _rate(n: int, rng: random.Random) -> list[str]:
    band = n // 20
    return [ZONES[n % 5], SERVICES[n // 5 % 4], f"[{band * 2}..{band * 2 + 2})", _price(rng)]


def _parcel(n: int, rng: random.Random) -> Facts:
    weight = (n // 20 * 200 + rng.randrange(200)) / 100
    return {"zone": ZONES[n % 5], "service": SERVICES[n // 5 % 4], "weight": weight}


def _offer(n: int, rng: random.Random) -> list[str]:
    countries = ", ".join(f'"{each}"' for each in rng.sample(COUNTRIES, rng.randint(1, 4)))
    service = rng.choice([*SERVICES, "-"])
    total = rng.choice(["-", f">= {rng.randrange(1000)}", f"< {rng.randrange(1000)}"])
    return [f"S{n // 10}", countries, service, total, str(rng.randrange(1, 40))]


def _order(n: int, rng: random.Random) -> Facts:
    chosen = {"country": rng.choice(COUNTRIES), "service": rng.choice(SERVICES)}
    return {"shop": f"S{n // 10}", **chosen, "total": rng.randrange(100_000) / 100}


def _charge(n: int, rng: random.Random) -> list[str]:
    *tests, price = _rate(n, rng)
    return [*tests, price if n % 4 else f"{{expr: weight * {rng.randrange(1, 40)} + {price}}}"]


def _limit(n: int, rng: random.Random) -> list[str]:
    share = rng.choice(["0.25", "0.5", "0.75"])
    return [f"S{n // 2}", f"{'>' if n % 2 else '<='} {{expr: limit * {share}}}", _price(rng)]


def _loan(n: int, rng: random.Random) -> Facts:
    return {"shop": f"S{n // 2}", "total": rng.randrange(1000), "limit": rng.randrange(2000)}


_PARCEL = {"zone": "String", "service": "String", "weight": "Number"}
_ORDER = {"shop": "String", "country": "String", "service": "String", "total": "Number"}
_LOAN = {"shop": "String", "total": "Number"}
_OFFERS = Kind("lists and dashes", _ORDER, ("discount",), _offer, _order)
KINDS = (
    Kind("a rate card", _PARCEL, ("price",), _rate, _parcel, hit="unique"),
    Kind(
        "a code and a price in each row, undeclared",
        {"sku": "String"},
        ("price", "name"),
        lambda n, rng: [_code(n), _price(rng), f"Article {n}"],
        lambda n, rng: {"sku": _code(n)},
        is_declared=False,
    ),
    Kind(
        "a range in each row, undeclared",
        {"income": "Number"},
        ("tax",),
        lambda n, rng: [f"[{n * 50}..{n * 50 + 49.99}]", _price(rng)],
        lambda n, rng: {"income": n * 50 + rng.randrange(50)},
        is_declared=False,
        hit="unique",
        inputs=200,
    ),
    Kind(
        "a period in each row",
        {"day": "Date"},
        ("rate",),
        lambda n, rng: [f"[{_day(n * 3)}..{_day(n * 3 + 2)}]", _price(rng)],
        lambda n, rng: {"day": _day(n * 3 + rng.randrange(3))},
        inputs=200,
    ),
    _OFFERS,
    _OFFERS._replace(name="collected, undeclared", hit="collect", is_declared=False),
    _OFFERS._replace(name="collected and summed", hit="collect", aggregate="sum"),
    Kind("formulas as outputs", _PARCEL, ("price",), _charge, _parcel, has_formulas=True),
    Kind("formulas as tests", _LOAN, ("fee",), _limit, _loan, has_formulas=True),
)


def measure() -> Iterator[Ratio]:
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as folder:
            yield from _measured(kind, Path(folder))


def _measured(kind: Kind, folder: Path) -> Iterator[Ratio]:
    rng = random.Random(kind.name)
    starts = write(kind, ROWS, folder)
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(ROUNDS):
        facts, answers = kind.facts(rng.randrange(ROWS), rng), []
        for start, taken in zip(starts, times, strict=True):
            began = time.perf_counter()
            evaluate = start()
            answers.append(evaluate(facts))
            taken.append(time.perf_counter() - began)
            del evaluate
        if not _agree(*answers):
            raise SystemExit(f"The engines disagree on {kind.name}: {facts} gave {answers}")
    ours, theirs = map(statistics.median, times)
    detail = f"{ours * 1000:.0f} ms against {theirs * 1000:.0f}"
    yield Ratio(f"loading {ROWS:,} rows against ZEN, {kind.name}", ours / theirs, detail, at_most=5)
    engines = [start() for start in starts]
    for n in range(ROWS * kind.has_formulas):  # each is compiled at its first use
        for evaluate in engines:
            evaluate(kind.facts(n, rng))
    yield compared(
        f"{ROWS:,} rows, {kind.name}",
        engines[0],
        engines[1],
        lambda: [kind.facts(rng.randrange(ROWS), rng) for _ in range(kind.inputs)],
        _agree,
    )


def _agree(ours: Any, theirs: Any) -> bool:
    """ZEN gives floats."""
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(_agree, ours, theirs))
    return bool(theirs == (float(ours) if isinstance(ours, Decimal) else ours))


def write(kind: Kind, size: int, folder: Path) -> tuple[Callable[[], Evaluate], ...]:
    """Writes the table for both engines. Gives what starts ours from its files, and ZEN."""
    rng = random.Random(size)
    rows = [kind.row(n, rng) for n in range(size)]
    return _casewright(kind, rows, folder), _zen(kind, rows, folder / "graph.json")


def _casewright(kind: Kind, rows: list[Sequence[str]], folder: Path) -> Callable[[], Evaluate]:
    (own := folder / "project/rulesets/long").mkdir(parents=True)
    (folder / "project/project.yaml").write_text("format: 1\nname: long\n")
    with (own / "long.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[*kind.keys, *(f"set.{k}" for k in kind.outputs)], *rows])
    step = {"lookup": "long.csv", "hit": kind.hit, "optional": True}
    step |= {"aggregate": kind.aggregate} if kind.aggregate else {}
    types = dict.fromkeys(kind.facts(0, random.Random(0)), "Number") | kind.keys
    inputs = {"inputs": {key: {"type": each} for key, each in types.items()}}
    rules = {"rules": [{"name": "look-up", "then": [step]}]}
    (own / "ruleset.yaml").write_text(json.dumps(inputs | rules if kind.is_declared else rules))
    output = kind.outputs[0]

    def start() -> Evaluate:
        evaluate = load(folder / "project").ruleset("long").evaluate
        return lambda facts: evaluate(facts).context.get(output)

    return start


def _zen(kind: Kind, rows: list[Sequence[str]], file: Path) -> Callable[[], Evaluate]:
    """It has no unique hit and no sum: it takes the first hit, and Python adds."""
    hit, output = "collect" if kind.hit == "collect" else "first", kind.outputs[0]
    keys = [f"d({key})" if each == "Date" else key for key, each in kind.keys.items()]
    cells = [list(map(_for_zen, row)) for row in rows]
    file.write_text(json.dumps(graph(table(keys, kind.outputs, cells, hitPolicy=hit))))

    def start() -> Evaluate:
        evaluate = zen_of(json.loads(file.read_text()))
        if hit == "first":
            return lambda facts: (evaluate(facts) or {}).get(output)
        gather: Any = sum if kind.aggregate else list
        return lambda facts: gather(each[output] for each in evaluate(facts)) or None

    return start


def _for_zen(cell: str) -> str:
    if cell == "-":
        return ""
    if cell[0].isalpha():
        return f'"{cell}"'
    if cell[0] == "[" and cell[5:6] == "-":
        return '>= d("{}") and <= d("{}")'.format(*cell[1:-1].split(".."))
    return cell.replace("{expr: ", "").replace("}", "")
