"""Casewright as a user installs it, outside the checkout: `make check-package`.

It fills a new virtualenv from the package index, so `make test` leaves it out.
"""

import json
import re
import subprocess
import sys
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from tests.fixtures import server as serving

ROOT = Path(__file__).parents[1]
# What a page, a stylesheet or a module makes the browser fetch.
REFERENCE = re.compile(
    r"""(?:href|src)="(/static/[^"#]+)|url\(["']?([./\w-]+\.\w+)|(?:from|import) ["']([./][^"']+)"""
)
TYPES = {".css": "text/css", ".js": "text/javascript"}


def run(*words, cwd):
    environment = serving.clean_environment()
    environment.pop("PYTHONPATH", None)
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def _keep_bytecode(monkeypatch):
    """Nothing is compiled as it is installed, so each process would compile Django again."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture(scope="module")
def virtualenv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("virtualenv")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def casewright(request, virtualenv, tmp_path_factory):
    """The installed command. Dependencies come from the package's own list, at the pinned versions."""
    folder = tmp_path_factory.mktemp(request.param)
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        build = sys.executable, "-m", "build", "--wheel", "--no-isolation"
        run(*build, "--outdir", folder, ROOT, cwd=folder)
        (source,) = folder.glob("*.whl")
    pip, pins = virtualenv / "bin/pip", ROOT / "requirements.txt"
    run(pip, "uninstall", "--yes", "casewright", cwd=folder)
    run(pip, "install", "--no-compile", "--constraint", pins, source, cwd=folder)
    where = "import workbench; print(workbench.__file__)"
    assert run(virtualenv / "bin/python", "-c", where, cwd=folder).startswith(str(virtualenv))
    return virtualenv / "bin/casewright"


def test_init_test_and_verify(casewright, tmp_path):
    run(casewright, "init", "new", cwd=tmp_path)
    assert json.loads(run(casewright, "test", "new", "--json", cwd=tmp_path))["green"]
    assert json.loads(run(casewright, "verify", "new", "--json", cwd=tmp_path))["score"] == 10


def test_pytest_finds_the_plug_in_and_runs_a_projects_cases(casewright, virtualenv, tmp_path):
    run(virtualenv / "bin/pip", "install", f"pytest=={pytest.__version__}", cwd=tmp_path)
    run(casewright, "init", "new", cwd=tmp_path)
    counts = json.loads(run(casewright, "test", "new", "--json", cwd=tmp_path))["counts"]
    assert f"{counts['total']} passed" in run(virtualenv / "bin/pytest", "new", cwd=tmp_path)


@pytest.fixture
def installed_server(casewright, tmp_path, monkeypatch):
    monkeypatch.setattr(serving, "CASEWRIGHT", str(casewright))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    running = serving.Server(tmp_path / "data", migrated=False)
    yield running
    running.stop()


def test_serve_gives_pages_with_their_styles_and_scripts_and_runs_cases(installed_server):
    server = installed_server
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    fetched = {}

    def fetch(url):
        with browser.open(url, timeout=90) as answer:
            fetched[url] = text = answer.read().decode(errors="replace")
            kind = answer.headers.get_content_type()
        assert text
        assert kind == TYPES.get(Path(url).suffix, kind), url
        for groups in REFERENCE.findall(text) if "/vendor/" not in url else ():
            if (found := urljoin(url, "".join(groups))) not in fetched:
                fetch(found)
        return text

    assert "Run the example" in fetch(server.first_link)
    assert "too-late" in fetch(f"{server.url}/p/support-desk/refund-policy/?tab=definition")
    assert {".css", ".js", ".woff2", ".svg"} <= {Path(url).suffix for url in fetched}

    _, listed = server.api("GET", "projects/support-desk/automations")
    (policy,) = [each["id"] for each in listed["results"] if each["name"] == "refund-policy"]
    _, ran = server.api("POST", f"rulesets/{policy}/test-runs", {})
    assert ran["Passed"] > 0 and ran["Failed"] == 1  # the example's one, on purpose
    assert server.api("GET", f"automations/{policy}/verify")[0] == 200
