"""Where conditions, action sets and files are used, found in the text so that broken ones count."""

import re
from collections.abc import Mapping
from urllib.parse import urlencode

from msgspec import Struct

from workbench.core.formats.editing.encoding import open_text
from workbench.core.formats.editing.tree import EditRefused
from workbench.core.formats.layout import is_yaml, owner_of
from workbench.core.model.definitions import Kind
from workbench.core.model.project import ACTION_SETS_FILE, PROJECT_FILE
from workbench.web.editors.drafts import Draft
from workbench.web.place import Place

_NAME = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s,{}\[\]#"'][^\n,{}\[\]#]*))"""
# Where an automation's own files may be named besides its definition: a lookup, and a command.
_ALSO_NAMED_IN = {Kind.RULESET: ACTION_SETS_FILE, Kind.ASSISTANT: PROJECT_FILE}
_COMMENT = re.compile(r"(?m)^[ \t]*#.*")


class Use(Struct, frozen=True):
    file: str
    url: str


def uses_by_name(place: Place, draft: Draft, key: str) -> Mapping[str, list[Use]]:
    """The files in which `key` is given each name. The draft stands in for its own file."""
    pattern = re.compile(rf"""(?<![\w.-]){key}["']?[ \t]*:[ \t]+{_NAME}""")
    found: dict[str, list[Use]] = {}
    for path in sorted(filter(is_yaml, {*place.files, draft.file})):
        try:
            text = draft.text if path == draft.file else open_text(place.files[path])
        except EditRefused:
            continue
        if key not in text:
            continue
        for name in {"".join(each).strip() for each in pattern.findall(_COMMENT.sub("", text))}:
            found.setdefault(name, []).append(Use(path, _url(place, path)))
    return found


def deletion_question(place: Place, path: str) -> str:
    """What to ask before a file is deleted. It warns of what names it as a table or script."""
    name = path.rpartition("/")[2]
    owner = place.loaded.automations.get(owner_of(path) or "")
    if owner is None or path == owner.file:
        return f"Delete {name}?"
    inside = path.removeprefix(f"{owner.folder}/")
    mention = re.compile(rf"(?<![\w./-])(?:\./)?{re.escape(inside)}(?![\w./-])")
    users = [
        owner.name if file == owner.file else file
        for file in (owner.file, _ALSO_NAMED_IN.get(owner.kind, ""))
        if mention.search(_COMMENT.sub("", place.files.get(file, b"").decode(errors="replace")))
    ]
    if not users:
        return f"Delete {name}?"
    return f"{name} is used by {' and '.join(users)}. Delete it anyway?"


def _url(place: Place, path: str) -> str:
    tab = "tests" if path.split("/")[2:3] == ["tests"] else "definition"
    owner = owner_of(path) or ""
    owner = owner if owner in place.loaded.automations else place.automation.name
    return f"{place.url_of(owner)}?{urlencode({'tab': tab, 'file': path})}"
