"""Accept actual: an expectation that failed is rewritten to what the run found."""

import re
from decimal import Decimal

import msgspec
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from workbench.apps.accounts.errors import NotFound
from workbench.apps.projects.queries import get_case
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.runs.queries.results import get_result, list_results
from workbench.apps.runs.queries.runs import get_run, require_plain
from workbench.core.formats.cases import read_cases
from workbench.core.formats.copilot_tests import case_ids
from workbench.core.formats.written import kind_of, operator_of
from workbench.core.language.conditions import Clause, Literal
from workbench.core.language.spelling import squeezed
from workbench.core.language.values import Value, as_text, same
from workbench.core.model.cases import Case
from workbench.core.model.expectations import Assertion
from workbench.core.model.results import ALL_TURNS, Row, RowStatus
from workbench.core.sheets.cells import guarded
from workbench.core.sheets.grid import Grid
from workbench.core.yaml import documents, edits, typed
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import FALSE, TRUE, EditRefused, Path, Tree, find, to_tree
from workbench.web.answers import done
from workbench.web.editors.drafts import part_of
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.widgets import At
from workbench.web.forms import number
from workbench.web.place import Place, in_place

_VALUED = ("assertions", "facts", "lifecycleState", "exitCode")
_FLAGS = ("errors", "warnings")
_OPPOSITES = {
    "matched": "notMatched",
    "notMatched": "matched",
    "required": "forbidden",
    "forbidden": "required",
}
_BY_HAND = "This expectation has no one value to accept. Change it in the case."


def can_accept(row: Row) -> bool:
    """A missing value is never accepted: it is more likely a typo than the truth."""
    if row.status not in (RowStatus.FAIL, RowStatus.WARN) or not row.path:
        return False
    if row.path[0] == "assertions" and isinstance(row.actual, dict):
        return False  # a group or a formula, which lists each key that it read
    if row.path[0] == "facts" and re.fullmatch(r"records(\.[^.]*)?", str(row.path[-1])):
        return not isinstance(row.actual, str | None)  # text is only a glimpse of a file
    if row.path[0] in _VALUED:
        return row.actual is not None
    return row.path[0] in (*_FLAGS, "rules", "capabilities")


@require_POST
@in_place
def accept_actual(request: HttpRequest, place: Place) -> HttpResponse:
    run, case_id = get_run(place.actor, request.POST.get("run", "")), request.POST.get("case", "")
    require_plain(run, "accept what one of them got")
    stored = (
        list_results(place.actor, run).filter(automation=place.automation, case_id=case_id).first()
    )
    if stored is None:
        raise NotFound(f"That run has no result for {case_id}.")
    opened = get_result(place.actor, run, stored.position)
    row = dict(enumerate(opened.result.rows)).get(number(request.POST.get("row"), -1))
    if row is None or not can_accept(row):
        raise EditRefused(_BY_HAND)
    case = get_case(place.actor, place.automation, case_id)
    if _what_runs(case) != _what_runs(opened.case):
        raise EditRefused("This case has changed since that run. Run it again, then accept.")
    data = place.files[case.file]
    accept = _in_table if case.file.lower().endswith(".csv") else _in_document
    text = accept(place, case, row, open_text(data))
    save_files(place.actor, place.project, place.revision, {case.file: close_text(data, text)})
    return done(f"{case_id} now expects what it got")


def _what_runs(case: Case) -> Value:
    said = case.steps, case.user, case.overall
    return _essence((said, case.mocks, case.fixtures, case.as_of, case.allow_live_ai))


def _essence(record: Value) -> Value:
    """A record without the lines that it stands on, which an edit above it moves."""
    if isinstance(record, msgspec.Struct):
        names = (name for name in record.__struct_fields__ if name != "line")
        return type(record), [_essence(getattr(record, name)) for name in names]
    return [_essence(member) for member in record] if isinstance(record, tuple) else record


def _in_document(place: Place, case: Case, row: Row, whole: str) -> str:
    position = documents.position_at(whole, case.line)
    text = part_of(whole, position)
    data = read(text)
    path: Path = ()
    for step in (*_expected_at(data, case, row), *row.path):
        # A lone member stands for a list of one.
        if step != 0 or isinstance(find(data, path), list):
            path = (*path, step)
    return documents.replace(whole, position, _rewritten(text, path, row))


def _expected_at(data: Tree, case: Case, row: Row) -> Path:
    tests: Path = () if isinstance(data, list) else ("tests",)
    names = [typed.shown_text(find(test, ("name",))) for test in typed.as_list(find(data, tests))]
    if case.case_id in (ids := case_ids(names)):
        return *tests, ids.index(case.case_id), "expect"
    is_of_a_step = row.step != ALL_TURNS and find(data, ("steps",))
    return ("steps", row.step, "expected") if is_of_a_step else ("expected",)


def _rewritten(text: str, path: Path, row: Row) -> str:
    written, actual, kind = find(read(text), path), to_tree(row.actual), row.path[0]
    if written is None:
        raise EditRefused(_BY_HAND)
    if kind in _FLAGS:
        return edits.set_value(text, path, TRUE if row.actual else FALSE)
    if row.path[1:2] == ("forbidden",) and typed.shown_text(written) not in row.actual:
        raise EditRefused("It was only tried. To expect that, use “A guard stops the tool”.")
    if kind in ("rules", "capabilities"):
        listed = path[:-1] if isinstance(path[-1], int) else path
        text = fields.appending((*listed[:-1], _OPPOSITES[str(listed[-1])]), written)(text)
        return fields.pruning(path, len(listed) - 1)(text)
    literal = {"value": actual} if kind_of(actual) else actual
    if kind != "assertions":
        is_plain = not isinstance(actual, dict)
        return edits.replace(text, path, actual if is_plain else {"equals": literal})
    found = operator_of(written) if "key" in At(written).keys else None
    if found is None:
        raise EditRefused(_BY_HAND)
    key = found[0] if found[1] == "equals" else "equals"
    return edits.set_value(edits.rename(text, (*path, found[0]), key), (*path, key), literal)


def _in_table(place: Place, case: Case, row: Row, whole: str) -> str:
    clause, grid = _clause_of(case, row), Grid(whole)
    headings = [squeezed(heading) for heading in grid.cells(grid.header)]
    heading = squeezed(f"expected.{clause.key}") if clause else ""
    if heading not in headings or case.line not in grid.lines():
        raise EditRefused(_BY_HAND)
    index, column = grid.lines().index(case.line), headings.index(heading)
    plain = as_text(row.actual)
    spellings = [guarded(plain), f"'{plain}" if '"' in plain else f'="{plain}"']
    if isinstance(row.actual, Decimal):
        below = range(grid.header + 1, len(grid.lines()))
        commas = any("," in "".join(grid.cells(at)[column : column + 1]) for at in below)
        # A fourth decimal settles a number such as 1.234, which could be read two ways.
        both = [plain, plain + "0", plain.replace(".", ","), plain.replace(".", ",") + "0"]
        spellings = both[2:] + both[:2] if commas and grid.delimiter != "," else both
    for spelling in spellings:
        grid.set(index, column, spelling)
        if _reads_back(place, case, row, grid.text()):
            return grid.text()
    raise EditRefused(f"{plain} cannot be written in a cell. Make this a case of its own.")


def _clause_of(case: Case, row: Row) -> Clause | None:
    for each in case.steps[0].expected.expectations:
        if (
            each.path == row.path
            and isinstance(each, Assertion)
            and isinstance(each.condition, Clause)
        ):
            return each.condition
    return None


def _reads_back(place: Place, case: Case, row: Row, text: str) -> bool:
    files = {case.file: text.encode()}
    cases = read_cases(place.loaded, files, place.definition.name, [])
    again = next((each for each in cases if each.line == case.line), None)
    clause = _clause_of(again, row) if again else None
    return bool(
        clause and isinstance(clause.operand, Literal) and same(clause.operand.value, row.actual)
    )
