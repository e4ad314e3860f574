"""One real server, set up as a company would: TLS in front, JSON logs and a limit on size."""

import http.client
import json
import logging
import re
import secrets
import socket
import ssl
import subprocess
import sys

import pytest
import urllib3

from tests.fixtures.loopback import loopback
from tests.fixtures.server import CASEWRIGHT, Server, clean_environment, eventually
from tests.fixtures.services import Redis, free_port
from tests.fixtures.tls_proxy import certificate_for_localhost, tls_proxy
from workbench.apps.runs.work.sweeper import sweep
from workbench.config.serving import is_behind_a_proxy
from workbench.infra import logs


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port, tls_port = tmp_path_factory.mktemp("site"), free_port(), free_port()
    env = {
        "CASEWRIGHT_PUBLIC_URL": f"https://localhost:{tls_port}",
        "CASEWRIGHT_TRUSTED_PROXIES": "127.0.0.1, 10.0.0.0/8",
        "CASEWRIGHT_LOG_FORMAT": "json",
        "CASEWRIGHT_MAX_REQUEST_MB": "1",
        "CASEWRIGHT_SECRET_KEY": secrets.token_urlsafe(50),
    }
    server = Server(folder / "data", env, port)
    server.port, server.tls_port, server.public = port, tls_port, env["CASEWRIGHT_PUBLIC_URL"]
    server.certificate = certificate_for_localhost(folder / "localhost.pem")
    try:
        with tls_proxy(tls_port, port, server.certificate):
            yield server
    finally:
        server.stop()


def ask(site, path, headers, source="127.0.0.1"):
    with urllib3.PoolManager(source_address=(source, 0), retries=False, timeout=90) as pool:
        return pool.request("GET", site.url + path, headers=headers)


def test_behind_a_proxy_it_counts_as_open_to_a_network(site):
    with loopback() as private:
        settings = f"format: 1\nname: p\nconnections: {{m: {{type: openai, url: '{private.url}', model: m}}}}"
        name = site.new_project({"project.yaml": settings.encode()})
        answer = site.api("POST", f"projects/{name}/connection-tests", {"connection": "m"})[1]
    assert ("CASEWRIGHT_ALLOW_HOSTS" in str(answer), private.seen) == (True, [])


@pytest.mark.parametrize(
    ("public", "is_behind"),
    [("", False), ("http://localhost:8000", False), ("https://cases.example", True)],
)
def test_a_public_address_elsewhere_means_a_proxy(settings, public, is_behind):
    settings.PUBLIC_URL, settings.TRUSTED_PROXIES = public, []
    assert is_behind_a_proxy() is is_behind


def line_of(site, answer):
    def written():
        lines = map(json.loads, site.log.splitlines())
        own = (each for each in lines if each.get("requestId") == answer.headers["X-Request-ID"])
        return next((each for each in own if "durationMs" in each), None)

    return eventually(written)


def test_signing_in_pages_forms_and_sockets_work_through_tls(site):
    pool = urllib3.PoolManager(ca_certs=site.certificate, retries=False, timeout=90)
    entered = pool.request("GET", site.first_link)
    cookies = entered.headers.getlist("Set-Cookie")
    ours = [each for each in cookies if each.startswith(("casewright_session", "csrftoken"))]
    assert len(ours) == 2 and all("Secure" in each for each in ours)
    headers = {"Cookie": "; ".join(each.split(";")[0] for each in ours), "Origin": site.public}
    page = pool.request("GET", f"{site.public}/", headers=headers)
    assert (page.status, page.headers["Strict-Transport-Security"]) == (200, "max-age=31536000")
    assert line_of(site, page)["user"] == "admin"
    assert line_of(site, entered)["path"] == "/signin/***"
    assert site.first_link.rpartition("/")[2] not in site.log

    context = ssl.create_default_context(cafile=site.certificate)
    wss = http.client.HTTPSConnection("localhost", site.tls_port, context=context, timeout=90)
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "A" * 22 + "=="
    wss.request("GET", "/live/support-desk/socket", headers=headers | upgrade)
    assert wss.getresponse().status == 101
    wss.close()

    headers["X-CSRFToken"] = re.search(r"csrftoken=(\w+)", headers["Cookie"])[1]
    assert pool.request("POST", f"{site.public}/signout", headers=headers).status == 302


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_only_a_trusted_proxy_is_believed(site):
    told = {"X-Forwarded-For": "192.0.2.1, 198.51.100.7:5000, 10.1.1.1"}
    secure = ask(site, "/signin", told | {"X-Forwarded-Proto": "https"})
    assert line_of(site, secure)["address"] == "198.51.100.7"
    assert "Strict-Transport-Security" in secure.headers
    plain = ask(site, "/signin?next=/a", {"X-Forwarded-Proto": "http"})
    assert (plain.status, plain.headers["Location"]) == (308, f"{site.public}/signin?next=/a")
    stranger = ask(site, "/signin", told | {"X-Forwarded-Proto": "http"}, source="127.0.0.2")
    assert (stranger.status, line_of(site, stranger)["address"]) == (200, "127.0.0.2")


def test_only_health_answers_to_any_host(site):
    probe = {"Host": "10.2.3.4:8000", "X-Forwarded-Proto": "http"}
    assert ask(site, "/healthz", probe).status == 200
    assert ask(site, "/signin", {"Host": probe["Host"]}).status == 400


def test_a_request_is_logged_without_its_key(site):
    key = site.admin_key
    answer = ask(site, f"/api/v1/me?key={key}", {"X-API-KEY": key, "X-Request-ID": "from-a-proxy"})
    line = line_of(site, answer)
    assert (line["requestId"], line["user"], line["status"]) == ("from-a-proxy", "admin", 200)
    assert line_of(site, ask(site, f"/{key}", {}))["status"] == 404
    assert key not in site.log


@pytest.mark.parametrize("path", ["/api/v1/projects", "/mcp", "/signin"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_the_limit_is_refused(site, path, chunked):
    parts = [b" " * 2**19] * 8
    body = iter(parts) if chunked else b"".join(parts)
    answer = urllib3.request("POST", site.url + path, body=body, retries=False, timeout=90)
    assert answer.status == 413 and "limit of 1 MB" in answer.json()["message"]


def test_it_is_refused_before_any_of_it_is_sent(site):
    with socket.create_connection(("127.0.0.1", site.port), timeout=90) as client:
        client.sendall(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2000000\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 413"


def test_the_deployment_check_is_clean(site):
    site.manage("check", "--deploy", "--fail-level", "WARNING")


@pytest.mark.parametrize("command", [["serve", "--port", "0"], ["manage", "prepare"]])
def test_bad_variables_stop_the_start_with_a_remedy(tmp_path, command):
    bad = {
        "CASEWRIGHT_RETENTION_DAYS": "soon",
        "CASEWRIGHT_TRUSTED_PROXIES": "nginx",
        "CASEWRIGHT_WORKER_PROCESSES": "many",
    }
    env = {**clean_environment(), "CASEWRIGHT_DATA": str(tmp_path), **bad}
    done = subprocess.run([CASEWRIGHT, *command], env=env, capture_output=True, text=True)
    assert done.returncode and "Traceback" not in done.stderr
    assert all(name in done.stderr for name in bad) and "whole number" in done.stderr


def test_health_covers_redis(client, db, settings, tmp_path):
    sweep()
    redis = Redis(tmp_path)
    settings.REDIS_URL = redis.url
    try:
        assert client.get("/healthz").json()["redis"]
    finally:
        redis.stop()
    answer = client.get("/healthz")
    assert (answer.status_code, answer.json()["redis"]) == (503, False)


@pytest.mark.parametrize("formatter", [logs.MaskingFormatter(), logs.JsonFormatter()])
def test_a_traceback_gives_nothing_away(formatter):
    logs.keep_out_of_logs(['pass"wörd'])
    error = ValueError(f'pass"wörd /join/{"f" * 48} redis://:hunter2@host')
    record = logging.LogRecord("x", 40, "", 1, "%s", (error,), (ValueError, error, None))
    assert formatter.format(record).count("*** /join/*** redis://:***@host") == 2
