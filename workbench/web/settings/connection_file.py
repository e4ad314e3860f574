"""The connections in project.yaml, as they are written, and changing them there."""

from collections.abc import Iterator, Mapping
from urllib.parse import urlencode

from django.http import QueryDict
from msgspec import Struct

from workbench.adapters.variables import names_in
from workbench.apps.accounts.errors import NotFound
from workbench.apps.projects.queries import draft_problems
from workbench.apps.projects.services.edit_files import check_files
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.services.secrets import list_secrets, set_secret
from workbench.apps.projects.snapshots import Snapshot
from workbench.core.connections import ConnectionType
from workbench.core.model.project import PROJECT_FILE
from workbench.core.yaml import edits, typed
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, Path, Tree, find
from workbench.web.editors.project_editor import ORDER, with_environments
from workbench.web.settings.access import Owned
from workbench.web.settings.connection_form import ConnectionForm, type_of


class Listed(Struct, frozen=True):
    """A connection as it is written, so that one with a problem can be put right too."""

    name: str
    environment: str
    written: Tree

    @property
    def path(self) -> Path:
        scope = ("environments", self.environment) if self.environment else ()
        return (*scope, "connections", self.name)

    @property
    def query(self) -> str:
        return urlencode({"name": self.name, "environment": self.environment})

    @property
    def type(self) -> str:
        return typed.shown_text(find(self.written, ("type",)))

    @property
    def kind(self) -> ConnectionType:
        return type_of(self.written)

    @property
    def summary(self) -> str:
        told = (typed.as_list(find(self.written, (key,))) for key in self.kind.summary)
        return " · ".join(" ".join(map(typed.shown_text, words)) for words in told if words)


class Proposal(Struct, frozen=True):
    """project.yaml's `text` as a form leaves it, with the secrets that go with it."""

    text: str
    secrets: Mapping[str, str] = {}


def propose(owned: Owned, text: str, chosen: Listed, posted: QueryDict) -> Proposal:
    """Apply a connection's form. One that is not in the text yet is added."""
    if is_new := find(read(text), chosen.path) is None:
        text = with_new(text, chosen)
    stored = {each.name for each in list_secrets(owned.actor, owned.project) if each.is_set}
    others = names_in([each.written for each in listed_in(read(text)) if each.path != chosen.path])
    form = ConnectionForm(chosen.path, others | (stored - names_in(chosen.written)))
    text = form.fill(text, posted)
    if is_new:
        # Written afresh, a long one gets a line for each of its keys.
        text = edits.replace(text, chosen.path, find(read(text), chosen.path) or {})
    return Proposal(text, form.secrets)


def checked_changes(
    owned: Owned, draft: Snapshot, proposal: Proposal, lead: str
) -> dict[str, bytes]:
    """A problem in project.yaml stops every run, so a form never adds one."""
    data = close_text(draft.files.get(PROJECT_FILE, b""), proposal.text)
    changes = {PROJECT_FILE: data}
    known = {(each.file, each.message) for each in draft_problems(owned.actor, owned.project)}
    for problem in check_files(owned.actor, owned.project, changes):
        if (problem.file, problem.message) not in known:
            where = f"It would break {problem.file}: " if problem.file != PROJECT_FILE else ""
            raise EditRefused(f"{lead} {where}{problem.message}".strip())
    return changes


def save(owned: Owned, draft: Snapshot, proposal: Proposal, lead: str = "Not saved.") -> None:
    def set_secrets() -> None:
        for name, value in proposal.secrets.items():
            set_secret(owned.actor, owned.project, name, value)

    changes = checked_changes(owned, draft, proposal, lead)
    save_files(owned.actor, owned.project, draft.number, changes, also=set_secrets)


def with_new(text: str, new: Listed) -> str:
    if new.environment:
        text = with_environments(text)
    if not find(read(text), new.path[:-1]):
        return edits.set_value(text, new.path[:-1], {new.name: new.written}, ORDER)
    return edits.set_value(text, new.path, new.written)


def find_listed(text: str, given: QueryDict) -> Listed:
    wanted = given.get("name", ""), given.get("environment", "")
    for each in listed_in(read(text)):
        if (each.name, each.environment) == wanted:
            return each
    raise NotFound(f"There is no connection named {wanted[0]}. It may have been removed.")


def listed_in(data: Tree) -> Iterator[Listed]:
    environments = find(data, ("environments",))
    scopes = {"": data, **(environments if isinstance(environments, dict) else {})}
    for environment, scope in scopes.items():
        if isinstance(connections := find(scope, ("connections",)), dict):
            yield from (Listed(name, environment, each) for name, each in connections.items())


def required_by(written: Tree) -> set[str]:
    """The secrets that it names with no default."""
    return {name for name in names_in(written) if f"${{{name}}}" in typed.shown_value(written)}


def data_of(draft: Snapshot) -> Tree:
    try:
        return read(text_of(draft))
    except EditRefused:
        return {}


def text_of(draft: Snapshot) -> str:
    return open_text(draft.files.get(PROJECT_FILE, b""))
