import pytest

from tests.fixtures.shop import RULES, SHOP


def test_a_draft_goes_up_and_comes_back_the_same(api, project):
    draft = api("GET", "projects/shop/files")
    files = {path: data.decode() for path, data in SHOP.items()}
    assert draft == {"revision": 1, "files": files, "unaccepted": []}
    draft["files"][RULES] = "\ufeff" + draft["files"][RULES].replace("\n", "\r\n")
    draft["files"]["rulesets/discount/logo.bin"] = {"base64": "//4A"}
    saved = api("PUT", "projects/shop/files", draft)
    assert (saved["revision"], len(saved["changed"]), saved["problems"]) == (2, 2, [])
    assert api("GET", "projects/shop/files") == {**draft, "revision": 2}
    assert api("GET", "projects/shop/files?revision=1")["files"][RULES] == SHOP[RULES].decode()
    stale = api("PUT", "projects/shop/files", draft, expect=409)
    assert (stale["code"], stale["revision"]) == ("stale-revision", 2)


def test_a_draft_with_problems_is_kept_and_will_not_run(api, automation):
    draft = api("GET", "projects/shop/files")
    draft["files"][RULES] += "mdoe: inference\n"
    (problem,) = api("PUT", "projects/shop/files", draft)["problems"]
    assert (problem["file"], problem["line"]) == (RULES, 13)
    refused = api("POST", f"automations/{automation.pk}/test-runs", expect=422)
    assert (refused["code"], refused["problems"]) == ("problems", [problem])


def test_automations_are_listed_a_page_at_a_time(api, automation):
    first = api("GET", "projects/shop/automations?limit=1")
    (found,) = first["results"]
    assert (found["id"], found["name"], found["kind"]) == (
        str(automation.pk),
        "discount",
        "ruleset",
    )
    second = api("GET", first["next"])
    assert ([each["name"] for each in second["results"]], second["next"]) == (["shipping"], None)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "told"),
    [
        ("PUT", "projects/shop/files", "{", 400, "not valid JSON"),
        ("PUT", "projects/shop/files", b"\xff", 400, "not valid JSON"),
        ("PUT", "projects/shop/files", "[" * 5000, 400, "limit"),
        ("PUT", "projects/shop/files", [], 400, "object"),
        ("PUT", "projects/shop/files", None, 400, "revision"),
        ("PUT", "projects/shop/files", {"revision": 1, "files": {"a": 1}}, 400, "files"),
        ("PUT", "projects/shop/files", {"revision": 1, "files": {"../a": ""}}, 400, "../a"),
        ("POST", "projects", {"name": "x", "files": {"a": {"base64": "é"}}}, 400, "base64"),
        ("POST", "projects", {"name": "x", "example": "../.."}, 400, "support-desk"),
        ("POST", "projects", {"name": "shop"}, 409, "taken"),
        ("POST", "projects/shop/test-runs", {"failfast": True}, 400, "failFast"),
        ("POST", "projects/shop/test-runs", {"repeat": 10**30}, 400, "repeat"),
        ("POST", "projects/shop/test-runs", {"cases": ["gold", "a\0b"]}, 400, "no case"),
        ("GET", "projects?limit=-1", None, 400, "limit"),
        ("GET", "projects/shop/files?revision=9", None, 404, "revision 9"),
        ("GET", "projects/a%00b", None, 404, "no such project"),
        ("GET", "automations/7", None, 404, "no such automation"),
        ("GET", "test-runs/x", None, 404, "no such run"),
        ("POST", "nothing/here", None, 404, "/api/v1/docs"),
        ("PUT", "projects/shop", None, 405, "PUT"),
        ("DELETE", "projects/shop", None, 400, "confirm with its name"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_answered_with_what_is_wrong(api, project, method, path, body, status, told):
    answer = api(method, path, body, expect=status)
    assert answer["code"] and told in answer["message"]
    assert api("GET", "projects/shop")["revision"] == 1


def test_a_body_over_the_limit_is_refused(api, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    assert "1 MB" in api("POST", "projects", {"name": "x" * 2**20}, expect=413)["message"]
