"""Finds the tables on a sheet: the row of headings, what stands above it, and the rows below."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from workbench.core.formats.table_books import Policy
from workbench.core.formats.table_cells import SETS
from workbench.core.model.steps import Aggregate, Hit
from workbench.core.sheets.reader import (
    LOOK_AHEAD,
    SheetRow,
    cell_at,
    delimiter_of,
    early_rows,
    is_known_heading,
    is_remark,
)
from workbench.core.sheets.workbooks import Page, cell_name
from workbench.core.text import FileFault


class ColumnRole(Enum):
    INPUT = auto()
    OUTPUT = auto()
    NOTE = auto()


HIT_POLICIES = "U, F, P, A, C, C+, C<, C>, C#, R or O, or its name, such as first or collect sum"
_HITS = {word: hit for hit in Hit for word in (hit[0], hit.replace("-", ""))}
_SIGNS = dict(zip("+<>#", Aggregate, strict=True)) | {str(each): each for each in Aggregate}
_POLICY = re.compile(rf"({'|'.join(_HITS)})(?:hit|match)?({'|'.join(map(re.escape, _SIGNS))})?")
_LABEL = re.compile(r"hit[\s_-]*policy\b\s*[:=]?\s*(.*)", re.IGNORECASE | re.DOTALL)
_BANDS = {
    ColumnRole.INPUT: re.compile(r"(?:inputs?|in|when|if|and|given|conditions?)\d*"),
    ColumnRole.OUTPUT: re.compile(
        r"(?:outputs?|out|then|actions?|conclusions?|results?|outcomes?)\d*"
    ),
}
_NUMBERING = re.compile(r"#|rule(?:s|#|no|nr|id|number|name)?")
_OF_CASES = re.compile(
    r"expected.*|caseid|test(?:case)?(?:id|name|no)?|scenario(?:id|name)?|testutterance"
)
_FACT = re.compile(
    r"table|options|inputs|delimiter|version|name|title|decision|author|owner|date|updated|source"
)
_FIGURE = r"[-+]?[$€£¥]?\s*\d"
_TEST = re.compile(
    rf"(?:[<>]=?|[≤≥≠]|!=)\s*(?:{_FIGURE}|date|\")|(?:in )?[\[(\]][^.]*\d.*\.\..+[\])\[]$|not ?\("
)
_SPAN = re.compile(r"[1-9]?\d+ ?(?:[-–]|to) ?[1-9]\d*|\d+ ?\+")


def word(text: str) -> str:
    """`Rule no.` and `RULE_NO` are both `ruleno`."""
    return re.sub(r"[\s_.:()-]", "", text.casefold())


def policy_named(text: str) -> Policy | None:
    """Of `C+`, `Collect (sum)`, `RULE_ORDER` or `U (Unique)`."""
    if found := _POLICY.fullmatch(word(text)):
        hit = _HITS[found[1]]
        return None if found[2] and hit is not Hit.COLLECT else (hit, _SIGNS.get(found[2]))
    parts = re.split(r"\s*\(|\s+[-–=]\s+", text, maxsplit=1)
    both = set(map(policy_named, parts)) if len(parts) == 2 and len(text) < 40 else set()
    return both.pop() if len(both) == 1 else None


def role_named(text: str) -> ColumnRole | None:
    roles = (role for role, words in _BANDS.items() if words.fullmatch(word(text)))
    return ColumnRole.NOTE if is_remark(text) else next(roles, None)


def is_numbering(heading: str) -> bool:
    return bool(_NUMBERING.fullmatch(word(heading)))


def is_test(text: str) -> bool:
    """Whether it compares, as no case's value does."""
    return len(text) < 200 and bool(_TEST.match(text))


def is_span(text: str) -> bool:
    return bool(_SPAN.fullmatch(text))


def filled(row: SheetRow) -> list[int]:
    return [at for at, text in enumerate(row.cells) if text]


def numbers_columns(row: SheetRow) -> bool:
    """`U, 1, 2, 3`: the row by which DMN numbers rules that stand in columns."""
    first, *others = (text for text in row.cells if text)
    counts = len(others) > 1 and others == [str(at + 1) for at in range(len(others))]
    return counts and first.isupper() and bool(policy_named(first))


@dataclass
class Block:
    """Rows that may be one table. `band` says Input and Output above the headings."""

    page: Page
    above: list[SheetRow]
    band: SheetRow | None
    header: SheetRow
    below: list[SheetRow]

    @property
    def name(self) -> str:
        return f'The sheet "{self.page.title}"' if self.page.title else "This file"

    @property
    def of_sheet(self) -> str:
        return f' of the sheet "{self.page.title}"' if self.page.title else ""

    @property
    def rows(self) -> list[SheetRow]:
        return [*self.above, *filter(None, [self.band]), self.header, *self.below]

    def fault(self, row: SheetRow, at: int, why: str) -> FileFault:
        return FileFault(row.line, f"The cell {cell_name((row.number, at))}{self.of_sheet}: {why}.")

    def trouble(self, row: SheetRow, at: int) -> str:
        """Why a rule's cell has no usable value, if it has none."""
        if (row.number, at) in self.page.struck:
            return "it is struck through. Delete what no longer holds, or take the line away"
        return f"it {found}" if (found := self.page.troubles.get((row.number, at))) else ""

    @cached_property
    def facts(self) -> dict[str, str]:
        """The values above the headings, by their labels."""
        pairs = ([text for text in row.cells if text] for row in self.above)
        return {word(pair[0]): pair[1] for pair in pairs if len(pair) == 2}

    @cached_property
    def has_corner(self) -> bool:
        """Whether the first heading is a hit policy, above the rules' numbers."""
        return _is_corner(self.header, self.below, self.band, takes_names=True)

    def labels(self) -> Iterator[tuple[SheetRow, int, str]]:
        """Each place that is labelled as the hit policy, with what it says."""
        rows = self.rows
        for row, under in zip(rows, [*rows[1:], SheetRow(0, 0, [])], strict=True):
            for at, text in enumerate(row.cells):
                if found := _LABEL.fullmatch(text):
                    beside = next((each for each in row.cells[at:] if each and each != text), "")
                    is_under = not policy_named(beside) and policy_named(cell_at(under, at))
                    said = found[1] or (cell_at(under, at) if is_under else beside)
                    # Among the rows, these words may be somebody's text.
                    if row.number <= self.header.number or (
                        policy_named(said) and len(filled(row)) < 3
                    ):
                        yield row, row.cells.index(said, at) if said in row.cells[at:] else at, said

    def corners(self) -> Iterator[tuple[SheetRow, int, str]]:
        """Each hit policy that stands without a label."""
        for row in (*self.above, *filter(None, [self.band])):
            if len(places := filled(row)) <= 2 or row is self.band:
                for at in places if row is not self.band else places[:1]:
                    text = row.cells[at]
                    if policy_named(text) and (text.isupper() or at == places[0]):
                        yield row, at, text
        if self.has_corner:
            at = filled(self.header)[0]
            yield self.header, at, self.header.cells[at]

    @property
    def heads_cases(self) -> bool:
        return any(map(_heads_cases, (self.header, *self.above[-1:])))

    @property
    def case_headings(self) -> int:
        """How many kinds it has: one that names a case, and one that expects."""
        words = (word(text) for text in self.header.cells)
        return len({each.startswith("expected") for each in words if _OF_CASES.fullmatch(each)})

    @property
    def is_marked(self) -> bool:
        """Whether it has a hit policy, or another mark that only a decision table has."""
        band = self.band.cells if self.band else []
        titles = (word(row.cells[filled(row)[0]]) for row in self.above)
        return not any(map(is_known_heading, self.header.cells)) and (
            self.has_corner
            or any(self.labels())
            or (any(map(is_test, self.header.cells)) and any(map(numbers_columns, self.below[-1:])))
            or any(row is self.band or len(filled(row)) == 1 for row, _, _ in self.corners())
            or any(word(text).startswith(("condition", "conclusion")) for text in band)
            or any(title.startswith(("decisiontable", "ruletable")) for title in titles)
            or any(map(self.is_types, self.below[:3] if band else ()))
        )

    def is_types(self, row: SheetRow) -> bool:
        """Whether the row gives the columns' types, as Camunda's does."""
        texts = [text for text in row.cells[filled(row)[0] + 1 :] if text]
        return bool(texts) and all(word(text) in TYPE_NAMES for text in texts)


TYPE_NAMES = {
    name: kind
    for kind, names in {
        "String": "string text",
        "Number": "number double decimal float",
        "Integer": "integer int long",
        "Boolean": "boolean",
        "Date": "date",
        "DateTime": "datetime dateandtime",
    }.items()
    for name in names.split()
}


def delimiter_in(text: str) -> str:
    """No heading is known yet, so it is the one that divides the most rows. A table's lists and
    decimal commas are not in its headings."""
    rows = Counter(mark for mark, row in early_rows(text) if len(filled(row)) > 1 and _divides(row))
    usual = delimiter_of(text)
    return max(rows, key=lambda mark: (rows[mark], mark == usual), default=usual)


def _divides(row: SheetRow) -> bool:
    """Whether its pieces are cells, and not halves of a row that another mark divides."""
    return sum(";" in text or "\t" in text for text in row.cells) * 2 < len(row.cells)


def blocks_of(page: Page) -> list[Block]:
    """Tables may stand one below the other, with a blank row between them."""
    rows, blocks = page.rows, []
    while (at := _header_in(rows[:LOOK_AHEAD])) is not None:
        is_exported = any(cell_at(row, 1).startswith("rulesets/") for row in rows[:at])
        end = len(rows) if is_exported else _next_table(rows, at + 1)
        band = rows[at - 1] if at and _is_band(rows[at - 1]) else None
        blocks.append(Block(page, rows[: at - bool(band)], band, rows[at], rows[at + 1 : end]))
        rows = rows[end:]
    return blocks


def _header_in(rows: list[SheetRow]) -> int | None:
    """The first row that is about as wide as the table, and is no title or labelled value."""
    for at, row in enumerate(rows):
        if any(map(SETS.match, row.cells)) and all(len(filled(each)) <= 2 for each in rows[:at]):
            if not any(map(_heads_cases, rows[:at])):
                return at
            break
    widest = max((len(filled(row)) for row in rows[:12]), default=0)
    for at, row in enumerate(rows):
        texts, below = [text for text in row.cells if text], rows[at + 1 :]
        if _is_corner(row, below):
            return at
        if _is_band(row) and below:
            return at + (not _is_rule(below[0]))
        is_apart = bool(below) and below[0].number > row.number + 1
        is_over_band = any(map(_is_band, below[:4]))
        is_over_label = any(_LABEL.match(text) for each in below[:1] for text in each.cells)
        is_over_corner = any(_is_corner(below[n], below[n + 1 :]) for n in range(len(below[:2])))
        if len(set(texts)) < 2 or _is_fact(
            texts, widest > 2 or is_apart or is_over_band or is_over_label
        ):
            continue
        is_wide = len(texts) >= widest - (not is_apart) or len(texts) > 3
        if is_wide and not is_over_band and not is_over_corner:
            return at
    return None


def _is_fact(texts: list[str], stands_out: bool) -> bool:
    if len(texts) <= 4 and any(map(_LABEL.fullmatch, texts)):
        return len(texts) == 2 or any(map(policy_named, texts))
    if len(texts) != 2:
        return False
    is_known = bool(_FACT.fullmatch(word(texts[0])))
    is_own = is_known and texts[1].startswith(("rulesets/", "{"))
    return is_own or (is_known and stands_out) or (texts[0][-1] == ":" != texts[1][-1])


def _is_band(row: SheetRow) -> bool:
    if len(row.cells) > 1000:
        return False
    texts = [text for text in row.cells if text]
    roles = list(map(role_named, texts))
    # Its first cell may be the corner, which holds anything.
    return (
        ColumnRole.OUTPUT in roles
        and all(roles[1:])
        and (ColumnRole.INPUT in roles or len(texts) == 1)
    )


def _heads_cases(row: SheetRow) -> bool:
    return len(filled(row)) > 1 and any(_OF_CASES.fullmatch(word(text)) for text in row.cells)


def _is_corner(
    row: SheetRow, below: list[SheetRow], band: SheetRow | None = None, takes_names: bool = False
) -> bool:
    """With `takes_names`, the rules below it may have names in place of numbers."""
    first, *others = filled(row)
    text = row.cells[first]
    if not others or not policy_named(text) or (band and role_named(cell_at(band, first))):
        return False
    # Columns may be named A, B and C, or Priority.
    is_a_heading = len(row.cells[others[0]]) == 1 or text in ("Priority", "priority")
    if (is_a_heading and not band) or _is_band(row):
        return False
    ids = [each for under in below[:3] if (each := cell_at(under, first)) not in ("", text)]
    if len(text) == 1 and text.islower() and ids != ["1", "2", "3"]:
        return False
    are_names = takes_names and text.isupper() and len(set(ids)) == len(ids)
    are_numbers = all(re.fullmatch(r"[\w .#-]*\d\.?", each) for each in ids[:1])
    return bool(below) and (are_names or (are_numbers and not _is_rule(row)))


def _is_rule(row: SheetRow) -> bool:
    return any(is_test(text) or re.fullmatch(rf"{_FIGURE}[\d.,%]*|-", text) for text in row.cells)


def _next_table(rows: list[SheetRow], start: int) -> int:
    """Where the rows of the next table begin, its title included."""
    gap = None
    for at in range(start + 1, len(rows)):
        row = rows[at]
        gap = at if row.number > rows[at - 1].number + 1 else gap
        if gap is None or row.cells == rows[start - 1].cells:
            continue
        below = rows[at + 1 : at + 4]
        is_numbered = any(cell_at(each, filled(row)[0])[-1:] == "1" for each in below[:2])
        if below and (
            _is_band(row) or _heads_cases(row) or (is_numbered and _is_corner(row, below))
        ):
            return gap
        if len(filled(row)) > 1 and not any(map(_LABEL.fullmatch, row.cells)):
            gap = None
    return len(rows)
