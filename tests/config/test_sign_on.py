import subprocess
import sys

import pytest

from tests.fixtures.openid import SECRET, variables
from tests.fixtures.server import CASEWRIGHT, clean_environment
from workbench.apps.operations.checks import check_variables
from workbench.infra.sign_on import read_sign_on

WHOLE = variables("https://id.example")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "") for name in WHOLE),
        ("CASEWRIGHT_OIDC_ISSUER", "http://id.example"),
        ("CASEWRIGHT_OIDC_ISSUER", "https://["),
        ("CASEWRIGHT_OIDC_ISSUER", "https://id.example/.well-known/openid-configuration"),
        ("CASEWRIGHT_OIDC_SESSION_HOURS", "0"),
        ("CASEWRIGHT_OIDC_ROLE_DAYS", "never"),
    ],
)
def test_a_variable_that_is_missing_or_wrong_is_named(monkeypatch, name, value):
    for each in WHOLE.items():
        monkeypatch.setenv(*each)
    assert check_variables() == [] and SECRET not in repr(read_sign_on())
    monkeypatch.setenv(name, value)
    [fault] = check_variables()
    assert name in f"{fault.msg} {fault.hint}" and read_sign_on() is None


def test_half_a_configuration_stops_the_start(tmp_path):
    env = clean_environment() | {"CASEWRIGHT_DATA": str(tmp_path), "CASEWRIGHT_OIDC_LABEL": "Go"}
    command = [CASEWRIGHT, "serve", "--port", "0"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=90)
    assert done.returncode and "only half set up" in done.stderr


def test_the_pages_load_without_authlib(tmp_path):
    env = clean_environment() | {"DJANGO_SETTINGS_MODULE": "workbench.config.settings"}
    code = "import sys, django; django.setup(); import workbench.web.urls; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()
    assert "workbench.web.accounts.sign_on" in loaded and "authlib" not in loaded
