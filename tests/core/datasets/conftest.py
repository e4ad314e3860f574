import io

import pytest

from workbench.core.datasets.opening import open_dataset
from workbench.core.datasets.reading import RowReader
from workbench.core.datasets.records import Layout, Piece, Row
from workbench.core.formats.loading import load_project
from workbench.core.language.codec import pack, unpack
from workbench.core.language.intake import take_context
from workbench.core.model.problems import ProblemsError
from workbench.core.shapes.vocabulary import Vocabulary

LOAN = """
inputs:
  amount: {type: Number, required: true}
  born: {type: Date}
  purpose: {type: String}
  insured: {type: Boolean}
  debts: {type: List, items: {monthly: {type: Number}}}
rules:
  - {name: big, when: {key: amount, greaterThan: 100}, then: [{set: {decision: decline}}]}
"""


class Opened:
    """A file as a rule set reads it, after it has been stored as a server stores it."""

    def __init__(self, data, ruleset=LOAN, name="rows.csv"):
        self.files = {"project.yaml": b"name: p", "rulesets/loan/ruleset.yaml": ruleset.encode()}
        self.project = load_project(self.files)
        assert not self.project.problems
        file = io.BytesIO(data.encode() if isinstance(data, str) else data)
        dataset = open_dataset(file, name, [Vocabulary.of(self.project, "loan")])
        self.layout = unpack(pack(dataset.layout), Layout)
        self.pieces = [unpack(pack(piece), Piece) for piece in dataset.pieces()]
        self.reader = RowReader(self.layout, self.project, "loan")
        read = [self.reader.read(piece) for piece in self.pieces]
        assert list(map(len, read)) == [piece.rows for piece in self.pieces]
        self.rows = [row for rows in read for row in rows]
        assert (len(self.rows), len(read)) == (self.layout.rows, self.layout.pieces)
        zone = self.project.zone
        self.inputs = {r.line: take_context(r.input, zone) for r in self.rows if type(r) is Row}
        self.causes = {r.line: r.cause for r in self.rows if type(r) is not Row}


@pytest.fixture
def opened():
    return Opened


@pytest.fixture
def refusal():
    def refusal(*arguments, **named):
        with pytest.raises(ProblemsError) as caught:
            Opened(*arguments, **named)
        [problem] = caught.value.problems
        return f"{problem.file}:{problem.line}: {problem.message}"

    return refusal


@pytest.fixture
def small_pieces(monkeypatch):
    for module in ("lines", "workbook", "parquet"):
        monkeypatch.setattr(f"workbench.core.datasets.{module}.PIECE_ROWS", 3)
    monkeypatch.setattr("workbench.core.datasets.delimited.LOOK_AHEAD", 0.5)
