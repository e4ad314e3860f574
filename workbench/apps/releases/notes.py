from workbench.apps.accounts.errors import Invalid

MAX_NOTE = 5_000


def checked_note(text: str) -> str:
    if len(text) > MAX_NOTE:
        raise Invalid(f"A note can have {MAX_NOTE:,} characters, and this has {len(text):,}.")
    return text.strip()
