from tests.fixtures.shop import SHOP
from workbench.apps.projects.converter import Order
from workbench.apps.projects.converting import convert


def test_nothing_in_the_servers_working_folder_is_imported(tmp_path, monkeypatch):
    (tmp_path / "msgspec.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    sources = {"more.csv": b"caseId,weight,expected.fee\nheavy,10,20\n"}
    assert convert(Order(sources, SHOP, "shipping", "shop")).files
