"""What can be wrong with a value, or stop an execution."""


class BadValue(ValueError):
    """A value, key or expression that cannot be used. The message is for the user."""


class LimitReached(Exception):
    """An execution grew past a limit. The message names it."""


class FunctionFailed(LimitReached):
    """A plug-in's function broke. It ends the execution as a limit does: null would hide it."""
