import logging
import zipfile

import pytest

from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.projects.services.secrets import list_secrets, remove_secret, set_secret
from workbench.apps.runs.queries.report import run_bundle
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.start_run import start_run
from workbench.core.model.outside import MASK
from workbench.infra.logs import MaskingFormatter

VALUE = "s3cret-t0ken"


@pytest.fixture
def post(marked, owner, work):
    def run():
        made = run_action(owner, marked.automations.get(name="post"), {})
        work()
        made.refresh_from_db()
        return made

    return run


def test_a_secret_is_sent_but_kept_nowhere_in_the_clear(marked, marker, owner, post, work):
    set_secret(owner, marked, "SHOP", f"{VALUE}\n")
    tried = post()
    run = start_run(owner, marked, tried.automation)
    work()
    run.refresh_from_db()
    assert [seen.headers["Authorization"] for seen in marker.remote.seen] == [VALUE, VALUE]
    assert tried.observed.context["heard"] and VALUE not in tried.packed_observation
    assert VALUE.encode() not in bytes(marked.secrets.get().sealed)
    with run_bundle(owner, run) as stream, zipfile.ZipFile(stream) as bundle:
        everything = b"".join(map(bundle.read, bundle.namelist()))
    assert b"heard" in everything and VALUE.encode() not in everything
    logged = logging.makeLogRecord({"msg": "failed with %r", "args": (VALUE,)})
    assert MaskingFormatter().format(logged) == "failed with '***'"


def test_neither_the_process_nor_another_project_lends_its_values(
    marked, marker, project, owner, post, monkeypatch
):
    monkeypatch.setenv("SHOP", VALUE)
    set_secret(owner, project, "SHOP", VALUE)
    assert post().succeeded
    assert not marker.remote.seen[0].headers.get("Authorization")
    project.secrets.update(project=marked)
    assert "cannot be read" in post().message


def test_a_changed_server_key_is_said_plainly(marked, marker, owner, post, settings):
    set_secret(owner, marked, "SHOP", VALUE)
    settings.SECRET_KEY = "another"
    assert "set it again" in post().message
    assert not marker.appeared()


def test_the_list_tells_what_is_set_and_who_uses_it(marked, owner):
    set_secret(owner, marked, "SPARE", VALUE)
    found = [(each.name, each.is_set, each.connections) for each in list_secrets(owner, marked)]
    assert found == [("SHOP", False, ("shop",)), ("SPARE", True, ())]
    remove_secret(owner, marked, "SPARE")
    with pytest.raises(NotFound):
        remove_secret(owner, marked, "SPARE")


@pytest.mark.parametrize(
    ("name", "value"), [("1ST", VALUE), ("A B", VALUE), ("A", "  "), ("A", "abc\ud800d")]
)
def test_a_bad_name_or_value_is_refused(project, owner, name, value):
    with pytest.raises(Invalid):
        set_secret(owner, project, name, value)


def test_a_short_secret_is_masked_where_it_was_sent_and_garbles_no_log(marked, marker, owner, post):
    set_secret(owner, marked, "SHOP", "x")
    assert post().observed.context == {"heard": MASK}
    assert MaskingFormatter().format(logging.makeLogRecord({"msg": "exit"})) == "exit"
