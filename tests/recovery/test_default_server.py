"""`casewright serve` on SQLite: its worker is killed, then all of it, then its disk fills up."""

import os
import signal
import sqlite3
from contextlib import closing, contextmanager

import pytest
import urllib3
from playwright.sync_api import expect

from tests.browser.conftest import PATIENCE_MS, browser  # noqa: F401
from tests.fixtures.held import SHORT_LEASES, HeldProject
from tests.fixtures.open_page import OpenPage, cookie_header, sign_in
from tests.fixtures.processes import is_alive, needs_proc, worker_of
from tests.fixtures.server import DEFAULT_MODE, Server, eventually
from tests.fixtures.services import free_port
from tests.fixtures.small_disk import small_disk

pytestmark = needs_proc
NOTE = "assistants/talker/knowledge/note.md"


class Restartable(Server):
    def __init__(self, data):
        self._port = free_port()
        super().__init__(data, SHORT_LEASES | DEFAULT_MODE, self._port)

    def start_again(self):
        self.stop()
        super().__init__(self.data, SHORT_LEASES | DEFAULT_MODE, self._port)

    def database(self):
        return closing(sqlite3.connect(self.data / "casewright.sqlite3", timeout=60))

    def assert_is_sound(self):
        with self.database() as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert database.execute("PRAGMA foreign_key_check").fetchall() == []


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    with small_disk(tmp_path_factory.mktemp("server") / "data") as found:
        yield found


@pytest.fixture(scope="module")
def server(disk):
    running = Restartable(disk.folder)
    yield running
    running.stop()


@pytest.fixture(scope="module")
def cookies(server):
    return sign_in(server)


@pytest.fixture
def held(server, model):
    return HeldProject(server, model)


def test_a_killed_worker_is_replaced_and_repeats_no_deed(server, held, cookies):
    run, acting = held.half_run(), held.half_run("doer")
    with OpenPage(held, run, cookies) as page:
        os.kill(worker := worker_of(server), signal.SIGKILL)
        eventually(lambda: not is_alive(worker))
        meanwhile = held.start()
        held.model.let_go()

        held.assert_finishes_whole(run)
        held.assert_finishes_whole(meanwhile)
        held.assert_is_interrupted(acting)
        page.assert_catches_up()
    assert "Starting another" in server.log


def test_runs_and_a_browsers_page_outlive_the_whole_server(server, held, cookies, browser):  # noqa: F811
    acting, run = held.half_run("doer"), held.half_run()  # the page shows the newest
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        context.add_cookies(
            [{"name": name, "value": value, "url": server.url} for name, value in cookies.items()]
        )
        page = context.new_page()
        page.goto(f"{server.url}/p/{held.name}/talker/")
        page.evaluate("window.neverReloaded = true")
        expect(page.locator("[data-socket]")).to_have_attribute("data-transport", "socket")

        worker = worker_of(server)
        server.process.kill()
        try:
            eventually(lambda: not is_alive(worker))
            expect(page.locator("#offline")).to_be_visible()
        finally:
            held.model.let_go()
            server.start_again()

        held.assert_finishes_whole(run)
        held.assert_is_interrupted(acting)
        expect(page.locator("#progress")).to_contain_text("5 passed · 1 failed")
        expect(page.locator("#offline")).to_be_hidden()
        assert page.evaluate("window.neverReloaded")
    assert server.first_link.startswith(f"{server.url}/signin/")
    server.assert_is_sound()


@contextmanager
def no_room(server, disk):
    """SQLite reuses its log, so that is emptied: the very next write then needs room."""
    with server.database() as database:
        eventually(lambda: not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
        with disk.full([server.process.pid, worker_of(server)]):
            yield


def press_run(held, cookies, **headers):
    token = "t" * 32
    headers |= {"Cookie": cookie_header(cookies | {"csrftoken": token}), "X-CSRFToken": token}
    url = f"{held.server.url}/p/{held.name}/talker/run"
    return urllib3.request("POST", url, headers=headers, retries=False, timeout=90)


def test_a_full_disk_is_said_plainly_and_the_run_goes_on_once_there_is_room(
    server, disk, held, cookies
):
    run, before, logged = held.half_run(), held.files(), len(server.log)
    with no_room(server, disk):
        held.model.let_go()
        for status, answer in held.save(NOTE, "Too much."), held.ask_for_run():
            assert (status, answer["code"]) == (507, "disk-full")
            assert "make room" in answer["message"]
        for page in press_run(held, cookies), press_run(held, cookies, **{"HX-Request": "true"}):
            assert page.status == 507 and b"disk is full" in page.data
        if disk.is_mounted:  # a limit on the process silences its log too
            eventually(lambda: "work_on_chunk" in server.log[logged:])
            eventually(lambda: "The disk is full" in server.log[logged:])
        state = held.state(run)
        assert (state["status"], state["counts"]["total"]) == ("running", 2)

    held.assert_finishes_whole(run)
    assert held.files() == before
    assert len(server.api("GET", f"projects/{held.name}/test-runs")[1]["results"]) == 1
    assert held.save(NOTE, "Now it fits.")[0] == 200
    server.assert_is_sound()
