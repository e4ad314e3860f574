"""How the tests come by a browser. Playwright's download is served from loopback."""

import io
import os
import shlex
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.fixtures.chromium import own_chromium

ROOT = Path(__file__).parent.parent
SUITE = """
from tests.browser.conftest import browser
from tests.conftest import pytest_terminal_summary
"""
TESTS = """
def test_with(browser):
    assert browser.version

def test_without(tmp_path):
    assert tmp_path.is_dir()
"""


@pytest.fixture
def downloads():
    """Answers with `archive`, or with 404 while there is none."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200 if server.archive else 404)
            self.send_header("Content-Length", str(len(server.archive)))
            self.end_headers()
            self.wfile.write(server.archive)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.asked, server.archive = [], b""
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def bare_machine(tmp_path, downloads):
    """Runs Python where PATH has only what is in `bin`."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "conftest.py").write_text(SUITE)
    (tmp_path / "test_pages.py").write_text(TESTS)
    base = {
        "PATH": str(tmp_path / "bin"),
        "HOME": str(tmp_path),
        "PYTHONPATH": str(ROOT),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path / "browsers"),
        "PLAYWRIGHT_DOWNLOAD_HOST": f"http://127.0.0.1:{downloads.server_port}",
    }

    def run(module, **env):
        command = [sys.executable, "-m", module]
        return subprocess.run(command, cwd=tmp_path, env=base | env, capture_output=True, text=True)

    return run


def test_nothing_is_downloaded_beside_a_chromium_on_the_path(bare_machine, downloads, tmp_path):
    (tmp_path / "bin" / "chromium").touch(0o755)
    assert (bare_machine("tests.fixtures.chromium").returncode, downloads.asked) == (0, [])


def test_with_none_to_be_had_its_tests_are_listed_as_left_out_or_in_ci_fail(
    bare_machine, downloads
):
    fetched = bare_machine("tests.fixtures.chromium")
    assert downloads.asked and fetched.returncode == 0
    assert "could not be downloaded" in fetched.stderr

    local, in_ci = bare_machine("pytest"), bare_machine("pytest", CI="1")
    assert local.returncode == 0 and "1 passed, 1 skipped" in local.stdout
    assert "Browser tests left out: 1" in local.stdout and "test_pages.py: 1" in local.stdout
    assert in_ci.returncode == 1 and "There is no Chromium" in in_ci.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in is Playwright's Linux archive")
def test_the_one_that_was_downloaded_is_used(bare_machine, downloads):
    if not (real := own_chromium()):
        pytest.skip("the stand-in starts the machine's own Chromium")
    script = f'#!/bin/sh\nPATH={shlex.quote(os.environ["PATH"])} exec {shlex.quote(real)} "$@"\n'
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for folder in ("linux64", "linux-arm64"):
            archive.writestr(f"chrome-headless-shell-{folder}/chrome-headless-shell", script)
        archive.writestr("chrome-linux/headless_shell", script)
        archive.writestr("ffmpeg-linux", "")
    downloads.archive = packed.getvalue()
    assert bare_machine("tests.fixtures.chromium").returncode == 0
    assert "2 passed" in bare_machine("pytest", CI="1").stdout
