"""Reads the files of a role assistant's folder, and keeps the list of what is left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.importing.records import LeftOut
from workbench.core.language.codec import from_json
from workbench.core.text import FileFault, decode
from workbench.core.yaml.nodes import plain, read_documents

Document = dict[str, Any]


@dataclass
class Package:
    sources: Mapping[str, bytes]
    used: set[str] = field(default_factory=set)
    left_out: list[LeftOut] = field(default_factory=list)

    def leave(self, path: str, what: str, why: str, line: int = 1) -> None:
        self.used.add(path)
        self.left_out.append(LeftOut(path, line, what, why))

    def under(self, folder: str, *suffixes: str) -> list[str]:
        return sorted(
            path
            for path in self.sources
            if path.startswith(folder) and path.lower().endswith(suffixes)
        )

    def text(self, path: str) -> str | None:
        self.used.add(path)
        try:
            return decode(self.sources[path])
        except FileFault as fault:
            self.leave(path, "The file", str(fault), fault.line)
            return None

    def documents(self, path: str) -> list[Any]:
        """Those of a YAML or JSON file. One that cannot be read is listed, and has none."""
        self.used.add(path)
        try:
            if path.lower().endswith(".json"):
                return [from_json(decode(self.sources[path]))]
            return [plain(node) for node in read_documents(self.sources[path])]
        except BadValue as fault:
            self.leave(path, "The file", str(fault), getattr(fault, "line", 1))
            return []


def mapping(value: object) -> Document:
    return dict(value) if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
