import os
import subprocess
import sys
from datetime import timedelta
from multiprocessing.connection import Pipe

import pytest
from django.utils import timezone

from tests.fixtures.analyses import PROPOSING, UNCAPPED, broken, checked, generated
from tests.fixtures.marker import SCRIPT
from tests.fixtures.shop import RULES, SHIPPING_RULES, SHOP
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid
from workbench.apps.analyses.models import Analysis
from workbench.apps.analyses.queries import latest_analysis, report_of
from workbench.apps.analyses.services.cancel_analysis import cancel_analysis
from workbench.apps.analyses.services.save_counterexample import save_counterexample
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.analyses.work import watching
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.work.sweeper import sweep
from workbench.apps.suggestions.queries import list_suggested_cases
from workbench.apps.suggestions.services.save_suggested_case import (
    save_suggested_case,
    save_suggested_cases,
)
from workbench.apps.suggestions.services.triage import dismiss_suggestion
from workbench.core.model.problems import ProblemsError

# The real process, with other work in place of the analysis.
DOING = """
import os
from workbench.apps.analyses.work import child
def analyse(order, worker):
    {}
child.analyse = analyse
child.main()
"""
FOR_EVER = "while True: worker.progress(1, 2, str(os.getpid()))"
DEAD_RULE = b"  - name: dead\n    when: {key: total, lessThan: 0}\n    then: [{set: {odd: true}}]\n"


@pytest.fixture
def doing(monkeypatch):
    return lambda line: monkeypatch.setattr(
        watching, "CHILD", (sys.executable, "-c", DOING.format(line))
    )


@pytest.fixture
def analyse(work):
    def run(actor, automation, kind, **options):
        analysis = start_analysis(actor, automation, kind, **options)
        work()
        analysis.refresh_from_db()
        return analysis

    return run


def verdicts(actor, automation, work):
    run = start_run(actor, automation.project, automation)
    work()
    return dict(run.results.values_list("case_id", "verdict"))


def test_verify_reads_the_pinned_revision_and_is_reused(owner, viewer, project, automation, work):
    edit_files(owner, project, lambda _: {RULES: SHOP[RULES] + DEAD_RULE})
    first = start_analysis(viewer, automation, "verify")
    assert start_analysis(owner, automation, "verify") == first
    edit_files(owner, project, lambda _: {RULES: SHOP[RULES]})
    work()
    first.refresh_from_db()
    assert [(f.code, f.subject) for f in first.report.findings] == [("never-fires", "dead")]
    assert first.is_stale
    edit_files(owner, project, lambda _: {RULES: SHOP[RULES] + DEAD_RULE})
    edit_files(owner, project, lambda _: {SHIPPING_RULES: SHOP[SHIPPING_RULES] + b"# Other.\n"})
    assert start_analysis(viewer, automation, "verify") == first
    Analysis.objects.update(created_at=timezone.now() - timedelta(days=1))
    second = start_analysis(viewer, automation, "verify")
    # A comment moves the lines of the findings.
    edit_files(owner, project, lambda _: {RULES: b"# New.\n" + SHOP[RULES] + DEAD_RULE})
    third = start_analysis(viewer, automation, "verify")
    assert len({first, second, third}) == 3
    assert latest_analysis(viewer, automation, "verify") == third


def test_only_the_same_safety_check_is_joined(owner, ai, automation):
    first = start_analysis(owner, automation, "safety", seed=1)
    assert start_analysis(owner, automation, "safety") == first
    assert start_analysis(ai, automation, "safety") != first
    assert start_analysis(owner, automation, "safety", seed=2) != first
    assert start_analysis(owner, automation, "safety", seed=1, examples=9) != first


def test_what_cannot_be_analysed_is_refused(owner, viewer, project, automation, marked, with_key):
    for kind, options in [
        ("prove", {}),
        ("verify", {"seed": 1}),
        ("safety", {"seed": -1}),
        ("safety", {"examples": 0}),
    ]:
        with pytest.raises(Invalid):
            start_analysis(owner, automation, kind, **options)
    with pytest.raises(Invalid, match="not a rule set"):
        start_analysis(owner, marked.automations.get(name="touch"), "generate")
    with pytest.raises(Forbidden):
        start_analysis(viewer, automation, "mutate")
    caller = marked.automations.get(name="caller")
    with pytest.raises(Forbidden, match="limited to one automation"):
        start_analysis(with_key(owner, automation_id=caller.pk), caller, "safety")
    edit_files(owner, project, lambda _: {RULES: b"rulez: []\n"})
    with pytest.raises(ProblemsError):
        start_analysis(owner, automation, "verify")


def test_a_key_for_one_script_does_not_rehearse_what_it_proposes(owner, project, with_key):
    edit_files(owner, project, lambda _: PROPOSING)
    decide = project.automations.get(name="decide")
    with pytest.raises(Forbidden, match="limited to one automation"):
        start_analysis(with_key(owner, automation_id=decide.pk), decide, "safety")


def test_nothing_is_imported_from_the_working_directory(
    owner, automation, analyse, tmp_path, monkeypatch
):
    (tmp_path / "z3.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    assert analyse(owner, automation, "verify").status == "finished"


def test_its_process_is_given_no_secret(owner, automation, analyse, doing, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "hush")
    doing("raise child.CannotRun(os.environ.get('MODEL_KEY', 'withheld'))")
    assert "withheld" in analyse(owner, automation, "verify").message


def test_cancel_ends_the_process(owner, automation, analyse, doing, monkeypatch):
    doing(FOR_EVER)
    monkeypatch.setattr(
        watching, "announce", lambda *_: cancel_analysis(owner, Analysis.objects.get())
    )
    analysis = analyse(owner, automation, "mutate")
    assert (analysis.status, analysis.report, analysis.total) == ("cancelled", None, 2)
    with pytest.raises(ProcessLookupError):
        os.kill(int(analysis.doing), 0)


def test_out_of_time_is_not_decided(owner, automation, analyse, doing, settings):
    doing(FOR_EVER)
    settings.ANALYSIS_SECONDS = 1
    analysis = analyse(owner, automation, "safety")
    assert analysis.status == "not-decided"
    with pytest.raises(Conflict, match="Not decided"):
        report_of(analysis)


@pytest.mark.parametrize("end", ["os._exit(9)", "1 / 0"])
def test_a_crash_decides_nothing(owner, automation, analyse, doing, end):
    doing(end)
    analysis = analyse(owner, automation, "verify")
    assert (analysis.status, analysis.report) == ("interrupted", None)
    assert "Traceback" not in analysis.message
    assert start_analysis(owner, automation, "verify") != analysis


def test_the_process_goes_with_its_worker():
    pipe, theirs = Pipe()
    command = [sys.executable, "-c", DOING.format("worker.progress(0, 1, '')\n    while 1: pass")]
    with subprocess.Popen([*command, str(theirs.fileno())], pass_fds=[theirs.fileno()]) as child:
        try:
            theirs.close()
            pipe.send("an order")
            assert pipe.recv().total == 1
            pipe.close()
            assert child.wait(60) == 0
        finally:
            child.kill()


def test_the_sweeper_closes_what_a_dead_worker_left(owner, automation):
    analysis = start_analysis(owner, automation, "mutate")
    Analysis.objects.update(status="running")
    sweep(everything=True)
    analysis.refresh_from_db()
    assert analysis.status == "interrupted" and "nothing is decided" in analysis.message


@pytest.mark.parametrize("name", ["touch", "agent", "bot"])
def test_a_persons_check_does_what_is_real_and_an_ais_does_not(
    owner, ai, marked, marker, analyse, name
):
    item = marked.automations.get(name=name)
    by_ai = analyse(ai, item, "safety", examples=3)
    assert not marker.appeared() and by_ai.shortfall
    by_person = analyse(owner, item, "safety", examples=3)
    assert marker.appeared()
    assert any(o.met for o in by_person.report.obligations if o.needs == "passing-case")


def test_an_unaccepted_script_is_not_run(owner, ai, marked, marker, analyse):
    edit_files(ai, marked, lambda draft: {SCRIPT: draft.files[SCRIPT] + b"# Better.\n"})
    analysis = analyse(owner, marked.automations.get(name="touch"), "safety", examples=3)
    assert not marker.appeared() and analysis.shortfall


def test_a_counterexample_becomes_a_failing_case(owner, project, automation, analyse, work):
    edit_files(owner, project, lambda _: UNCAPPED)
    analysis = analyse(owner, automation, "safety")
    case_id = save_counterexample(owner, analysis, "at-most-fifty")
    assert save_counterexample(owner, analysis, "at-most-fifty") == case_id
    assert verdicts(owner, automation, work)[case_id] == "failed"
    with pytest.raises(Invalid, match="no counterexample"):
        save_counterexample(owner, analysis, "known-actions")


def test_a_viewer_saves_no_counterexample(owner, viewer, automation):
    with pytest.raises(Forbidden):
        save_counterexample(viewer, checked(owner, automation, [broken()]), "capped")


def test_generated_cases_wait_for_a_person_and_then_pass(owner, project, analyse, work):
    shipping = project.automations.get(name="shipping")
    heavy = (
        b"  - name: heavy\n    when: {key: weight, greaterThan: 30}\n    then: [{set: {fee: 99}}]\n"
    )
    edit_files(owner, project, lambda _: {SHIPPING_RULES: SHOP[SHIPPING_RULES] + heavy})
    assert analyse(owner, shipping, "mutate").report.survivors
    first, again = (analyse(owner, shipping, "generate") for _ in range(2))
    waiting = list(list_suggested_cases(owner, shipping))
    assert (first.suggested, again.suggested) == (len(waiting), 0) and waiting
    assert {(each.author, each.by_ai) for each in waiting} == {("solver", False)}
    ids = [save_suggested_case(owner, waiting[0]), *save_suggested_cases(owner, shipping)]
    assert verdicts(owner, shipping, work) == dict.fromkeys(["light", *ids], "passed")
    assert not analyse(owner, shipping, "mutate").report.survivors


def test_generated_cases_are_neither_doubled_nor_left_outdated(owner, project, automation):
    def waiting():
        return {each.inputs["total"]: each for each in list_suggested_cases(owner, automation)}

    assert generated(owner, automation, 10, 20, 30) == 3
    dismiss_suggestion(owner, waiting()[10])
    assert generated(owner, automation, 10, 20, 40, 50) == 2
    assert waiting().keys() == {20, 40, 50}
    chosen = waiting()[20]
    assert save_suggested_case(owner, chosen) == save_suggested_case(owner, chosen) == "large"
    assert save_suggested_cases(owner, automation) == ["large-2", "large-3"]
    assert save_suggested_cases(owner, automation) == []
    draft = open_draft(owner, project)
    assert draft.number == 3
    assert draft.files["rulesets/discount/tests/generated.yaml"].count(b"caseId") == 3
