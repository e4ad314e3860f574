import json
import sys
import uuid

import pytest
from typer.testing import CliRunner

from tests.fixtures.shop import SHOP
from workbench.cli.main import main


@pytest.fixture
def signed_out(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("CASEWRIGHT_URL", raising=False)
    monkeypatch.delenv("CASEWRIGHT_API_KEY", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def signed_in(signed_out, server, monkeypatch):
    monkeypatch.setenv("CASEWRIGHT_URL", server.url)
    monkeypatch.setenv("CASEWRIGHT_API_KEY", server.admin_key)


@pytest.fixture
def command(signed_out):
    def run(*arguments, expect=0, typed=None):
        with CliRunner().isolation(typed) as (stdout, _, both):
            code = main(list(map(str, arguments)))
            sys.stdout.flush()
            output, shown = stdout.getvalue(), both.getvalue().decode()
        assert code == expect, shown
        return json.loads(output) if "--json" in arguments else shown

    return run


@pytest.fixture
def name():
    return f"shop-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def folder(tmp_path, name):
    """The shop on disk, under a name that the server does not have yet."""
    for path, data in (SHOP | {"project.yaml": f"format: 1\nname: {name}\n".encode()}).items():
        (tmp_path / "shop" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / path).write_bytes(data)
    return tmp_path / "shop"


@pytest.fixture
def edit_on_server(server, name):
    def edit(changes):
        draft = server.api("GET", f"projects/{name}/files")[1]
        files = {
            path: text for path, text in (draft["files"] | changes).items() if text is not None
        }
        assert server.api("PUT", f"projects/{name}/files", {**draft, "files": files})[0] == 200

    return edit
