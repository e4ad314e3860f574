"""Which case files a save has to read again. In any doubt it is all of them.

A case file's cases and problems follow from its bytes, its folder's defaults, the project's shared
files and the automation's vocabulary. Only repeated ids and the limit on cases span files.
"""

import hashlib
from collections.abc import Collection
from functools import cache
from importlib.metadata import version

import msgspec
from msgspec.structs import replace

from workbench.apps.projects.models import Automation
from workbench.core.formats.layout import is_defaults, test_files
from workbench.core.formats.limits import MAX_CASES
from workbench.core.formats.vocabulary import Vocabulary
from workbench.core.model.definitions import Assistant
from workbench.core.model.fields import Fields
from workbench.core.model.project import CONDITIONS_FILE, PROJECT_FILE
from workbench.core.model.project import Project as Definitions

_MOST_FILES = 100


def files_to_reread(
    row: Automation, before: Definitions, after: Definitions, changed: Collection[str]
) -> list[str] | None:
    """The changed case files, if the rows of all the others still hold. Else None."""
    name = row.name
    if name not in before.automations or PROJECT_FILE in changed or CONDITIONS_FILE in changed:
        return None
    paths = test_files(changed, after.automations[name].folder)
    still_holds = (
        len(paths) <= _MOST_FILES
        and not any(map(is_defaults, paths))
        and row.case_count < MAX_CASES
        # A problem elsewhere may be mended by this save, or may have kept a case out of the rows.
        and all(problem.file in paths for problem in row.problems)
        # A new rule can only mend a case. One that has gone may be named in any of them.
        and set(before.rule_names(name)) <= set(after.rule_names(name))
        and row.vocabulary_hash == vocabulary_hash(after, name)
    )
    return paths if still_holds else None


def vocabulary_hash(definitions: Definitions, name: str) -> str:
    """All that reading a case asks of the automations, but for the names of the rules."""
    return definitions.once(("vocabulary hash", name), lambda: _vocabulary_hash(definitions, name))


def _vocabulary_hash(definitions: Definitions, name: str) -> str:
    words = Vocabulary.of(definitions, name)
    automation, reach = words.automation, words.reach
    actions = [
        (key, _bare(each.inputs), _bare(each.outputs), sorted(words.inputs_of(key) or ()))
        for key, each in definitions.actions.items()
    ]
    asked = (
        _reader_version(),
        automation.folder,
        list(automation.tools) if isinstance(automation, Assistant) else None,
        sorted(reach.automations) if isinstance(automation, Assistant) else None,
        [definitions.is_remote(name, each) for each in definitions.environments],
        (words.is_strict, words.is_sound),
        (_bare(reach.declared), _bare(reach.outputs)),
        (definitions.keys_of(name), sorted(words.read), words.written),
        (sorted(reach.humans), sorted(reach.questions)),
        (actions, sorted(words.collections())),
    )
    # A table brings a text for each of its rows, and JSON spells those far quicker.
    constants = msgspec.json.encode((words.compared, words.given))
    return hashlib.sha256(ascii(asked).encode() + constants).hexdigest()


def _bare(fields: Fields) -> list[object]:
    """Without their lines, which move whenever something is written above them."""
    return [
        (key, replace(field, line=0, items={}), _bare(field.items)) for key, field in fields.items()
    ]


@cache
def _reader_version() -> str:
    """Another version may find a problem that this one did not."""
    return version("casewright")
