import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from workbench.infra.data_folder import data_folder, prepare_data_folder, stored_secret_key


@pytest.fixture
def key_file(tmp_path, monkeypatch):
    monkeypatch.setenv("CASEWRIGHT_DATA", str(tmp_path))
    monkeypatch.delenv("CASEWRIGHT_SECRET_KEY", raising=False)
    return tmp_path / "secret-key"


def test_those_that_start_at_once_get_the_same_key(key_file, monkeypatch):
    together, turns = threading.Barrier(8, timeout=60), iter(range(1, 9))

    def slow_token(_):
        time.sleep((turn := next(turns)) / 20)
        return f"key {turn}"

    monkeypatch.setattr(secrets, "token_urlsafe", slow_token)

    def start(_):
        together.wait()
        prepare_data_folder()
        return stored_secret_key()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(start, range(8))) == {key_file.read_text()}


def test_a_key_that_cannot_be_read_is_not_replaced(key_file):
    key_file.symlink_to("not-mounted")
    with pytest.raises(OSError, match="secret-key"):
        prepare_data_folder()
    assert key_file.is_symlink()


def test_an_empty_key_is_replaced(key_file):
    key_file.touch()
    prepare_data_folder()
    assert stored_secret_key()


def test_the_default_folder_is_known_by_its_real_path(tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to("real")
    monkeypatch.delenv("CASEWRIGHT_DATA", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "link"))
    assert data_folder() == tmp_path.resolve() / "real/casewright"
