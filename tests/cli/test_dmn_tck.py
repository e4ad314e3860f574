from collections import Counter
from pathlib import Path

import pytest

from workbench.core.formats.validation import validate
from workbench.core.importing.dmn import convert
from workbench.core.importing.records import ImportSource
from workbench.core.model.results import Verdict
from workbench.core.testing.judge import judge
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


def verdict_of(project, case, observed):
    """A thousand cases may ask about one run without inputs, which is then made only once."""
    is_shared = not case.skip and not case.steps[0].input.context
    if is_shared and case.automation in observed:
        ruleset, expected = project.rulesets[case.automation], case.steps[0].expected
        rows = judge(project, ruleset, expected, observed[case.automation])
        return "passed" if {str(row.status) for row in rows} == {"pass"} else "failed"
    result = run_case(project, case, RunOptions())
    if is_shared and result.verdict is Verdict.PASSED and not result.observed.errors:
        observed[case.automation] = result.observed
    return str(result.verdict)


def test_each_case_of_level_3_passes_or_is_listed_and_skipped():
    verdicts = Counter()
    for folder in folders_of(3):
        imported = convert(ImportSource({p.name: p.read_bytes() for p in files_in(folder)}))
        files = {"project.yaml": b"format: 1\nname: tck", **imported.files}
        project, cases, problems = validate(files)
        assert problems == []
        listed = {each.what for each in imported.left_out}
        observed = {}
        for case in cases:
            verdicts[verdict := verdict_of(project, case, observed)] += 1
            assert verdict in ("passed", "skipped"), (folder.name, case.case_id)
            if verdict == "skipped":
                name = case.skip.removeprefix("Not imported: ").removesuffix(".")
                assert listed & {f'The decision "{name}"', f"The test case {case.case_id}"}
    assert verdicts == {"passed": 3249, "skipped": 26}
