from typing import Any

from django.db import models


class AnyText(models.TextField):
    """Text from users' files. PostgreSQL refuses NUL, and no database takes a lone surrogate."""

    def get_prep_value(self, value: Any) -> Any:
        text = super().get_prep_value(value)
        return storable(text) if isinstance(text, str) else text


def storable(text: str) -> str:
    return text.replace("\0", "\N{SYMBOL FOR NULL}").encode(errors="backslashreplace").decode()
