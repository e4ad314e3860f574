import json
import os
import socket
import sys
import uuid
from pathlib import Path
from textwrap import dedent

import pytest

from tests.adapters.worlds import own_case, world_of
from tests.core.projects import problems_of
from tests.fixtures.loopback import loopback
from workbench.adapters import isolation, landlock
from workbench.adapters.policy import Policy
from workbench.core.actions.acting import try_action

START = "import json, os, sys, time, subprocess\nfrom pathlib import Path\ngiven = json.load(sys.stdin)\n"


def script(code, case="", tier="soft", settings=None, action=None, **kwargs):
    definition = {
        "tier": tier,
        "script": {"command": [sys.executable, "main.py"], **(settings or {})},
        **(action or {}),
    }
    return own_case(definition, case, {"actions/a/main.py": START + dedent(code)}, **kwargs)


@pytest.fixture(params=["bubblewrap", "only_landlock", "no_isolation"])
def either_isolation(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def only_landlock(monkeypatch):
    if not landlock.version():
        pytest.skip("this kernel has no Landlock")
    monkeypatch.setattr(isolation, "bubblewrap", lambda: None)
    return "Landlock"


@pytest.fixture
def no_isolation(monkeypatch):
    monkeypatch.setattr(isolation, "bubblewrap", lambda: None)
    monkeypatch.setattr(landlock, "version", lambda: 0)
    return "process limits only"


@pytest.fixture
def bubblewrap():
    if not isolation.bubblewrap():
        pytest.skip("bubblewrap does not work on this machine")
    return "bubblewrap"


def test_inputs_arrive_as_data_and_the_environment_is_empty(either_isolation, monkeypatch):
    monkeypatch.setenv("SERVER_SECRET", "x")
    text = "'\"; $(touch pwned) `id`\n../../etc"
    code = 'print(json.dumps({"text": given["text"], "env": sorted(os.environ), "here": os.listdir()}))'
    observed = script(
        code, f"input: {{context: {{text: {json.dumps(text)}}}}}", "read-only"
    ).observed
    assert (observed.context["text"], observed.context["here"], observed.errors) == (text, [], [])
    assert set(observed.context["env"]) <= {"HOME", "LANG", "PATH", "TMPDIR", "SHLVL", "_"}
    assert observed.isolation.startswith(either_isolation)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("time.sleep(600)", "timed out after 1.5 s"),
        ("os.close(1); os.close(2); time.sleep(600)", "timed out"),
        ("while True: print('x' * 999)", "limit of 1 MB"),
        ("os.kill(os.getpid(), 11)", "signal SIGSEGV"),
        ("x = bytearray(3 * 2**30)", "MemoryError"),
        ("sys.exit('no luck')", "exited with code 1: no luck"),
        ("Path('big').write_bytes(bytes(11 * 2**20))", "10 MB"),
        (
            "[subprocess.Popen(['sleep', '600']) for _ in range(140)]; time.sleep(600)",
            "128 processes",
        ),
        ("pass", None),
    ],
)
def test_whatever_a_script_does_it_gives_a_clear_error_and_leaves_no_process(
    either_isolation, code, error
):
    mark = f"600.{uuid.uuid4().int % 10**9}"
    orphan = f"subprocess.Popen(['sleep', '{mark}'], start_new_session=True)\n"
    timeout = 1.5 if "timed out" in (error or "") else 60
    observed = script(orphan + code, settings={"timeout": timeout}).observed
    assert error in observed.errors[0] if error else observed.errors == []
    assert len(observed.stdout) < 20_000
    assert not any(
        mark.encode() in read(path / "cmdline")
        for path in Path("/proc").iterdir()
        if path.name.isdigit()
    )


def read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


@pytest.mark.parametrize("means", ["bubblewrap", "only_landlock"])
def test_isolation_hides_the_network_and_the_data_folder_and_stops_writes(means, request, tmp_path):
    request.getfixturevalue(means)
    if means == "only_landlock" and landlock.version() < landlock.TCP_SINCE:
        pytest.skip("this kernel's Landlock knows no network")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/secret").write_text("x")
    with loopback() as server:
        code = f"""
            import socket
            def can(do):
                try: do()
                except OSError: return False
                return True
            print(json.dumps({{
                "connect": can(lambda: socket.create_connection(("127.0.0.1", {server.server_port}))),
                "read": can(Path("{tmp_path}/data/secret").read_text),
                "write": can(Path("{tmp_path}/out").touch),
            }}))
        """
        policy = Policy(hidden=(tmp_path / "data",))
        assert script(code, policy=policy).observed.context == {
            "connect": False,
            "read": False,
            "write": False,
        }
        assert script(code, settings={"network": True}).observed.context == {
            "connect": True,
            "read": True,
            "write": False,
        }


CAN = """
def can(do):
    try: do()
    except OSError: return False
    return True
"""


@pytest.mark.parametrize("oldest", [1, 3, 99])
def test_under_landlock_a_read_only_script_changes_nothing_and_the_server_still_can(
    only_landlock, tmp_path, monkeypatch, oldest
):
    version = min(oldest, landlock.version())
    monkeypatch.setattr(landlock, "version", lambda: version)
    (tmp_path / "kept").write_text("as it was")
    code = f"""
        os.chdir("{tmp_path}")
        ways = [
            lambda: open("kept", "a"), lambda: open("new", "w"), lambda: os.remove("kept"),
            lambda: os.rename("kept", "moved"), lambda: os.mkdir("folder"),
            lambda: os.symlink("kept", "link"), lambda: os.link("kept", Path.home() / "kept"),
            lambda: subprocess.run(["touch", "child"], stderr=subprocess.DEVNULL),
            *[lambda: os.truncate("kept", 0)] * {version >= landlock.TRUNCATE_SINCE},
        ]
        [can(each) for each in ways]
        (Path.home() / "cache").write_text("its own")
        print(json.dumps({{"read": Path("kept").read_text()}}), file=open("/dev/stdout", "w"))
    """
    observed = script(CAN + dedent(code), "", "read-only").observed
    assert (observed.errors, observed.context) == ([], {"read": "as it was"})
    assert [each.name for each in tmp_path.iterdir()] == ["kept"]
    assert ("empty a file" in observed.isolation) == (version < landlock.TRUNCATE_SINCE)
    (tmp_path / "kept").write_text("by the server")


def test_under_landlock_a_script_with_no_network_reaches_no_socket_file(only_landlock, tmp_path):
    if landlock.version() < 9:
        pytest.skip("this kernel's Landlock knows no socket files")
    with socket.socket(socket.AF_UNIX) as listening:
        listening.bind(str(tmp_path / "s"))
        listening.listen()
        code = f"import socket; socket.socket(socket.AF_UNIX).connect('{tmp_path}/s')"
        assert "PermissionError" in script(code).observed.errors[0]
        assert script(code, settings={"network": True}).observed.errors == []


def test_with_no_isolation_a_server_runs_nothing_and_no_hard_script_is_run_dry(
    no_isolation, tmp_path
):
    code, expects = f"Path('{tmp_path}/ran').touch()", "expected: {errors: true}"
    for refused in (
        script(code, expects, "read-only", policy=Policy.for_server(True, {})),
        script(code, expects, "hard", {"dryRun": True}),
        script(code, expects, "irreversible", {"dryRun": True}),
    ):
        assert (refused.verdict, "bubblewrap" in refused.message) == ("error", True)
    assert "main.py" in script(code, "", "irreversible").observed.preview
    assert not list(tmp_path.iterdir())


def test_the_tree_afterwards_and_steps_that_share_it(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    code = f"""
        Path(given["name"]).write_bytes(b"a\\r\\n")
        Path("old").unlink(missing_ok=True)
        if given["name"] == "one": os.symlink("{tmp_path}/secret", "link")
    """
    case = """
        fixtures: {files: {old: x}}
        steps:
          - {input: {context: {name: one}}, expected: {facts: {changes: 3}}}
          - {input: {context: {name: two}}, expected: {files: {one: "a\\r\\n", two: true, link: true}, facts: {changes: 1}}}
    """
    result = script(code, case)
    assert result.verdict == "passed", result.message
    assert "hidden" not in result.observed.files["link"]


def test_a_read_only_script_that_writes_fails():
    result = script("Path('note').touch()", "expected: {exitCode: 0}", "read-only")
    assert (result.verdict, "read-only, but it changed note" in result.message) == ("failed", True)


@pytest.mark.parametrize("tier", ["hard", "irreversible"])
def test_a_dry_run_shows_the_command_and_runs_only_a_script_that_knows_how(tier):
    code = 'print(json.dumps({"dry": os.environ.get("CASEWRIGHT_DRY_RUN")}))'
    shown = script(code, "input: {context: {n: 1}}", tier).observed
    assert (shown.calls[0].how, shown.exit_code, shown.context) == ("dry-run", None, {})
    assert shown.preview.endswith('main.py\n\nstdin: {"n":1}')
    ran = script(code, "", tier, {"dryRun": True}).observed
    assert (ran.calls[0].how, ran.context) == ("dry-run", {"dry": "1"})


def test_a_person_can_really_run_it(either_isolation, tmp_path):
    action = {"tier": "irreversible", "script": {"command": ["./go.sh", str(tmp_path / "marker")]}}
    world, _ = world_of(
        {"actions/a/action.yaml": action, "actions/a/go.sh": '#!/bin/sh\ntouch "$1"\n'}
    )
    try_action(world.project, "a", {}, world, dry=True)
    assert os.listdir(tmp_path) == []  # noqa: PTH208
    assert try_action(world.project, "a", {}, world, dry=False).exit_code == 0
    assert (tmp_path / "marker").exists()


def test_declared_outputs_that_are_missing_or_wrong_are_warnings():
    outputs = {"outputs": {"n": {"type": "Number"}, "m": {"type": "String"}}}
    first, second = script('print(\'{"n": "many"}\')', action=outputs).observed.warnings
    assert ("output m" in first, '"many" is not a number' in second) == (True, True)
    assert "not one JSON object" in script("print('hello')", action=outputs).observed.warnings[0]


def test_bad_inputs_never_reach_the_script():
    observed = script(
        "Path('ran').touch()", action={"inputs": {"n": {"type": "Number", "required": True}}}
    ).observed
    assert (observed.files, observed.calls[0].how, "n is required" in observed.errors[0]) == (
        {},
        "blocked",
        True,
    )


@pytest.mark.parametrize(
    ("printed", "names", "error"),
    [
        ({"do": ["a", {"name": "a", "inputs": {"n": 1}}]}, 2, None),
        ({"do": []}, 0, None),
        ({}, 0, "gave no do"),
        ({"do": [5]}, 0, "not a name"),
        ({"do": ["a"] * 21}, 20, "maxCalls"),
    ],
)
def test_proposals_are_recorded(printed, names, error):
    observed = script(
        f"print({json.dumps(printed)!r})", "", "read-only", action={"proposes": "do"}
    ).observed
    assert [call.how for call in observed.calls] == ["live"] + ["proposed"] * names
    assert error in observed.errors[0] if error else observed.errors == []


def test_what_could_not_start_is_an_error_even_if_errors_are_expected():
    expects = "expected: {errors: true}"
    for result, words in [
        (own_case("tier: soft", expects), "only declared"),
        (own_case("tier: soft\nscript: {command: [no-such-program]}", expects), "no program"),
        (script("pass", expects, policy=Policy(scripts=False)), "CASEWRIGHT_SCRIPTS"),
    ]:
        assert (result.verdict, words in result.message) == ("error", True)


@pytest.mark.parametrize(
    ("action", "case", "words"),
    [
        ("tier: soft\nscript: {command: python3 x.py}", "", "list of words"),
        ("tier: soft\nproposes: x", "", "read-only"),
        ("tier: soft", "caseId: c\nmocks: [{action: a}]", "really runs it"),
        (
            "tier: soft\ninputs: {id: {type: String}}\nhttp: {connection: c, path: '/{Id}'}",
            "",
            'Did you mean "id"',
        ),
    ],
)
def test_problems_in_an_action(action, case, words):
    settings = "name: p\nconnections: {c: {type: http, url: x}}"
    (problem,) = problems_of(
        more={
            "project.yaml": settings,
            "actions/a/action.yaml": action,
            "actions/a/tests/t.yaml": case,
        }
    )
    assert words in problem.message


def test_outputs_that_cannot_be_read_pass_no_check_that_one_is_absent():
    code = 'print("starting"); print(json.dumps({"refund": True}))'
    declared = {"outputs": {"refund": {"type": "Boolean"}}}
    assert (
        script(code, "expected: {prohibited: context.refund}", action=declared).verdict
        == "incomplete"
    )
