"""DMN 1.1 to 1.5 models, and the TCK's test files for them."""

import re

from workbench.core.importing.records import Imported, ImportSource

_HEAD = 64 * 1024
_ROOT = re.compile(r"<(?:[\w.-]+:)?(?:testCases[\s>/]|definitions\s[^>]*?/DMN/)", re.IGNORECASE)


def claims(source: ImportSource) -> list[str]:
    return [name for name, data in source.files.items() if _is_dmn(name, data)]


def _is_dmn(name: str, data: bytes) -> bool:
    """A model or a test file, by its name or its first lines. Nothing is parsed."""
    if re.search(r"\.dmn\d*(?:\.xml)?$", name.lower()):
        return True
    # Its tags are ASCII in any encoding, once UTF-16's zeros are gone.
    head = data[:_HEAD].replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    return head.startswith("<") and bool(_ROOT.search(head)) and not name.lower().endswith(".bpmn")


def convert(source: ImportSource) -> Imported:
    from workbench.core.importing.dmn.gathering import Gathering

    return Gathering(source.files, source.existing).imported()
