import io
import json
import zipfile
from xml.etree import ElementTree

import pytest

from bench.large_suite import suite_files
from tests.fixtures.server import eventually
from workbench.api.downloads import IN_MEMORY_BYTES

CASES = 2000


@pytest.mark.scaled
def test_a_run_too_large_to_answer_from_memory_arrives_whole(server):
    files = {path: data.decode() for path, data in suite_files(CASES, fail_every=10).items()}
    started = server.api("POST", f"projects/{server.new_project(files)}/test-runs", {})[1]
    run = f"test-runs/{started['id']}"
    eventually(lambda: server.api("GET", f"{run}?results=false")[1]["finishedAt"])

    answer = server.request("GET", run)
    assert len(answer.data) == int(answer.headers["Content-Length"]) > IN_MEMORY_BYTES
    report = json.loads(answer.data)
    assert [result["caseId"] for result in report["results"]] == [f"c{n}" for n in range(CASES)]
    assert (report["counts"]["failed"], report["green"]) == (CASES // 10, False)

    junit = ElementTree.fromstring(server.request("GET", f"{run}/junit").data)
    assert (len(junit.findall(".//testcase")), len(junit.findall(".//failure"))) == (2000, 200)
    bundle = zipfile.ZipFile(io.BytesIO(server.request("GET", f"{run}/bundle").data))
    bundled = json.loads(bundle.read("run.json"))
    assert (bundled["counts"], bundled["results"]) == (report["counts"], report["results"])
