"""Random rule sets with declared inputs, small enough to try every input of a grid."""

from datetime import UTC, datetime
from decimal import Decimal

from tests.core.rules.generating import NUMBERS, TEXTS, World
from workbench.core.analysis.scenarios import Scenario
from workbench.core.formats.cases import read_case
from workbench.core.formats.loading import load_project

NOW = datetime(2026, 1, 2, 12, tzinfo=UTC)
DECLARED = {
    "n": {"type": "Number", "min": -3},
    "m": {"type": "Number", "required": True},
    "s": {"type": "String", "values": ["a", "A", "ab", "10"]},
    "t": {"type": "String"},
    "f": {"type": "Boolean"},
    "l": {"type": "List"},
    "o.n": {"type": "Number", "max": 10},
}
# Each constant, what lies just beside it, and thirds, which no decimal holds.
NEAR = sorted({n + Decimal(d) for n in NUMBERS for d in ("0", "-0.01", "0.01")} | {Decimal(1) / 3})
OF_KEY = {
    "n": NEAR,
    "m": NEAR,
    "s": TEXTS,
    "t": [*TEXTS, "zzb", "2026-01-01"],
    "f": [True, False],
    "l": [[], ["a"], ["b", Decimal(1)], ["a", "A", "ab", "b", ""]],
}


class SmallWorld(World):
    def __init__(self, seed):
        super().__init__(seed)
        rng = self.random
        for ruleset, chance in (self.rulesets["r"], 0.85), (self.rulesets["inner"], 0.15):
            ruleset["inputs"] = {k: field for k, field in DECLARED.items() if rng.random() < chance}
            ruleset["maxFirings"] = 2
            if rng.random() < 0.5:
                ruleset["mode"] = "sequential"
        self.project = load_project(self.files())
        assert self.project.problems == (), seed
        self.ruleset_ = self.project.rulesets["r"]

    def files(self):
        declared = "tier: hard\noutputs: {m: {type: Number}}"
        return super().files() | {"actions/act/action.yaml": declared.encode()}

    def scenarios(self, count):
        rng = self.random
        for _ in range(count):
            self.vary()
            for key, values in OF_KEY.items():
                if rng.random() < 0.8:
                    self.context[key] = rng.choice(values)
            self.answers = [{"outputs": {"m": rng.choice(NEAR)}} for _ in range(2)]
            self.person_says = {key: self.value(key) for key in "fns" if rng.random() < 0.4}
            self.ai_says = rng.random() < 0.5
            case = read_case(self.project, "r", self.case(self.project))
            yield Scenario(case.steps[0].input.context, case.as_of, case.mocks)

    def expectation(self):
        rng = self.random
        assertion = self.condition(1)
        options = [
            {"capabilities": {rng.choice(["forbidden", "forbidden", "required"]): "act"}},
            {"rules": {"notMatched": rng.choice(self.ruleset_.rules).name}},
            {"errors": False},
        ]
        if "'ai'" not in repr((assertion, self.conditions)):
            options += [{"assertions": [{"any": [assertion, {"not": assertion}]}]}] * 2
            options += [{"assertions": [assertion]}] * 2
        return rng.choice(options)
