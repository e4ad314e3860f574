"""Every function of this package, by name."""

from workbench.core.language.standard import calendars, lists, numeric, objects, texts

FUNCTIONS = (
    texts.FUNCTIONS | lists.FUNCTIONS | numeric.FUNCTIONS | objects.FUNCTIONS | calendars.FUNCTIONS
)
