from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.projects.changes import Changes
from workbench.apps.projects.connections import require_name
from workbench.apps.projects.models import Automation
from workbench.apps.projects.services.edit_files import Saved, edit_files
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.runs.runnable import require_sound
from workbench.core.model.definitions import BASE, Assistant
from workbench.core.testing.varying import set_up
from workbench.core.yaml import edits
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, find


def save_variant(
    actor: Actor,
    automation: Automation,
    name: str,
    instructions: str,
    like: str | None = None,
    environment: str | None = None,
) -> Saved:
    """Add a variant with these instructions. Otherwise it is as the variant `like`."""
    require_name(name, "A variant")

    def add(draft: Snapshot) -> Changes:
        require_sound(draft, automation)
        set_up(draft.definitions, automation.name, environment, like, instructions)
        assistant = draft.definitions.automations[automation.name]
        assert isinstance(assistant, Assistant)
        if name.lower() == BASE or name in assistant.variants:
            message = f"{automation.name} already has a variant named {name}. Choose another name."
            raise Conflict(message, code="taken")
        data, path = draft.files[assistant.file], ("variants", name)
        try:
            text = open_text(data)
            if like and isinstance(other := find(read(text), ("variants", like)), dict):
                settings = {key: value for key, value in other.items() if key != "description"}
                text = edits.set_value(text, path, settings)
            text = edits.set_prose(text, (*path, "instructions"), instructions)
        except EditRefused as refusal:
            raise Invalid(f"{assistant.file} cannot be changed: {refusal}") from None
        return {assistant.file: close_text(data, text)}

    return edit_files(actor, automation.project, add)
