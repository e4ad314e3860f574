from itertools import count
from textwrap import dedent

import pytest

from tests.fixtures.model_server import model_server

ASSISTANT = """
connection: model
instructions: Chat.
variants:
  terse: {instructions: Be terse.}
  mute: {instructions: Be mute.}
  down: {connection: broken}
"""
FILE = "assistants/a/assistant.yaml"


def case(name, more=""):
    return f"{{caseId: {name}, input: {{message: {name}}}, expected: {{contains: right}}, {more}}}"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Makes the working folder a project. Its model is right if terse, or asked `easy`."""
    flips = count()

    def decide(asked):
        told = asked.body["messages"][0]["content"]
        if asked.body["model"] == "broken":
            return 401, {"error": "no"}, {}
        if asked.said == "flaky":
            return ("right", "wrong")[next(flips) % 2]
        return "right" if "terse" in told or ("easy" in asked.said and "mute" not in told) else "no"

    monkeypatch.chdir(tmp_path)
    with model_server(decide) as server:

        def project(cases, assistant=ASSISTANT):
            settings = f"""
                name: p
                connections:
                  model: {{type: openai, url: "{server.url}", model: m, price: {{input: 1, output: 1}}}}
                  broken: {{type: openai, url: "{server.url}", model: broken}}
                  nameless: {{type: openai, url: "{server.url}"}}
                  own: {{type: command, command: [python3, agent.py]}}
                  far: {{type: directline, url: "{server.url}", secret: not-a-real-one}}
            """
            given = {"project.yaml": settings, FILE: assistant}
            given |= {"assistants/a/tests/t.yaml": "\n---\n".join(cases)}
            given |= {"actions/look/action.yaml": "tier: read-only"}
            for path, text in given.items():
                (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / path).write_text(dedent(text))
            return server

        yield project


MIXED = [case(f"{kind}{n}") for kind in ("easy", "hard") for n in range(6)]


def test_it_runs_each_variant_on_the_same_cases(cli, write):
    write(MIXED)
    done = cli("compare", "--variant", "terse", "--repeat", 2, "--json")
    base, terse = done.json["variants"]
    assert (base["name"], base["passRate"], base["passK"]) == ("base", 0.5, [0.5, 0.5])
    assert (base["interval"], base["cases"], base["tries"]) == ([0.21, 0.79], 12, 24)
    assert "against" not in base and base["cost"] == pytest.approx(24 * 110 / 1e6)
    assert (terse["passRate"], terse["against"], done.code) == (1, "better", 0)
    assert done.json["differences"] == [
        {"caseId": f"hard{n}", "passed": {"base": 0, "terse": 2}} for n in range(6)
    ]


def test_a_replayed_case_is_not_held_against_a_variant(cli, write):
    server = write([*MIXED, case("easy", "replay: true")])
    assert cli("test", "--record", "--case", "easy").code == 0
    done = cli("compare", "--variant", "terse", "--json")
    terse = done.json["variants"][1]
    assert (terse["passRate"], terse["against"], terse["skipped"]) == (1, "better", 1)
    assert (done.code, len(server.seen)) == (0, 25)
    assert "replay: true were skipped" in done.json["notes"][-1]
    assert cli("compare", "--case", "easy", "--json").json["variants"][0]["passRate"] == 1


def test_a_worse_variant_is_exit_1(cli, write):
    write(MIXED)
    done = cli("compare", "--variant", "mute")
    assert done.code == 1
    assert "mute is worse than base: it did better in 0 of 12 cases, and worse in 6." in done.out
    assert "easy3" in done.out and "hard3" not in done.out


def test_a_connection_that_is_down_shows_nothing(cli, write):
    write(MIXED)
    done = cli("compare", "--variant", "down", "--json")
    down = done.json["variants"][1]
    assert (down["passRate"], down["errors"], down["against"]) == (0, 12, "not-shown")
    assert done.code == 2 and "broken" in down["firstError"]


def test_every_try_of_a_cases_own_repeat_counts(cli, write):
    write([case("flaky", "repeat: {times: 2, mustPass: 1}"), case("later", "skip: soon")])
    (base,) = cli("compare", "--repeat", 2, "--json").json["variants"]
    assert (base["passK"], base["cases"], base["tries"]) == ([0.5, 0.167, 0, 0], 1, 4)


def test_cases_that_share_metadata_are_tries_of_one(cli, write):
    tasks = {"easy1": 1, "easy2": 1, "easy3": 2, "hard": 2}
    cases = [case(name, f"metadata: {{task: {task}}}") for name, task in tasks.items()]
    write(cases)
    (base,) = cli("compare", "--by-metadata", "task", "--json").json["variants"]
    assert (base["cases"], base["passK"]) == (2, [0.75, 0.5])
    write([*cases, case("alone")])
    done = cli("compare", "--by-metadata", "task")
    assert done.code == 3 and 't.yaml:9: alone needs a name or a number as "task"' in done.out


def test_it_says_that_scripted_cases_tell_nothing(cli, write):
    write([case("one", "mocks: [{model: [{reply: right}]}]")])
    out = cli("compare", "--variant", "terse").out
    assert "Scripted cases cannot tell instructions or models apart: 1 of 1" in out


def test_it_describes_any_kind_of_automation(cli, desk):
    done = cli("compare", "rulesets", "--json")
    counts, (base,) = cli("test", "rulesets", "--json").json["counts"], done.json["variants"]
    assert base["passRate"] == pytest.approx(counts["passed"] / counts["total"], abs=0.001)
    assert (done.code, done.json["differences"]) == (0, [])


def test_what_cannot_run_is_refused_before_any_model_is_asked(cli, write):
    assistant = ASSISTANT + "  far: {connection: far}\ntools: [look]\n"
    server = write([case("one", "mocks: [{action: look}]")], assistant)
    for flags, said in (
        (["--variant", "ters"], 'Did you mean "terse"'),
        (["--variant", "terse", "--variant", "no"], 'no variant "no"'),
        (["--variant", "far"], "As far, this assistant runs its own tools"),
        (["--case", "two"], 'no case "two"'),
    ):
        done = cli("compare", *flags)
        assert done.code == 3 and said in done.out
    assert not server.seen


@pytest.mark.parametrize(
    ("variant", "said"),
    [
        ("Base: {instructions: x}", "base is the assistant itself"),
        ("v: {}", "changes nothing"),
        ("v: {instruction: x}", 'Did you mean "instructions"'),
        ("v: {connection: own, instructions: x}", "instructions would change nothing"),
        ("v: {connection: far, maxSteps: 2}", "maxSteps would change nothing"),
        ("v: {connection: gone}", 'no connection "gone"'),
        ("v: {connection: nameless}", 'needs "model"'),
        ("v: {tools: [look]}", "can only leave tools out"),
    ],
)
def test_a_variant_that_makes_no_sense_is_a_problem(cli, write, variant, said):
    write([case("one")], f"connection: model\nvariants:\n  {variant}\n")
    (problem,) = cli("validate", "--json").json["problems"]
    assert (problem["file"], problem["line"]) == (FILE, 3) and said in problem["message"]


def test_a_variant_can_leave_tools_out(cli, write):
    assistant = "connection: model\ntools: [look, ask_user]\nvariants: {few: {tools: [look]}}"
    server = write([case("one")], assistant)
    cli("compare", "--variant", "few")
    offered = [[t["function"]["name"] for t in each.json["tools"]] for each in server.seen]
    assert offered == [["look", "ask_user"], ["look"]]
