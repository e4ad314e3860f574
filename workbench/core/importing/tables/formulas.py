"""Cells that are written in FEEL, translated as a DMN model's are."""

import re
from collections.abc import Collection

from workbench.core.faults import BadValue
from workbench.core.formats.table_cells import QUOTED
from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.builtins import feel_functions
from workbench.core.importing.dmn.cells import match_cell, output_cell
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import ANY, Kinds
from workbench.core.importing.dmn.scopes import FeelScope
from workbench.core.importing.dmn.steps import Steps
from workbench.core.importing.dmn.translating import at_line

_OPERATOR = re.compile(r"[*<>=+]| [-/] |\w/\d")
# A quote, `(a).b`, `a + 1`, `if … then … else`, `a * b`, or a call that is no "driver(s)".
_CODE = re.compile(
    r'^["{]|^\$[a-z{]|\)\.\w|^[a-z_][\w.]* [+/] [\d.]+$|^if .+ then .+ else '
    r"|[\w)%] ?\* ?[\w(]|^[a-z_][\w.]*\((?!s\)).*\)$"
)


class Feel:
    """Translates the cells of tables whose columns have these keys."""

    def __init__(self, keys: Collection[str]) -> None:
        self.keys = keys
        self.read: set[str] = set()  # the keys that formulas have named
        self._kinds = Kinds(Element("definitions", {}, 0))
        names = {key.partition(".")[0] for key in keys}
        self._scope = FeelScope(self._kinds, names, (), self._named, {}, lambda _: False, False)
        self._translator = Steps(set(), lambda value, _: value).translator
        self._translator.bound.append("?")  # so that no part of a cell becomes a step
        self._mention = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, keys))})(?!\w)")
        self._call = re.compile(
            rf"(?<!\w)(?:{'|'.join(map(re.escape, feel_functions()))})\((?!s\))"
        )

    def is_code(self, text: str) -> bool:
        """Whether nobody would write this as plain text."""
        return bool(_CODE.search(text) or self._call.search(text))

    def may_be_code(self, text: str) -> bool:
        bare = re.sub(QUOTED, "", text)
        return self.is_code(text) or bool(_OPERATOR.search(bare) and self._mention.search(bare))

    def cell(self, text: str, kind: str, is_test: bool) -> str:
        """`kind` is the column's declared type, if it has one."""
        scope, translator = self._scope, self._translator
        entry = Element("entry", {}, 0, [Element("text", {}, 0, text=text)])
        subject = self._kinds.named(kind.lower()) if kind in ("Number", "String", "Date") else ANY
        try:
            with at_line(0):
                node = scope.parse(entry, tests=is_test)
                if is_test:
                    made = match_cell(node, subject, scope, translator)
                else:
                    made = output_cell(translator.value(node, scope))
            if translator.remarks:  # a DMN model would go on with null
                raise Unsupported(translator.remarks[0][2].rstrip("."))
        except Unsupported as fault:
            raise BadValue(
                f"{text[:80]} cannot be translated: {fault}. If it is text, put it in quotes"
            ) from None
        finally:
            translator.remarks.clear()
        return made

    def _named(self, name: str) -> code.Code:
        found = [key for key in self.keys if name in (key, key.partition(".")[0])]
        if not found:
            raise Unsupported(f'no column is named "{name}"')
        self.read.update(found)
        return code.path(name)
