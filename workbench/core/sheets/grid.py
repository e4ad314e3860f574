"""A CSV file's cells, rows and columns. A cell that is not edited keeps its very characters."""

import re

from workbench.core.sheets.reader import raw_rows, read_sheet, written_cells
from workbench.core.text import FileFault
from workbench.core.yaml.tree import EditRefused

_QUOTED = re.compile(r' *"((?:[^"]|"")*+)"(.*)', re.DOTALL)
# Neither a signed amount, nor ="007", which is how spreadsheets keep a code as text.
RUNS_AS_FORMULA = re.compile(r'(?!="[^"]*"\Z|[-+][\d\s.,%$€£]*\Z)[-+=@]')
# A spreadsheet quotes a copied cell that holds a tab or a line break. Other quotes are the cell's.
_COPIED = re.compile(r'(?:"((?:[^"\t\n]|"")*+[\t\n](?:[^"]|"")*+)"|([^\t\n]*))([\t\n])')


class Grid:
    """A CSV file's cells, for editing. Rows are counted from the top of the file, titles and blank
    ones included."""

    def __init__(self, text: str) -> None:
        try:
            sheet = read_sheet(text.encode(errors="replace"))
        except FileFault as fault:
            raise EditRefused(f"Line {fault.line}: {fault}") from None
        self.delimiter = sheet.delimiter
        self._ending = "\n" if text.endswith("\n") else ""
        self._rows = _split(text.removesuffix("\n"), self.delimiter)
        self.header = sheet.header.number - 1
        self._intended = [list(map(_value, row)) for row in self._rows]

    @staticmethod
    def start(columns: list[str]) -> str:
        """A new file: the header, and a blank row to fill in."""
        return (
            ",".join(written_cell(name, ",") for name in columns)
            + f"\n{',' * (len(columns) - 1)}\n"
        )

    @property
    def width(self) -> int:
        return max(map(len, self._rows[self.header :]))

    def lines(self) -> list[int]:
        """The line that each row starts on."""
        lines, line = [], 1
        for row in self._rows:
            lines.append(line)
            line += 1 + sum(cell.count("\n") for cell in row)
        return lines

    def cells(self, row: int) -> list[str]:
        return self._intended[row]

    def set(self, row: int, column: int, value: str, as_text: bool = False) -> None:
        """With `as_text`, what a spreadsheet would run as a formula gets a leading apostrophe."""
        if not (self.header <= row < len(self._rows) and column >= 0):
            raise EditRefused("That cell is no longer there.")
        if value == "".join(self._intended[row][column : column + 1]):
            return
        if column >= len(self._rows[row]):
            self._check_column(column)
        self._put(row, column, f"'{value}" if as_text and RUNS_AS_FORMULA.match(value) else value)

    def paste(self, row: int, column: int, block: str, as_text: bool = False) -> None:
        """Cells copied from a spreadsheet. Rows are added for them, and under headings columns."""
        self._check_column(column)
        if row != self.header:
            self._check_row(row)
        copied = _copied(block)
        width, wanted = self.width, column + max(map(len, copied))
        if wanted > width and row != self.header:
            raise EditRefused(
                f"That block is {wanted - column} columns wide, and there is room for "
                f"{width - column}. Add columns first, or paste it with its headings over these."
            )
        headings = [cell.strip().casefold() for cell in self.cells(self.header)[column:wanted]]
        if row != self.header and [cell.strip().casefold() for cell in copied[0]] == headings:
            del copied[0]
        width = max(width, wanted)
        for at, cells in enumerate(copied, row):
            if at == len(self._rows):
                self._rows.append([""] * width)
                self._intended.append([""] * width)
            if len(self._rows[at]) < column + len(cells):
                self._put(at, column + len(cells) - 1, "")
            for across, value in enumerate(cells, column):
                self.set(at, across, value, as_text)

    def add_row(self) -> int:
        width = self.width
        self._rows.append([""] * width)
        self._intended.append([""] * width)
        return len(self._rows) - 1

    def duplicate_row(self, row: int) -> None:
        self._check_row(row)
        for rows in (self._rows, self._intended):
            rows.insert(row, list(rows[row]))

    def move_row(self, row: int, target: int) -> None:
        self._check_row(row)
        self._check_row(target)
        for rows in (self._rows, self._intended):
            rows.insert(target, rows.pop(row))

    def remove_row(self, row: int) -> None:
        self._check_row(row)
        del self._rows[row], self._intended[row]

    def add_column(self, name: str) -> None:
        column = self.width
        for row in range(self.header, len(self._rows)):
            if row == self.header or self._rows[row] != [""]:
                self._put(row, column, name if row == self.header else "")

    def remove_column(self, column: int) -> None:
        self._check_column(column)
        if self.width < 3:
            raise EditRefused("A table needs at least two columns.")
        for rows in (self._rows, self._intended):
            for row in rows[self.header :]:
                del row[column : column + 1]
                row += [] if row else [""]

    def text(self) -> str:
        text = "\n".join(self.delimiter.join(row) for row in self._rows)
        if [row.cells or [""] for row in raw_rows(text + "\n", self.delimiter)] != self._intended:
            raise EditRefused("The grid cannot change this file safely. Change it as text.")
        return text + self._ending

    def _put(self, row: int, column: int, value: str) -> None:
        for rows, cell in (
            (self._rows, written_cell(value, self.delimiter)),
            (self._intended, value),
        ):
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = cell

    def _check_row(self, row: int) -> None:
        if not self.header < row < len(self._rows):
            raise EditRefused("That row is no longer there.")

    def _check_column(self, column: int) -> None:
        if not 0 <= column < self.width:
            raise EditRefused("That column is no longer there.")


def _split(text: str, delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = [[]]
    for quoted, rest, end in map(re.Match.groups, written_cells(text, delimiter)):
        rows[-1].append(quoted + rest)
        if not end:
            break
        rows += [[]] if end == "\n" else []
    return rows


def _copied(block: str) -> list[list[str]]:
    rows: list[list[str]] = [[]]
    for quoted, bare, end in _COPIED.findall(block.removesuffix("\n") + "\n"):
        rows[-1].append(quoted.replace('""', '"') or bare)
        rows += [[]] if end == "\n" else []
    return rows[:-1]


def _value(written: str) -> str:
    quoted = _QUOTED.match(written)
    return quoted[1].replace('""', '"') + quoted[2] if quoted else written.lstrip(" ")


def written_cell(value: str, delimiter: str) -> str:
    if value.startswith(" ") or any(char in value for char in (delimiter, '"', "\n")):
        return '"' + value.replace('"', '""') + '"'
    return value
