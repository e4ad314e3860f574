"""The ways in which two saves conflict."""

import difflib

import msgspec

from workbench.apps.accounts.errors import Conflict


class Clash(msgspec.Struct, frozen=True):
    """One file that two people changed. None stands for a file that is not there."""

    path: str
    base: bytes | None
    theirs: bytes | None
    yours: bytes | None
    author: str

    def diff(self) -> str:
        """What saving yours would do to theirs."""
        theirs, yours = (
            (side or b"").decode(errors="replace").splitlines()
            for side in (self.theirs, self.yours)
        )
        labels = f"{self.path} (saved by {self.author})", f"{self.path} (yours)"
        return "\n".join(difflib.unified_diff(theirs, yours, *labels, lineterm=""))


class StaleDraft(Conflict):
    code = "stale-revision"

    def __init__(self, message: str, revision: int) -> None:
        super().__init__(message, revision=revision)
        self.revision = revision


class EditConflict(StaleDraft):
    code = "edit-conflict"

    def __init__(self, revision: int, clashes: tuple[Clash, ...]) -> None:
        who = ", ".join(f"{clash.author} changed {clash.path}" for clash in clashes)
        super().__init__(
            f"Nothing was saved: {who} after you opened it. Compare the two, then save again.",
            revision,
        )
        self.clashes = clashes

    def details(self) -> dict[str, object]:
        clashes = [{"path": c.path, "author": c.author, "diff": c.diff()} for c in self.clashes]
        return {**super().details(), "clashes": clashes}
