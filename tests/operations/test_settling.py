"""What was open in a backup does not act again."""

import pytest

from tests.fixtures.orders import waiting_execution
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.models import ApiKey
from workbench.apps.accounts.services.keys import create_key, recognise_key, revoke_key
from workbench.apps.accounts.services.signin import issue_signin_link, redeem_signin_link
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.executions.models import Execution
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.resume_execution import resume_execution
from workbench.apps.operations.backups.restoring import known_now, settle
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import start_run


def test_queued_work_is_never_started(owner, project, automation, work):
    run = start_run(owner, project, automation, RunRequest())
    analysis = start_analysis(owner, automation, "verify")
    assert settle(known_now(), keep_waiting=False) == 2
    work()
    for each in (run, analysis):
        each.refresh_from_db()
        assert each.status == "interrupted" and "backup" in each.message
    assert not run.results.exists()


def test_a_step_that_was_answered_since_cannot_be_answered_again(owner, automation):
    execution = waiting_execution(owner, automation)
    assert settle(known_now(), keep_waiting=False) == 0
    answer_step(owner, execution, {}, 1)
    known = known_now()
    execution.effects.all().delete()
    execution.save()  # as it was in the backup
    assert settle(known, keep_waiting=True) == 1
    with pytest.raises(Conflict, match="interrupted"):
        answer_step(owner, execution, {}, 1)


def test_a_stalled_execution_cannot_be_resumed(owner, automation):
    execution = waiting_execution(owner, automation)
    Execution.objects.update(status="stalled")
    settle(known_now(), keep_waiting=True)
    assert resume_execution(owner, execution).status == "interrupted"


def test_revoked_keys_and_used_links_do_not_come_back(owner):
    issued, link = create_key(owner), issue_signin_link(owner.user)
    revoke_key(owner, issued.key.prefix)
    known = known_now()
    ApiKey.objects.update(revoked_at=None)
    settle(known, keep_waiting=False)
    assert recognise_key(issued.secret) is None
    assert redeem_signin_link(link.rpartition("/")[2]) is None
