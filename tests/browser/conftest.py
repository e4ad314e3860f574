"""Real Chromium against a real `casewright serve`. A console error fails its test."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.fixtures.chromium import launch
from tests.fixtures.desk import DESK

# Only there to keep a failure from hanging: every wait is for a condition.
PATIENCE_MS = 30_000
# Pages answer a conflict or a faulty form with these, and Chromium logs each.
ANSWERS = ("status of 409", "status of 422")


class ServedProject:
    def __init__(self, server, name):
        self.server, self.name = server, name

    def url(self, automation="", **query):
        path = f"{self.server.url}/p/{self.name}/" + (f"{automation}/" if automation else "")
        return f"{path}?{urlencode(query)}" if query else path

    def files(self):
        return self._draft()["files"]

    def put(self, changes):
        """Save these files, as someone else would. None deletes one."""
        draft = self._draft()
        files = {
            path: text for path, text in (draft["files"] | changes).items() if text is not None
        }
        body = {"revision": draft["revision"], "files": files}
        status, answer = self.server.api("PUT", f"projects/{self.name}/files", body)
        assert status == 200, answer

    def run(self, automation):
        """Run its cases from outside the browser, to the end. Returns the run's link."""
        _, listed = self.server.api("GET", f"projects/{self.name}/automations")
        found = next(each["id"] for each in listed["results"] if each["name"] == automation)
        status, answer = self.server.api("POST", f"rulesets/{found}/test-runs", {})
        assert status == 200, answer
        return answer["Url"]

    def _draft(self):
        return self.server.api("GET", f"projects/{self.name}/files")[1]


# Not for the session: Playwright runs an event loop, and Django refuses queries inside one.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def tolerated():
    """Parts of the console errors that a test means to cause."""
    return list(ANSWERS)


@pytest.fixture
def open_page(browser, tolerated):
    """Opens a page in a browser of its own, signed in if it is given cookies."""
    contexts, errors = [], []

    def open_(cookies=(), **options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **options})
        context.set_default_timeout(PATIENCE_MS)
        context.add_cookies(list(cookies))
        context.on("console", lambda said: said.type == "error" and errors.append(said.text))
        context.on("weberror", lambda thrown: errors.append(str(thrown.error)))
        contexts.append(context)
        return context.new_page()

    yield open_
    for context in contexts:
        context.close()
    assert [error for error in errors if not any(part in error for part in tolerated)] == []


@pytest.fixture(scope="session")
def _sessions():
    return {}


@pytest.fixture
def page_of(server, open_page, _sessions):
    """A page on which that user is signed in. Making a link is slow, so sessions are shared."""

    def open_(user, **options):
        if user in _sessions:
            return open_page(_sessions[user], **options)
        page = open_page(**options)
        page.goto(server.signin_link(user))
        _sessions[user] = page.context.cookies()
        return page

    return open_


@pytest.fixture
def page(page_of):
    return page_of("admin")


@pytest.fixture
def project(server):
    """This test's own copy of the example."""
    return ServedProject(server, server.new_project())


@pytest.fixture
def serve_files(server):
    return lambda files: ServedProject(server, server.new_project(files))


@pytest.fixture
def desk(serve_files):
    return serve_files(DESK)
