"""The model fields that the apps share: for users' text, and for packed values."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar, cast

from django.db import models

from workbench.core.language.codec import pack, unpack

T = TypeVar("T")


class AnyText(models.TextField):
    """Text from users' files. PostgreSQL refuses NUL, and no database takes a lone surrogate."""

    def get_prep_value(self, value: Any) -> Any:
        text = super().get_prep_value(value)
        return storable(text) if isinstance(text, str) else text


def storable(text: str) -> str:
    return text.replace("\0", "\N{SYMBOL FOR NULL}").encode(errors="backslashreplace").decode()


class PackedField(models.TextField, Generic[T]):
    """A value of some shape, stored as the text that `pack` makes of it. If `blank`, None is "".

    Like a foreign key, it has two names. `row.usage` is the value: packed when it is set, and
    unpacked when it is first read. `row.packed_usage`, named after the column, is the text. Only
    the text is loaded, saved and given by `values_list`, so moving rows about unpacks nothing.
    Wherever a value is taken, text counts as packed already.
    """

    def __init__(self, shape: type[T] | Mapping[Any, Any], by: str = "", **options: Any) -> None:
        """With `by`, the row's field of that name picks the shape from a mapping."""
        self.shape: Any = shape
        self.by = by
        super().__init__(**options)

    def contribute_to_class(self, cls: type[models.Model], name: str, *args: Any) -> None:
        self.db_column = self.db_column or f"packed_{name}"
        super().contribute_to_class(cls, name, *args)
        setattr(cls, name, self)

    def get_attname(self) -> str:
        return str(self.db_column)

    def clone(self) -> Any:
        """Migrations see a plain text column, so they never depend on a record's class."""
        return models.TextField(**self.deconstruct()[3])

    def get_prep_value(self, value: Any) -> str:
        if value is None and self.blank:
            return ""
        return value if isinstance(value, str) else pack(value)

    def keep(self, row: models.Model, value: T) -> None:
        """Set a value that nobody will change, so that reading it back unpacks nothing."""
        self.__set__(row, value)
        vars(row)[self.name] = getattr(row, self.attname), value

    def __set__(self, row: models.Model, value: T | str) -> None:  # type: ignore[override]
        setattr(row, self.attname, self.get_prep_value(value))

    def __get__(self, row: models.Model | None, owner: Any) -> T:  # type: ignore[override]
        if row is None:
            return cast(T, self)
        text = getattr(row, self.attname)
        # Kept with the text that it came from, so that a refresh or a write outdates it.
        source, value = vars(row).get(self.name, (None, None))
        if source is not text:
            shape = self.shape[getattr(row, self.by)] if self.by else self.shape
            value = unpack(text, shape) if text or not self.blank else None
            vars(row)[self.name] = text, value
        return cast(T, value)
