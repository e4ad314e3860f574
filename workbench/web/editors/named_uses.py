"""Where named conditions and action sets are used, found in the text so that broken files count."""

import re
from collections.abc import Mapping
from urllib.parse import urlencode

from msgspec import Struct

from workbench.core.formats.editing.encoding import open_text
from workbench.core.formats.editing.tree import EditRefused
from workbench.core.formats.layout import is_yaml, owner_of
from workbench.web.editors.drafts import Draft
from workbench.web.place import Place

_NAME = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s,{}\[\]#"'][^\n,{}\[\]#]*))"""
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


def _url(place: Place, path: str) -> str:
    tab = "tests" if path.split("/")[2:3] == ["tests"] else "definition"
    owner = owner_of(path) or ""
    owner = owner if owner in place.loaded.automations else place.automation.name
    return f"{place.url_of(owner)}?{urlencode({'tab': tab, 'file': path})}"
