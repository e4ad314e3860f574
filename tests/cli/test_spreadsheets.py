from pathlib import Path

TABLE = "Age,Tier,Fee\n< 18,-,0\n>= 18,gold,5\n> 60,-,2\n"


def test_an_imported_table_is_verified_exported_and_taken_back(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fees.csv").write_text(TABLE)
    assert cli("import", "fees.csv", "--into", "new").code == 0
    findings = cli("verify", "new", "--json").json["findings"]
    assert {"table-gap", "table-overlap"} <= {each["code"] for each in findings}

    assert cli("export", "new", "--format", "xlsx", "--json").json["files"] == ["fees.xlsx"]
    back = cli("import", "fees.xlsx", "--into", "new", "--json").json
    assert back["files"] == [{"path": "rulesets/fees/fees.csv", "change": "same"}]
    assert cli("import", "fees.xlsx", "--into", "new", "--hit", "first").code == 0
    assert "hit: first" in Path("new/rulesets/fees/ruleset.yaml").read_text()
    assert cli("export", "new", "--format", "xlsx", "--out", "fees.csv/a.xlsx").code == 3
