"""What must not slip into a release or an environment, though no content hash shows it."""

import pytest

from tests.fixtures.analyses import broken, checked
from tests.fixtures.loopback import loopback
from tests.fixtures.orders import orders, serve, shop_answer
from tests.fixtures.shipping import release_all, rewrite
from tests.fixtures.shop import CASES, RULES
from workbench.apps.executions.services.execute import execute
from workbench.apps.projects.services.accept_changes import accept_changes
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.unaccepted import list_unaccepted
from workbench.apps.releases.reasons import ReasonCode, Shut
from workbench.apps.releases.services.make_release import make_release
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.set_gate import set_environment_rule, set_gate
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.start_run import start_run


def append(actor, project, path, text):
    edit_files(actor, project, lambda draft: {path: draft.files.get(path, b"") + text})


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("actions/ship/action.yaml", b"# Only a comment.\n"),
        ("conditions.yaml", b"unused: {key: order, equals: A}\n"),
    ],
)
def test_no_release_is_made_that_would_stop_halfway(make_project, owner, ai, path, text):
    with loopback(shop_answer) as remote:
        project = make_project("orders", orders(remote.url))
        serve(owner, project)
        append(ai, project, path, text)
        with pytest.raises(Shut) as refused:
            make_release(owner, project)
        assert [reason.code for reason in refused.value.reasons] == [ReasonCode.UNACCEPTED]
        accept_changes(owner, project, {c.path: c.digest for c in list_unaccepted(owner, project)})
        promote(owner, make_release(owner, project), "dev")
        fulfil = project.automations.get(name="fulfil")
        assert execute(owner, fulfil, "dev", {"order": "A"}).status == "completed"


def test_a_release_from_before_an_environment_cannot_skip_its_green_run(owner, project):
    def set_environments(names):
        text = f"format: 1\nname: shop\nenvironments: {names}\n".encode()
        edit_files(owner, project, lambda draft: {"project.yaml": text})

    set_environments("{pro: {}}")
    was_served = release_all(owner, project)
    promote(owner, was_served, "pro")
    append(owner, project, "project.yaml", b"# Another revision.\n")
    untried = release_all(owner, project)
    set_environments("{tst: {}, pro: {}}")
    newest = release_all(owner, project)
    promote(owner, newest, "tst")
    promote(owner, newest, "pro")
    set_environment_rule(owner, project, "pro", require_green_before=True)
    with pytest.raises(Shut, match="has no environment before pro"):
        promote(owner, untried, "pro")
    assert promote(owner, was_served, "pro").is_rollback


def test_a_version_that_has_failed_since_is_held_back(owner, project, work):
    first = release_all(owner, project)
    start_run(owner, project)
    work()
    with pytest.raises(Shut, match="publish it again and confirm"):
        make_release(owner, project)
    assert release_all(owner, project) == first and first.red == ["discount"]
    set_gate(owner, project, require_tests=True)
    with pytest.raises(Shut, match=r"discount is published, but .* 1 failed") as refused:
        make_release(owner, project)
    assert [reason.code for reason in refused.value.reasons] == [ReasonCode.HELD_BACK]

    rewrite(owner, project, CASES, b"25", b"20")
    start_run(owner, project)
    work()
    assert release_all(owner, project).number == 2
    rewrite(owner, project, CASES, b"equals: 20", b"equals: 25")
    with pytest.raises(Shut, match="discount is published, but"):
        make_release(owner, project)


def test_a_version_that_was_found_broken_since_is_held_back(owner, project, automation):
    release_all(owner, project)
    set_gate(owner, project, require_safety=True)
    checked(owner, automation, [broken()])
    with pytest.raises(Shut, match="capped of discount was found broken"):
        make_release(owner, project)


def test_a_version_need_not_be_proved_again_to_be_released(owner, project, work):
    release_all(owner, project)
    set_gate(owner, project, require_tests=True, require_safety=True, require_approval=True)
    cancel_run(owner, start_run(owner, project))
    work()
    append(owner, project, RULES, b"# Only a comment.\n")
    assert make_release(owner, project).number == 2


def test_a_break_takes_a_confirmation_where_safety_is_not_required(owner, project, automation):
    release_all(owner, project)
    checked(owner, automation, [broken()])
    for attempt in (lambda: make_release(owner, project), lambda: publish(owner, automation)):
        with pytest.raises(Shut, match="capped of discount was found broken"):
            attempt()
    assert "was found broken" in publish(owner, automation, confirm_red=True).red
    make_release(owner, project)
