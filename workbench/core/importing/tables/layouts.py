"""What a table's rows and columns are for. All that is assumed on the way is said."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

from workbench.core.formats.filler_rows import filler_rows
from workbench.core.formats.table_books import Policy, policy_text
from workbench.core.formats.table_cells import SETS
from workbench.core.importing.dmn.code import key_of
from workbench.core.importing.records import SheetHints
from workbench.core.importing.tables.blocks import (
    HIT_POLICIES,
    TYPE_NAMES,
    Block,
    ColumnRole,
    filled,
    is_numbering,
    is_test,
    numbers_columns,
    policy_named,
    role_named,
    word,
)
from workbench.core.importing.tables.doubts import Columns, doubts
from workbench.core.language.spelling import in_words
from workbench.core.model.steps import Hit
from workbench.core.sheets.reader import FENCE, Sheet, SheetRow, cell_at, is_remark
from workbench.core.sheets.workbooks import cell_name
from workbench.core.text import FileFault

MAX_COLUMNS = 200
_MARKED = re.compile(r"(?P<role>\w+)\s*:\s*(?P<name>.+)|(?P<name2>.+?)\s*\((?P<role2>\w+)\)")
_PATH = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)+")
_LIMITS = {
    ">=": re.compile(r"(?:min(?:imum)?|from)[\s._]+(.+)|(.+?)[\s_(]+(?:min|from)\)?", re.I),
    "<=": re.compile(r"(?:max(?:imum)?|to)[\s._]+(.+)|(.+?)[\s_(]+(?:max|to)\)?", re.I),
}
# OpenRules gives a condition two columns under one heading: an operator, and its value.
_OPERATORS = {"is": "{}", "=": "{}", "isoneof": "{}", "within": "{}"} | {
    "isnot": "not({})",
    "isnotoneof": "not({})",
    **{sign: sign + " {}" for sign in ("<", "<=", ">", ">=", "!=")},
}
_FOOTNOTE = re.compile(r"[*#] |(?:notes?|source|legend)\b.*:|hit[\s_-]*policy", re.IGNORECASE)
_NOT_READ = ("ruletable", "decisiontablemultihit", "decisiontablesequence")
_SIDE_BY_SIDE = "another table begins here. Put it below the first, or on its own sheet"
_ONE_RULE_A_ROW = "Only tables with one rule in each row, below one row of headings, are read"


@dataclass(frozen=True)
class HeadedColumn:
    """One column of a table. `form` makes a test of a bare value, as a column of minimums needs."""

    at: int
    key: str
    role: ColumnRole
    kind: str = ""  # the type, if the sheet gives it
    form: str = "{}"
    operators: int | None = None  # the column that holds them

    def text(self, row: SheetRow) -> str:
        text, form = cell_at(row, self.at), self.form
        if self.operators is not None:
            form = _OPERATORS.get(word(cell_at(row, self.operators)), "{}")
        return text if text in ("", "-") or is_test(text) else form.format(text)


class TableLayout:
    """A block as a decision table. Raises FileFault for one that could be misread."""

    def __init__(self, block: Block, hints: SheetHints) -> None:
        self.block = block
        self.assumed: list[str] = []
        self.passed_over: list[tuple[SheetRow, str]] = []
        self._check_shape()
        self._header, self._types, rows = block.header, SheetRow(0, 0, []), block.below
        self._take_types(rows[:3])
        self.is_camunda = self._types.number > 0
        rows = [row for row in rows if row.number > self._types.number]
        rows = [row for row in rows if row.cells not in (block.header.cells, FENCE)]
        used = sorted({at for row in (self._header, *rows) for at in filled(row)})
        if len(used) > MAX_COLUMNS:
            raise FileFault(block.header.line, f"A table may have up to {MAX_COLUMNS} columns.")
        self.numbers = used[0] if self._numbers_rules(used[0], rows) else None
        used = [at for at in used if at != self.numbers]
        self.rows = list(self._rules(rows, used))
        used = [at for at in used if any(cell_at(r, at) for r in (self._header, *self.rows))]
        self.fields = self._paired(self._joined(self._fields(used, hints.outputs)))
        self._check_fields()
        self._doubt_ranks()
        self.policy = self._policy(hints.hit)
        self.allowed = self.rows.pop(0) if self._lists_values() else None
        if not self.rows:
            raise FileFault(block.header.line, f"{block.name} has headings, but no rules.")
        self.assumed += doubts(block, self._header, self.rows, self._columns(), self.policy[0])

    def having(self, role: ColumnRole) -> list[HeadedColumn]:
        return [each for each in self.fields if each.role is role]

    def _columns(self) -> Columns:
        inputs, outputs, notes = ([each.at for each in self.having(role)] for role in ColumnRole)
        return Columns(inputs, outputs, notes, self.numbers)

    @property
    def title(self) -> str:
        """What stands alone above the table, if anything does."""
        named = (self.block.facts.get(label, "") for label in ("name", "decision", "title"))
        alone = (row.cells[-1] for row in self.block.above if len(filled(row)) == 1)
        titles = (t for t in (*named, *alone) if t and not policy_named(t))
        found = next((t for t in titles if not word(t).startswith("hitpolicy")), "")
        return " ".join(re.sub(r"(?i)^decision ?table\b:?", "", found).split())

    def _check_shape(self) -> None:
        block = self.block
        for row in block.above:
            if word(row.cells[at := filled(row)[0]]).startswith(_NOT_READ):
                why = "this kind of table runs code, or lets rules overwrite each other"
                raise block.fault(row, at, f"{why}. Export it as DMN, and import that")
        for row in (block.header, *block.below[-1:]):
            is_plain = len(filled(row)) > 3 or any(map(is_test, block.header.cells))
            if numbers_columns(row) and (
                row is block.header or (is_plain and not block.has_corner)
            ):
                why = f"this row numbers rules that stand in columns. {_ONE_RULE_A_ROW}"
                raise block.fault(row, filled(row)[0], f"{why}: copy it, and paste it transposed")
        for at, text in enumerate(block.header.cells):
            is_twice = text and text == cell_at(block.header, at + 1)
            if is_twice and block.below and text == cell_at(block.below[0], at):
                why = f"the headings take several rows, as a crosstab's do. {_ONE_RULE_A_ROW}"
                raise block.fault(block.header, at, why)
            if is_test(text) or re.fullmatch(r"[-\d.,%]+", text):
                raise block.fault(block.header, at, f"{text} is no heading. {_ONE_RULE_A_ROW}")
            is_apart = at > filled(block.header)[0] and not cell_at(block.header, at - 1)
            if is_apart and block.has_corner and _is_letter_policy(text):
                raise block.fault(block.header, at, _SIDE_BY_SIDE)

    def _take_types(self, rows: list[SheetRow]) -> None:
        """Camunda has four rows below the band: label, language, expression and type."""
        block = self.block
        at = next((at for at, row in enumerate(rows) if block.is_types(row)), None)
        if at is None or not (block.band or at == 0):
            return
        self._types = rows[at]
        if not at:
            return
        self._header = rows[at - 1]
        for row in rows[: at - 1]:
            for place in filled(row):
                if word(language := row.cells[place]) not in ("expression", "feel", "juel"):
                    why = f"this column is worked out in {language}, which is not translated"
                    raise block.fault(row, place, f"{why}. Make it a plain input")
        for place in filled(self._header):
            if not re.fullmatch(r"[\w. ]+", text := self._header.cells[place]):
                why = (
                    f"{text[:60]} is an expression. Name one input here, and work it out in a rule"
                )
                raise block.fault(self._header, place, why)

    def _numbers_rules(self, at: int, rows: list[SheetRow]) -> bool:
        block, heading = self.block, cell_at(self._header, at)
        if block.has_corner or word(heading).startswith("hitpolicy"):
            return at == filled(block.header)[0] or not heading
        texts = [cell_at(row, at) for row in rows if len(filled(row)) > 1]
        if block.band and role_named(cell_at(block.band, at)):
            return False
        if block.band and (not heading or all(re.fullmatch(r"\w*\d|", text) for text in texts)):
            return not heading or is_numbering(heading) or len(set(texts)) == len(texts)
        counts = texts == [str(n + 1) for n in range(len(texts))]
        is_plain = word(heading) in ("", "no", "nr", "id", "row", "seq")
        return is_numbering(heading) or (
            counts and is_plain and len(filled(self._header)) > 2 - (not heading)
        )

    def _rules(self, rows: list[SheetRow], used: list[int]) -> Iterator[SheetRow]:
        block = self.block
        fillers = filler_rows(Sheet(block.page.delimiter, self._header, rows))
        for row, before in zip(rows, [self._header, *rows], strict=False):
            places = filled(row)
            text, is_apart = row.cells[places[0]], row.number > before.number + 1
            is_alone = len(places) == 1 and places[0] <= min(used, default=0)
            if places == [self.numbers] and text.isdigit():
                continue  # numbered in advance
            if row.number in fillers:
                self.passed_over.append((row, f"It holds {fillers[row.number]}"))
            elif word(text).startswith("hitpolicy"):
                continue
            elif is_alone and (
                row.number in block.page.banners
                or places[0] == self.numbers
                or _FOOTNOTE.match(text)
                or (is_apart and " " in text and not is_test(text))
            ):
                self.passed_over.append((row, f'"{text[:60]}" is taken for a caption'))
            else:
                yield row

    def _fields(self, used: list[int], outputs: tuple[str, ...]) -> list[HeadedColumn]:
        names = {at: " ".join(cell_at(self._header, at).split()) for at in used}
        roles = self._marked_roles(names) or self._banded_roles(names) or self._ruled_roles(used)
        if wanted := {at for at in used if word(names[at]) in map(word, outputs)}:
            notes = {at for at in used if roles.get(at) is ColumnRole.NOTE or is_remark(names[at])}
            roles = {at: ColumnRole.NOTE if at in notes else ColumnRole.INPUT for at in used}
            roles |= dict.fromkeys(wanted, ColumnRole.OUTPUT)
        roles = roles or self._assumed_roles(names)
        self._check_order(roles, used)
        last = max((at for at in used if names[at]), default=0)
        for at in used:
            if not names[at] and at > last:
                roles[at] = ColumnRole.NOTE
                self.assumed.append(f"Column {_letter(at)} has no heading, and is kept as notes.")
            elif not names[at] and roles[at] is not ColumnRole.NOTE:
                raise self.block.fault(self._header, at, "this column needs a heading")
        kinds = {at: TYPE_NAMES.get(word(cell_at(self._types, at)), "") for at in used}
        return [HeadedColumn(at, _key(names[at]), roles[at], kinds[at]) for at in used]

    def _check_order(self, roles: dict[int, ColumnRole], used: list[int]) -> None:
        """Read as one table, two that stand side by side would decide otherwise."""
        for before, at in pairwise(used):
            if (
                at > before + 1
                and roles[at] is ColumnRole.INPUT
                and roles[before] is not ColumnRole.INPUT
            ):
                raise self.block.fault(self._header, at, _SIDE_BY_SIDE)

    def _marked_roles(self, names: dict[int, str]) -> dict[int, ColumnRole]:
        """`set.fee`, `Output: fee` or `fee (output)`. The marks are taken off the names."""
        found: dict[int, tuple[ColumnRole, str]] = {}
        for at, name in names.items():
            if sets := SETS.match(name):
                found[at] = ColumnRole.OUTPUT, name[sets.end() :].strip()
            elif marked := _MARKED.fullmatch(name):
                role = role_named(marked["role"] or marked["role2"])
                found |= {at: (role, marked["name"] or marked["name2"])} if role else {}
        if not any(role is ColumnRole.OUTPUT for role, _ in found.values()):
            return {}
        roles = {
            at: ColumnRole.NOTE if is_remark(name) else ColumnRole.INPUT
            for at, name in names.items()
        }
        names |= {at: name for at, (_, name) in found.items()}
        return roles | {at: role for at, (role, _) in found.items()}

    def _banded_roles(self, names: dict[int, str]) -> dict[int, ColumnRole]:
        """A word of the band holds up to the next one, as a merged cell does in a CSV file."""
        if not (band := self.block.band):
            return {}
        roles, role = {}, ColumnRole.INPUT
        for at, name in names.items():
            role = (own := role_named(cell_at(band, at))) or role
            is_note = not own and role is ColumnRole.OUTPUT and is_remark(name)
            roles[at] = ColumnRole.NOTE if is_note else role
        return roles

    def _ruled_roles(self, used: list[int]) -> dict[int, ColumnRole]:
        """DMN draws a double line before the outputs, and another before the annotations."""
        row = self.block.header.number
        lines = [at for at in used[1:] if (row, at) in self.block.page.ruled]
        if not 0 < len(lines) <= 2:
            return {}
        return {at: list(ColumnRole)[sum(at >= line for line in lines)] for at in used}

    def _assumed_roles(self, names: dict[int, str]) -> dict[int, ColumnRole]:
        roles = {
            at: ColumnRole.NOTE if is_remark(n) or not n else ColumnRole.INPUT
            for at, n in names.items()
        }
        own = [at for at in roles if roles[at] is ColumnRole.INPUT]
        if len(own) == 1:  # in a table of two columns, Description is what it gives
            own = [at for at in names if names[at]]
        numbered = [at for at in own if re.fullmatch(r"output\d*", word(names[at]))]
        roles |= dict.fromkeys(numbered or own[-1:], ColumnRole.OUTPUT)
        if own and not numbered:
            self.assumed.append(
                f'Nothing marks the outputs, so the last column, "{names[own[-1]]}", is taken for '
                "the only one. If there are others, write Input and Output above the headings, "
                "or name each with --output."
            )
        return roles

    def _joined(self, fields: list[HeadedColumn]) -> list[HeadedColumn]:
        joined: list[HeadedColumn] = []
        for each in fields:
            if joined and (last := joined[-1]).key == each.key and last.at == each.at - 1:
                texts = {word(cell_at(row, last.at)) for row in self.rows} - {""}
                if texts <= _OPERATORS.keys():
                    joined[-1] = replace(each, operators=last.at)
                    continue
            joined.append(each)
        return joined

    def _paired(self, fields: list[HeadedColumn]) -> list[HeadedColumn]:
        """`Age from` beside `Age to` tests the one input Age."""
        ends = {
            each: (sign, found[1] or found[2])
            for each in fields
            for sign, pattern in _LIMITS.items()
            if each.role is ColumnRole.INPUT and (found := pattern.fullmatch(in_words(each.key)))
        }
        stems = {(sign, word(stem)): stem for sign, stem in ends.values()}
        places = {(sign, word(stem)): each.at for each, (sign, stem) in ends.items()}
        for at, each in enumerate(fields):
            sign, stem = ends.get(each, ("", ""))
            cells = [text for row in self.rows if (text := cell_at(row, each.at))]
            if not sign or not any(re.match(r"[-$€£¥ ]*\d", text) for text in cells):
                continue
            pair = [places[end] for other in _LIMITS if (end := (other, word(stem))) in places]
            if len(pair) == 2 and not self._is_route(*pair):
                key = stems[">=", word(stem)]
                fields[at] = replace(each, key=key, form=sign + " {}")
                self.assumed.append(f'"{each.key}" is read as {key} {sign} the cell.')
            else:
                self.assumed.append(
                    f'"{each.key}" is an input that must equal the cell. If the cells are limits, '
                    f"write {sign} before each."
                )
        return fields

    def _is_route(self, start: int, end: int) -> bool:
        """`From zone` and `To zone` are two inputs, as a row that leads from 2 to 1 shows."""
        pairs = ((cell_at(row, start), cell_at(row, end)) for row in self.rows)
        is_from = "from" in cell_at(self._header, start).lower()
        return is_from and any(
            a.isdecimal() and b.isdecimal() and Decimal(a) > Decimal(b) for a, b in pairs
        )

    def _check_fields(self) -> None:
        block, outputs = self.block, self.having(ColumnRole.OUTPUT)
        if not outputs:
            raise FileFault(
                self._header.line, f"{block.name} has no output. Name it with --output."
            )
        for at, each in enumerate(outputs):
            if any(word(other.key) == word(each.key) for other in outputs[:at]):
                raise block.fault(self._header, each.at, f'"{each.key}" is there twice. Rename one')

    def _doubt_ranks(self) -> None:
        for each in self.having(ColumnRole.INPUT):
            texts = [cell_at(row, each.at) for row in self.rows]
            is_ranked = all(map(str.isdigit, texts)) and len(set(texts)) == len(texts)
            if is_ranked and word(each.key) in ("priority", "order", "rank", "salience"):
                self.assumed.append(
                    f'"{each.key}" is an input. If it ranks the rules, sort them by it, name the '
                    "column Rule, and choose the hit policy first."
                )

    def _lists_values(self) -> bool:
        """Whether the first row is DMN's row of allowed values, which has no rule's number. A rule
        that is taken for it would be lost, so each of its lists must cover the column."""
        if len(self.rows) < 2:
            return False
        first, second = self.rows[:2]
        inputs, outputs = self.having(ColumnRole.INPUT), self.having(ColumnRole.OUTPUT)
        lists = [each for each in outputs if self._covers(each)]
        if self.numbers is not None and cell_at(second, self.numbers):
            if cell_at(first, self.numbers) not in ("", cell_at(self._header, self.numbers)):
                return False
            texts = [cell_at(first, each.at) for each in outputs if each not in lists]
            if not all(map(_may_bound, texts)):
                return False
            is_sure = bool(lists) or any(text not in ("", "-") for text in texts)
        else:
            if not any(cell_at(row, e.at) not in ("", "-") for e in lists for row in self.rows[1:]):
                return False
            texts = [cell_at(first, each.at) for each in inputs if not self._covers(each)]
            if not all(map(_may_bound, texts)):
                return False
            is_sure = set(texts) <= {"", "-"} or self.policy[0].is_ranked
        if not is_sure and not any(map(self._covers, inputs)):
            why = (
                "this row could be a rule, or the allowed values. Number each rule in a first "
                "column, and in a row of allowed values list those of an output"
            )
            raise self.block.fault(first, filled(first)[0], why)
        self.assumed.append(f"Row {first.number} is taken for the allowed values, and is no rule.")
        return True

    def _covers(self, column: HeadedColumn) -> bool:
        """Whether its first cell is a list that holds all the values below it."""
        first, *others = (
            {part.strip(' "') for part in cell_at(row, column.at).split(",")} for row in self.rows
        )
        return len(first) > 1 and all(each - {"", "-"} <= first for each in others)

    def _policy(self, given: str) -> Policy:
        if given and (policy := policy_named(given)):
            return policy
        block, found = self.block, None
        stated = [*block.labels(), *block.corners()]
        if self.is_camunda and self.numbers is not None:
            stated += [
                (self._types, self.numbers, t) for t in [cell_at(self._types, self.numbers)] if t
            ]
        for row, at, text in stated:
            if not (policy := policy_named(text)):
                raise block.fault(row, at, f'"{text}" is no hit policy. Write {HIT_POLICIES}')
            if found not in (None, policy):
                why = f"this says {policy_text(policy)}, and another cell gives another hit policy"
                raise block.fault(row, at, f"{why}. Keep one, or use `import --hit`")
            found = policy
        if found is None:
            self.assumed.append(
                "No hit policy is given, so it is unique: an input that two rules match is an "
                'error, and verify finds it. To choose, write "Hit policy: first" above the table, '
                "or use `casewright import --hit`."
            )
        return found or (Hit.UNIQUE, None)


def _may_bound(text: str) -> bool:
    """Whether it may stand in a row of allowed values, though it does not list the column's."""
    return not text or text == "-" or is_test(text) or bool(re.search(r",(?!\d{3}\b)", text))


def _is_letter_policy(text: str) -> bool:
    return len(text) <= 2 and text.isupper() and bool(policy_named(text))


def _letter(at: int) -> str:
    return cell_name((1, at))[:-1]


def _key(heading: str) -> str:
    """`order.total` is a path, but the dot of `No. of items` makes none."""
    heading = heading.strip("`").rstrip(":")
    return heading if _PATH.fullmatch(heading) else key_of(re.sub(r"\.(?= |$)", "", heading))
