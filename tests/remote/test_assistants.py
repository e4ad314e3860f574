import jwt

from tests.fixtures.greeter import EVIDENCE, GREETER
from tests.fixtures.loopback import completion, loopback
from tests.fixtures.variants import clerk, obedient
from workbench.cli.remote.client import Client

TWO_TURNS = """\
caseId: {}
steps:
  - {{input: {{message: Hi}}, expected: {{contains: hello}}}}
  - {{input: {{message: Again}}, expected: {{contains: hello}}}}
"""


def add_greeter(folder, name, url):
    connection = f"{{type: openai, model: m, url: '{url}', identity: starter}}"
    files = GREETER | {
        "project.yaml": f"name: {name}\nconnections:\n  model: {connection}\n".encode(),
        "assistants/greeter/tests/own.yaml": "---\n".join(map(TWO_TURNS.format, "abc")).encode(),
    }
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def test_upload_lists_the_evidence_that_awaits_review(signed_in, command, folder, name, server):
    add_greeter(folder, name, server.url)
    assert EVIDENCE in command("upload", folder).partition("awaits review")[2]
    (listed,) = server.api("GET", f"projects/{name}/evidence")[1]["results"]
    review = {"path": EVIDENCE, "digest": listed["digest"], "state": "active"}
    assert server.api("POST", f"projects/{name}/evidence-reviews", review)[0] == 200
    assert command("upload", folder, "--json")["awaitingReview"] == []


def test_a_waiting_command_renews_its_identity(
    signed_in, command, folder, name, server, monkeypatch
):
    fetch = Client.fetch

    def answer(seen):
        assert remote.closing.wait(60)
        return completion("Hello")

    def answer_once_renewed(client, method, path, body=None):
        found = fetch(client, method, path, body)
        if path.endswith("/renew") and b"true" in found:
            remote.closing.set()
        return found

    monkeypatch.setattr(Client, "fetch", answer_once_renewed)
    with loopback(answer) as remote:
        add_greeter(folder, name, remote.url)
        command("upload", folder)
        run = command("test", folder / "assistants/greeter", "--remote", "--json")
    assert run["usage"]["inputTokens"] == 600
    keys = jwt.PyJWKClient(f"{server.url}/.well-known/jwks.json")
    for seen in remote.seen:
        token = seen.headers["Authorization"].removeprefix("Bearer ")
        key = keys.get_signing_key_from_jwt(token)
        assert jwt.decode(token, key, ["ES256"], audience=name)["sub"] == "admin"


def test_compare_on_the_server_gives_what_it_gives_on_the_folder(signed_in, command, folder, name):
    def figures(*more):
        found = command(*compare, "--json", *more)
        return found | {"variants": [each | {"medianMs": 0} for each in found["variants"]]}

    compare = "compare", folder, "--variant", "exact", "--repeat", "2"
    with loopback(obedient()) as remote:
        for path, text in clerk(remote.url).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text.replace("name: store", f"name: {name}"))
        command("upload", folder)
        there = figures("--remote")
        assert "/runs/" in there.pop("url") and there == figures()
        assert "exact is better than base" in command(*compare, "--remote")
    assert "no variant named terse" in command(*compare[:3], "terse", "--remote", expect=3)
    assert "on a folder" in command(*compare, "--remote", "--by-metadata", "task", expect=3)
