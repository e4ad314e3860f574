"""With tests required, the gate goes by what Verify said of this very content."""

import pytest

from tests.fixtures.shipping import codes, rewrite
from workbench.apps.analyses.models import Analysis
from workbench.apps.analyses.services.cancel_analysis import cancel_analysis
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.releases.gate import gate
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.releasing import contents_of_draft, release_reasons
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.set_gate import set_gate
from workbench.apps.runs.services.start_run import start_run

TABLE = "rulesets/fees/fees.csv"
FILES = {
    "project.yaml": b"format: 1\nname: fees\n",
    "rulesets/fees/ruleset.yaml": (
        b"inputs: {total: {type: Number, required: true}}\n"
        b"rules: [{name: fee, then: [{lookup: fees.csv}]}]\n"
    ),
    TABLE: b"total,set.fee\n< 20,0\n[21..100],4.90\n> 100,9.90\n",
    "rulesets/fees/tests/a.csv": b"total,expected.fee\n5,0\n",
}


@pytest.fixture
def fees(make_project):
    return make_project("fees", FILES).automations.get()


@pytest.fixture
def run(owner, fees, work):
    def to_the_end():
        start_run(owner, fees.project, fees)
        work()

    return to_the_end


def test_a_hole_shuts_the_gate_beside_a_green_run_until_it_is_mended(owner, fees, run):
    set_gate(owner, fees.project, require_tests=True)
    run()
    (reason,) = gate(owner, fees).reasons
    assert (reason.code, reason.path) == ("verify-error", "/p/fees/fees/?tab=verify")
    assert "No row of fees.csv matches total = 20" in reason.message
    with pytest.raises(Shut):
        publish(owner, fees)

    rewrite(owner, fees.project, TABLE, b"[21", b"[20")
    assert codes(owner, fees) == ["stale"]
    run()
    assert publish(owner, fees).number == 1

    rewrite(owner, fees.project, TABLE, b"[20", b"[21")
    assert codes(owner, fees) == ["stale", "verify-error"]


def test_it_stays_shut_while_verify_has_not_answered(owner, fees, run, work):
    rewrite(owner, fees.project, TABLE, b"[21", b"[20")
    run()
    assert not Analysis.objects.exists()
    set_gate(owner, fees.project, require_tests=True)
    (reason,) = gate(owner, fees).reasons
    assert reason.code == "not-verified" and "is being verified" in reason.message
    cancel_analysis(owner, Analysis.objects.get())
    assert codes(owner, fees) == ["not-verified"]
    start_analysis(owner, fees, "verify")
    work()
    assert codes(owner, fees) == []

    # A report that was stored before Verify looked at tables has no count of its errors.
    Analysis.objects.update(errors=None)
    assert codes(owner, fees) == ["not-verified"]
    assert start_analysis(owner, fees, "verify").is_active


def test_a_version_in_which_verify_finds_an_error_is_held_back(owner, fees, run, work):
    run()
    publish(owner, fees)
    set_gate(owner, fees.project, require_tests=True)
    work()
    (reason,) = release_reasons(owner, fees.project, contents_of_draft(fees.project))
    assert reason.code == "held-back" and "Verify finds 1 error" in reason.message
