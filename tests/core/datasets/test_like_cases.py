"""The quick reading, from a few witnesses of each column, is the reading of CSV cases."""

import csv
import io
import json
import random

import pytest

from workbench.core.formats.case_sheets import read_case_sheet
from workbench.core.language.codec import pack
from workbench.core.language.intake import take_context
from workbench.core.shapes.vocabulary import Vocabulary

NUMBERS = "# ## ##### 0## -## #.# #,# #.### #,### 0.### 0,### -0,### #.###,## #,###.## ##.###.### #e# (##) ##- #.#### ##########.########"
DAYS = "{d}/{d}/2025|{D}/{d}/2025|{d}/{D}/2025|{D}-{d}-2025|{d}.{d}.2025|2025-0{d}-{D}|{d}/{d}/25|{D}/{d}/2025 1{d}:30|2025-01-{D}T09:00:00Z|{D} March 2025|4####"
KINDS = [
    [*NUMBERS.split(), "# ###,#", "€ #,###", "€0,###", "## %", "＃，###", "5 kg"],
    DAYS.split("|"),
    ["true", "FALSE", "yes", "0", "1", "wahr"],
    ["car", "a, b", "é", "two\nlines", '5" pipe', "'=#+#", '="0##"', " padded ", "\u200bx"],
]
ANYWHERE = ["", "", "null", "n/a", "-", "#N/A", "other"]
NESTED = [
    "[]",
    "[#, #.#]",
    '[{"a": #, "b": "0#"}]',
    '{"a": [true, null]}',
    "[a, b]",
    "[#",
    "{a: #}",
]
READINGS = [
    *(
        f"inputs: {{x: {{type: {kind}}}}}"
        for kind in ("Number", "Date", "DateTime", "Boolean", "String")
    ),
    *(["{expr: 'x != null'}"] * 3),
    "{key: x, greaterThan: 5}",
    "{key: x, greaterThan: 2025-01-01}",
    "{key: x, in: ['10', '1.500']}",
]


def cell(pick, shape):
    if "{d}" in shape or "{D}" in shape:
        for mark, low, high in (("{d}", 1, 9), ("{D}", 13, 28)) * 2:
            shape = shape.replace(mark, str(pick.randint(low, high)), 1)
    digits = {"#": "123456789", "＃": "１２３"}
    return shape if shape == "#N/A" else "".join(pick.choice(digits.get(c, c)) for c in shape)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.usefixtures("small_pieces")
def test_every_cell_reads_as_it_does_in_a_csv_of_cases(opened, seed):
    pick = random.Random(seed)
    for _ in range(60):
        reading, kinds = pick.choice(READINGS), pick.choice(KINDS) + pick.choice([[], *KINDS])
        if pick.random() < 0.1:
            reading, kinds = f"inputs: {{x: {{type: {pick.choice(['List', 'Object'])}}}}}", NESTED
        ruleset = f"rules: [{{name: r, when: {reading}, then: [{{set: {{y: 1}}}}]}}]"
        if reading.startswith("inputs"):
            ruleset = f"{reading}\nrules: []"
        shapes = pick.sample(kinds, pick.randint(1, 4)) + pick.sample(ANYWHERE, pick.randint(0, 2))
        text = io.StringIO()
        rows = [(f"c{at}", cell(pick, pick.choice(shapes))) for at in range(pick.randint(2, 14))]
        csv.writer(text, delimiter=pick.choice(",;")).writerows([("caseId", "x"), *rows])

        found = opened(text.getvalue(), ruleset)
        vocabulary, problems = Vocabulary.of(found.project, "loan"), []
        reader = vocabulary.reader("rows.csv", problems)
        cases = dict(read_case_sheet(text.getvalue().encode(), vocabulary, reader))
        causes = {problem.line: problem.message for problem in problems}
        inputs = {
            line: take_context(case["input"].context, found.project.zone)
            for line, case in cases.items()
            if line not in causes
        }
        assert (pack(found.inputs), found.causes) == (pack(inputs), causes), json.dumps(rows)
