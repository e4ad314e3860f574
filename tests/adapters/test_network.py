"""A proxy and TLS on loopback. The proxy takes every name for this machine."""

import os
import select
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.fixtures.loopback import Loopback, loopback
from workbench.adapters.network import proxy_for
from workbench.adapters.outgoing import Outgoing
from workbench.adapters.policy import Policy
from workbench.cli.remote.client import Client
from workbench.cli.remote.credentials import Credentials
from workbench.cli.remote.errors import RemoteError
from workbench.core.model.effects import CannotRun

SIGNED_IN = b"Proxy-Authorization: Basic YWRhOnBAc3M="  # ada:p@ss


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")) or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Relay(BaseRequestHandler):
    def handle(self):
        client, head = self.request, b""
        while not head.endswith(b"\r\n\r\n"):
            if not (byte := client.recv(1)):
                return
            head += byte
        method, target, _ = head.decode().split(" ", 2)
        self.server.asked.append(f"{method} {target}")
        if SIGNED_IN not in head:
            client.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
            return
        port = urlsplit(target if "//" in target else f"//{target}").port
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as far:
            if method == "CONNECT":
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far.sendall(head.replace(SIGNED_IN + b"\r\n", b""))
            while data := (ready := select.select([client, far], [], [])[0][0]).recv(65536):
                (far if ready is client else client).sendall(data)


@pytest.fixture
def proxy(monkeypatch):
    with running(ThreadingTCPServer(("127.0.0.1", 0), Relay)) as server:
        server.daemon_threads, server.asked = True, []
        server.address = f"127.0.0.1:{server.server_address[1]}"
        for name in ("HTTP_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://ada:p%40ss@{server.address}")
        yield server


@pytest.fixture
def secure(tmp_path):
    """A server for shop.test, whose certificate is its own authority."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=shop.test")
    day = timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("shop.test")]), False)
        .sign(key, hashes.SHA256())
    )
    pem, public, private = serialization.Encoding.PEM, tmp_path / "ca.pem", tmp_path / "key.pem"
    public.write_bytes(certificate.public_bytes(pem))
    private.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(public, private)
    server = Loopback(lambda seen: {"ok": True})
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.authority, server.url = str(public), f"https://shop.test:{server.server_port}"
    with running(server):
        yield server


def get(url, policy=None, found=None, timeout=30):
    def resolver(host, port, type):
        if found is None:
            raise socket.gaierror
        return [(socket.AF_INET, type, 0, "", (found, port))]

    outgoing = Outgoing(policy or Policy(), resolver)
    return outgoing.request("GET", url, {"X-Key": "k"}, None, timeout=timeout, harmless=False)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_https_goes_through_a_tunnel_and_trusts_the_named_authority(
    proxy, secure, monkeypatch, variable
):
    client = lambda: Client(Credentials(secure.url, "cw_key")).fetch("GET", "me")  # noqa: E731
    with pytest.raises(CannotRun, match=r"No secure connection.*SSL_CERT_FILE"):
        get(secure.url)
    with pytest.raises(RemoteError, match="SSL_CERT_FILE"):
        client()
    monkeypatch.setenv(variable, secure.authority)
    assert get(secure.url).body == client() == b'{"ok": true}'
    assert proxy.asked == [f"CONNECT shop.test:{secure.server_port}"] * 4
    assert [name for seen in secure.seen for name in seen.headers if "Proxy" in name] == []
    with pytest.raises(CannotRun, match="mismatch"):
        get(secure.url.replace("shop", "other"))


def test_http_is_handed_to_the_proxy(proxy):
    with loopback() as server:
        url = f"http://shop.test:{server.server_port}"
        assert get(f"{url}/a?b=1").status == 200
        assert Client(Credentials(url, "cw_key")).fetch("GET", "me") == b"{}"
    assert proxy.asked == [f"GET {url}/a?b=1", f"GET {url}/api/v1/me"]


def test_no_proxy_goes_straight(proxy, secure, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "example.test, .test, 127.0.0.0/8")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", secure.authority)
    assert get(secure.url, found="127.0.0.1").status == 200
    with loopback() as server:
        assert Client(Credentials(server.url, "cw_key")).fetch("GET", "me") == b"{}"
    assert proxy.asked == []


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("*", "a.test", True),
        ("A.test", "a.test", True),
        ("a.test", "b.a.test", True),
        ("*.a.test", "b.a.test", True),
        ("a.test", "banana.test", False),
        ("a.test:443", "a.test", True),
        ("a.test:8443", "a.test", False),
        ("b.test,,10.0.0.0/8", "10.1.2.3", True),
        ("10.0.0.0/8", "a.test", False),
        ("[fd00::1]", "fd00::1", True),
        ("", "localhost", True),
        ("", "127.0.0.1", True),
        ("", "::1", True),
    ],
)
def test_which_hosts_go_round_a_proxy_on_another_machine(monkeypatch, no_proxy, host, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (proxy_for("https", host, 443) is None) is is_direct
    assert proxy_for("http", host, 443) is None


def test_a_proxy_does_not_open_what_the_policy_shuts(proxy, secure, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", secure.authority)
    port = secure.server_port
    with pytest.raises(CannotRun, match="private"):
        get(secure.url, Policy(False), "127.0.0.1")
    with pytest.raises(CannotRun, match=r"cannot be checked.*CASEWRIGHT_ALLOW_HOSTS"):
        get(secure.url, Policy(False))
    assert proxy.asked == []
    # It is given the address that was checked, unless the admin vouches for the name.
    assert get(secure.url, Policy(False, ("127.0.0.0/8",)), "127.0.0.1").status == 200
    assert get(secure.url, Policy(False, ("shop.test",))).status == 200
    assert proxy.asked == [f"CONNECT 127.0.0.1:{port}", f"CONNECT shop.test:{port}"]


# Only the policy is asked about these: nothing is looked up or sent.
@pytest.mark.parametrize("host", ["metadata", "metadata.cloud.internal", "0x7f.1", "12345", "::1"])
def test_a_proxy_is_never_left_to_make_sense_of_these(host):
    assert not Policy().trusts_name(host, 80)
    assert Policy().trusts_name("metadata.shop.test", 80)


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("http://ada:hunter2@{}", "407"),
        ("socks5://ada:hunter2@{}", "must start with http://"),
        ("http://ada:hunter2/x@{}", "is not an address"),
    ],
)
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(
    proxy, monkeypatch, scheme, address, words
):
    monkeypatch.setenv(f"{scheme}_proxy", address.format(proxy.address))
    url = f"{scheme}://shop.test"
    with pytest.raises(CannotRun, match=words) as ours:
        get(url)
    with pytest.raises(RemoteError, match=words) as commands:
        Client(Credentials(url, "cw_key")).fetch("GET", "me")
    for failure in map(str, (ours.value, commands.value)):
        assert ("proxy" in failure.lower(), "hunter2" in failure) == (True, False)


def test_a_proxy_that_drips_is_cut_at_the_timeout(monkeypatch):
    class Drip(BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            self.request.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while not select.select([self.request], [], [], 0.02)[0]:
                self.request.sendall(b"x")

    with running(ThreadingTCPServer(("127.0.0.1", 0), Drip)) as server:
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{server.server_address[1]}")
        with pytest.raises(CannotRun, match=r"through the proxy.*timed out"):
            get("https://shop.test", timeout=0.3)


def test_a_bundle_that_cannot_be_read_is_named(secure, monkeypatch, tmp_path):
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "gone.pem"))
    with pytest.raises(CannotRun, match=r"CURL_CA_BUNDLE names .*gone\.pem"):
        get(secure.url, found="127.0.0.1")
