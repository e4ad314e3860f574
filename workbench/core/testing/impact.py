"""How a row ends under two versions."""

from enum import StrEnum


class Ending(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    CANNOT_TELL = "cannot-tell"
