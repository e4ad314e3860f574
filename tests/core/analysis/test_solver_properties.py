"""The solver, held to brute force in the real engine."""

from collections import Counter

import pytest
from msgspec.structs import replace

from tests.core.analysis.small_worlds import NOW, SmallWorld
from tests.core.rules.generating import KEYS
from workbench.core.analysis.mutants.killing import differ
from workbench.core.analysis.mutants.listing import mutants_of
from workbench.core.analysis.safety.inputs import nested
from workbench.core.analysis.scenarios import play, valid_input
from workbench.core.analysis.solver import Prover, SearchOutcome, Stance
from workbench.core.formats.cases import read_case
from workbench.core.language.conditions import AllOf, Clause, Literal, Not
from workbench.core.language.intake import take_context
from workbench.core.language.keys import flatten, read
from workbench.core.language.logic import compile_condition
from workbench.core.language.operators import Operator
from workbench.core.language.scope import FixedScope
from workbench.core.model.definitions import Invariant
from workbench.core.model.expectations import Assertion, Expected
from workbench.core.model.fields import conform
from workbench.core.model.problems import ProblemsError
from workbench.core.rules.admitting import admission_of
from workbench.core.testing.judge import judge


def valid_runs(world, count):
    project, ruleset = world.project, world.ruleset_
    for scenario in world.scenarios(count):
        refuses = admission_of(project, ruleset).refuses
        given = take_context(scenario.context, project.zone)
        given = nested(pair for pair in flatten(given).items() if not refuses(*pair))
        scenario = replace(scenario, context=given)
        if valid_input(project, ruleset, given) is not None:
            yield scenario, play(project, ruleset, scenario)


def breaks(world, invariant, observed):
    project, ruleset = world.project, world.ruleset_
    given = dict(observed.input)
    given = valid_input(project, ruleset, given)
    assert given is not None, "the witness is no valid input"
    scope = FixedScope(given, project.zone, observed.as_of)
    if compile_condition(invariant.when, project.conditions)(scope) is not True:
        return False
    rows = judge(project, ruleset, invariant.expected, observed)
    return any(row.status == "fail" and row.path for row in rows)


def invariants(world, count):
    for _ in range(count):
        when = world.clause()
        try:
            written = {"expected": world.expectation()}, {"expected": {"assertions": [when]}}
            expected, condition = (
                read_case(world.project, "r", w).steps[0].expected for w in written
            )
        except ProblemsError:
            continue
        yield Invariant("i", expected, condition.expectations[0].condition)


@pytest.mark.parametrize("batch", range(3))
def test_what_is_proved_holds_what_never_fires_never_does_and_witnesses_replay(batch):
    seen = Counter()
    for seed in range(batch * 12, (batch + 1) * 12):
        world = SmallWorld(seed)
        project, ruleset = world.project, world.ruleset_
        runs = list(valid_runs(world, 80))
        prover = Prover(project, ruleset, Stance.PROOF, NOW)
        fired = {name for _, observed in runs for name in observed.rules}
        for rule in ruleset.rules:

            def fires(scenario, name=rule.name, world=world):
                return name in play(world.project, world.ruleset_, scenario).rules

            found = prover.firing(ruleset.file, rule, fires)
            seen[f"rule {found.outcome}"] += 1
            if found.outcome is SearchOutcome.FOUND:
                assert fires(found.scenario), seed
            if found.outcome is SearchOutcome.IMPOSSIBLE or prover.never_fires(ruleset.file, rule):
                assert rule.name not in fired and found.outcome is not SearchOutcome.FOUND, (
                    seed,
                    rule.name,
                )
        for invariant in invariants(world, 5):

            def is_broken(scenario, invariant=invariant, world=world):
                return breaks(world, invariant, play(world.project, world.ruleset_, scenario))

            found = prover.breaking(invariant, is_broken)
            seen[f"invariant {found.outcome}"] += 1
            if found.outcome is SearchOutcome.IMPOSSIBLE:
                against = [s for s, observed in runs if breaks(world, invariant, observed)]
                assert not against, (seed, invariant)
            elif found.outcome is SearchOutcome.FOUND:
                assert is_broken(found.scenario), seed
    # A solver that decided nothing would pass all of the above.
    for kind in "rule", "invariant":
        assert min(seen[f"{kind} found"], seen[f"{kind} impossible"]) >= 3, seen
        assert seen[f"{kind} undecided"] * 4 < seen[f"{kind} found"], seen


def pinned(context):
    """A condition that is true of this context, and of little else."""
    values = ((key, read(context, key)) for key in KEYS)
    return AllOf(
        tuple(
            Clause(key, Operator.IS_NULL, Literal(True))
            if value is None
            else Clause(key, Operator.EQUALS, Literal(value))
            for key, value in values
        )
    )


@pytest.mark.parametrize("batch", range(3))
def test_nothing_that_the_engine_really_did_is_proved_impossible(batch):
    tried = 0
    for seed in range(100 + batch * 20, 100 + (batch + 1) * 20):
        world = SmallWorld(seed)
        prover = Prover(world.project, world.ruleset_, Stance.PROOF, NOW)
        for _, observed in valid_runs(world, 8):
            given = dict(observed.input)
            conform(given, world.ruleset_.inputs, world.project.zone)
            never = Expected((Assertion(Not(pinned(observed.context))),))
            found = prover.breaking(Invariant("i", never, pinned(given)), lambda scenario: True)
            assert found.outcome is not SearchOutcome.IMPOSSIBLE, (seed, observed.input)
            tried += found.outcome is SearchOutcome.FOUND
    assert tried > 40


def test_no_input_tells_an_equivalent_mutant_from_its_original():
    seen = Counter()
    for seed in range(200, 250):
        world = SmallWorld(seed)
        project, ruleset = world.project, world.ruleset_
        if "inference" in repr(world.rulesets) or "human" in repr(
            [world.rulesets, world.action_sets]
        ):
            continue
        # For mutation, nobody sends a key that is not declared.
        runs = [
            (small, play(project, ruleset, small))
            for scenario, _ in valid_runs(world, 60)
            for small in [replace(scenario, context=only_declared(scenario.context, ruleset))]
        ]
        prover = Prover(project, ruleset, Stance.TEST, NOW)
        mutants = mutants_of(project, ruleset)
        for mutant in world.random.sample(mutants, min(len(mutants), 25)):
            changed = mutant.build()
            outcome = prover.telling_apart(changed, lambda scenario: True).outcome
            seen[outcome] += 1
            for scenario, before in runs if outcome is SearchOutcome.IMPOSSIBLE else ():
                after = play(changed, changed.rulesets["r"], scenario)
                assert not differ(in_own_words(before), in_own_words(after)), (
                    seed,
                    mutant.change,
                    scenario,
                )
    assert min(seen[SearchOutcome.IMPOSSIBLE], seen[SearchOutcome.FOUND]) > 10, seen


def only_declared(context, ruleset):
    names = {key.partition(".")[0] for key in ruleset.inputs}
    return {name: value for name, value in context.items() if name in names}


def in_own_words(observed):
    """What the engine says of a fault quotes the rule, so it differs with any change."""
    warnings = [each for each in observed.warnings if each == "careful"]
    return replace(
        observed, warnings=warnings, errors=[each == "no" for each in observed.errors[:1]]
    )
