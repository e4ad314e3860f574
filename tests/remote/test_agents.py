"""An agent whose code lies beside its project, on a server on the same machine."""

from tests.fixtures.code_agent import SOURCE, agent_files, write
from tests.fixtures.model_server import model_server


def test_it_is_recorded_replayed_and_published_until_its_source_is_edited(
    signed_in, command, name, tmp_path
):
    src, report = write(tmp_path / "src", {"agent.py": SOURCE}), tmp_path / "junit.xml"
    with model_server(lambda asked: "Yes?") as model:
        evals = write(tmp_path / "evals", agent_files("../src", f"{model.url}/v1", name))
        command("upload", evals)
        assert "casewright download" in command("test", evals, "--remote", "--record")
    command("download", name, evals)
    assert (evals / "assistants/a/recordings/c.json").is_file()
    run = command("test", evals, "--remote", "--replay", "--json", "--junit", report)
    assert (run["replayed"], run["results"][0]["replayed"]) == (1, True)
    assert '<property name="replayed"' in report.read_text()
    assert "1 replayed" in command("test", evals, "--replay")

    write(src, {"agent.py": SOURCE + "# edited\n"})
    assert "The code or a connection of a changed" in command("publish", evals, expect=1)
    write(src, {"agent.py": SOURCE})
    command("publish", evals)
