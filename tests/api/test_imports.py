import base64

from tests.core.importing.test_jdm import expressions, graph
from tests.fixtures.parcels import FAULTY_SHEET, MODEL, PARCELS, ROLE, SHEET, SHEET_FILE, zipped
from workbench.apps.projects import converting
from workbench.apps.projects.services.save_files import save_files

IMPORTS, FILES = "projects/shop/imports", "projects/shop/files"


def sheet(data=SHEET, **more):
    return {"files": {"more.csv": data.decode()}, "automation": "shipping", **more}


def test_a_dry_run_shows_what_one_revision_then_holds(api, project):
    body = {"files": {"all.zip": {"base64": base64.b64encode(zipped(PARCELS)).decode()}}}
    preview = api("POST", IMPORTS, body | {"dryRun": True})
    assert not preview["written"] and api("GET", FILES)["revision"] == 1
    done = api("POST", IMPORTS, body | {"revision": preview["revision"]})
    assert (done["revision"], done["made"], done["problems"]) == (2, preview["made"], [])
    shown = {each["path"]: each["content"] for each in preview["files"]}
    assert shown and shown.items() <= api("GET", FILES)["files"].items()
    assert api("POST", IMPORTS, body)["revision"] == 2


def test_replacing_takes_force_and_never_hides_a_newer_save(api, project, teammate):
    save_files(teammate, project, 1, {SHEET_FILE: SHEET + b"theirs,1,2\n"})
    assert api("POST", IMPORTS, sheet(), 409)["conflicts"] == [SHEET_FILE]
    assert api("POST", IMPORTS, sheet(force=True, revision=1), 409)["code"] == "edit-conflict"
    assert api("POST", IMPORTS, sheet(force=True))["files"][0]["change"] == "replaced"


def test_a_gorules_graph_comes_with_its_tests(api, project):
    source = graph(expressions("e", {"r": "n * 2"}), tests=[({"n": 2}, {"r": 4})])
    api("POST", IMPORTS, {"files": {"double.json": source.decode()}})
    assert "{key: r, equals: 4}" in api("GET", FILES)["files"]["rulesets/double/tests/double.yaml"]


def test_problems_save_nothing(api, project):
    cut = api("POST", IMPORTS, {"files": {"cut.dmn": MODEL[:400].decode()}}, 422)
    assert cut["problems"][0]["file"] == "cut.dmn"
    assert "someday" in api("POST", IMPORTS, sheet(FAULTY_SHEET), 422)["message"]
    assert "at least one" in api("POST", IMPORTS, {"files": {}}, 400)["message"]
    assert api("GET", FILES)["revision"] == 1


def test_the_plan_refuses_the_preview_too(api, project):
    project.plan = "free"
    project.save()
    many = SHEET + b"".join(b"w%d,1,2\n" % n for n in range(5))
    for dry_run in True, False:
        assert api("POST", IMPORTS, sheet(many, dryRun=dry_run), 409)["code"] == "plan-limit"


def test_only_an_owner_imports_what_adds_a_connection(api, api_as, teammate, project):
    body = {"files": {path: data.decode() for path, data in ROLE.items()}, "force": True}
    for dry_run in True, False:
        api_as(teammate)("POST", IMPORTS, body | {"dryRun": dry_run}, 403)
    changes = {each["path"]: each["change"] for each in api("POST", IMPORTS, body)["files"]}
    assert changes["project.yaml"] == "replaced"


def test_an_ais_import_is_unaccepted(api_as, owner, project):
    ai = api_as(owner, is_ai=True)
    ai("POST", IMPORTS, sheet())
    assert ai("GET", FILES)["unaccepted"] == [SHEET_FILE]


def test_an_upload_over_the_limit_is_refused_unread(api, project, monkeypatch):
    monkeypatch.setattr(converting, "MAX_UPLOAD_BYTES", 2**20)
    for body in sheet(b"x" * (2**20 + 1)), b"[" * 2**22:
        assert "up to 1 MB" in api("POST", IMPORTS, body, 413)["message"]


def test_reading_stops_at_the_cap_on_memory(api, project, monkeypatch):
    monkeypatch.setattr(converting, "MEMORY", 100 * 2**20)
    wide = SHEET + b"".join(b"w%d,10,20\n" % n for n in range(190_000))
    assert "more memory" in api("POST", IMPORTS, sheet(wide), 413)["message"]
    assert api("POST", IMPORTS, sheet())["revision"] == 2


def test_reading_stops_at_the_limit_on_time(api, project, monkeypatch):
    monkeypatch.setattr(converting, "SECONDS", 0)
    assert "0 seconds" in api("POST", IMPORTS, sheet(), 413)["message"]


def test_a_decision_table_is_read_as_the_caller_says(api, project):
    body = {"files": {"vat.csv": "Country,Rate,Zone\nFI,25.5%,north\n"}, "sheetsHold": "tables"}
    api("POST", IMPORTS, body | {"hit": "F", "outputs": ["Rate", "Zone"]})
    files = api("GET", FILES)["files"]
    assert files["rulesets/vat/vat.csv"] == "Country,set.Rate,set.Zone\nFI,0.255,north\n"
    assert "hit: first" in files["rulesets/vat/ruleset.yaml"]
