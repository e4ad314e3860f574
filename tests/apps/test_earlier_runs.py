"""A green run that a laxer judge gave vouches for nothing new."""

import pytest

from tests.fixtures.shipping import codes, release_all, rewrite
from tests.fixtures.shop import CASES, RULES
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.run_release import run_release
from workbench.apps.releases.services.set_gate import set_environment_rule, set_gate
from workbench.apps.runs.services.start_run import start_run


def test_it_does_not_open_the_gate(owner, project, work):
    set_gate(owner, project, require_tests=True)
    shipping = project.automations.get(name="shipping")
    start_run(owner, project, shipping)
    work()
    project.runs.update(judge=1)
    assert codes(owner, shipping) == ["stale"]
    start_run(owner, project, shipping)
    work()
    assert codes(owner, shipping) == []


def test_it_lets_a_release_go_back_but_not_further(owner, project, work):
    rewrite(owner, project, CASES, b"25", b"20")
    for environment in "tst", "pro":
        set_environment_rule(owner, project, environment, require_green_before=True)
    first = release_all(owner, project)
    rewrite(owner, project, RULES, b"* 0.1", b"/ 10")
    for release in first, release_all(owner, project):
        for environment in "dev", "tst":
            promote(owner, release, environment)
            run_release(owner, release, environment)
            work()
    project.runs.update(judge=1)
    assert promote(owner, first, "tst").is_rollback
    with pytest.raises(Shut, match="judged by an earlier Casewright"):
        promote(owner, first, "pro")
