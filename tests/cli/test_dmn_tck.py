from collections import Counter
from pathlib import Path

import pytest

from workbench.core.formats.validation import validate
from workbench.core.importing.dmn import convert
from workbench.core.importing.records import ImportSource
from workbench.core.testing.runner import RunOptions, run_case

DATA = Path(__file__).parents[3] / "shared/data"


def folders_of(level):
    if not (tck := DATA / f"dmn-tck-level-{level}").is_dir():
        pytest.skip("the TCK's files are not here")
    return sorted(each for each in tck.iterdir() if each.is_dir())


def files_in(*folders):
    return [p for folder in folders for p in folder.iterdir() if p.suffix in (".dmn", ".xml")]


def passed(cli, folders, into):
    assert cli("import", *files_in(*folders), "--into", into).code == 0
    done = cli("test", into)
    assert done.code == 0, done.out
    return int(done.out.rpartition("Green: ")[2].split()[0])


def test_level_2_passes_folder_by_folder_and_as_one_project(cli, tmp_path):
    folders = folders_of(2)
    assert sum(passed(cli, [each], tmp_path / each.name) for each in folders) == 116
    assert passed(cli, folders, tmp_path / "all") == 116


def test_each_case_of_level_3_passes_or_is_listed_and_skipped():
    verdicts = Counter()
    for folder in folders_of(3):
        imported = convert(ImportSource({p.name: p.read_bytes() for p in files_in(folder)}))
        files = {"project.yaml": b"format: 1\nname: tck", **imported.files}
        project, cases, problems = validate(files)
        assert problems == []
        listed = {each.what for each in imported.left_out}
        for case in cases:
            result = run_case(project, case, RunOptions())
            verdicts[verdict := str(result.verdict)] += 1
            assert verdict in ("passed", "skipped"), (folder.name, result.case_id, result.message)
            if verdict == "skipped":
                name = case.skip.removeprefix("Not imported: ").removesuffix(".")
                assert listed & {f'The decision "{name}"', f"The test case {result.case_id}"}
    assert verdicts == {"passed": 3249, "skipped": 26}
