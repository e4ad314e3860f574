from workbench.apps.accounts.errors import Invalid

MAX_NOTE = 5_000


def checked_note(text: str, noun: str = "note") -> str:
    # A browser counts a line break as one character, and sends two.
    text = text.replace("\r\n", "\n").strip()
    if len(text) > MAX_NOTE:
        raise Invalid(f"A {noun} can have {MAX_NOTE:,} characters, and this has {len(text):,}.")
    return text
