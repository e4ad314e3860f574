"""A role assistant's evidence, one file for each row that is in force."""

from collections.abc import Iterator
from typing import Any

import msgspec

from workbench.core.importing.fabrix_documents import Package, mapping, name_for
from workbench.core.importing.naming import untaken

_REQUIRED = ("key", "title", "when", "expectedBehavior")
_JSON = msgspec.json.Encoder(decimal_format="number")


def evidence_files(package: Package, folder: str) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    keys: set[str] = set()
    for path in package.under(folder, ".json", ".yaml", ".yml"):
        if path.endswith("/capability-business-catalog.json"):
            continue
        is_draft = {"candidate", "candidates"} & set(path.removeprefix(folder).lower().split("/"))
        for row in map(mapping, _rows(package.documents(path))):
            key = str(row.get("key") or "")
            status = "candidate" if is_draft else str(row.get("status") or "active")
            status = "retired" if row.get("_retired") else status
            what = f'The evidence "{key}"' if key else "A row of evidence"
            if status != "active":
                why = f"Its status is {status}, and evidence in a folder counts as active."
                package.leave(path, what, f"{why} Add it once it has been reviewed.")
            elif missing := [name for name in _REQUIRED if not row.get(name)]:
                package.leave(path, what, f"It has no {' or '.join(missing)}. Add that.")
            elif key in keys:
                package.leave(path, what, "An earlier row has the same key. Rename one.")
            else:
                keys.add(key)
                name = untaken(name_for(key).lower(), files, ".json", len(keys))
                files[name] = msgspec.json.format(_JSON.encode(row)) + b"\n"
    return files


def _rows(documents: list[Any]) -> Iterator[Any]:
    for document in documents:
        inside = (mapping(document).get(key) for key in ("data", "rows", "evidence"))
        lists = (each for each in (document, *inside) if isinstance(each, list))
        yield from [document] if "key" in mapping(document) else next(lists, [document])
