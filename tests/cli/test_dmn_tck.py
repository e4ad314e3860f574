from pathlib import Path

import pytest

TCK = Path(__file__).parents[3] / "shared/data/dmn-tck-level-2"
pytestmark = pytest.mark.skipif(not TCK.is_dir(), reason="the TCK's files are not here")


def passed(cli, folders, into):
    files = [p for folder in folders for p in folder.iterdir() if p.suffix in (".dmn", ".xml")]
    assert cli("import", *files, "--into", into).code == 0
    done = cli("test", into)
    assert done.code == 0, done.out
    return int(done.out.rpartition("Green: ")[2].split()[0])


def test_level_2_passes_folder_by_folder_and_as_one_project(cli, tmp_path):
    folders = sorted(each for each in TCK.iterdir() if each.is_dir())
    assert sum(passed(cli, [each], tmp_path / each.name) for each in folders) == 116
    assert passed(cli, folders, tmp_path / "all") == 116
