"""Random rule sets that compute, with inputs as a Python caller gives them.

Most formulas fit their types, so that the compiled source is really used. Some do not.
"""

import random
from datetime import UTC, date, datetime
from decimal import Decimal

from workbench.core.language.functions import FUNCTIONS
from workbench.core.language.functions import TYPES as SORTS

NUMBERS = ["0", "1", "2", "3", "10", "2.50", "0.125", "1025", "1e6000"]
TEXTS = ["a", "b", "K", "K", "é", "é", "", "2026-01-31", "P1D", "09:30:00"]
DAYS = ["2024-02-29", "2025-02-28", "2026-01-31", "2026-03-01", "1999-12-31"]
ITEM = {
    "n": {"type": "Number", "min": Decimal("-2.5")},
    "s": {"type": "String"},
    "f": {"type": "Boolean"},
    "d": {"type": "Date"},
}
FIELDS = ITEM | {
    "m": {"type": "Number", "min": 0, "max": 2000},
    "t": {"type": "String", "values": TEXTS[:6]},
    "e": {"type": "Date", "min": date(2000, 1, 1)},
    "at": {"type": "DateTime"},
    "ns": {"type": "List"},
    "rows": {"type": "List"},
    "o": {"type": "Object"},
    "o.n": {"type": "Number"},
    "o.d": {"type": "Date"},
    "o.p.s": {"type": "String"},
}
PLAIN = ["Number", "Number", "Integer", "String", {"type": "Number", "max": 9, "required": False}]
ASSUMED = [
    *("n <= m + 1", "d <= e or f", "1 / n < 3", "count(ns) < 3 or s", "sum(rows.n) < 1500"),
    {"name": "known", "that": {"key": "t", "notEquals": "b"}},
]
ODD_CELLS = ["> n", "{expr: ? > 1 / n}", "{expr: f}", "null"]
KEYS = {
    "number": ["n", "m", "o.n", "x", "r.x", "rows.0.n"],
    "text": ["s", "t", "o.p.s", "y"],
    "boolean": ["f", "g"],
    "date": ["d", "e", "o.d", "w"],
    "dateTime": ["at"],
    "list": ["ns", "rows.n", "z"],
    "rows": ["rows", "made"],
    "object": ["o", "r"],
    "duration": ["wait"],
}
WRITTEN = {"x": "number", "r.x": "number", "y": "text", "g": "boolean", "w": "date", "z": "list"}
WRITTEN |= {"made": "rows", "r": "object", "n": "number", "o.n": "number", "r.p.q": "text"}
WRITTEN |= {"wait": "duration", "o.p.s": "text", "r.p": "object", "o": "object"}
FORMS = {
    "number": [
        *(f"({{number}} {symbol} {{number}})" for symbol in ("+", "-", "*", "/", "**")),
        *(f"{name}({{number}}, {{number}})" for name in ("min", "max", "round")),
        *(f"{name}({{date}}, {{date}})" for name in ("years", "months", "days")),
        *(
            "-{number}",
            "abs({number})",
            "round({number}, 2)",
            "floor({number})",
            "{date}.year",
            "at.hour",
            "{date}.minute",
            "at.day",
        ),
        *("decimal({number}, -1)", "min({number}, {number}, {number})", "sum({list})"),
        *("count({rows})", "{list}[1]", "{list}[-2]", "{list}[{number}]", "{rows}[1].n"),
        *("mean({list})", "days({text}, {date})", "years({text}, {text})"),
        *("{object}.n", "max({list})", "sum({rows}.n)", "min({list})", "days(at, {dateTime})"),
        *("[{number}..{number}].end", "(function(n: number) {number})({any})"),
        "{{f: function(m) if m > 2 then {number} else f(m + 1)}}.f(0)",
    ],
    "text": ["({text} + {text})", "string({any})", "upperCase({text})", "{rows}[-1].s"],
    "boolean": [
        *(f"({{number}} {symbol} {{number}})" for symbol in ("=", "!=", "<", ">=")),
        *("({text} = {text})", "({text} != {text})", "({text} < {text})", "({date} <= {date})"),
        *("({boolean} and {boolean})", "({boolean} or {boolean} or {boolean})", "not({boolean})"),
        *("({any} = null)", "(null != {any})", "({any} = {any})", "({number} in [1..3))"),
        *('({text} in ["a", "K"])', '({text} in ["a", "b"])', '({text} in ["é"])'),
        *("({number} in [1, 2.5])", "({number} in {list})", "({date} - {date} > {text})"),
        *("({duration} < {duration})", "({duration} = {text})", "({dateTime} >= {date})"),
        *("before({number}, ({number}..3])", "{{b: [1..{number}), c: {number} in b}}.c"),
        *("({any} = [1..2])", "({any} instance of list<number>)"),
        "{{f: {boolean} and {boolean}, g: f and {boolean}, h: f or g}}.h",
        "(some n in {list} satisfies {boolean})",
        "(every o in {rows} satisfies {boolean})",
    ],
    "duration": [
        *("({date} - {date})", "({duration} + {duration})", "({duration} + {text})", "-{duration}"),
        *("abs({duration})", "sum([{duration}, {duration}])", "max({duration}, {duration})"),
        *("({duration} * {number})", "({time} - {time})", "({dateTime} - {dateTime})"),
        "sum(for n in {list} return {duration})",
    ],
    "dateTime": [
        "({dateTime} + {duration})",
        '@"2026-01-31T23:45:00+01:00"',
        '@"2026-03-29T00:30:00@Europe/London"',
    ],
    "date": [
        "({date} + {duration})",
        "addMonths({date}, {number})",
        "addDays({date}, {number})",
        "today()",
    ],
    "list": [
        *("[]", "[1, 2]", "[{number}, {number}]", "{rows}.n", "{list}[item > {number}]"),
        *("(for n in {list} return {number})", "(for o in {rows} return {any})"),
        *("(for n in 1..3, m in {list} return {number})", "{list}[{boolean}]"),
        *("[[0..{number}], (< {number})]", "(for n in [1..3) return {number})", "[function() n]"),
        *("sort({list}, function(n, m) {boolean})", 'coerce({any}, "list<number>")'),
    ],
    "rows": [
        *("{rows}[{boolean}]", "{rows}[f]", "{rows}[n > m]", "{rows}[item.n = n]", "[{object}]"),
        *("{rows}[item.s = t or {boolean}]", "(for o in {rows} return {object})"),
    ],
    "object": ["{{n: {number}, s: {text}}}", "{{m: {number}, n: {number}, item: {any}}}"],
}


class _Filler:
    def __init__(self, make):
        self.make = make

    def __getitem__(self, sort):
        return self.make(sort)


class Policy:
    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.inputs, self.tables = {}, {}
        declares, requires = rng.choice([0, 0.6, 1, 1]), rng.choice([0.3, 0.9])
        for key, field in FIELDS.items():
            if rng.random() < declares:
                self.inputs[key] = field | {"required": rng.random() < requires}
        if "rows" in self.inputs and rng.random() < 0.8:
            items = {k: f | {"required": rng.random() < requires} for k, f in ITEM.items()}
            self.inputs["rows"] |= {"items": items}
        rules = [self.rule(at) for at in range(rng.randint(2, 7))]
        self.ruleset = {"inputs": self.inputs, "rules": rules}
        if "m" in self.inputs and rng.random() < 0.25:
            self.inputs["m"] |= {"type": "Integer"}
        if "ns" in self.inputs and rng.random() < 0.6:
            self.inputs["ns"] |= {"items": rng.choice(PLAIN)}
        if len(self.inputs) == len(FIELDS) and rng.random() < 0.5:
            self.ruleset["assume"] = rng.sample(ASSUMED, rng.randint(1, 2))
        if rng.random() < 0.1 and not any("else" in rule for rule in rules):
            self.ruleset |= {"mode": "inference", "maxFirings": 12}
        if rng.random() < 0.25:
            self.nest()

    def nest(self):
        """Has a rule run another rule set, which declares some of the same inputs."""
        rng = self.random
        inputs = {key: field for key, field in FIELDS.items() if rng.random() < 0.5}
        rules = [self.rule(at, "q") for at in range(2)]
        self.tables["rulesets/q/ruleset.yaml"] = {"inputs": inputs, "rules": rules}
        rng.choice(self.ruleset["rules"])["then"].insert(rng.randint(0, 1), {"run": "q"})

    def formula(self, sort, depth):
        rng = self.random
        if sort == "any" or rng.random() < 0.03:
            sort = rng.choice(list(KEYS))
        inner = _Filler(lambda each: self.formula(each, depth - 1))
        chance = rng.random()
        if depth > 0 and chance < 0.1:
            return "(if {boolean} then {this} else {this})".replace("this", sort).format_map(inner)
        if depth > 0 and chance < 0.22 and sort in SORTS:
            return self.call(sort, inner)
        if depth > 0 and chance < 0.85 and sort in FORMS:
            return rng.choice(FORMS[sort]).format_map(inner)
        constants = {
            "number": NUMBERS,
            "text": [f'"{each}"' for each in TEXTS],
            "boolean": ["true", "false", "null"],
            "date": [f'date("{each}")' for each in DAYS],
            "time": ['time("09:30:00")', '@"09:30:00@Asia/Tokyo"'],
            "duration": ['duration("P1D")', 'duration("P1M")', '@"P9D"', '@"P10D"'],
        }
        is_read = sort in KEYS and (sort not in constants or rng.random() < 0.7)
        return rng.choice(KEYS[sort] if is_read else constants.get(sort, ["null"]))

    def call(self, sort, inner):
        """Of any registered function, so that one that changes is held to its shortcut."""
        known = sorted(FUNCTIONS.built_in().items())
        name, function = self.random.choice([e for e in known if e[1].gives in (sort, "any")])
        given = [each for each in function.parameters if each.mark != "?"]
        return f"{name}({', '.join(inner[each.type] for each in given)})"

    def operand(self, sort):
        rng = self.random
        if rng.random() < 0.2:
            return {"key": rng.choice(KEYS[sort])}
        if sort in ("number", "text", "list") and rng.random() < 0.3:
            return {"number": Decimal("2.5"), "text": rng.choice(TEXTS[:6]), "list": [1]}[sort]
        return {"expr": self.formula(sort, rng.randint(1, 3))}

    def condition(self, depth):
        rng = self.random
        if depth and (word := rng.choice(["all", "any", "not", "", ""])):
            parts = [self.condition(depth - 1) for _ in range(rng.randint(1, 3))]
            return {word: parts[0] if word == "not" else parts}
        if rng.random() < 0.5:
            return {"expr": self.formula("boolean", 2)}
        if rng.random() < 0.1:
            return {"key": rng.choice(["ss", "ns"]), rng.choice(["contains", "notContains"]): "a"}
        sort = rng.choice(["number", "number", "text", "date", "dateTime"])
        tests = [{rng.choice(["equals", "notEquals"]): self.operand(sort)}, {"isNull": False}]
        if sort == "text":
            tests.append({rng.choice(["in", "notIn"]): rng.sample(TEXTS[:6], 2)})
            tests += [{"matches": "^[aK]"}, {rng.choice(["contains", "startsWith"]): "a"}]
        else:
            tests.append({rng.choice(["lessThan", "greaterOrEqual"]): self.operand(sort)})
        if sort == "number":
            tests += [{"between": [1, 3]}, {"between": [0, self.operand(sort)]}, {"in": [1, 2]}]
        return {"key": rng.choice(KEYS[sort]), **rng.choice(tests)}

    def step(self, owner):
        rng = self.random
        key, chance = rng.choice(list(WRITTEN)), rng.random()
        if chance < 0.12:
            return {"append": {rng.choice(["z", "r.list"]): self.operand("number")}}
        if chance < 0.25:
            return self.lookup(owner)
        if chance < 0.3:
            return rng.choice([{"stop": True}, {"warn": self.operand("text")}])
        return {"set": {key: self.operand(WRITTEN[key])}}

    def lookup(self, owner):
        rng, name = self.random, f"t{len(self.tables)}.csv"
        numbers = ["1", "2.50", *["{expr: m * 2}", "{expr: 1 / n}", ""][: rng.randint(0, 3)]]
        tests = ["< 2", "[1..3)", ">= 3", "-", "-", *rng.sample(ODD_CELLS, rng.choice([0, 0, 2]))]
        rows = [
            ",".join(map(rng.choice, (tests, ["a", "K", "é", "-", "-"], numbers, "ab")))
            for _ in range(rng.choice([2, 4, 20]))
        ]
        heading = (
            f"{rng.choice(['m', 'x', 'o.n', 'O.N'])},s,set.{rng.choice(['x', 'r.x', 'n'])},set.y"
        )
        self.tables[f"rulesets/{owner}/{name}"] = "\n".join([heading, *rows])
        how = rng.choice([{}, {"optional": True}, {"optional": True}, {"default": {"y": "b"}}])
        how |= rng.choice([{}] * 6 + [{"into": "r"}])
        hit = rng.choice(["first"] * 4 + ["unique", "collect", "any"])
        if hit == "collect" and rng.random() < 0.4:
            how |= {"aggregate": rng.choice(["count", "min"])}
        return {"lookup": name, "hit": hit, **how}

    def rule(self, at, owner="r"):
        rng = self.random
        rule = {"name": f"r{at}", "then": [self.step(owner) for _ in range(rng.randint(1, 3))]}
        if rng.random() < 0.5:
            rule |= {"when": self.condition(2)} | rng.choice([{}, {"else": [self.step(owner)]}])
        return rule

    def given(self):
        """Nearly always an input that conforms, in any of the ways in which one can be spelt."""
        rng = self.random

        def value(kind):
            if rng.random() < 0.01:
                return rng.choice([None, float("nan"), 10**40, "2", True, (), -3, "2026-W01-1"])
            day = rng.choice(DAYS[:4])
            return rng.choice(
                {
                    "Number": [0, 1, 2, 3, 2.5, 0.1 + 0.2, 1.0, Decimal("2.50"), 1500, -0.0],
                    "String": TEXTS[:6],
                    "Boolean": [True, False],
                    "Date": [day, day, date.fromisoformat(day), f"{day}T00:00"],
                    "DateTime": [f"{day}T23:30:00Z", datetime(2026, 1, 1, tzinfo=UTC)],
                }[kind]
            )

        def filled(fields, declared):
            return {
                key: value(field["type"])
                for key, field in fields.items()
                if field["type"] not in ("List", "Object")
                and (declared.get(key, {}).get("required") or rng.random() < 0.85)
            }

        given = filled(FIELDS, self.inputs)
        inner = {key[2:]: given.pop(key) for key in ("o.n", "o.d") if key in given}
        if "o.p.s" in given and rng.random() < 0.9:
            text = given.pop("o.p.s")
            inner |= rng.choice([{"p": {"s": text}}] * 9 + [{"p.s": text}])
        items = self.inputs.get("rows", {}).get("items", {})
        extra = [{}] * 12 + [{"m": 1}, {"item": 2}]
        rows = [filled(ITEM, items) | rng.choice(extra) for _ in range(rng.randint(0, 3))]
        numbers = [value("Number") for _ in range(rng.randint(0, 3))]
        others = [{}] * 20 + [{"x": 1}, {"r": {"x": 1}}, {"more": [1.5]}, {"o": [inner]}, {1: 1}]
        return (
            given
            | {"o": inner, "rows": rows, "ns": numbers, "ss": rng.sample(TEXTS, 2)}
            | rng.choice(others)
        )
