import shutil
import socket
import subprocess
import sys
import time

import pytest

from tests.fixtures.server import clean_environment
from tests.fixtures.services import free_port

pytestmark = pytest.mark.skipif(
    not (shutil.which("redis-server") and shutil.which("openssl")),
    reason="needs redis-server and openssl",
)

CONNECT = """
from asgiref.sync import async_to_sync
from workbench.config.celery import app
import django; django.setup()
from channels.layers import get_channel_layer
from workbench.config.endpoints import _redis_answers

def broker():
    app.connection_for_write().ensure_connection(max_retries=0).default_channel.client.ping()

for connect in broker, lambda: async_to_sync(get_channel_layer().send)("c", {"type": "t"}):
    try:
        connect()
        print("connected")
    except Exception as error:
        print("refused" if "certificate verify failed" in str(error) else repr(error))
print("connected" if _redis_answers() else "refused")
"""


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("redis"), free_port()
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=redis"
    make += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
    serve = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    serve += " --tls-cert-file cert.pem --tls-key-file key.pem"
    with subprocess.Popen(serve.split(), cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if process.poll() is not None:
                    pytest.skip("this redis-server was built without TLS")
                time.sleep(0.02)
            yield port, folder / "cert.pem"
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("address", "outcome"),
    [
        ("127.0.0.1:{port}/0", "refused"),
        ("localhost:{port}/0?ssl_ca_certs={authority}", "refused"),
        ("127.0.0.1:{port}/0?ssl_ca_certs={authority}", "connected"),
    ],
)
def test_the_queue_the_layer_and_the_health_check_verify_the_certificate_and_its_name(
    tls_redis, tmp_path, address, outcome
):
    url = "rediss://" + address.format(port=tls_redis[0], authority=tls_redis[1])
    environment = clean_environment() | {"REDIS_URL": url, "CASEWRIGHT_DATA": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", CONNECT], env=environment, text=True)
    assert said.splitlines() == [outcome] * 3
