from collections import Counter

import pytest

from tests.core.projects import compiled_and_read
from tests.core.rules.generating import World
from tests.core.rules.reference import Reference, identical
from workbench.core.formats.cases import read_case
from workbench.core.formats.loading import load_project
from workbench.core.testing.replay import explain


@pytest.mark.parametrize("batch", range(4))
def test_the_engine_agrees_with_the_reference_evaluator_traced_or_not(batch):
    seen = Counter()
    for seed in range(batch * 150, (batch + 1) * 150):
        world = World(seed)
        project = load_project(world.files())
        assert project.problems == (), seed
        for _ in range(8):
            world.vary()
            case = read_case(project, "r", world.case(project))
            right = Reference(world)
            plain, traced = compiled_and_read(project, case)
            for observed in (plain, traced):
                assert observed.rules == right.rules, seed
                assert identical(observed.context, right.context), seed
                assert identical([call.inputs for call in observed.calls], right.calls), seed
                assert observed.derived == right.derived, seed
                assert bool(observed.errors) == right.failed, seed
            assert (plain.warnings, plain.journal) == (traced.warnings, traced.journal), seed
            assert [each.rule for each in traced.trace if each.outcome == "matched"] == right.rules
            assert explain(project, "r", plain) == traced.trace, seed
            seen.update(
                failed=right.failed,
                called=bool(right.calls),
                nested=any("/" in name for name in right.rules),
                refired=len(set(right.rules)) < len(right.rules),
            )
    assert min(seen.values()) > 20, seen  # the generator does reach these corners
