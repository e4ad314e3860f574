"""Fixtures for every test of the server. Only those that need Django's parts import them."""

import gc
import itertools
import signal
import uuid

import pytest

from tests.fixtures.chromium import report_left_out
from tests.fixtures.marker import marker_in
from tests.fixtures.plugins import plug_in  # noqa: F401
from tests.fixtures.server import Server
from tests.fixtures.services import Postgres
from tests.fixtures.shop import SHOP


def pytest_addoption(parser):
    parser.addoption(
        "--scaled", action="store_true", help="only what can differ on PostgreSQL and Redis"
    )


def pytest_configure(config):
    for marker in (
        "scaled: uses a real server, and `make test-scaled` runs it too",
        "long: starts first, so that the run does not end with one process still on it",
    ):
        config.addinivalue_line("markers", marker)

    # A shell starts background jobs deaf to Ctrl+C, and the servers under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    from django.conf import settings

    if settings.REDIS_URL:
        # Test processes share that Redis, and their projects have the same numbers.
        settings.CHANNEL_LAYERS["default"]["CONFIG"]["prefix"] = uuid.uuid4().hex


def _can_differ_when_scaled(item):
    marks = {mark.name for mark in item.iter_markers()}
    return bool(
        {"db", "transactional_db"} & {*item.fixturenames} or {"django_db", "scaled"} & marks
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("scaled"):
        config.hook.pytest_deselected(
            items=list(itertools.filterfalse(_can_differ_when_scaled, items))
        )
        items[:] = filter(_can_differ_when_scaled, items)
    items.sort(key=lambda item: not item.get_closest_marker("long"))


def pytest_collection_finish():
    # As the server does. Else the collector walks every module and test, again and again.
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_terminal_summary(terminalreporter):
    report_left_out(terminalreporter)


def _actor(name):
    from workbench.apps.accounts.actor import Actor
    from workbench.apps.accounts.services.users import ensure_user

    return Actor(ensure_user(name))


@pytest.fixture
def owner(db):
    return _actor("olga")


@pytest.fixture
def teammate(db):
    return _actor("ted")


@pytest.fixture
def reviewer(db):
    return _actor("rita")


@pytest.fixture
def viewer(db):
    return _actor("victor")


@pytest.fixture
def outsider(db):
    return _actor("oscar")


@pytest.fixture
def ai(owner, with_key):
    return with_key(owner, is_ai=True)


@pytest.fixture
def make_project(owner, teammate, reviewer, viewer, settings):
    from workbench.apps.projects.services.create_project import create_project
    from workbench.apps.projects.services.members import add_member

    settings.ON_LOOPBACK = True  # as under `casewright serve`

    def make(name, files=None, example=None):
        """It does not require tests, so that a test about something else can publish at once."""
        project = create_project(owner, name, files, example)
        project.require_tests = False
        project.save(update_fields=["require_tests"])
        for actor, role in (teammate, "editor"), (reviewer, "reviewer"), (viewer, "viewer"):
            add_member(owner, project, actor.name, role)
        return project

    return make


@pytest.fixture
def project(make_project):
    return make_project("shop", SHOP)


@pytest.fixture
def automation(project):
    return project.automations.get(name="discount")


@pytest.fixture
def example(make_project):
    return make_project("support-desk", example="support-desk")


@pytest.fixture
def marker(tmp_path):
    with marker_in(tmp_path) as found:
        yield found


@pytest.fixture
def marked(make_project, marker):
    """A project whose actions write the marker."""
    return make_project("marked", marker.files())


@pytest.fixture
def with_key(db):
    """The same user, acting through a new key."""
    from workbench.apps.accounts.actor import Actor
    from workbench.apps.accounts.services.keys import create_key

    return lambda actor, **limits: Actor(actor.user, create_key(actor, **limits).key)


@pytest.fixture
def work(db):
    """Do what a worker would, here and now: all that is queued, or only so many chunks."""
    from workbench.apps.analyses.models import Analysis
    from workbench.apps.analyses.work.analysing import work_on_analysis
    from workbench.apps.backtests.models import Backtest, BacktestPart
    from workbench.apps.backtests.work import conclude, work_on_part
    from workbench.apps.runs.models import ACTIVE, ActionRun, Chunk
    from workbench.apps.runs.work.acting import work_on_action
    from workbench.apps.runs.work.dispatch import work_on_chunk
    from workbench.apps.suggestions.models import Asking
    from workbench.apps.suggestions.work import work_on_asking
    from workbench.apps.transcripts.models import Pull
    from workbench.apps.transcripts.work import work_on_pull

    def do(chunks=None):
        queued = Chunk.objects.filter(state="queued", run__status__in=ACTIVE).order_by("pk")
        for chunk in itertools.islice(iter(queued.first, None), chunks):
            work_on_chunk(chunk.pk)
        parts = BacktestPart.objects.filter(state="queued", backtest__status__in=ACTIVE).order_by(
            "pk"
        )
        for part in itertools.islice(iter(parts.first, None), chunks):
            work_on_part(part.pk)
        for backtest in Backtest.objects.filter(status__in=ACTIVE):
            conclude(str(backtest.pk))
        jobs = {ActionRun: work_on_action, Asking: work_on_asking, Pull: work_on_pull}
        jobs[Analysis] = work_on_analysis
        for kind, work_on in jobs.items():
            for job in kind.objects.filter(status="queued").order_by("created_at"):
                work_on(str(job.pk))

    return do


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real `casewright serve` for the whole session. Give each test a project of its own."""
    running = Server(tmp_path_factory.mktemp("server") / "data")
    yield running
    running.stop()


@pytest.fixture
def start_server(tmp_path_factory):
    started = []

    def start(data=None, env=None, **options):
        started.append(Server(data or tmp_path_factory.mktemp("server") / "data", env, **options))
        return started[-1]

    yield start
    for running in started:
        running.stop()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    running = Postgres(tmp_path_factory.mktemp("postgres"))
    yield running
    running.stop()
