"""A back-test's figures are those of evaluating each row by itself, however it is cut up."""

import io
import random
from collections import Counter
from copy import deepcopy
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.core.rules.generating import World
from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.figures import Figures, merge, report
from workbench.core.backtest.folding import Backtest
from workbench.core.backtest.labels import label_of
from workbench.core.backtest.notes import Which
from workbench.core.backtest.question import ask
from workbench.core.backtest.tally import Folded
from workbench.core.datasets import lines
from workbench.core.datasets.opening import open_dataset
from workbench.core.formats.cases import read_case
from workbench.core.formats.loading import load_project
from workbench.core.language.codec import pack, to_json, unpack
from workbench.core.language.keys import read
from workbench.core.model.observation import HumanAnswer
from workbench.core.shapes.vocabulary import Vocabulary
from workbench.library import LoadedProject

NOW = datetime(2026, 1, 2, tzinfo=UTC)
ROWS = 40


def exact(value):
    """1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((key, exact(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(exact, value))
    return (type(value).__name__, value)


class Judged(NamedTuple):
    line: int
    region: str
    ending: Ending
    before: object = None
    after: object = None


def versions_of(world):
    """Each key is an input, so that none is taken for a column that is only carried along."""
    rng, rules = world.random, world.rulesets["r"]
    rules["inputs"] = {"n": {"type": "Number"}, "m": {"type": "Number"}, "f": {"type": "Boolean"}}
    rules["inputs"] |= {"s": {"type": "String"}, "t": {"type": "String"}, "l": {"type": "List"}}
    rules["inputs"] |= {"o": {"type": "Object"}}
    if rng.random() < 0.4:
        rules["outputs"] = {"n": {"type": "Number"}, "o.s": {"type": "String"}}
    before = world.files()
    world.rulesets["r"] = rules = deepcopy(rules)
    for _ in range(rng.randint(0, 2)):
        rule = rng.choice(rules["rules"])
        match rng.randrange(5):
            case 0:
                rule["when"] = world.condition(1)
            case 1:
                rule["then"] = world.steps(nested=True)
            case 2:
                rule["name"] += "-renamed"
            case 3:
                rules["inputs"]["n"]["max"] = 2
            case 4:
                value = rng.choice([True, Decimal(1), Decimal("1.0"), [True], [Decimal(1)]])
                rule["then"] = [{"set": {rng.choice("fm"): value}}]
    return load_project(before), load_project(world.files())


def dataset_of(world):
    for _ in range(ROWS):
        world.vary()
        given = {key: value for key, value in world.context.items() if value is not None}
        for key in "st":  # a cell is read as its column's type, which is no concern here
            given[key] = given[key] if isinstance(given.get(key), str) else "a"
        for key, kind in ("f", bool), ("l", list):
            if not isinstance(given.get(key), kind):
                given.pop(key, None)
        for key in "nm":
            if type(given.get(key)) is not Decimal:
                given[key] = True if world.random.random() < 0.2 else Decimal(2)  # refused, or not
        yield given, world.random.choice([world.today, None]), world.random.choice("NSE")


def judged(versions, mocks, keys, line, given, as_of, region):
    before, after = seen = [
        LoadedProject(project, Path()).ruleset("r").evaluate(given, as_of=as_of or NOW, mocks=own)
        for project, own in zip(versions, mocks, strict=True)
    ]
    if all(each.errors and each.errors[0].startswith("The input") for each in seen):
        return Judged(line, region, Ending.CANNOT_TELL)
    outputs = versions[0].rulesets["r"].outputs

    def end_of(observed):
        whole = {key: value for key, value in observed.context.items() if value is not None}
        values = [read(observed.context, key) for key in (*outputs, *keys)]
        calls = [[c.name, c.inputs, c.outputs, c.error] for c in observed.calls]
        people = [[e.name, e.prompt] for e in observed.journal if type(e) is HumanAnswer]
        rest = [] if outputs else [whole, observed.warnings]
        return exact([observed.lifecycle_state, observed.errors, values, calls, people, rest])

    ending = Ending.SAME if end_of(before) == end_of(after) else Ending.DIFFERENT
    return Judged(line, region, ending, before, after)


def merged_anyhow(parts, rng):
    parts = [*parts, Figures()]
    while len(parts) > 1:
        rng.shuffle(parts)
        taken = rng.randint(2, 4)
        parts[:taken] = [merge(parts[:taken])]
    return parts[0]


def hold(found, rows, by, key, lines_of):
    def expect(count, wanted, **which):
        assert count == len(wanted)
        assert lines_of(**which) == [row.line for row in wanted]

    assert found["total"] == len(rows)
    for name, ending in zip(("same", "different", "cannotTell"), Ending, strict=True):
        expect(found[name], [row for row in rows if row.ending is ending], ending=ending)
    rows = [row for row in rows if row.before]

    def pair(row):
        return exact([None if s.errors else read(s.context, by) for s in (row.before, row.after)])

    assert len(found["transitions"]) == len(set(map(pair, rows)))
    for cell in found["transitions"]:
        labels = {side: label_of(cell[side]) for side in ("before", "after")}
        plain = exact([whole_numbers(cell["before"]), whole_numbers(cell["after"])])
        expect(cell["count"], [row for row in rows if pair(row) == plain], **labels)
    for side in "before", "after":
        seen = [getattr(row, side) for row in rows]
        values = [None if each.errors else read(each.context, key) for each in seen]
        numbers = [(row, v) for row, v in zip(rows, values, strict=True) if type(v) is Decimal]
        assert Fraction(found["sums"][key][side]) == sum(Fraction(v) for _, v in numbers)
        missing = [row for row, v in zip(rows, values, strict=True) if type(v) is not Decimal]
        expect(found["notSummed"][key][side], missing, sum=key, side=side)
        bars = found["histograms"][key]
        assert sum(getattr(bar, side) for bar in bars) == len(numbers) and len(bars) <= 20
        for bar in bars:
            inside = [row for row, value in numbers if bar.low <= value < bar.high]
            expect(getattr(bar, side), inside, sum=key, side=side, low=bar.low, high=bar.high)
        matched = Counter(name for each in seen for name in set(each.rules))
        assert {each["name"]: each[side] for each in found["rules"] if each[side]} == matched
        expect(found["failed"][side], [r for r in rows if getattr(r, side).errors], failed=side)
    moved = {each["name"]: each["gained"] + each["lost"] for each in found["moved"]}
    for name in (each["name"] for each in found["rules"]):
        wanted = [row for row in rows if (name in row.before.rules) != (name in row.after.rules)]
        expect(moved.get(name, 0), wanted, rule=name)


def whole_numbers(value):
    """JSON gives them as `int`."""
    if isinstance(value, list):
        return list(map(whole_numbers, value))
    return Decimal(value) if type(value) is int else value


def endings_held(seed, monkeypatch):
    world, rng = World(seed), random.Random(seed)
    versions = versions_of(world)
    assert [each.problems for each in versions] == [(), ()], seed
    written = [world.case(each)["mocks"] for each in versions]
    own = [read_case(p, "r", {"mocks": m}).mocks for p, m in zip(versions, written, strict=True)]
    mocks = (*own[0], *(each for each in own[1] if not hasattr(each, "action")))
    by, key, rows = rng.choice("fsln"), rng.choice("nm"), list(dataset_of(world))
    text = b"\n".join(to_json({**g, "asOf": at, "region": region}) for g, at, region in rows)

    def backtest(piece_rows):
        monkeypatch.setattr(lines, "PIECE_ROWS", piece_rows)
        known = [Vocabulary.of(each, "r") for each in versions]
        dataset = open_dataset(io.BytesIO(text), "rows.jsonl", known)
        asked = {"by": by, "sums": [key], "split": "region", "mocks": mocks, "as_of": NOW}
        question = ask("r", versions, dataset.layout.headings, **asked)
        test = Backtest(question, *versions, dataset.layout)
        return question, [unpack(pack(test.fold(each)), Folded) for each in dataset.pieces()]

    question, parts = backtest(rng.choice([1, 3, 7, 25]))
    found = report(question, merged_anyhow([each.figures for each in parts], rng))
    assert found == report(question, merge(p.figures for p in backtest(ROWS)[1])), seed

    def lines_in(split):
        def lines_of(**which):
            notes = (p.notes.select(Which(split=split, **which)) for p in parts)
            return [note.line for each in notes for note in each]

        return lines_of

    each_row = [judged(versions, written, (by, key), at, *r) for at, r in enumerate(rows, 1)]
    hold(found, each_row, by, key, lines_in(None))
    assert sum(each["total"] for each in found["splits"]) == ROWS
    for group in found["splits"]:
        own_rows = [row for row in each_row if row.region == group["value"]]
        hold(group, own_rows, by, key, lines_in(label_of(group["value"])))
    return [row.ending for row in each_row]


@pytest.mark.parametrize("first", range(0, 90, 30))
def test_the_figures_are_those_of_each_row_by_itself(first, monkeypatch):
    seeds = range(first, first + 30)
    endings = Counter(each for seed in seeds for each in endings_held(seed, monkeypatch))
    assert min(endings[each] for each in Ending) > 20
