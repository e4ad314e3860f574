import subprocess
import sys
import zipfile
from pathlib import Path, PurePosixPath

import pytest

ROOT = Path(__file__).parents[1]
# The kinds of file that belong in each folder of the package. Any other holds only Python.
BELONGS = {
    "templates": {".html"},
    "static": {".css", ".js", ".svg", ".woff2", "LICENSE", "VERSION"},
    "examples": {".yaml", ".csv", ".md", ".json", ".py"},
    "audit_report": {".py", ".html", ".css"},
    "backtest_figures": {".py", ".html"},
    "py.typed": {".typed"},
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_carries_each_vendored_licence_and_nothing_stray(wheel):
    with zipfile.ZipFile(wheel) as archive:
        paths = [PurePosixPath(name) for name in archive.namelist() if ".dist-info/" not in name]
    assert {path.parts[0] for path in paths} == {"workbench"}
    stray = [p for p in paths if (p.suffix or p.name) not in BELONGS.get(p.parts[1], {".py"})]
    assert stray == []
    vendored = {path.parts[:4] for path in paths if path.parts[1:3] == ("static", "vendor")}
    assert vendored
    assert [each for each in vendored if PurePosixPath(*each, "LICENSE") not in paths] == []


def test_the_wheel_carries_templates_static_files_and_examples(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    for folder in ("templates", "static", "examples"):
        files = [path.relative_to(ROOT) for path in (ROOT / folder).rglob("*") if path.is_file()]
        assert files
        assert [file for file in files if not (tmp_path / "site/workbench" / file).is_file()] == []

    def from_wheel(*words):
        environment = {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *words]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert str(tmp_path) in from_wheel("-c", "import workbench; print(workbench.__file__)").stdout
    assert from_wheel("-m", "workbench.cli", "init", "new").returncode == 0
    assert from_wheel("-m", "workbench.cli", "test", "new").returncode == 0
