"""A `casewright serve` of the benchmark's own, and a browser that is signed in to it."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import urllib3
from playwright.sync_api import Page, sync_playwright

from bench.measuring import CASEWRIGHT

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
_NOT_INHERITED = ("CASEWRIGHT_", "DJANGO_", "DATABASE_URL", "REDIS_URL")


class Served(NamedTuple):
    data: Path
    pid: int
    url: str
    signin_link: str
    key: str

    def api(self, method: str, path: str, body: object = None) -> Any:
        url, headers = f"{self.url}/api/v1/{path}", {"X-API-KEY": self.key}
        answer = urllib3.request(method, url, json=body, headers=headers, timeout=600)
        if answer.status >= 300:
            raise SystemExit(f"{method} {path} answered {answer.status}: {answer.data[:300]!r}")
        return answer.json()

    def worker_peak_bytes(self) -> int:
        """The high-water mark of its resident memory, which only Linux keeps."""
        found = subprocess.run(["pgrep", "-P", str(self.pid)], capture_output=True, text=True)
        [worker] = found.stdout.split()
        [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker}/status").read_text())
        return int(kilobytes) * 1024


def environment_for(data: Path) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    return inherited | {"CASEWRIGHT_DATA": str(data)}


@contextmanager
def serving(data: Path) -> Iterator[Served]:
    env = environment_for(data)
    command = [CASEWRIGHT, "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            started = _announcement(process)
            making = [CASEWRIGHT, "manage", "create_key", "admin"]
            key = subprocess.check_output(making, env=env, text=True).strip()
            while urllib3.request("GET", f"{started['url']}/healthz").status != 200:
                time.sleep(0.1)
            yield Served(data, process.pid, started["url"], started["signinLink"], key)
        finally:
            process.terminate()


@contextmanager
def browser_page(server: Served) -> Iterator[Page]:
    found = filter(None, map(shutil.which, _BROWSERS))
    path = os.environ.get("CASEWRIGHT_CHROMIUM") or next(found, "")
    if not path:
        raise SystemExit("This needs Chromium: put it on PATH or set CASEWRIGHT_CHROMIUM.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=path, args=_FLAGS).new_page()
        page.goto(server.signin_link)
        yield page


def _announcement(process: subprocess.Popen[str]) -> Any:
    text = ""
    for line in process.stdout or ():
        text += line
        if line.rstrip().endswith("}"):
            return json.loads(text)
    raise SystemExit("The server did not start.")
