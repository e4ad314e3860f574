"""DMN 1.1 to 1.5 models, and the TCK's test files for them."""

import re
from collections.abc import Mapping

from workbench.core.importing.records import Imported
from workbench.core.model.project import Files
from workbench.core.text import encoding_of

_HEAD = 64 * 1024
_ROOT = re.compile(r"<(?:[\w.-]+:)?(?:testCases[\s>/]|definitions\s[^>]*?/DMN/)", re.IGNORECASE)


def is_dmn(name: str, data: bytes) -> bool:
    """A model or a test file, by its name or its first lines. Nothing is parsed."""
    if re.search(r"\.dmn\d*(?:\.xml)?$", name.lower()):
        return True
    head = data[:_HEAD].decode(encoding_of(data[:_HEAD]), "replace").lstrip("\ufeff \t\r\n")
    return head.startswith("<") and bool(_ROOT.search(head)) and not name.lower().endswith(".bpmn")


def import_dmn(sources: Mapping[str, bytes], existing: Files) -> Imported:
    from workbench.core.importing.dmn.gathering import Gathering

    return Gathering(sources, existing).imported()
