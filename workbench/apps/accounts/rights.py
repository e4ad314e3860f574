"""Who may do what. An actor has the rights that its role, its key and its nature all allow."""

from enum import Enum

from django.db import models


class Right(Enum):
    """Something that an actor may be allowed. Each value completes the sentence "You may not …"."""

    READ = "read this project"
    REVIEW = "comment on or approve changes"
    EDIT = "edit the draft"
    TEST = "run tests or use the sandbox"
    ACT = "run an action or a command"
    EXECUTE = "start a live execution"
    ANSWER = "answer a human step"
    PUBLISH = "publish or promote"
    ADMINISTER = "change project.yaml, members or settings"


class Role(models.TextChoices):
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    EDITOR = "editor"
    OWNER = "owner"


class KeyAccess(models.TextChoices):
    FULL = "full"
    READ_ONLY = "read-only"
    EXECUTE_ONLY = "execute-only"
    ANSWER_ONLY = "answer-only"


OF_ROLE = {
    Role.VIEWER: frozenset({Right.READ}),
    Role.REVIEWER: frozenset({Right.READ, Right.REVIEW}),
    Role.EDITOR: frozenset(Right) - {Right.REVIEW, Right.ADMINISTER},
    Role.OWNER: frozenset(Right),
}
REVIEWING_ROLES = tuple(role for role, rights in OF_ROLE.items() if Right.REVIEW in rights)

OF_KEY = {
    KeyAccess.FULL: frozenset(Right),
    KeyAccess.READ_ONLY: frozenset({Right.READ}),
    KeyAccess.EXECUTE_ONLY: frozenset({Right.EXECUTE}),
    KeyAccess.ANSWER_ONLY: frozenset({Right.ANSWER}),
}

OF_AI = frozenset({Right.READ, Right.EDIT, Right.TEST})
